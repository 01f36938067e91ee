"""Counts frames and keeps the current problems, for /diagnostics and the log."""

import statistics
import threading
import time
from collections import deque

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.impl.rcutils_logger import RcutilsLogger

from wiry_detector.perception.problems import Problem

_SECONDS_BETWEEN_LOGS = 10.0
# Long enough for a single bad frame to show in the next report.
_SECONDS_SHOWN = 1.5


class Diagnostics:
    """One camera's. Written by the executor and the frames' thread alike."""

    def __init__(self, logger: RcutilsLogger, camera: str, image_topic: str) -> None:
        self._logger, self._camera, self.image_topic = logger, camera, image_topic
        self._lock = threading.Lock()
        self._counts = dict.fromkeys(("received", "processed", "skipped", "dropped"), 0)
        self._last_report = (time.monotonic(), dict(self._counts))
        self._latencies: deque[float] = deque(maxlen=100)
        self._problems: dict[Problem, tuple[str, float]] = {}
        self._logged_at: dict[Problem, float] = {}
        self._warned: set[str] = set()
        self._last_error = ""

    def count(self, what: str, latency: float | None = None) -> None:
        with self._lock:
            self._counts[what] += 1
            if latency is not None:
                self._latencies.append(latency)

    def report(self, problem: Problem, cause: object) -> None:
        # Steady time: simulated time may stand still or go back.
        now, text = time.monotonic(), problem.explain(cause)
        with self._lock:
            self._problems[problem] = (text, now)
            if problem.level == "ERROR" or problem is Problem.BAD_FRAME:
                self._last_error = text
            if now - self._logged_at.get(problem, -float("inf")) < _SECONDS_BETWEEN_LOGS:
                return
            self._logged_at[problem] = now
        self._log(text)

    def resolve(self, problem: Problem) -> None:
        with self._lock:
            self._problems.pop(problem, None)

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._log(text)

    def statuses(self, node_name: str) -> list[DiagnosticStatus]:
        with self._lock:
            camera, obstacles = (self._status(name) for name in ("camera", "obstacles"))
            camera.values = [KeyValue(key=key, value=value) for key, value in self._statistics()]
        for status in (camera, obstacles):
            status.name = f"{node_name}: " + f"{self._camera} {status.name}".lstrip()
            status.hardware_id = self.image_topic
        return [camera, obstacles]

    def _log(self, text: str) -> None:
        self._logger.warning(f"{self._camera}: {text}" if self._camera else text)

    def _status(self, name: str) -> DiagnosticStatus:
        current = [
            (getattr(DiagnosticStatus, problem.level), text)
            for problem, (text, at) in self._problems.items()
            if problem.status == name and time.monotonic() - at < _SECONDS_SHOWN
        ]
        return DiagnosticStatus(
            name=name,
            level=max((level for level, _ in current), default=DiagnosticStatus.OK),
            message="; ".join(text for _, text in current) or "OK",
        )

    def _statistics(self) -> list[tuple[str, str]]:
        now, (then, before) = time.monotonic(), self._last_report
        self._last_report = (now, dict(self._counts))
        latencies = self._latencies or [float("nan")]
        return [
            *((f"frames {what}", str(n)) for what, n in self._counts.items()),
            *(
                (f"{what} per second", f"{(self._counts[what] - before[what]) / (now - then):.1f}")
                for what in ("received", "processed")
            ),
            ("median latency ms", f"{1000 * statistics.median(latencies):.1f}"),
            ("worst latency ms", f"{1000 * max(latencies):.1f}"),
            ("last error", self._last_error),
        ]
