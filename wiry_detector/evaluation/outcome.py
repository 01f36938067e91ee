"""What one model's accepted boxes made of one labelled image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wiry_detector.datasets.labels.annotation import Annotation
from wiry_detector.datasets.matching import FALSE, Matches, match
from wiry_detector.detections import Detection
from wiry_detector.evaluation.sample import GroundTruth


class Pair(NamedTuple):
    labelled: Annotation
    found: Detection
    iou: float


class Outcome(NamedTuple):
    right: list[Pair]
    missed: list[Annotation]
    false: list[Detection]
    # A box on an object of another class. Either is also missed or false, if its class is judged.
    confused: list[Pair]


def outcome_of(
    judged: Sequence[Detection], unjudged: Sequence[Detection], truth: GroundTruth, matches: Matches
) -> Outcome:
    """`judged` and `unjudged` are the accepted boxes. `matches` begin with those of `judged`."""
    owners = matches.by_iou[: len(judged)].tolist()
    missed = [one for number, one in enumerate(truth.objects) if number not in owners]
    false = [one for one, owner in zip(judged, owners, strict=True) if owner == FALSE]
    boxes, objects = sorted([*false, *unjudged], key=lambda one: -one.score), missed + truth.others
    either_judged = np.ones((len(boxes), len(objects)), bool)
    either_judged[[one in unjudged for one in boxes], len(missed) :] = False
    across = match([one.box for one in boxes], [one.box for one in objects], [], either_judged)
    return Outcome(
        _pairs(judged, truth.objects, matches), missed, false, _pairs(boxes, objects, across)
    )


def _pairs(
    boxes: Sequence[Detection], objects: Sequence[Annotation], matches: Matches
) -> list[Pair]:
    return [
        Pair(objects[owner], one, float(ious[owner]))
        for one, owner, ious in zip(boxes, matches.by_iou.tolist(), matches.ious, strict=False)
        if owner >= 0
    ]
