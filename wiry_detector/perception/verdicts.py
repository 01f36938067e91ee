"""What each camera's latest look at an object's place has shown."""

import math
from dataclasses import dataclass, field

from wiry_detector.perception.objects import ObjectState

# Seconds after which a camera that has fallen silent loses its say.
_MAX_AGE = 5.0
# The most telling first.
_ORDER = (
    *(ObjectState.IN_VIEW, ObjectState.OCCUPIED, ObjectState.MISSING, ObjectState.HIDDEN),
    *(ObjectState.BAD_PICTURE, ObjectState.NO_DEPTH),
    *(ObjectState.UNDETECTABLE, ObjectState.OUT_OF_VIEW),
)


@dataclass(frozen=True)
class Verdicts:
    _latest: dict[str, tuple[float, ObjectState]] = field(default_factory=dict)
    seen_by: frozenset[str] = frozenset()
    """The cameras that have ever detected it."""

    def of(self, camera: str) -> tuple[float, ObjectState]:
        """When a camera last looked, and what it found."""
        return self._latest.get(camera, (-math.inf, ObjectState.OUT_OF_VIEW))

    def added(self, camera: str, now: float, state: ObjectState) -> "Verdicts":
        recent = {name: one for name, one in self._latest.items() if now - one[0] < _MAX_AGE}
        seen_by = self.seen_by | {camera} if state is ObjectState.IN_VIEW else self.seen_by
        return Verdicts(recent | {camera: (now, state)}, seen_by)

    def best(self) -> tuple[ObjectState, str]:
        """The verdict that holds, and its camera."""
        camera = min(self._latest, key=lambda name: _ORDER.index(self._latest[name][1]))
        return self._latest[camera][1], camera
