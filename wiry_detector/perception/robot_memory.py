"""What the cameras of one robot share, and which of them may speak for it."""

import math
from collections.abc import Collection
from enum import IntEnum

from wiry_detector.perception.memory import ObjectMemory
from wiry_detector.perception.tracking import ForwardClock

# Seconds for which a camera's last frame counts.
_RECENT = 1.5
# Seconds for which the memory waits for odometry to come back, before it makes do without.
_ODOMETRY_GAP = 1.0
# The most seconds that one frame adds to either. A pause in the images is no gap in the odometry,
# and one camera's wrong stamp must not make the others seem silent.
_MAX_STEP = 0.4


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
        self._placed_at: dict[str, float] = {}
        self.forget_unanchored()

    def forget_unanchored(self) -> None:
        self.unanchored = ObjectMemory(self.anchored.ids)
        """In the base frame, while there is no odometry."""

    def note_frame(self, camera: str, stamp: float, reference: Reference, blind: bool) -> Reference:
        """Takes each frame. Gives its reference, which stays FIXED over a gap in the odometry."""
        self._clock.advance(stamp, camera)
        self._now += min(self._clock.step, _MAX_STEP)
        if reference is Reference.FIXED:
            self._placed_at[camera] = self._now
        elif reference and self._now - self._placed_at.get(camera, -math.inf) <= _ODOMETRY_GAP:
            reference = Reference.FIXED
        self._latest[camera] = self._now, Reference.NONE if blind else reference
        return reference

    def admits(self, reference: Reference) -> bool:
        """A frame's clouds would lack the objects of a camera that is better placed."""
        return reference >= max(map(self._reference, self._latest))

    def is_served_by(self, cameras: Collection[str]) -> bool:
        """Whether each of these has lately been able to give obstacles."""
        best = max(Reference.CAMERA, *map(self._reference, self._latest))
        return all(self._reference(camera) == best for camera in cameras)

    def _reference(self, camera: str) -> Reference:
        at, reference = self._latest.get(camera, (0.0, Reference.NONE))
        return reference if self._now - at <= _RECENT else Reference.NONE
