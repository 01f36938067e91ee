"""Finds the depth or the scan that belongs to an image."""

import math
import time
from itertools import pairwise
from typing import Any

# A message this much older than the last means that time went back, not that it is late.
JUMP_SECONDS = 0.5
MAX_MESSAGES = 10


def seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


class MessageQueue:
    """The last few messages of a topic. One thread may add while another looks."""

    def __init__(self) -> None:
        self._messages: list[tuple[float, Any]] = []
        self._last_arrival = -math.inf

    def __bool__(self) -> bool:
        return bool(self._messages)

    def add(self, message: Any) -> None:
        stamp, kept = seconds(message.header.stamp), self._messages[1 - MAX_MESSAGES :]
        if kept and stamp < kept[-1][0] - JUMP_SECONDS:
            kept = []
        self._messages, self._last_arrival = [*kept, (stamp, message)], time.monotonic()

    @property
    def flowing(self) -> bool:
        return time.monotonic() - self._last_arrival < 2.0

    def nearest(self, stamp: float, max_skew: float) -> Any:
        """The message nearest to `stamp`, or None."""
        near = [item for item in reversed(self._messages) if abs(item[0] - stamp) <= max_skew]
        return min(near, key=lambda item: abs(item[0] - stamp))[1] if near else None

    def lag(self, stamp: float) -> float:
        """Seconds from the newest message to `stamp`."""
        return stamp - self._messages[-1][0] if self._messages else math.inf

    def nearer_is_due(self, stamp: float, max_skew: float) -> bool:
        """Whether the messages' rhythm promises one that suits `stamp` better."""
        lag = self.lag(stamp)
        if not 0.001 < lag < math.inf:
            return False
        steps = (later[0] - earlier[0] for earlier, later in pairwise(self._messages))
        period = min((step for step in steps if step > 0), default=lag)
        miss = abs(period * max(round(lag / period), 1) - lag)
        return miss < lag and miss <= max_skew + 0.001
