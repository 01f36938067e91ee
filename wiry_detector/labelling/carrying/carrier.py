"""One pass through a recording, which labels the frames near each keyframe."""

import math
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.similarity import signatures, thumbnail
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.recording import Frame
from wiry_detector.labelling.carrying.agreement import agree
from wiry_detector.labelling.carrying.scene import View
from wiry_detector.labelling.carrying.tracking import (
    Account,
    BoxTracker,
    Sighting,
    corners_of,
    overlap,
)

REACH = 120  # frames, before and after a keyframe
_MOST_BYTES = 400 * 10**6  # of the frames that wait for the next keyframe
_MOST_COMPARED = 1000  # of the latest frames that were taken
_SAME_VIEW, _SAME_BOX = 0.97, 0.85
_LEAST_OBJECT = 0.1, 0.2  # the limits of its side, as a share of the frame's longer one


class LabelledFrame(NamedTuple):
    frame: Frame
    annotations: list[Annotation]
    keyframe: int
    """The index of the frame that they were drawn on, which may be this one."""


class _Step(NamedTuple):
    frame: Frame | None  # large frames are not all kept
    view: View
    shape: tuple[int, int]
    accounts: list[Account]


class Carrier:
    def __init__(self, keyframes: dict[int, LabelledImage]) -> None:
        self.left_out = Counter[str]()
        """Frames by their `Doubt`, or as "duplicate" or "damaged"."""
        self.incomplete: set[int] = set()
        """The keyframes that have no box where another one's object was followed to."""
        self._keyframes, self._indices = keyframes, sorted(keyframes)
        self._shape = keyframes[self._indices[0]].shape
        self._stride = math.ceil(REACH * 3 * math.prod(self._shape) / _MOST_BYTES)
        sides = [min(a.box[2:]) / max(i.shape) for i in keyframes.values() for a in i.objects]
        self._least_side = float(np.clip(min(sides, default=0), *_LEAST_OBJECT))
        self._taken = deque[tuple[np.ndarray, list[np.ndarray]]](maxlen=_MOST_COMPARED)

    def carry(self, frames: Iterable[Frame]) -> Iterator[LabelledFrame]:
        """Tracks forwards as the frames come, and backwards when a keyframe does."""
        forward: BoxTracker | None = None
        waiting: list[_Step] = []
        latest = None
        for frame in frames:
            place = bisect_left(self._indices, frame.index)
            is_awaited = any(n - frame.index <= REACH for n in self._indices[place : place + 1])
            if forward and (forward.is_lost or frame.index - forward.keyframe > REACH):
                forward = None
            if not forward and place == len(self._indices):
                return
            if not (forward or is_awaited) or not (step := self._decoded(frame)):
                continue
            if frame.index in self._keyframes:
                yield from self._arrive(frame, step.view, waiting, forward)
                forward, waiting = self._tracker(frame.index, step.view), []
            elif latest and step.view.is_still(latest):
                self.left_out["duplicate"] += 1
                continue
            else:
                step.accounts.extend(forward.follow(step.view) if forward else ())
                if is_awaited:
                    waiting.append(
                        step._replace(frame=None) if frame.index % self._stride else step
                    )
                else:
                    yield from self._judge(step)
            latest = step.view

    def _decoded(self, frame: Frame) -> _Step | None:
        try:
            image = frame.bgr()
        except InputError:
            self.left_out["damaged"] += 1
            return None
        return _Step(frame, View.of(image, self._shape), image.shape[:2], [])

    def _tracker(self, index: int, view: View) -> BoxTracker:
        return BoxTracker(index, self._keyframes[index], view)

    def _arrive(
        self, frame: Frame, view: View, waiting: Sequence[_Step], forward: BoxTracker | None
    ) -> Iterator[LabelledFrame]:
        image, backward = self._keyframes[frame.index], self._tracker(frame.index, view)
        for step in reversed(waiting):
            step.accounts.extend(backward.follow(step.view))
        if forward:
            self._check_complete(frame.index, view, forward)
            self._check_complete(forward.keyframe, forward.first_view, backward)
        self._taken.append((_signature(view), [corners_of(a, image.shape) for a in image.objects]))
        for step in waiting:
            yield from self._judge(step)
        yield LabelledFrame(frame, image.annotations, frame.index)

    def _check_complete(self, index: int, view: View, tracker: BoxTracker) -> None:
        image = self._keyframes[index]
        boxes = [corners_of(one, image.shape) for one in image.annotations]
        for one in (one for account in tracker.follow(view) for one in account.sightings):
            is_boxed = any(overlap(one.box, box, of_first=True) > 0.5 for box in boxes)
            if one.is_sure and not one.annotation.crowd and not is_boxed:
                self.incomplete.add(index)

    def _judge(self, step: _Step) -> Iterator[LabelledFrame]:
        if not step.frame:
            return
        found = agree(step.accounts, self._least_side) if step.accounts else "view"
        if isinstance(found, str):
            self.left_out[found] += 1
        elif self._take(step.view, [one.box for one in found if not one.annotation.crowd]):
            nearest = min(step.accounts, key=lambda account: account.n_steps)
            annotations = [_annotation(one, step.shape) for one in found]
            yield LabelledFrame(step.frame, annotations, nearest.keyframe)
        else:
            self.left_out["duplicate"] += 1

    def _take(self, view: View, boxes: list[np.ndarray]) -> bool:
        """Unless a frame that was taken looks the same, with its objects in the same places."""
        signature = _signature(view)
        for other, others in self._taken:
            if signature @ other > _SAME_VIEW and all(
                any(overlap(box, its) > _SAME_BOX for its in others) for box in boxes
            ):
                return False
        self._taken.append((signature, boxes))
        return True


def _signature(view: View) -> np.ndarray:
    return signatures([thumbnail(cv2.cvtColor(view.coarse, cv2.COLOR_GRAY2BGR))])[0]


def _annotation(sighting: Sighting, shape: tuple[int, int]) -> Annotation:
    start, end = sighting.box.reshape(2, 2) * shape[::-1]
    box = np.round([*start, *(end - start)], 1).tolist()
    return replace(sighting.annotation, box=tuple(box), segmentation=None, model_labelled=True)
