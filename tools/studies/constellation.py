"""The constellation's figures. Arguments name the steps to run.

Each split's results are kept until the code changes, so a run can be taken up again.
"""

import json
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from tools.measuring import checkerboard, noise, output, report
from tools.settings import ROOT, data
from tools.studies.baseline import against_baseline
from tools.studies.constellation_plots import draw_curves, draw_sweeps
from tools.studies.constellation_splits import FOLDERS, N_SPLITS, measure_split
from tools.studies.trained import fingerprint, run_steps, run_training
from wiry_detector import Detector
from wiry_detector.evaluation.timing import load_frames

SPLITS_CODE = Path(__file__).with_name("constellation_splits.py").read_text()


def over_splits(name: str) -> dict[str, list]:
    """Each figure's values, one for each split."""
    results = defaultdict(list)
    for split in range(N_SPLITS):
        kept = output(f"constellation-{name}-{split}-{fingerprint(SPLITS_CODE)}.json")
        if not kept.exists():
            kept.write_text(json.dumps(measure_split(name, split)))
        for figure, value in json.loads(kept.read_text()).items():
            results[figure].append(value)
    return results


def cars() -> None:
    results = {}
    for name in FOLDERS:
        results[name] = own = over_splits(name)
        print(f"{name}: the mean, its standard error, and each split")
        for figure, values in own.items():
            if not figure.endswith(": curve"):
                error = np.std(values, ddof=1) / np.sqrt(N_SPLITS)
                each = " ".join(f"{value:6.2f}" for value in values)
                print(f"  {figure:<58}{np.mean(values):6.2f} +- {error:4.2f}   {each}", flush=True)
    above = np.mean(results["caltech_cars"]["soft: above the curve"])
    report("caltech_cars, soft: percent above the ROC curve", above)
    draw_curves(results, ROOT / "docs" / "experiments" / "constellation-roc.png")
    draw_sweeps(results, ROOT / "docs" / "experiments" / "constellation-sweeps.png")


def speed() -> None:
    frames = load_frames(data("ladder", "test"))[:30]
    patterns = [noise(), *map(checkerboard, (4, 16, 64))]
    large = [cv2.resize(frame, (1920, 1080)) for frame in frames[:10]]
    for name, (with_it, without) in FOLDERS.items():
        model = output(f"constellation-{name}.npz")
        options = "--backgrounds", str(without), "--preset", "constellation"
        cost = run_training(with_it, model, *options)
        report(f"{name}: minutes of training", cost["minutes"])
        report(f"{name}: minutes of CPU time", cost["cpu_minutes"])
        report(f"{name}: gigabytes", cost["gigabytes"])
        for kind, own in {"640x480": frames, "patterns": patterns, "1920x1080": large}.items():
            against_baseline(f"{name}, {kind}", Detector.load(model), own)


if __name__ == "__main__":
    run_steps(cars, speed=speed)
