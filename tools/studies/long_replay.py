"""`wiry detect` on long bags. It needs an idle machine and 5 GB free."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tools.bags import CLIP, clip_messages, write_bag
from tools.measuring import WIRY, report

N_SHORT = 2 * len(CLIP)
# A child's peak memory counts that of the process that forked it, so a small one does it.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of the whole command, its start included."""
    wiry = [*WIRY, "detect"]
    start = time.perf_counter()
    kilobytes = subprocess.check_output(
        [sys.executable, "-c", MEASURE, *wiry, *map(str, arguments)]
    )
    return time.perf_counter() - start, int(kilobytes) / 1024


def main(folder: Path) -> None:
    short = write_bag(folder / "short", clip_messages(N_SHORT))
    long = write_bag(folder / "long", clip_messages(10 * N_SHORT))
    os.sync()
    for suffix in ("json", "mp4", "mcap"):
        few, many = (command(bag, "-o", folder / f"out.{suffix}") for bag in (short, long))
        report(f"to {suffix}, {10 * N_SHORT} frames: frames a second", 10 * N_SHORT / many[0])
        report("  peak MB", many[1])
        report(f"  times the time of {N_SHORT} frames", many[0] / few[0])
        report("  times their memory", many[1] / few[1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
