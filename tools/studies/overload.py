"""The node's delay when frames come three times as fast as it can answer."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from tools.bench.node import detector_times
from tools.measuring import report
from tools.rig import NodeProcess, model_copies
from tools.stream import FRAMES, Stream, start_ros
from wiry_detector import Detector


def overload(models: list[str]) -> None:
    own = np.median(detector_times(Detector.load(models), np.inf, range(0, len(FRAMES), 3)))
    rate = 3 * 1000 / own
    n_frames = round(15 * rate)
    with NodeProcess(model=models) as node:
        node.wait_until_ready()
        with Stream(node) as stream:
            stream.play(rate, n_frames)
            n_skipped = int(stream.figures()["frames skipped"])
    delays = np.array(stream.delays[""])
    work = 1000 * (n_frames / rate) / len(delays)
    print(f"Overload: {n_frames} frames at {rate:.0f} Hz, {own:.0f} ms of detection each")
    report("  a frame's work in the node, mean ms", work)
    report("  delay in frames' work, median", np.median(delays) / work)
    report("  delay in frames' work, 99th percentile", np.percentile(delays, 99) / work)
    report("  frames counted as skipped", n_skipped)
    report("  frames neither answered nor counted", n_frames - len(delays) - n_skipped)


def main() -> None:
    cv2.setNumThreads(1)
    start_ros()
    # Python cannot publish images at 400 Hz, so the work is made longer with more models.
    with TemporaryDirectory() as folder:
        overload(model_copies(12, Path(folder)))


if __name__ == "__main__":
    main()
