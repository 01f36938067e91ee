"""What the benchmarks and the studies share."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tools.settings import OUT, scorer

WIRY = [sys.executable, "-m", "wiry_detector.cli.main"]
LOWEST_SCORE = 0.02  # AP needs the doubtful boxes too
Figures = dict[str, float]
# A child's peak memory counts that of the process that forked it, so a small one does it.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float  # seconds
    megabytes: float  # at the peak


def report(what: str, figure: float) -> None:
    print(f"{what:<72}{figure:>8.4g}", flush=True)


def output(name: str) -> Path:
    """A path for intermediate results."""
    OUT.mkdir(parents=True, exist_ok=True)
    return OUT / name


def wiry(*arguments: object) -> str:
    """Runs the real command, and returns what it prints. Its failure is ours."""
    return _run(*WIRY, *arguments)


def cost(*arguments: object) -> Cost:
    """Of the whole command, its start included."""
    start = time.perf_counter()
    usage = _run(sys.executable, "-c", _MEASURE, *WIRY, *arguments)
    return Cost(time.perf_counter() - start, *map(float, usage.split()))


def score(
    model: Path | str, images: Path, labels: Path, name: str, label: str | None = None
) -> Figures:
    """The independent scorer's figures for what `wiry detect` finds."""
    found = output(f"found-{name.replace('/', '-')}.json")
    wiry("detect", images, "-m", model, "--min-score", LOWEST_SCORE, "-o", found)
    return score_file(labels, found, label)


def score_file(labels: Path, found: Path, label: str | None = None) -> Figures:
    """Of one class, or else of all pooled."""
    only = [label] if label else []
    return json.loads(_run(sys.executable, "-W", "ignore", scorer(), labels, found, *only))


def _run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr.strip() or f"{done.args} ended with {done.returncode}")
    return done.stdout


def paced(rate: float, n_steps: int) -> Iterator[int]:
    start = time.monotonic()
    for step in range(n_steps):
        time.sleep(max(start + (step + 1) / rate - time.monotonic(), 0))
        yield step


def checkerboard(square: int) -> np.ndarray:
    y, x, _ = np.indices((480, 640, 3))
    return ((x // square + y // square) % 2 * 255).astype(np.uint8)


def noise() -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
