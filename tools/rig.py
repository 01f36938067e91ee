"""Runs the real node in a process of its own and talks to it over DDS.

Shared by the demo, the tests and the benchmarks. The caller runs rclpy.init().
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from wiry_detector.ros.clip_player import OPTICAL_FRAME, odometry_transform
from wiry_detector.ros.conversions import TOPICS

# Enough for a first compilation on a busy machine.
SECONDS_TO_START = 300.0


def wait_for(condition: Callable[[], Any], what: str, timeout: float = 60.0) -> Any:
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:.0f} s for {what}")
        time.sleep(0.01)
    return result


def header_at(seconds: float, frame_id: str = OPTICAL_FRAME) -> Header:
    return Header(stamp=Time(nanoseconds=round(seconds * 1e9)).to_msg(), frame_id=frame_id)


def odometry(seconds: float, x: float = 0.0, y: float = 0.0, yaw: float = 0.0) -> TFMessage:
    return odometry_transform(header_at(seconds), x, y, yaw)


def cloud_points(message: Any) -> np.ndarray:
    return np.frombuffer(message.data, "<f4").reshape(-1, 3)


def model_copies(count: int, folder: Path) -> list[str]:
    """Paths of as many models: real work with which to slow the node down."""
    # Copies of a learned model would share one pass.
    cascade = Path(__file__).parents[1] / "test" / "stored" / "released" / "ladder.npz"
    return [str(shutil.copy(cascade, folder / f"{index}.npz")) for index in range(count)]


class NodeProcess:
    """One of the package's executables, in a namespace of its own unless given one."""

    def __init__(
        self,
        *ros_args: str,
        executable: str = "detector",
        namespace: str | None = None,
        env: dict[str, str] | None = None,
        cwd: Path | None = None,
        **parameters: Any,
    ) -> None:
        self.namespace = namespace or f"/n{uuid.uuid4().hex[:8]}"
        command = [sys.executable, "-m", "wiry_detector.ros"]
        if executable != "detector":
            command[1:] = ["-c", f"from wiry_detector.ros.main import {executable} as run; run()"]
        command += ["--ros-args", *ros_args, "-r", f"__ns:={self.namespace}"]
        for topic in ("diagnostics", "tf", "tf_static", "clock"):
            command += ["-r", f"/{topic}:={self.namespace.rstrip('/')}/{topic}"]
        if executable == "detector":
            # Callers choose their own stamps, which no clock contradicts until /clock is published.
            parameters.setdefault("use_sim_time", True)
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value)}"]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdout=self._log, stderr=self._log, cwd=cwd, env=os.environ | (env or {})
        )

    @property
    def log(self) -> str:
        return os.pread(self._log.fileno(), 10**7, 0).decode(errors="replace")

    @property
    def cpu_seconds(self) -> float:
        """Of all its threads."""
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    @property
    def megabytes(self) -> float:
        """Resident."""
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    @property
    def shared_memory(self) -> set[Path]:
        """The files that Fast DDS has locked for this process, and removes when it leaves."""
        held = set()
        for link in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                held.add(link.readlink())
        return {path for path in held if path.match("/dev/shm/fast*_el")}

    def wait_until_ready(self) -> None:
        wait_for(
            lambda: "ready:" in self.log or self.process.poll() is not None,
            "the node to start",
            SECONDS_TO_START,
        )
        if self.process.poll() is not None:
            raise RuntimeError(f"the node ended with {self.process.returncode}:\n{self.log}")

    def __enter__(self) -> "NodeProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            self._log.close()


class Peer(Node):
    """The rest of the robot: it publishes the node's inputs and collects its outputs."""

    def __init__(self, namespace: str) -> None:
        super().__init__("peer", namespace=namespace, start_parameter_services=False)
        self.received: dict[str, deque] = {}
        self.create_subscription(DiagnosticArray, "diagnostics", self._keeper("diagnostics"), 10)
        self._spinning = True
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()

    def listen(self, name: str, callback: Callable[[Any], None] | None = None) -> None:
        """Collects one of the node's outputs in `received`, or hands it to `callback`."""
        if callback is None and name in self.received:
            return
        callback = callback or self._keeper(name)
        kind, offered = TOPICS[name.rpartition("/")[2]]
        qos = QoSProfile(depth=100, durability=offered.durability)
        self.create_subscription(kind, f"wiry_detector/{name}", callback, qos)

    def call(self, kind: Any, service: str, **fields: Any) -> Any:
        name = f"wiry_detector/{service}"
        client = next((one for one in self.clients if one.srv_name == name), None)
        client = client or self.create_client(kind, name)
        wait_for(client.service_is_ready, name, SECONDS_TO_START)
        # Fast DDS drops the answer if the server has not yet discovered a new client.
        futures = []
        for _ in range(round(SECONDS_TO_START / 15)):
            futures.append(client.call_async(kind.Request(**fields)))
            with suppress(TimeoutError):
                return wait_for(lambda: [one.result() for one in futures if one.done()], name, 15)[
                    0
                ]
        raise TimeoutError(f"no answer from {name}")

    def set(self, name: str, value: Any) -> Any:
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def status(self, name: str) -> Any:
        """The latest "camera" or "obstacles" diagnostic."""
        reports = wait_for(lambda: self.received["diagnostics"], "diagnostics", SECONDS_TO_START)
        return next(one for one in reports[-1].status if one.name.endswith(name))

    def figure(self, key: str) -> str:
        return next(pair.value for pair in self.status("camera").values if pair.key == key)

    def figures(self, status: str = "camera") -> dict[str, str]:
        """The values of the next diagnostic, which counts all that has happened so far."""
        reports = self.received["diagnostics"]
        reports.clear()
        wait_for(lambda: len(reports) >= 2, "diagnostics")
        return {pair.key: pair.value for pair in self.status(status).values}

    def _keeper(self, name: str) -> Callable[[Any], None]:
        kept = self.received[name] = deque(maxlen=1000)
        return lambda message: kept.append(message)

    def _spin(self) -> None:
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        while self._spinning:
            executor.spin_once(timeout_sec=0.1)
        executor.shutdown()

    def __enter__(self) -> "Peer":
        return self

    def __exit__(self, *_: object) -> None:
        self._spinning = False
        self._spinner.join()
        self.destroy_node()
