"""Compares `wiry evaluate` with the independent scorer, on every test set."""

import json
import subprocess
import sys

from tools.bench.sets import DATA, ROOT, WIRY, score, skip_without_data
from tools.bench.targets import report

# The shipped model for each set. Where it is a poor fit, its many mistakes make the harder test.
MODELS = {
    "ladder/test/annotations.json": "ladder",
    "ladder/test_range/annotations.json": "ladder",
    "ladder/test_near/annotations.json": "ladder",
    "real_ladders/annotations.json": "ladder",
    "chair/test/annotations.json": "seat",
    "stool/test/annotations.json": "seat",
    "real_seats/annotations.json": "seat",
    "gates/test/annotations.json": "rack",
    "bicycles/test/annotations.json": "seat",
    "rooms/test.json": "ladder",
}


def main() -> None:
    skip_without_data()
    worst = 0.0
    for name, wanted in MODELS.items():
        labels = DATA / name
        model = ROOT / "models" / f"{wanted}.npz"
        model = model if model.exists() else model.with_stem("ladder")
        images = labels.with_name("images" if labels.stem == "annotations" else labels.stem)
        theirs = score(model, images, labels, "scorer")
        ours = json.loads(
            subprocess.check_output([*WIRY, "evaluate", labels, "-m", model, "--json"])
        )
        gap = max(abs(ours[figure] - value) for figure, value in theirs.items())
        what = f"{images.relative_to(DATA)}, {model.stem}: largest gap in {len(theirs)} figures"
        report(what, gap, at_most=0)
        worst = max(worst, gap)
    sys.exit(worst > 0)


if __name__ == "__main__":
    main()
