"""Times in a recording, as users give them."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from wiry_detector.errors import InputError
from wiry_detector.replay.player import Shot


@dataclass(frozen=True)
class Moment:
    text: str
    seconds: float
    from_start: bool

    def ahead_of(self, shot: Shot, first_stamp: int) -> float:
        """Seconds from a frame until then. A number below the first stamp counts from the start."""
        if self.from_start or self.seconds < first_stamp / 1e9:
            return self.seconds - shot.elapsed
        return self.seconds - shot.frame.stamp / 1e9


def parse_moment(text: str) -> Moment:
    """A stamp, seconds or [H:]M:S from the start, or a date and time, which is local by default."""
    plain = text.strip()
    with suppress(ValueError):
        parts = [float(part) for part in plain.removesuffix("s").split(":")]
        if len(parts) <= 3 and all(0 <= part < math.inf for part in parts):
            seconds = sum(part * 60**power for power, part in enumerate(reversed(parts)))
            return Moment(text, seconds, len(parts) > 1 or plain.startswith("+"))
    with suppress(ValueError):
        if ":" in plain:
            date = datetime.fromisoformat(plain.upper().replace("Z", "+00:00"))
            return Moment(text, date.timestamp(), from_start=False)
    raise InputError(
        f"'{text}' is not a time: give a stamp (1700000012.5), the time from the start "
        "(+12.5 or 1:05), or a date and time (2023-11-14T22:13:32Z)"
    )
