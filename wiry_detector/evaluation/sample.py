"""One image to evaluate, from a file or a recording, and what a model should find in it."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from wiry_detector.datasets.keypoints.points import KeypointImage
from wiry_detector.datasets.labels.annotation import EVERY_CLASS, Annotation, LabelledImage
from wiry_detector.datasets.labels.classes import annotations_of
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.datasets.matching import Matches, match
from wiry_detector.detections import Detection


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
        self.shape = image.shape
        self.objects, self.crowds = annotations_of(image, classes)
        self.bars, self.crowd_bars = self._union(self.objects), self._union(self.crowds)
        self._quarter_turns = rotation // 90

    @property
    def upright_shape(self) -> tuple[int, int]:
        return self.shape[::-1] if self._quarter_turns % 2 else self.shape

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
        area = self.bars | self.crowd_bars
        for x, y, width, height in (
            a.box for a in self.objects + self.crowds if not a.segmentation
        ):
            rows = slice(max(int(y), 0), math.ceil(y + height))
            area[rows, max(int(x), 0) : math.ceil(x + width)] = True
        return area

    def _union(self, annotations: Iterable[Annotation]) -> np.ndarray:
        union = np.zeros(self.shape, bool)
        for one in annotations:
            if one.segmentation:
                union |= one.mask(self.shape) > 0
        return union
