"""The models that the thesis's experiments compare, and their figures. Both are kept on disk."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tools.measuring import Figures, score_file
from tools.settings import data
from tools.studies.trained import fingerprint
from tools.studies.trained import trained as trained_with
from wiry_detector import Detector
from wiry_detector.datasets.coco import CocoWriter
from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.datasets.scoring import LOWEST_SCORE
from wiry_detector.evaluation.evaluator import Evaluator
from wiry_detector.evaluation.sample import Sample

HEIGHTS = {"ladder": (235, 285), "chair": (190, 230), "stool": (170, 210)}


def trained(name: str, preset: str, changes: str = "") -> Path:
    """A model of a set's `train`. `changes` is the inside of a YAML mapping."""
    return trained_with(name, f"{{preset: {preset}, {changes}}}")


def tested(model: Path, test: str, heights: tuple[int, int] | None) -> Figures:
    """The independent scorer's figures, beside the thesis's own from `wiry evaluate`."""
    kept = model.with_name(
        f"{model.stem}-{test.replace('/', '-')}-{fingerprint(str(heights))}.json"
    )
    if not kept.exists():
        images, found = read_labels(data(test)), kept.with_suffix(".found")
        figures = measure(model, ((image.read(), image) for image in images), heights, found)
        kept.write_text(json.dumps(figures | score_file(data(test, "annotations.json"), found)))
        found.unlink()
    return json.loads(kept.read_text())


def measure(
    model: Path,
    frames: Iterable[tuple[np.ndarray, LabelledImage]],
    heights: tuple[int, int] | None,
    found: Path | None = None,
) -> dict:
    detector = Detector.load(model, heights=heights)
    evaluator, writer = Evaluator(str(model), detector), CocoWriter(detector.labels)
    evaluator.expect_classes(detector.labels)
    detector.min_score = LOWEST_SCORE
    if not heights:
        evaluator.phases = None  # the thesis counts them at one size
    for number, (frame, labels) in enumerate(frames):
        detections = detector.detect(frame)
        evaluator.add(Sample(labels.path.name, frame, number, labels, 0), detections)
        writer.add(labels.path.name, detections)
    if found:
        found.write_text(writer.text())
    phases = len(detector.models[0].cascade.phases)
    return evaluator.figures | {"phases": phases, "curve": evaluator.edges_kept()}
