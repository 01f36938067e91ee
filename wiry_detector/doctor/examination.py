"""Puts one camera's messages through the node's own geometry, and keeps what it reports."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wiry_detector.doctor.discovery import FoundCamera
from wiry_detector.errors import InputError
from wiry_detector.perception.clocks import live_clock_agrees, recorded_clock_agrees
from wiry_detector.perception.geometry import CameraRig, FrameGeometry
from wiry_detector.perception.mount_lookup import look_up_mount
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.robot_frames import FrameFinder
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.time_sync import seconds
from wiry_detector.perception.transforms import TransformError

# Seconds for which the node waits for an image's depth and transforms.
_MAX_WAIT = 0.15
# Only some images are decoded, so that a small computer keeps up and its rates are true.
_SECONDS_BETWEEN_SAMPLES = 0.19


class Arrival(NamedTuple):
    stamp: float
    arrived: float
    """By the clock of the node or of the recorder."""


class Sample(NamedTuple):
    """What the node would report for one image."""

    arrived: float
    problems: dict[Problem, str]


class _Image(NamedTuple):
    header: Any
    pixels: Callable[[], np.ndarray]
    arrived: float


class Examination:
    """Takes the messages in the order of their arrival, then `finish`."""

    def __init__(self, camera: FoundCamera, settings: NodeSettings, live: bool) -> None:
        self.camera, self.settings, self.live = camera, settings, live
        self.rig = CameraRig(camera.image, camera.inputs.get("depth", ""), live)
        self.arrivals: list[Arrival] = []
        self.samples: list[Sample] = []
        self.ended = 0.0
        self.frame_id, self.shape = camera.frame_id, tuple[int, ...]()
        self.geometry: FrameGeometry | None = None
        """That of the last sample that had any."""
        self._waiting: deque[_Image] = deque()
        self._sampled: Arrival | None = None

    @property
    def frame_prefix(self) -> str:
        """As in robot1/base_link, where robots share /tf."""
        frames = FrameFinder(self.rig.transforms).find(self.frame_id, 0.0, 0.0, self.settings)
        return frames.base.rpartition("/")[0]

    def add(self, name: str, message: Any, arrived: float) -> None:
        """Takes a message of an input other than the image."""
        self._examine_ready(arrived)
        self.rig.add(name, message)

    def add_image(self, header: Any, pixels: Callable[[], np.ndarray], arrived: float) -> None:
        """`header` is None for a message that cannot be read."""
        self._examine_ready(arrived)
        new, last = Arrival(seconds(header.stamp) if header else 0.0, arrived), self._sampled
        self.arrivals.append(new)
        if not last or np.abs(np.subtract(new, last)).max() >= _SECONDS_BETWEEN_SAMPLES:
            self._sampled = new
            self._waiting.append(_Image(header, pixels, arrived))

    def finish(self, now: float) -> None:
        """What still waits has not had its time, so it counts only if there is nothing else."""
        self.ended = now
        self._examine_ready(now)
        if not self.samples:
            self.samples = list(map(self._examine, self._waiting))
        self._waiting.clear()

    def _examine_ready(self, now: float) -> None:
        while self._waiting:
            header, _, arrived = self._waiting[0]
            if header and abs(now - arrived) < _MAX_WAIT and self.rig.due(header, self.settings):
                return
            self.samples.append(self._examine(self._waiting.popleft()))

    def _examine(self, image: _Image) -> Sample:
        header, problems = image.header, dict[Problem, object]()
        try:
            pixels = image.pixels()
        except InputError as error:
            return Sample(image.arrived, {Problem.BAD_FRAME: str(error)})
        use_depth, report = "depth" in self.camera.inputs, problems.__setitem__
        geometry = self.rig.geometry(
            header, pixels, image.arrived, self.settings, report, use_depth
        )
        self.frame_id = geometry.frame_id if geometry else self.frame_id
        if self.frame_id and (geometry is None or Problem.WRONG_CLOCK in problems):
            self._look_further(seconds(header.stamp), image.arrived, problems)
        self.shape, self.geometry = pixels.shape, geometry or self.geometry
        # As text, since an error would keep its image alive.
        return Sample(image.arrived, {problem: str(cause) for problem, cause in problems.items()})

    def _look_further(self, stamp: float, arrived: float, problems: dict[Problem, object]) -> None:
        """The node stops at a wrong calibration or clock, but one run should name every fault."""
        transforms, settings = self.rig.transforms, self.settings
        latest = transforms.latest_stamp(self.frame_id)
        clock_agrees = live_clock_agrees if self.live else recorded_clock_agrees
        clock_agrees(stamp, arrived, latest, problems.__setitem__)
        frames = FrameFinder(transforms).find(self.frame_id, 0.0, latest or stamp, settings)
        try:
            look_up_mount(transforms, frames, latest or stamp, None, settings)
        except TransformError as error:
            if error.problem is Problem.BAD_MOUNTING:
                problems[error.problem] = error
        except InputError as error:
            problems[Problem.NO_MOUNTING] = error
