"""What every label format is read into."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from wiry_detector.datasets.labels.segmentation import CocoBox, box_polygon, to_runs
from wiry_detector.errors import InputError
from wiry_detector.io.images import read_image

UNNAMED = "object"  # the label where a set names no classes
EVERY_CLASS = ""  # the label of a region to ignore, whichever class is chosen


@dataclass(frozen=True)
class Annotation:
    name: str  # the file and the place in it, for messages
    label: str
    box: CocoBox
    segmentation: Any  # COCO polygons or run lengths; falsy for a box only
    crowd: bool = False  # too small or hidden to count either way
    score: float | None = None  # a detector's guess has one
    model_labelled: bool = False  # as a box that was carried from another frame is

    def runs(self, shape: tuple[int, int]) -> dict[str, Any]:
        """The mask for pycocotools. With no segmentation, it is the box."""
        try:
            return to_runs(self.segmentation or [box_polygon(self.box)], shape)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise InputError(f"{self.name} has a broken mask ({error})") from error

    def mask(self, shape: tuple[int, int]) -> np.ndarray:
        """Decode to uint8 0 or 1."""
        return coco_mask.decode(self.runs(shape))


@dataclass
class LabelledImage:
    path: Path
    shape: tuple[int, int]
    annotations: list[Annotation] = field(default_factory=list)
    # Gives the pixels of an image that has no file of its own, such as a video's frame.
    pixels: Callable[[], np.ndarray] | None = field(default=None, compare=False, repr=False)
    thumbnail: np.ndarray | None = field(default=None, compare=False, repr=False)
    subset: str = ""  # "train" or "test", where its set says so
    stretched: bool = False  # squeezed out of its camera's proportions
    unlabelled: frozenset[str] = frozenset()  # classes that are learned, and that its set lacks

    @property
    def objects(self) -> list[Annotation]:
        return [annotation for annotation in self.annotations if not annotation.crowd]

    def read(self) -> np.ndarray:
        return self.pixels() if self.pixels else read_image(self.path)

    def add(self, annotation: Annotation) -> None:
        x, y, width, height = annotation.box
        inside = -width < x < self.shape[1] and -height < y < self.shape[0]
        if not (inside and width > 0 and height > 0 and math.isfinite(width + height)):
            raise InputError(
                f"{annotation.name} has a box that is empty or outside {self.path.name}"
            )
        self.annotations.append(annotation)
