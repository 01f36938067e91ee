"""A thread that always works on the newest frame."""

import threading
import time
from collections.abc import Callable
from typing import Any


class NewestFrameWorker:
    def __init__(self, process: Callable[[Any, float], None]) -> None:
        """`process` gets a message and the steady time at which it arrived."""
        self._process = process
        self._change = threading.Condition()
        self._waiting: tuple[Any, float] | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="frames", daemon=True)
        self._thread.start()

    def offer(self, message: Any) -> bool:
        """Returns whether this pushed out a frame that was still waiting."""
        with self._change:
            pushed_out = self._waiting is not None
            self._waiting = (message, time.monotonic())
            self._change.notify()
        return pushed_out

    def stop(self) -> None:
        """Returns once the frame in hand is finished."""
        with self._change:
            self._stopping = True
            self._change.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._change:
                while self._waiting is None and not self._stopping:
                    self._change.wait()
                if self._stopping or self._waiting is None:
                    return
                frame, self._waiting = self._waiting, None
            self._process(*frame)
