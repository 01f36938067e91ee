"""Plays a recording as a camera would give it: every frame, and the same result every time."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from wiry_detector.detections import Detections
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.decoding_ahead import decoded_ahead
from wiry_detector.io.recordings.recording import AuxiliaryMessage, Frame, Recording
from wiry_detector.perception.frame import CameraFrame
from wiry_detector.perception.geometry import CameraRig, FrameGeometry
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.time_sync import JUMP_SECONDS, seconds

# How far to read ahead for depth and transforms that are recorded after their image.
_MAX_NANOSECONDS_AHEAD, _MAX_IMAGES_AHEAD, _MAX_MESSAGES_AHEAD = 10**9, 30, 5000

Recorded = Frame | AuxiliaryMessage


@dataclass(frozen=True, eq=False)
class DecodedFrame(CameraFrame):
    image: np.ndarray
    raw: Frame
    elapsed: float
    """Seconds since the first frame. It goes on where the stamps go back."""
    transforms: dict[str, Any]
    """What /tf_static has given so far, by child frame."""
    moving_transforms: list[Any]
    """The messages of /tf that were read since the frame before."""


class Player:
    def __init__(self, recording: Recording, settings: NodeSettings) -> None:
        self.recording, self.settings = recording, settings
        self.n_frames = 0
        """How many have been read, the dropped ones included."""
        self._rig = CameraRig(
            recording.topics.image or "", recording.topics.depth or "", live=False
        )
        self._moving: deque[Any] = deque(maxlen=_MAX_MESSAGES_AHEAD)
        self._transforms: dict[str, Any] = {}
        self._problems: dict[Problem, str] = {}
        self._counts: Counter[Problem] = Counter()

    def frames(self, for_clouds: bool = False) -> Iterator[DecodedFrame]:
        """Process each before taking the next, as the calibration and depth move on with them.

        Missing odometry is noted only `for_clouds`.
        """
        elapsed, latest = 0.0, None
        for raw in self._synchronised():
            self.n_frames += 1
            stamp = _header_seconds(raw) or raw.stamp / 1e9
            try:
                image = raw.pixels()
            except InputError as error:
                self._report(Problem.BAD_FRAME, f"{raw.name}: {error}")
                continue
            if latest is None or stamp < latest - JUMP_SECONDS:
                latest = stamp
            elapsed, latest = elapsed + max(stamp - latest, 0.0), max(stamp, latest)
            find_geometry = partial(self._geometry, raw, image, for_clouds)
            moving = [self._moving.popleft() for _ in range(len(self._moving))]
            yield DecodedFrame(image, stamp, find_geometry, raw, elapsed, self._transforms, moving)

    @property
    def n_dropped(self) -> int:
        return self._counts[Problem.BAD_FRAME]

    @property
    def faults(self) -> list[str]:
        """Why the result is partial; empty if it is whole."""
        if not self.n_dropped:
            return self.recording.faults
        first = self._problems[Problem.BAD_FRAME]
        return [*self.recording.faults, f"has {self.n_dropped} bad frame(s), the first {first}"]

    @property
    def notes(self) -> list[str]:
        """What the node would have warned of."""
        return self.recording.notes + [
            f"{problem.explain(cause)} ({self._counts[problem]} frames)"
            for problem, cause in self._problems.items()
            if problem is not Problem.BAD_FRAME
        ]

    def _synchronised(self) -> Iterator[Frame]:
        """Each frame once its depth, its transforms and all that precedes it are in place."""
        recording, ahead = self.recording, deque[Recorded]()
        unread = decoded_ahead(recording) if self.settings.threads > 1 else recording.messages()
        while item := ahead.popleft() if ahead else next(unread, None):
            if isinstance(item, Frame):
                self._read_ahead(item, ahead, unread)
                yield item
            else:
                self._deliver(item)

    def _read_ahead(self, frame: Frame, ahead: deque[Recorded], unread: Iterator[Recorded]) -> None:
        """Delivers early what a frame still lacks. The rest keeps its place in `ahead`."""
        index, n_images, due = 0, 0, self._due_inputs(frame)
        while due and n_images < _MAX_IMAGES_AHEAD and index < _MAX_MESSAGES_AHEAD:
            if index == len(ahead):
                ahead.extend(islice(unread, 1))
            if index == len(ahead):
                return
            item = ahead[index]
            if isinstance(item, Frame):
                went_back = _header_seconds(item) < _header_seconds(frame) - JUMP_SECONDS
                if went_back or item.recorded > frame.recorded + _MAX_NANOSECONDS_AHEAD:
                    return
            elif item.input in due:
                del ahead[index]
                self._deliver(item)
                due = self._due_inputs(frame)
                continue
            index, n_images = (
                index + 1,
                n_images + (isinstance(item, Frame) or item.input == "depth"),
            )

    def _due_inputs(self, frame: Frame) -> set[str]:
        recorded = {"depth": self.recording.topics.depth, "tf": self.recording.has_moving_frames}
        if frame.header is None or not any(recorded.values()):
            return set()
        parts = self._rig.due(frame.header, self.settings)
        return {name for part in parts if recorded[name := "depth" if part == "depth" else "tf"]}

    def _deliver(self, item: AuxiliaryMessage) -> None:
        self._rig.add(item.input, item.message)
        if item.input == "tf":
            self._moving.append(item.message)
        elif item.input.endswith("tf_static"):
            known, added = self._transforms, {t.child_frame_id: t for t in item.message.transforms}
            self._transforms = known | added if item.input == "tf_static" else added | known

    def _geometry(
        self, raw: Frame, image: np.ndarray, for_clouds: bool, _: Detections
    ) -> FrameGeometry | None:
        if raw.header is None:
            return None

        def report(problem: Problem, cause: object) -> None:
            if for_clouds or problem is not Problem.NO_ODOMETRY:
                self._report(problem, cause)

        use_depth = bool(self.recording.topics.depth)
        return self._rig.geometry(
            raw.header, image, raw.recorded / 1e9, self.settings, report, use_depth
        )

    def _report(self, problem: Problem, cause: object) -> None:
        self._problems.setdefault(problem, str(cause))
        self._counts[problem] += 1


def _header_seconds(frame: Frame) -> float:
    return 0.0 if frame.header is None else seconds(frame.header.stamp)
