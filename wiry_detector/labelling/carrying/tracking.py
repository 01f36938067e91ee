"""Follows the boxes of one labelled frame, forwards or backwards, by the corners in them.

Boxes here are x0, y0, x1, y1, as shares of the frame's sides.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.matching import shared_area
from wiry_detector.labelling.carrying.scene import SceneFlow, View, window

_CORNERS = 80  # in a box, and half as many round it
_FEWEST_CORNERS = 6
_WINDOW, _LEVELS = (11, 11), 4
_ROUND_TRIP = 1.5  # px, by which a corner may miss its start when it is followed back
_TOLERANCE = 0.025  # of a box's size, by which a corner may stray from the box's motion
_AT_BORDER = 0.01
_MOST_NEW = 0.4  # of a frame, beyond which it shows another scene
# What a box needs to be sure with no second labelled frame to confirm it:
_SURE_SUPPORT = 0.4  # the share of its corners that still move together
_SURE_SPREAD = 0.6  # the share of their extent that these span
_SURE_ZOOM = 1.5
_SURE_OVERLAP = 0.8  # with any other box that the corners or the frame's border allow
_SURE_NEW = 0.4  # of its pixels


class Sighting(NamedTuple):
    """One labelled object, as followed to another frame."""

    annotation: Annotation
    box: np.ndarray
    is_cut: np.ndarray
    """The sides that the labelled frame's border cut, and which are therefore unknown."""
    is_followed: bool
    """If not, `box` is only where the scene round it went."""
    is_sure: bool


class Account(NamedTuple):
    """What one labelled frame tells of another frame."""

    sightings: list[Sighting]
    """Without the objects that have left the view."""
    is_new: np.ndarray
    keyframe: int
    n_steps: int


def overlap(one: np.ndarray, other: np.ndarray, of_first: bool = False) -> float:
    boxes = [[(*box[:2], *(box[2:] - box[:2]))] for box in (one, other)]
    return shared_area(boxes[0], boxes[1], of_first).item()


def corners_of(annotation: Annotation, shape: tuple[int, int]) -> np.ndarray:
    x, y, width, height = annotation.box
    return (np.array([x, y, x + width, y + height]) / (shape[::-1] * 2)).clip(0, 1)


class _Motion(NamedTuple):
    box: np.ndarray
    support: float
    spread: float
    merit: float


@dataclass
class _Track:
    annotation: Annotation
    box: np.ndarray
    size: np.ndarray  # the fine view's width and height
    starts: np.ndarray  # (n, 2): its corners in the labelled frame
    is_inside: np.ndarray  # the others lie round the box

    @classmethod
    def start(cls, annotation: Annotation, shape: tuple[int, int], view: View) -> "_Track":
        box, size = corners_of(annotation, shape), np.array(view.fine.shape[::-1])
        inside, around = np.zeros((2, *view.fine.shape), np.uint8)
        around[window(_widened(box, 0.3), around.shape)] = 1
        around[window(_widened(box, 0.1), around.shape)] = 0
        inside[window(box, inside.shape)] = 1
        if annotation.segmentation:
            mask = np.ascontiguousarray(annotation.mask(shape)) * np.uint8(255)
            inside &= cv2.resize(mask, size.tolist(), interpolation=cv2.INTER_AREA) > 0
        spacing = max(np.sqrt(np.prod((box[2:] - box[:2]) * size) / _CORNERS) / 2, 2)
        own = _corners(view, inside, _CORNERS, spacing)
        starts = np.vstack([own, _corners(view, around, _CORNERS // 2, spacing)])
        return cls(annotation, box, size, starts, np.arange(len(starts)) < len(own))

    def sighting(self, places: np.ndarray, scene: SceneFlow) -> Sighting | None:
        """`places` are the corners now, NaN where lost. None if it has left the view."""
        is_cut = np.abs(self.box - (0, 0, 1, 1)) < _AT_BORDER
        if not (motions := self._motions(places)):
            moved = scene.moved(self.box)
            return None if moved is None else Sighting(self.annotation, moved, is_cut, False, False)
        best = max(motions, key=lambda motion: motion.merit)
        box = best.box.clip(0, 1)
        if (box[2:] <= box[:2]).any():
            return None
        rivals = [one.box.clip(0, 1) for one in motions if one.merit > best.merit - 0.2]
        zoom = (best.box[2:] - best.box[:2]) / (self.box[2:] - self.box[:2])
        is_sure = (
            best.support >= _SURE_SUPPORT
            and best.spread >= _SURE_SPREAD
            and np.abs(np.log(zoom)).max() <= np.log(_SURE_ZOOM)
            and all(overlap(box, rival) >= _SURE_OVERLAP for rival in rivals)
            and overlap(box, np.where(is_cut, (0, 0, 1, 1), box)) >= _SURE_OVERLAP
            and scene.is_new[window(box, scene.is_new.shape)].mean() <= _SURE_NEW
        )
        return Sighting(self.annotation, box, is_cut, True, bool(is_sure))

    def _motions(self, places: np.ndarray) -> list[_Motion]:
        """Up to two, as the background shows through the object. The object's own motion spans
        the box, and is not that of the corners round it."""
        is_held, motions = ~np.isnan(places[:, 0]), list[_Motion]()
        centre, half = (self.box[2:] + self.box[:2]) / 2, (self.box[2:] - self.box[:2]) / 2
        tolerance = max(2 * _TOLERANCE * np.sqrt(np.prod(half * self.size)), 1.5)
        left = is_held & self.is_inside
        while len(motions) < 2 and left.sum() >= _FEWEST_CORNERS:
            affine, _ = cv2.estimateAffine2D(
                self.starts[left], places[left], ransacReprojThreshold=tolerance, maxIters=200
            )
            if affine is None or not np.linalg.det(affine[:, :2]) > 0:
                break
            errors = np.linalg.norm(self.starts @ affine[:, :2].T + affine[:, 2] - places, axis=1)
            fits = errors < tolerance
            if (own := fits & left).sum() < _FEWEST_CORNERS:
                break
            spans = [np.ptp(self.starts[some], axis=0) + 1 for some in (own, self.is_inside)]
            support, spread = own.sum() / self.is_inside.sum(), (spans[0] / spans[1]).min()
            outside = (fits & ~self.is_inside).sum() / max((~self.is_inside).sum(), 1)
            middle = affine @ [*centre * self.size, 1] / self.size
            reach = np.linalg.norm(affine[:, :2] * half * self.size, axis=1) / self.size
            box = np.concatenate([middle - reach, middle + reach])
            motions.append(_Motion(box, support, spread, spread + support - outside))
            left &= ~fits
        return motions


def _widened(box: np.ndarray, margin: float) -> np.ndarray:
    return box + margin * np.concatenate([box[:2] - box[2:], box[2:] - box[:2]])


def _corners(view: View, mask: np.ndarray, count: int, spacing: float) -> np.ndarray:
    found = cv2.goodFeaturesToTrack(view.fine, count, 0.01, spacing, mask=mask)
    return np.zeros((0, 2), np.float32) if found is None else found.reshape(-1, 2)


class BoxTracker:
    def __init__(self, keyframe: int, labelled: LabelledImage, view: View) -> None:
        self.keyframe, self.first_view, self.is_lost = keyframe, view, False
        self._tracks = [_Track.start(one, labelled.shape, view) for one in labelled.annotations]
        self._places = np.vstack([np.zeros((0, 2), np.float32), *(t.starts for t in self._tracks)])
        self._scene, self._latest, self._n_steps = SceneFlow(view), view, 0

    def follow(self, view: View) -> list[Account]:
        """Takes the next frame. It has no account from the first that shows another scene."""
        if not self.is_lost:
            self._scene.advance(view)
            self.is_lost = bool(self._scene.is_new.mean() > _MOST_NEW)
        if self.is_lost:
            return []
        self._move_corners(view)
        self._latest, self._n_steps = view, self._n_steps + 1
        places = np.split(self._places, np.cumsum([len(track.starts) for track in self._tracks]))
        found = (t.sighting(own, self._scene) for t, own in zip(self._tracks, places, strict=False))
        return [
            Account(list(filter(None, found)), self._scene.is_new, self.keyframe, self._n_steps)
        ]

    def _move_corners(self, view: View) -> None:
        if (held := ~np.isnan(self._places[:, 0])).any():
            there = _lucas_kanade(self._latest, view, self._places[held])
            back = _lucas_kanade(view, self._latest, np.nan_to_num(there))
            there[~(np.linalg.norm(back - self._places[held], axis=1) < _ROUND_TRIP)] = np.nan
            self._places[held] = there


def _lucas_kanade(one: View, other: View, corners: np.ndarray) -> np.ndarray:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        one.fine, other.fine, corners, corners.copy(), winSize=_WINDOW, maxLevel=_LEVELS
    )
    return np.where(found, moved, np.float32(np.nan))
