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
from wiry_detector.io.recordings.recording import AuxiliaryMessage, Frame, Recording, Topics
from wiry_detector.perception.frame import CameraFrame
from wiry_detector.perception.geometry import CameraRig, FrameGeometry
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.rate_limit import RateLimit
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


class _Camera:
    def __init__(self, topics: Topics, settings: NodeSettings, beside: CameraRig | None) -> None:
        self.settings, self.has_depth, self.limit = settings, bool(topics.depth), RateLimit()
        self.rig = CameraRig(topics.image or "", topics.depth or "", live=False, beside=beside)
        self.latest: float | None = None
        self.elapsed = 0.0


class Player:
    def __init__(self, recording: Recording, settings: NodeSettings) -> None:
        self.recording, self.settings = recording, settings
        self._n_skipped = self.n_frames = 0
        """How many have been read, the dropped and skipped ones included."""
        self._cameras: dict[str, _Camera] = {}
        rig = None
        for name, topics in recording.cameras.items():
            self._cameras[name] = _Camera(topics, settings.of_camera(name), rig)
            rig = self._cameras[name].rig
        self._moving: deque[Any] = deque(maxlen=_MAX_MESSAGES_AHEAD)
        self._transforms: dict[str, Any] = {}
        self._problems: dict[tuple[str, Problem], str] = {}
        self._counts: Counter[tuple[str, Problem]] = Counter()

    def frames(self, for_clouds: bool = False, limited: bool = False) -> Iterator[DecodedFrame]:
        """Process each before taking the next, as the calibration and depth move on with them.

        Missing odometry is noted only `for_clouds`, and `max_rate` applies only if `limited`.
        """
        for raw in self._synchronised():
            self.n_frames += 1
            camera, stamp = self._cameras[raw.camera], _header_seconds(raw) or raw.stamp / 1e9
            if limited and not camera.limit.admit(stamp, camera.settings.max_rate):
                self._n_skipped += 1
                continue
            try:
                image = raw.pixels()
            except InputError as error:
                self._report(raw, Problem.BAD_FRAME, f"{raw.name}: {error}")
                continue
            if camera.latest is None or stamp < camera.latest - JUMP_SECONDS:
                camera.latest = stamp
                camera.elapsed = max(one.elapsed for one in self._cameras.values())
            camera.elapsed += max(stamp - camera.latest, 0.0)
            camera.latest = max(stamp, camera.latest)
            find_geometry = partial(self._geometry, raw, image, for_clouds)
            moving = [self._moving.popleft() for _ in range(len(self._moving))]
            yield DecodedFrame(
                image, stamp, find_geometry, raw, camera.elapsed, self._transforms, moving
            )

    @property
    def n_dropped(self) -> int:
        return sum(self._counts[name, Problem.BAD_FRAME] for name in self._cameras)

    @property
    def faults(self) -> list[str]:
        """Why the result is partial; empty if it is whole."""
        if not self.n_dropped:
            return self.recording.faults
        first = next(text for (_, one), text in self._problems.items() if one is Problem.BAD_FRAME)
        return [*self.recording.faults, f"has {self.n_dropped} bad frame(s), the first {first}"]

    @property
    def notes(self) -> list[str]:
        """What the node would have warned of."""
        skipped = [f"max_rate skipped {self._n_skipped} frames"] if self._n_skipped else []
        return (
            self.recording.notes
            + skipped
            + [
                (camera and f"{camera}: ")
                + f"{problem.explain(cause)} ({self._counts[camera, problem]} frames)"
                for (camera, problem), cause in self._problems.items()
                if problem is not Problem.BAD_FRAME
            ]
        )

    def _synchronised(self) -> Iterator[Frame]:
        """Each frame once its depth, its transforms and all that precedes it are in place."""
        recording, ahead = self.recording, deque[Recorded]()
        skips = any(one.settings.max_rate for one in self._cameras.values())
        early = self.settings.threads > 1 and not skips
        unread = decoded_ahead(recording) if early else recording.messages()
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
                too_late = item.recorded > frame.recorded + _MAX_NANOSECONDS_AHEAD
                if too_late or (went_back and item.camera == frame.camera):
                    return
            elif item.input in due and (item.input == "tf" or item.camera == frame.camera):
                del ahead[index]
                self._deliver(item)
                due = self._due_inputs(frame)
                continue
            is_image = isinstance(item, Frame) or item.input == "depth"
            index, n_images = index + 1, n_images + (is_image and item.camera == frame.camera)

    def _due_inputs(self, frame: Frame) -> set[str]:
        camera = self._cameras[frame.camera]
        recorded = {"depth": camera.has_depth, "tf": self.recording.has_moving_frames}
        if frame.header is None or not any(recorded.values()):
            return set()
        parts = camera.rig.due(frame.header, camera.settings)
        return {name for part in parts if recorded[name := "depth" if part == "depth" else "tf"]}

    def _deliver(self, item: AuxiliaryMessage) -> None:
        self._cameras[item.camera].rig.add(item.input, item.message)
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
                self._report(raw, problem, cause)

        camera = self._cameras[raw.camera]
        return camera.rig.geometry(
            raw.header, image, raw.recorded / 1e9, camera.settings, report, camera.has_depth
        )

    def _report(self, raw: Frame, problem: Problem, cause: object) -> None:
        self._problems.setdefault((raw.camera, problem), str(cause))
        self._counts[raw.camera, problem] += 1


def _header_seconds(frame: Frame) -> float:
    return 0.0 if frame.header is None else seconds(frame.header.stamp)
