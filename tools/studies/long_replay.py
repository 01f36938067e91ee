"""`wiry detect` on long bags. It needs an idle machine and 5 GB free."""

import os
import tempfile
from pathlib import Path

from tools.bags import CLIP, clip_messages, write_bag
from tools.measuring import cost, report

N_SHORT = 2 * len(CLIP)


def main(folder: Path) -> None:
    short = write_bag(folder / "short", clip_messages(N_SHORT))
    long = write_bag(folder / "long", clip_messages(10 * N_SHORT))
    os.sync()
    cost("detect", short, "-o", folder / "out.mcap")  # fills the kernel cache
    for suffix in ("json", "mp4", "mcap"):
        few, many = (cost("detect", bag, "-o", folder / f"out.{suffix}") for bag in (short, long))
        report(f"to {suffix}, {10 * N_SHORT} frames: frames a second", 10 * N_SHORT / many.seconds)
        report("  peak MB", many.megabytes)
        report(f"  times the time of {N_SHORT} frames", many.seconds / few.seconds)
        report("  times their memory", many.megabytes / few.megabytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
