"""Which boxes of one image are right, under COCO's rule and under the thesis's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pycocotools import mask as coco_mask

from wiry_detector.datasets.labels.segmentation import CocoBox

FALSE, IGNORED = -1, -2
MIN_IOU = 0.5
MIN_COVER = 0.75  # of the true box (thesis 5.2)


@dataclass(frozen=True)
class Matches:
    """For each box, the number of the object that it found, FALSE or IGNORED."""

    by_iou: np.ndarray
    by_cover: np.ndarray
    ious: np.ndarray  # (boxes, objects): intersection over union


def match(
    boxes: Sequence[CocoBox],
    objects: Sequence[CocoBox],
    crowds: Sequence[CocoBox],
    alike: np.ndarray | None = None,
) -> Matches:
    """`boxes` are sorted by score, so a higher threshold changes no match of those that pass.

    `alike` says which boxes (rows) are of the class of which objects and then crowds (columns).
    """
    if alike is None:
        alike = np.ones((len(boxes), len(objects) + len(crowds)), bool)
    of_objects, of_crowds = np.hsplit(alike, [len(objects)])
    ious = shared_area(boxes, objects, of_first=False)
    covered = shared_area(objects, boxes, of_first=True).T
    in_crowd = (of_crowds & (shared_area(boxes, crowds, of_first=True) >= MIN_IOU)).any(axis=1)
    return Matches(
        _assign(of_objects & (ious >= MIN_IOU), ious, in_crowd),
        _assign(of_objects & (covered >= MIN_COVER), ious, in_crowd),
        ious,
    )


def shared_area(first: Sequence[CocoBox], second: Sequence[CocoBox], of_first: bool) -> np.ndarray:
    """The area that each pair shares, over the first box's own or over their union."""
    if not (first and second):
        return np.zeros((len(first), len(second)))
    return coco_mask.iou(np.array(first, float), np.array(second, float), [of_first] * len(second))


def _assign(allowed: np.ndarray, ious: np.ndarray, in_crowd: np.ndarray) -> np.ndarray:
    owners = np.where(in_crowd, IGNORED, FALSE)
    free = np.ones(allowed.shape[1], bool)
    for box, row in enumerate(ious):
        choices = np.flatnonzero(allowed[box] & free)[::-1]  # COCO gives a tie to the last
        if len(choices):
            owners[box] = choices[row[choices].argmax()]
            free[owners[box]] = False
    return owners
