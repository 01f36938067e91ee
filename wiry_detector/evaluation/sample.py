"""One image to evaluate, from a file or a recording, and what a model should find in it."""

import copy
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from wiry_detector.datasets.keypoints.points import KeypointImage
from wiry_detector.datasets.labels.annotation import EVERY_CLASS, Annotation, LabelledImage
from wiry_detector.datasets.labels.classes import annotations_of
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.datasets.matching import Matches, match
from wiry_detector.detections import Detection

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Sample:
    name: str
    image: np.ndarray  # BGR
    time: float  # seconds into the recording, or the image's number
    labels: LabelledImage | None = None
    rotation: int = 0  # degrees clockwise that make it upright
    shows: bool | None = None  # whether the object is in it, where that is its only label
    clicked: KeypointImage | None = None  # for models of parts, in place of `labels`


class GroundTruth:
    """The annotations of the classes that count. The rest of the image is clutter."""

    def __init__(self, image: LabelledImage, classes: Collection[str], rotation: int = 0) -> None:
        self._image, self.shape = image, image.shape
        self.objects, self.crowds = annotations_of(image, classes)
        own = set(map(id, self.objects))
        self.others = [one for one in image.objects if id(one) not in own]
        masked = (one for one in self.objects + self.crowds if one.segmentation)
        self._patches = {id(one): _patch(one, self.shape) for one in masked}
        self._quarter_turns = rotation // 90

    @property
    def upright_shape(self) -> tuple[int, int]:
        return self.shape[::-1] if self._quarter_turns % 2 else self.shape

    def of_class(self, name: str) -> "GroundTruth":
        """One of its classes alone, without decoding the masks again."""
        own = copy.copy(self)
        own.objects, own.crowds = annotations_of(self._image, [name])
        return own

    def match(self, found: Sequence[Detection], by_class: bool = False) -> Matches:
        """With `by_class`, a box is right only on an object of its own label."""
        names = [fold(one.label) for one in self.objects + self.crowds]
        alike = np.ones((len(found), len(names)), bool)
        for row, one in enumerate(found if by_class else ()):
            alike[row] = [name in (EVERY_CLASS, fold(one.label)) for name in names]
        objects, crowds = ([one.box for one in own] for own in (self.objects, self.crowds))
        return match([one.box for one in found], objects, crowds, alike)

    def height(self, one: Annotation) -> float:
        """In the image as the detector sees it."""
        return one.box[2 if self._quarter_turns % 2 else 3]

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        turned = np.rot90(pixels, -self._quarter_turns) if self._quarter_turns else pixels
        return np.require(turned, requirements=["C", "W"])

    def labelled_area(self) -> np.ndarray:
        """Everything that is not clutter: all masks, and the boxes that have none."""
        area = self.painted(self.objects + self.crowds)
        for x, y, width, height in (
            a.box for a in self.objects + self.crowds if not a.segmentation
        ):
            rows = slice(max(int(y), 0), math.ceil(y + height))
            area[rows, max(int(x), 0) : math.ceil(x + width)] = True
        return area

    def windows(self) -> list[Window]:
        """The rows and columns that each object's mask spans."""
        return [self._patches[id(one)][0] for one in self.objects if one.segmentation]

    def painted(self, annotations: Iterable[Annotation]) -> np.ndarray:
        """The union of their masks, as a bool image."""
        union = np.zeros(self.shape, bool)
        for window, patch in (self._patches[id(one)] for one in annotations if one.segmentation):
            union[window] |= patch
        return union


def _patch(one: Annotation, shape: tuple[int, int]) -> tuple[Window, np.ndarray]:
    """Its mask, cropped. That is stored by columns, and slow to read by rows."""
    columns = one.mask(shape).T
    y, x, height, width = cv2.boundingRect(columns)
    window = slice(y, y + height), slice(x, x + width)
    return window, np.ascontiguousarray(columns[window[::-1]].T > 0)
