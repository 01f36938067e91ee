"""What can keep a frame from giving all its outputs."""

from collections.abc import Callable
from enum import Enum


class Problem(Enum):
    """The status that a problem belongs to, its level, and how its message begins."""

    INACTIVE = ("camera", "WARN", "the node is not active")
    DISABLED = ("camera", "WARN", "the node is disabled")
    NO_IMAGES = ("camera", "ERROR", "no images")
    BAD_FRAME = ("camera", "WARN", "dropped a frame")
    BAD_PICTURE = ("camera", "WARN", "the picture proves nothing")
    BLIND = ("camera", "ERROR", "obstacles withheld")
    NO_CAMERA_INFO = ("obstacles", "ERROR", "no camera_info")
    NO_CALIBRATION = ("obstacles", "ERROR", "no distances or obstacles")
    NO_MOUNTING = ("obstacles", "WARN", "no floor")
    NO_FLOOR = ("obstacles", "WARN", "the floor's height is unknown")
    BAD_MOUNTING = ("obstacles", "ERROR", "wrong mounting, so no distances")
    WRONG_CLOCK = ("obstacles", "ERROR", "wrong clock, so no distances")
    OWN_CLOCK = ("obstacles", "WARN", "clocks differ")
    NO_ODOMETRY = ("obstacles", "WARN", "no odometry")
    LATE_TRANSFORM = ("obstacles", "ERROR", "no transform at the image's stamp")
    TIME_JUMP = ("obstacles", "ERROR", "time went back")
    ODOMETRY_RESET = ("obstacles", "ERROR", "odometry was reset")
    ODOMETRY_JUMP = ("obstacles", "ERROR", "odometry jumped")
    NO_SCAN = ("obstacles", "WARN", "scan not used")
    NO_BASE = ("obstacles", "WARN", "no ~/scan")
    NO_DEPTH = ("obstacles", "WARN", "depth not used")
    NOT_RANGED = ("obstacles", "WARN", "cautious obstacle")
    NOT_JUDGED = ("obstacles", "WARN", "obstacle kept unseen")

    def __init__(self, status: str, level: str, summary: str) -> None:
        self.status, self.level, self.summary = status, level, summary

    def explain(self, cause: object) -> str:
        return f"{self.summary}: {cause}"


ReportProblem = Callable[[Problem, object], None]
