"""Chooses the frames that fit within `max_rate`."""

import math


class RateLimit:
    """A frame may come half a period early, so jitter costs none, and the mean rate still holds."""

    def __init__(self) -> None:
        self._due = -math.inf

    def allows(self, now: float, rate: float) -> bool:
        # The rate may have been raised since the last frame.
        return not rate or not 0.5 / rate < self._due - now < 2 / rate

    def admit(self, now: float, rate: float) -> bool:
        """Counts the frame if it is allowed."""
        if (allowed := self.allows(now, rate)) and rate:
            self._due = min(max(self._due, now), now + 0.5 / rate) + 1 / rate
        return allowed
