"""What the cameras of one robot share, and which of them may speak for it."""

from collections.abc import Collection
from enum import IntEnum

from wiry_detector.perception.memory import ObjectMemory
from wiry_detector.perception.tracking import ForwardClock

# Seconds for which a camera's last frame counts.
_RECENT = 1.5


class Reference(IntEnum):
    """The frame in which a camera can place what it sees. The higher the better."""

    NONE = 0
    CAMERA = 1
    BASE = 2
    FIXED = 3


class RobotMemory:
    def __init__(self) -> None:
        self.anchored = ObjectMemory()
        """In `fixed_frame`."""
        self._clock, self._now = ForwardClock(), 0.0
        self._latest: dict[str, tuple[float, Reference]] = {}
        self.forget_unanchored()

    def forget_unanchored(self) -> None:
        self.unanchored = ObjectMemory(self.anchored.ids)
        """In the base frame, while there is no odometry."""

    def admits(self, camera: str, stamp: float, reference: Reference, blind: bool) -> bool:
        """Takes each frame. Its clouds would lack the objects of a camera that is better placed."""
        self._clock.advance(stamp, camera)
        # One camera's wrong stamp must not make the others seem silent.
        self._now += min(self._clock.step, _RECENT / 3)
        self._latest[camera] = self._now, Reference.NONE if blind else reference
        return reference >= max(map(self._reference, self._latest))

    def is_served_by(self, cameras: Collection[str]) -> bool:
        """Whether each of these has lately been able to give obstacles."""
        best = max(Reference.CAMERA, *map(self._reference, self._latest))
        return all(self._reference(camera) == best for camera in cameras)

    def _reference(self, camera: str) -> Reference:
        at, reference = self._latest.get(camera, (0.0, Reference.NONE))
        return reference if self._now - at <= _RECENT else Reference.NONE
