"""How well boxes fit the labels of many images: AP, and recall against false boxes."""

import contextlib
import io
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.labels.classes import annotations_of
from wiry_detector.datasets.labels.segmentation import CocoBox
from wiry_detector.datasets.matching import FALSE, match
from wiry_detector.detections import Detection

LOWEST_SCORE = 0.02  # AP and the curves take in the boxes from here up
UNSEEN = -1.0  # the score of an object that no box found


class ScoredBox(NamedTuple):
    """All that scoring needs of a detection."""

    label: str
    score: float
    box: CocoBox


Found = Sequence[ScoredBox | Detection]  # of one image, the highest score first


class OperatingPoint(NamedTuple):
    """The result of accepting every box from one score up."""

    score: float
    recall: float
    precision: float
    false_boxes: float  # an image


class ThresholdSweep:
    """Right and false boxes by score, under one rule."""

    def __init__(self) -> None:
        self.object_scores: list[float] = []
        self._false_scores: list[float] = []
        self._n_images = 0

    def add(self, found: Found, owners: np.ndarray, n_objects: int) -> None:
        scores = {owner: one.score for one, owner in zip(found, owners.tolist(), strict=True)}
        self.object_scores += [scores.get(number, UNSEEN) for number in range(n_objects)]
        self._false_scores += [found[n].score for n in np.flatnonzero(owners == FALSE).tolist()]
        self._n_images += 1

    def at(self, scores: Sequence[float]) -> list[OperatingPoint]:
        right, false = (
            len(own) - np.searchsorted(np.sort(own), scores)
            for own in (self.object_scores, self._false_scores)
        )
        recall, precision = right / max(len(self.object_scores), 1), right / (right + false).clip(1)
        return [
            OperatingPoint(*p)
            for p in np.c_[scores, recall, precision, false / self._n_images].tolist()
        ]

    def figures(self, min_score: float) -> dict[str, float]:
        """Those that can be measured."""
        (point,) = self.at([min_score])
        figures = {"false_boxes": point.false_boxes}
        if self.object_scores:
            figures["recall"] = point.recall
        if self.object_scores and (point.recall or point.false_boxes):
            figures["precision"] = point.precision
        return figures

    def curve(self) -> list[OperatingPoint]:
        """A point for each score that occurs, the highest first."""
        return self.at(sorted({*self.object_scores, *self._false_scores} - {UNSEEN}, reverse=True))


class BoxScores:
    """Of one class, under COCO's rule."""

    def __init__(self) -> None:
        self.by_iou = ThresholdSweep()
        self.n_images = 0
        # Six numbers a box, a tenth of what COCO's own entries take: see `_data_set`.
        self._labelled, self._found = array("d"), array("d")

    @property
    def n_objects(self) -> int:
        return len(self.by_iou.object_scores)

    def add(
        self, found: Found, objects: Sequence[Annotation], crowds: Sequence[Annotation]
    ) -> None:
        self.n_images += 1
        true, ignored = ([one.box for one in own] for own in (objects, crowds))
        owners = match([one.box for one in found], true, ignored).by_iou
        self.by_iou.add(found, owners, len(objects))
        for one in [*objects, *crowds]:
            self._labelled.extend((self.n_images, one.crowd, *one.box))
        for detection in found:
            self._found.extend((self.n_images, detection.score, *detection.box))

    def figures(self, min_score: float) -> dict[str, float]:
        """With no object, only `false_boxes`."""
        figures = self.by_iou.figures(min_score)
        if self.n_objects:
            figures["ap50"], figures["ap"] = self.average_precisions()
        return figures

    def average_precisions(self) -> tuple[float, float]:
        """At IoU 0.5, and over IoU 0.5 to 0.95. There must be an object."""
        with contextlib.redirect_stdout(io.StringIO()):  # pycocotools narrates
            truth = self._data_set(self._labelled, "iscrowd")
            coco = COCOeval(truth, self._data_set(self._found, "score"), "bbox")
            coco.params.areaRng, coco.params.maxDets = coco.params.areaRng[:1], [100]
            coco.evaluate()
            coco.accumulate()
        by_iou = coco.eval["precision"]
        return float(by_iou[0].mean()), float(by_iou.mean())

    def _data_set(self, numbers: Sequence[float], field: str) -> COCO:
        annotations = [
            {"id": n, "image_id": int(image), "category_id": 1, field: value}
            | {"bbox": box, "area": box[2] * box[3]}
            for n, (image, value, *box) in enumerate(np.reshape(numbers, (-1, 6)).tolist(), 1)
        ]
        coco, images = COCO(), [{"id": n + 1} for n in range(self.n_images)]
        coco.dataset = {"images": images, "categories": [{"id": 1}], "annotations": annotations}
        coco.createIndex()
        return coco


def score_classes(
    images: Iterable[tuple[Found, LabelledImage]], classes: Sequence[str]
) -> dict[str, BoxScores]:
    """Each class's boxes against the labels of its name, in any letter case."""
    scores = {name: BoxScores() for name in classes}
    for found, labels in images:
        by_score = sorted(found, key=lambda one: -one.score)
        for name, own in scores.items():
            own.add([one for one in by_score if one.label == name], *annotations_of(labels, [name]))
    return scores
