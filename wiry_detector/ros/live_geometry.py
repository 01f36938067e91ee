"""The geometry of a live frame, whose depth and transforms may arrive just after it."""

import time
from collections.abc import Collection, Iterator

import numpy as np
from std_msgs.msg import Header

from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.settings import PerceptionSettings
from wiry_detector.ros.subscriptions import CameraSubscriptions


class LiveGeometry:
    def __init__(
        self,
        inputs: CameraSubscriptions,
        header: Header,
        image: np.ndarray,
        settings: PerceptionSettings,
        arrived: float,
        needs_depth: bool,
    ) -> None:
        self._inputs, self._rig, self._header = inputs, inputs.rig, header
        self._image, self._settings, self._arrived = image, settings, arrived
        self.needs_depth = needs_depth
        self.due: Collection[str] = ()
        """Which of "depth", "mount" and "pose" may yet come."""
        self.problems: dict[Problem, object] = {}

    def wait(self, parts: set[str], deadline: float) -> Iterator[float]:
        """Yields the deadline for as long as one of these parts is due."""
        self._inputs.read(own=self.needs_depth)
        while True:
            due = self._rig.due(self._header, self._settings)
            self.due = [part for part in due if part != "depth" or self.uses_depth]
            if parts.isdisjoint(self.due) or time.monotonic() >= deadline:
                return
            yield deadline
            self._inputs.read()

    def gather(self) -> FrameGeometry | None:
        """What is known now."""
        self.problems = {}
        return self._rig.geometry(
            self._header,
            self._image,
            self._arrived,
            self._settings,
            self.problems.__setitem__,
            self.uses_depth,
        )

    @property
    def uses_depth(self) -> bool:
        return self.needs_depth and self._rig.depths.flowing
