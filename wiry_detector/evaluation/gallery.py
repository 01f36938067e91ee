"""The few crops most worth a look, out of any number of frames."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from wiry_detector.datasets.labels.annotation import Annotation
from wiry_detector.datasets.labels.segmentation import CocoBox
from wiry_detector.detections import Detection, Detections
from wiry_detector.evaluation.sample import GroundTruth
from wiry_detector.evaluation.shrinking import shrunk

SIZE = 12
SIDE = 400  # of a tile, in pixels
CONTEXT = 1.4  # a crop is this much larger than its boxes
LABELLED, IGNORED, FOUND = (255, 214, 0), (200, 200, 200), (255, 50, 255)  # BGR: rare in rooms
MASK_OPACITY = 0.5


@dataclass(frozen=True)
class GalleryTile:
    jpeg: bytes
    headline: str
    detail: str
    source: str
    before: bytes = b""  # the same crop as the model that it is compared with saw it


class Gallery:
    """Keeps the tiles of the highest ranks, and one for each subject."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[float, GalleryTile]] = {}

    def offer(self, subject: Hashable, rank: float, make: Callable[[], GalleryTile]) -> None:
        """`make` is called at once, or never."""
        if subject in self._kept or len(self._kept) == SIZE:
            last = min(self._kept, key=lambda other: self._kept[other][0])
            replaced = subject if subject in self._kept else last
            if rank <= self._kept[replaced][0]:
                return
            del self._kept[replaced]
        self._kept[subject] = rank, make()

    @property
    def tiles(self) -> list[GalleryTile]:
        return [tile for _, tile in sorted(self._kept.values(), key=lambda kept: -kept[0])]


def crop_jpeg(
    image: np.ndarray,
    box: CocoBox,
    found: Sequence[Detection],
    truth: GroundTruth | None,
    rotation: int,
) -> bytes:
    """The box and its surroundings, upright, with the labels and the given detections drawn."""
    labels = truth.crowds + truth.objects if truth else []
    return framed_jpeg(image, [box, *(one.box for one in found)], found, labels, rotation)


def framed_jpeg(
    image: np.ndarray,
    framed: Sequence[CocoBox],
    found: Sequence[Detection],
    labels: Sequence[Annotation],
    rotation: int,
) -> bytes:
    """The crop holds all the `framed` boxes, and the labels among them are drawn bold."""
    held, size = np.array(framed), np.array(image.shape[1::-1])
    low, high = held[:, :2].min(axis=0), (held[:, :2] + held[:, 2:]).max(axis=0)
    sides = np.minimum(max(CONTEXT * max(high - low), 96), size).astype(int)
    corner = np.clip((low + high - sides) / 2, 0, size - sides).astype(int)
    window = tuple(slice(corner[axis], corner[axis] + sides[axis]) for axis in (1, 0))
    zoom = SIDE / sides.max()

    tile = _zoomed(image[window], zoom)
    bars = _zoomed(Detections(found, (len(image), image.shape[1])).mask()[window], zoom)
    opacity = bars[..., None] * np.float32(MASK_OPACITY / 255)
    tile = (tile + opacity * (np.array(FOUND, np.float32) - tile)).astype(np.uint8)

    boxes = [
        (one.box, IGNORED if one.crowd else LABELLED, 3 if one.box in framed else 1)
        for one in labels
    ]
    for drawn, colour, thickness in [*boxes, *((one.box, FOUND, 2) for one in found)]:
        first = (np.array(drawn[:2]) - corner) * zoom
        last = first + np.array(drawn[2:]) * zoom - 1
        ends = np.clip([first, last], -SIDE, 2 * SIDE).round().astype(int).tolist()
        cv2.rectangle(tile, ends[0], ends[1], colour, thickness)
    upright = np.rot90(tile, -rotation // 90)
    return cv2.imencode(".jpg", upright, [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()


def _zoomed(pixels: np.ndarray, zoom: float) -> np.ndarray:
    rows, cols = np.ceil(np.multiply(pixels.shape[:2], zoom)).clip(1, SIDE).astype(int).tolist()
    if zoom < 1:
        return shrunk(pixels, (rows, cols))
    return cv2.resize(pixels, (cols, rows), interpolation=cv2.INTER_CUBIC)
