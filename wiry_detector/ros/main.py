"""The executables: start a node, and stop it promptly whatever it is doing."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import TYPE_CHECKING, NoReturn

from wiry_detector.errors import InputError
from wiry_detector.util.limits import limit_opencv

if TYPE_CHECKING:
    from rclpy.node import Node

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_TO_STOP_SPINNING = 0.7
_SECONDS_TO_LEAVE = 4.0  # `ros2 launch` loses patience after 5


def detector() -> NoReturn:
    def create() -> "Node":
        from wiry_detector.ros.node import DetectorNode

        return DetectorNode()

    _run(create, start=lambda node: node.autostart())


def clip_player() -> NoReturn:
    def create() -> "Node":
        from wiry_detector.ros.clip_player import ClipPlayerNode

        return ClipPlayerNode()

    _run(create)


def _run(
    create_node: Callable[[], "Node"], start: Callable[["Node"], None] = lambda _: None
) -> NoReturn:
    """Imports and runs the node in a second thread, so that this one is free to hear signals."""
    exit_codes: SimpleQueue[int] = SimpleQueue()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: exit_codes.put(0))
    # numpy's BLAS would start a spinning thread on every core, and nothing here needs it.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    limit_opencv()

    # By default the worker may wait 5 ms for the executor after each of its kernels.
    sys.setswitchinterval(0.0002)
    stopping, nodes = threading.Event(), list["Node"]()

    def work() -> None:
        # Threads inherit this, which leaves only the main thread to be woken by a signal.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        code = 1
        try:
            _join_dds()
            nodes.append(node := create_node())
            start(node)
            _spin(node, stopping)
            code = 0
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
        except Exception:
            if not stopping.is_set():  # after which the node may be destroyed under this thread
                sys.excepthook(*sys.exc_info())
        finally:
            exit_codes.put(code)

    thread = threading.Thread(target=work, name="executor", daemon=True)
    thread.start()
    code = exit_codes.get()
    stopping.set()
    thread.join(_SECONDS_TO_STOP_SPINNING)
    leaving = threading.Thread(target=_leave_dds, args=[nodes], name="leaving", daemon=True)
    leaving.start()
    leaving.join(_SECONDS_TO_LEAVE)
    sys.stdout.flush()
    sys.stderr.flush()
    # A compiler cannot be interrupted, and Python's own exit can crash beside a running one.
    os._exit(code)


def _join_dds() -> None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)


def _spin(node: "Node", stopping: threading.Event) -> None:
    from rclpy.executors import SingleThreadedExecutor

    # numba leaves so many objects behind that one full collection would cost several frames.
    gc.collect()
    gc.freeze()
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    # `executor.wake` does not end `spin_once`, which goes on waiting until it has run a callback.
    guard = node.create_guard_condition(lambda: None)
    waker = threading.Thread(target=lambda: (stopping.wait(), guard.trigger()), daemon=True)
    waker.start()
    try:
        while not stopping.is_set():
            executor.spin_once()
        waker.join()  # before its guard is destroyed with the node
    finally:
        executor.shutdown()


def _leave_dds(nodes: list["Node"]) -> None:
    """Fast DDS takes an exit without this for a crash. The camera's driver may then go on writing
    to the dead node's shared memory, and the next node is matched but gets no image."""
    for node in nodes:
        node.destroy_node()
        node.context.shutdown()
