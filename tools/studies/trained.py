"""The models that the studies train, and the steps that a study runs."""

import functools
import hashlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2

from tools.measuring import WIRY, Figures, output
from tools.settings import ROOT, data

SHAPES_MODELS = ("kernels", "methods", "rendering", "training")


def run_steps(*steps: Callable[[], None], speed: Callable[[], None]) -> None:
    """Those that the command line names, or else all but `speed`, which needs an idle machine."""
    by_name = {step.__name__: step for step in (*steps, speed)}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"No such step: {', '.join(sorted(unknown))}. There are: {', '.join(by_name)}.")
    cv2.setNumThreads(1)
    for step in [by_name[name] for name in sys.argv[1:]] or steps:
        step()


def run_training(source: Path, model: Path, *options: str) -> Figures:
    """Run `wiry train`, and return its wall time, CPU time and peak memory."""
    start = time.perf_counter()
    command = [*WIRY, "train", str(source), "-o", str(model), *options]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit(f"Training on {source} failed.")
    return {
        "minutes": (time.perf_counter() - start) / 60,
        "cpu_minutes": (usage.ru_utime + usage.ru_stime) / 60,
        "gigabytes": usage.ru_maxrss * 1024 / 1e9,
    }


def trained(name: str, preset: str = "", label: str | None = None) -> Path:
    """A model of a set's `train`, kept until the code changes. `preset` is YAML text."""
    model = output(f"{name}-{fingerprint(preset)}.npz")
    if not model.with_suffix(".json").exists():
        (settings := model.with_suffix(".yaml")).write_text(preset)
        options = ["--preset", str(settings), *(["--label", label] if label else [])]
        cost = run_training(data(name, "train"), model, *options)
        model.with_suffix(".json").write_text(json.dumps(cost))
    return model


def training_cost(model: Path) -> Figures:
    return json.loads(model.with_suffix(".json").read_text())


@functools.cache
def fingerprint(settings: str) -> str:
    """Of these settings, the presets, the shipped filters and the code that shapes a model."""
    files = sorted((ROOT / "config" / "presets").iterdir())
    files.append(ROOT / "models" / "indoor.npz")
    for folder in SHAPES_MODELS:
        files += sorted((ROOT / "wiry_detector" / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files)) + settings.encode()).hexdigest()[:8]
