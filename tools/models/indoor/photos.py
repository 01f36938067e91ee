"""Labelled photos and renders, and their split into training and validation."""

import functools
import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tools.models.arrangements import THIN
from tools.models.indoor.architecture import CLASSES
from tools.settings import data
from wiry_detector.datasets.labels.reading import read_labels

LABELS = (*CLASSES, THIN)
ALIASES = {"bicycle": THIN}


@dataclass(frozen=True)
class Photo:
    path: Path
    source: str
    boxes: np.ndarray  # (n, 4): x0, y0, x1, y1
    labels: np.ndarray  # indices into LABELS
    crowd: np.ndarray  # True where finding it is neither right nor wrong
    complete: np.ndarray  # for each class, whether all of its objects are boxed
    masks: list[dict] | None  # run lengths, for renders
    validation: bool = False  # its whole source is held out

    @property
    def pixels(self) -> np.ndarray:
        return cv2.imread(str(self.path))

    @property
    def counted(self) -> set[str]:
        return {LABELS[label] for label in self.labels[~self.crowd]}


@functools.cache
def sources() -> dict[str, dict]:
    files = sorted(Path(__file__).with_name("sources").glob("*.json"))
    return {file.stem: json.loads(file.read_text()) for file in files}


def read_set(
    folder: Path, source: str, complete=CLASSES, rendered: bool = False, validation: bool = False
) -> list[Photo]:
    photos, is_complete = [], np.isin(CLASSES, complete)
    for image in read_labels(folder / "annotations.json"):
        own = [one for one in image.annotations if ALIASES.get(one.label, one.label) in LABELS]
        boxes = np.array([one.box for one in own], np.float32).reshape(-1, 4)
        labels = np.array([LABELS.index(ALIASES.get(one.label, one.label)) for one in own], int)
        crowd = np.array([one.crowd for one in own], bool)
        if not rendered:  # a table that fills a photo is mostly a plate of food
            shares = boxes[:, 2:].prod(1) / np.prod(image.shape)
            crowd |= (labels == LABELS.index("table")) & (shares > 0.6)
        boxes[:, 2:] += boxes[:, :2]
        masks = [one.segmentation for one in own] if rendered else None
        photos.append(
            Photo(image.path, source, boxes, labels, crowd, is_complete, masks, validation)
        )
    return photos


def stored_renders() -> tuple[list[Photo], list[Photo]]:
    """Ladders by another renderer: those for training, and those for validation."""
    photos = read_set(data("ladder", "train"), "ladder", rendered=True)
    return photos[40:], photos[:40]


def real_photos(gathered: Path) -> tuple[list[Photo], list[Photo]]:
    """Those for training, and those for validation."""
    nothing = np.zeros((0, 4), np.float32), np.zeros(0, int), np.zeros(0, bool)
    rooms = [
        Photo(path, "rooms", *nothing, np.isin(CLASSES, ("ladder", "seat", "cart", "stand")), None)
        for path in sorted(data("rooms", "train").rglob("*.jpg"))
    ]
    photos = rooms + read_set(data("furniture", "train"), "furniture", ["seat"])
    for name, source in sources().items():
        info = source["info"]
        photos += read_set(gathered / name, name, info["complete"], validation=info["validation"])
    held = [photo.validation or _is_held_out_voc(photo) for photo in photos]
    return tuple([p for p, h in zip(photos, held, strict=True) if h == side] for side in (0, 1))


def _is_held_out_voc(photo: Photo) -> bool:
    """Its photos share no site, and unlike COCO's they did not teach the starting weights."""
    is_voc = photo.source == "furniture" and photo.path.name.startswith("voc_")
    return is_voc and zlib.crc32(photo.path.name.encode()) < 2**32 / 4
