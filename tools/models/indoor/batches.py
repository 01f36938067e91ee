"""Varied crops of photos and renders, for the detector to learn from."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch

from tools.models.indoor.photos import LABELS, Photo
from wiry_detector.training.augmentation.camera_effects import compress, degrade

INPUT_AREA, BATCH = 384 * 288, 64
SHAPES = ((288, 384), (288, 384), (352, 288))
# The share of each batch. Photos of the rare classes are few, and would be learned by heart.
SHARES = {
    "render": 0.48,
    "seat": 0.3,
    "table": 0.04,
    "ladder": 0.02,
    "rack": 0.025,
    "cart": 0.025,
    "stand": 0.01,
    "thin": 0.01,
    "empty": 0.22,
}
MAX_REPEATS = 25  # how much more often than the average photo a rare one may be drawn
OCCLUDED_SHARE, FAR_SHARE = 0.35, 0.15  # of renders
MIN_IN_CROP, MIN_SIDE, MAX_BOXES = 0.3, 5, 24


class Truth(NamedTuple):
    """A batch's labels, as in `Photo`. Crowds outside the crop fill each image's rows."""

    boxes: torch.Tensor
    labels: torch.Tensor
    crowd: torch.Tensor
    complete: torch.Tensor
    real: torch.Tensor


class Sampler:
    def __init__(self, photos: list[Photo]) -> None:
        self._photos = photos
        kinds = [_kind(photo) for photo in photos]
        sizes = Counter(zip(kinds, (photo.source for photo in photos), strict=True))
        # A large source is often one site, so its photos count for less each.
        chances = np.array([sizes[k, p.source] ** -0.4 for k, p in zip(kinds, photos, strict=True)])
        for kind, share in SHARES.items():
            own = np.equal(kinds, kind)
            chances[own] *= share / max(chances[own].sum(), 1e-9)
        chances = chances.clip(0, MAX_REPEATS / len(photos))
        self._chances = chances / chances.sum()

    def photos(self, count: int, random: np.random.Generator) -> list[Photo]:
        return [self._photos[n] for n in random.choice(len(self._photos), count, p=self._chances)]

    def batch(self, count: int, random: np.random.Generator) -> list[np.ndarray]:
        """The pixels, and then the fields of their `Truth`."""
        shape = SHAPES[random.integers(len(SHAPES))]
        crops = [_crop(photo, shape, random) for photo in self.photos(count, random)]
        for pixels, photo in crops:
            # Photos get some too, so that a patch is no sign of an object.
            if random.random() < (OCCLUDED_SHARE if photo.masks else OCCLUDED_SHARE / 4):
                _occlude(pixels, photo, crops[random.integers(count)][0], random)
        rows = [(pixels, *_truth(photo)) for pixels, photo in crops]
        return [np.array(column) for column in zip(*rows, strict=True)]


def _truth(photo: Photo) -> tuple:
    boxes, labels = np.full((MAX_BOXES, 4), -100, np.float32), np.zeros(MAX_BOXES, int)
    crowd, real = np.ones(MAX_BOXES, bool), photo.masks is None
    kept = np.flatnonzero((photo.boxes[:, 2:] > photo.boxes[:, :2]).all(1))[:MAX_BOXES]
    for padded, own in ((boxes, photo.boxes), (labels, photo.labels), (crowd, photo.crowd)):
        padded[: len(kept)] = own[kept]
    if real:  # the real thin things are bicycles
        labels[labels == LABELS.index("thin")] = LABELS.index("cart")
    return boxes, labels, crowd, photo.complete, real


def _kind(photo: Photo) -> str:
    if photo.masks is not None:
        return "render"
    rarest_first = ("stand", "ladder", "cart", "rack", "seat", "table", "thin")
    return next((name for name in rarest_first if name in photo.counted), "empty")


def _crop(photo: Photo, shape, random: np.random.Generator) -> tuple[np.ndarray, Photo]:
    image, canvas = photo.pixels, np.array(shape[::-1])
    size = np.array(image.shape[1::-1])
    scale = (INPUT_AREA / size.prod()) ** 0.5 * np.exp(random.uniform(-0.45, 0.5))
    counted = photo.boxes[~photo.crowd]
    focus = counted[random.integers(len(counted))] if len(counted) else None
    if focus is not None and photo.masks is None and random.random() < 0.2:  # as a robot nears it
        scale = np.clip(shape[0] * random.uniform(0.5, 1.3) / (focus[3] - focus[1]), scale, 2.0)
    if photo.masks and random.random() < FAR_SHARE:
        scale *= 0.55
    elif random.random() < 0.6:
        scale = max(scale, (canvas / size).max())
    scales = scale * np.exp(random.normal(0, 0.07, 2))
    if scale < 0.8:  # warping alone would alias
        image = cv2.resize(image, None, fx=scales[0], fy=scales[1], interpolation=_shrink(random))
    offset = (canvas - size * scales) * random.random(2)
    if focus is not None and random.random() < 0.7:
        wanted = canvas * random.uniform(0.2, 0.8, 2) - (focus[:2] + focus[2:]) / 2 * scales
        offset = wanted.clip(*np.sort([(0, 0), canvas - size * scales], axis=0))
    offset = offset.round()
    matrix = np.c_[np.diag(size * scales / image.shape[1::-1]), offset]
    fill = random.uniform(30, 230) + random.normal(0, 10, 3)
    pixels = cv2.warpAffine(image, matrix, shape[::-1], borderValue=fill.tolist())
    whole = photo.boxes * np.tile(scales, 2) + np.tile(offset, 2)
    boxes = whole.clip(0, np.tile(canvas, 2))
    sides, whole_sides = boxes[:, 2:] - boxes[:, :2], whole[:, 2:] - whole[:, :2]
    cut = sides.prod(1) < MIN_IN_CROP * whole_sides.prod(1).clip(0, canvas.prod())
    if random.random() < 0.5:
        pixels, boxes[:, [0, 2]] = cv2.flip(pixels, 1), canvas[0] - boxes[:, [2, 0]]
    if random.random() < 0.15:  # small photos are enlarged, so renders must be soft at times too
        shrink = random.uniform(0.45, 0.8)
        small = cv2.resize(pixels, None, fx=shrink, fy=shrink)
        pixels = cv2.resize(compress(small, random), shape[::-1], interpolation=cv2.INTER_CUBIC)
    if random.random() < 0.7:
        pixels = degrade(pixels, random)
    if random.random() < 0.08:  # many robots' cameras are monochrome
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    if random.random() < 0.3:
        pixels = compress(pixels, random)
    crowd = photo.crowd | cut | (sides.min(1, initial=np.inf) < MIN_SIDE)
    moved = replace(photo, boxes=boxes.astype(np.float32), crowd=crowd)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA), moved


def _occlude(pixels, photo: Photo, other: np.ndarray, random: np.random.Generator) -> None:
    """A ragged patch of another crop over part of a box, as people and goods hide real ones."""
    corner, size = pixels.shape[1::-1] * random.random(2), random.uniform(40, 200, 2)
    if photo.masks and not photo.crowd.all():
        box = random.choice(photo.boxes[~photo.crowd])
        corner, size = box[:2], box[2:] - box[:2]
    patch = np.zeros(pixels.shape[:2], np.uint8)
    for _ in range(random.integers(1, 3)):
        centre = corner + size * random.random(2)
        for _ in range(random.integers(1, 5)):
            middle = centre + size * random.normal(0, (0.1, 0.08))
            axes = size * random.uniform(0.08, (0.55, 0.35))
            cv2.ellipse(patch, (middle.tolist(), axes.tolist(), random.normal(0, 25)), 1, -1)
    cv2.copyTo(cv2.flip(other, 0), patch, pixels)


def _shrink(random: np.random.Generator) -> int:
    return cv2.INTER_AREA if random.random() < 0.4 else cv2.INTER_LINEAR
