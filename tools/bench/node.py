"""Times the real node over DDS: start, delay, CPU time and memory. Run it on an idle machine."""

import argparse
import gc
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from tools.bench import MODELS, load_detector, print_title, processor
from tools.measuring import paced, report
from tools.rig import NodeProcess
from tools.stream import FRAMES, Stream, start_ros
from wiry_detector import Detector

RATE, TURN = 30.0, 20
BASELINE = "yolo26n-seg-320-int8"
CASES = {
    "Images only": {},
    "With obstacles and clearing": {"obstacles": True},
    "With depth too": {"obstacles": True, "depth": True},
}


def detector_times(detector: Detector, rate: float, indices: Sequence[int]) -> list[float]:
    """Milliseconds, with the pauses of a camera between frames, as the node has them."""
    times = []
    for step in paced(rate, len(indices)):
        start = time.monotonic()
        detector.detect(FRAMES[indices[step]].image)
        times.append(1000 * (time.monotonic() - start))
    return times


@contextmanager
def baseline(python: str) -> Iterator[Callable[[int], float]]:
    """Gives the CPU seconds of its network for so many frames."""
    command = [python, "-m", "tools.bench.paced_baseline", BASELINE, str(RATE)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:

        def cpu_seconds(n_frames: int) -> float:
            print(n_frames, file=run.stdin, flush=True)
            if not (line := run.stdout.readline()):
                raise SystemExit(1)  # It has said why.
            return float(line)

        cpu_seconds(3)
        yield cpu_seconds


def steady_state(
    detector: Detector, network: Callable[[int], float], n_turns: int, **inputs: bool
) -> None:
    own, node_cpu, network_cpu, start = [], 0.0, 0.0, time.monotonic()
    with NodeProcess(model=MODELS) as node:
        node.wait_until_ready()
        report("  seconds until ready", time.monotonic() - start)
        with Stream(node, **inputs) as stream:
            detector_times(detector, RATE, stream.play(RATE, 3))
            stream.reset()
            gc.freeze()
            # They take turns, so that all meet the same moods of the machine.
            for _ in range(n_turns):
                before = node.cpu_seconds
                indices = stream.play(RATE, TURN)
                time.sleep(1 / RATE)
                node_cpu += node.cpu_seconds - before
                own += detector_times(detector, RATE, indices)
                network_cpu += network(TURN)
        memory, start = node.megabytes, time.monotonic()
    report("  seconds from Ctrl-C to exit", time.monotonic() - start)
    report("  frames answered, %", stream.answered())
    report("  the detector alone, median ms", np.median(own))
    report("  the detector alone, 99th percentile ms", np.percentile(own, 99))
    report("  publish to detection, median ms", stream.percentile(50))
    report("  99th percentile ms", stream.percentile(99))
    per_frame = node_cpu / len(stream.delays[""])
    report("  the whole node, CPU ms a frame", 1000 * per_frame)
    report(f"  over that of {BASELINE}'s network alone", per_frame * len(own) / network_cpu)
    report("  resident MB", memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=400)
    parser.add_argument("--default-dds", action="store_true", help="without config/fastdds.xml")
    parser.add_argument("--python", default=".venv/bin/python", help="one that has OpenVINO")
    options = parser.parse_args()
    detector = load_detector()
    start_ros(large_segments=not options.default_dds)
    # An untimed start fills the kernel cache.
    with NodeProcess(model=MODELS) as node:
        node.wait_until_ready()
    print_title("The node")
    print(f"{processor()}; the built-in clip at {RATE:.0f} Hz")
    with baseline(options.python) as network:
        for title, inputs in CASES.items():
            print(title)
            steady_state(detector, network, max(options.images // TURN, 1), **inputs)


if __name__ == "__main__":
    main()
