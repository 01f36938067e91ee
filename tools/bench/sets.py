"""The measuring data beside the checkout, and the models trained on it."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
OUT = ROOT / "out" / "bench"
WIRY = [sys.executable, "-m", "wiry_detector.cli.main"]


def skip_without_data() -> None:
    if not DATA.is_dir():
        print(f"Skipped: the measuring data is not at {DATA}.")
        sys.exit(0)
    OUT.mkdir(parents=True, exist_ok=True)


def run_steps(*steps: Callable[[], None], speed: Callable[[], None]) -> None:
    """Those that the command line names, or else all but `speed`, which needs an idle machine."""
    by_name = {step.__name__: step for step in (*steps, speed)}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"No such step: {', '.join(sorted(unknown))}. There are: {', '.join(by_name)}.")
    skip_without_data()
    cv2.setNumThreads(1)
    for step in [by_name[name] for name in sys.argv[1:]] or steps:
        step()


def run_training(data: Path, model: Path, *options: str) -> dict[str, float]:
    """Run `wiry train`, and return its wall time, CPU time and peak memory."""
    start = time.perf_counter()
    command = [*WIRY, "train", str(data), "-o", str(model), *options]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit(f"Training on {data} failed.")
    return {
        "minutes": (time.perf_counter() - start) / 60,
        "cpu_minutes": (usage.ru_utime + usage.ru_stime) / 60,
        "gigabytes": usage.ru_maxrss * 1024 / 1e9,
    }


def trained(name: str, preset: str = "") -> Path:
    """A model of a set's `train`, kept until the code changes. `preset` is YAML text."""
    model = OUT / f"{name}-{_fingerprint(preset)}.npz"
    if not model.with_suffix(".json").exists():
        (settings := model.with_suffix(".yaml")).write_text(preset)
        cost = run_training(DATA / name / "train", model, "--preset", str(settings))
        model.with_suffix(".json").write_text(json.dumps(cost))
    return model


def score(model: Path | str, images: Path, labels: Path, name: str) -> dict[str, float]:
    """The independent scorer's figures for what `wiry detect` finds."""
    found = OUT / f"found-{name.replace('/', '-')}.json"
    detect = [*WIRY, "detect", images, "-m", model, "--min-score", "0.02", "-o", found]
    subprocess.run(detect, check=True, stderr=subprocess.DEVNULL)
    return score_file(labels, found)


def score_file(labels: Path, found: Path) -> dict[str, float]:
    scorer = [sys.executable, "-W", "ignore", SHARED / "tools" / "score.py", labels, found]
    return json.loads(subprocess.check_output(scorer))


def _fingerprint(preset: str) -> str:
    code = (ROOT / "wiry_detector" / name for name in ("cascade", "synthesis", "training"))
    files = [path for folder in code for path in sorted(folder.rglob("*.py"))]
    files.append(ROOT / "config" / "presets" / "default.yaml")
    return hashlib.sha256(
        b"".join(path.read_bytes() for path in files) + preset.encode()
    ).hexdigest()[:8]
