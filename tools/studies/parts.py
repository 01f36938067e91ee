"""The figures of docs/experiments/parts.md. Arguments name the steps to run."""

import math
import time
from pathlib import Path

import cv2
import numpy as np
import yaml

from tools.measuring import output, report
from tools.settings import ROOT, data
from tools.studies import parts_roc
from tools.studies.baseline import onnx_baseline
from tools.studies.trained import fingerprint, run_steps
from wiry_detector import Detector
from wiry_detector.datasets.keypoints.points import KeypointImage, part_names
from wiry_detector.datasets.keypoints.reading import read_keypoints
from wiry_detector.evaluation.metrics.points import WITHIN, PointMetrics
from wiry_detector.evaluation.timing import time_in_turn
from wiry_detector.io.images import find_images, read_image
from wiry_detector.methods.model_file import write_model
from wiry_detector.training.parts.dataset import KeypointDataset
from wiry_detector.training.parts.trainer import PartsTrainer
from wiry_detector.training.presets import load_preset

# The set, and its images to learn from and to test on. The drill's are at the house's shares.
SPLITS = {
    "house": ("house", np.s_[0:71:5], np.s_[80:]),
    "drill": ("drill", np.s_[0:57], np.s_[64:]),
    "drill from 15": ("drill", np.s_[0:57:4], np.s_[64:]),
}
VARIANTS = [
    {"classifier": "gaussian"},
    {"tied": True},
    {"discriminant": False},
    {"basis": "gabor"},
    {"basis": "gabor", "discriminant": False},
    {"basis": "invariants"},
    {"basis": "invariants", "discriminant": False},
]
TEMPLATE_SIDES = (21, 41, 61)
COVER = 15  # px from a covered point to the cover's sides


def images_of(split: str) -> tuple[list[KeypointImage], list[KeypointImage]]:
    name, known, new = SPLITS[split]
    images = read_keypoints(data(name))
    return images[known], images[new]


def trained(split: str, **changes) -> Path:
    """Kept until the code changes."""
    settings = load_preset("parts").model_copy(update=changes)
    path = output(f"parts-{fingerprint(f'{split}{settings}')}.npz")
    if not path.exists():
        known, start = images_of(split)[0], time.process_time()
        write_model(
            PartsTrainer(settings).fit(KeypointDataset(split, part_names(known), known, [])).model,
            path,
        )
        path.with_suffix(".txt").write_text(str(time.process_time() - start))
    return path


def searched(detector: Detector, images: list[KeypointImage]) -> PointMetrics:
    evaluator = PointMetrics(part_names(images), 0.5)
    for clicked in images:
        evaluator.add(detector.detect(clicked.image.read()), clicked)
    return evaluator


def reported_when_covered(detector: Detector, images: list[KeypointImage], rooms: list) -> float:
    """The share of parts that are still reported, anywhere, from behind a piece of a photo."""
    random, reported = np.random.default_rng(0), []
    for clicked in images:
        for number in random.permutation(len(clicked.points))[:2]:
            image, (part, x, y, _) = clicked.image.read(), clicked.points[number]
            rows, columns = (slice(max(int(at) - COVER, 0), int(at) + COVER) for at in (y, x))
            room = cv2.resize(rooms[random.integers(len(rooms))], image.shape[1::-1])
            image[rows, columns] = room[rows, columns]
            reported.append(any(one.label == part for one in detector.detect(image)))
    return float(np.mean(reported))


def correlation(known: list[KeypointImage], new: list[KeypointImage], side: int) -> float:
    """The share of points found by the best match of any training view's grey patch."""

    def grey(clicked: KeypointImage) -> np.ndarray:
        image = cv2.cvtColor(clicked.image.read(), cv2.COLOR_BGR2GRAY)
        return cv2.copyMakeBorder(image, *[side // 2] * 4, cv2.BORDER_REPLICATE)

    templates = [
        (point.part, image[int(point.y) :, int(point.x) :][:side, :side])
        for clicked, image in zip(known, map(grey, known), strict=True)
        for point in clicked.points
    ]
    hits = []
    for clicked, image in zip(new, map(grey, new), strict=True):
        for point in clicked.points:
            own = (template for part, template in templates if part == point.part)
            maps = (cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED) for template in own)
            _, (x, y) = max((cv2.minMaxLoc(one)[1::2] for one in maps), default=(0, (math.inf, 0)))
            hits.append(math.dist((x + 0.5, y + 0.5), (point.x, point.y)) <= WITHIN)
    return float(np.mean(hits))


def search() -> None:
    rooms = [read_image(path) for path in find_images([data("rooms", "test")])]
    for split in SPLITS:
        model, (_, new) = trained(split), images_of(split)
        evaluator = searched(Detector.load(model, min_score=0), new)
        report(f"{split}: points", evaluator.n_points)
        for name, figure in evaluator.figures().items():
            report(f"{split}: {name}", figure)
        detector = Detector.load(model)
        report(f"{split}: covered parts reported", reported_when_covered(detector, new, rooms))
        n_false = np.mean([len(detector.detect(room)) for room in rooms])
        report(f"{split}: false parts in a photo of a room", n_false)
        seconds = float(model.with_suffix(".txt").read_text())
        report(f"{split}: training, CPU seconds", seconds)


def templates() -> None:
    for split in SPLITS:
        for side in TEMPLATE_SIDES:
            report(
                f"{split}: correlation of {side} px patches", correlation(*images_of(split), side)
            )


def variants() -> None:
    for changes in VARIANTS:
        detector = Detector.load(trained("house", **changes), min_score=0)
        figures = searched(detector, images_of("house")[1]).figures()
        print(
            f"house, {_named(changes)}:",
            *(f"{k} {v:.3f}" for k, v in figures.items()),
            flush=True,
        )


def roc() -> None:
    for name in ("house", "drill"):
        curves = parts_roc.run_trials(data(name))
        parts_roc.print_areas(curves)
        parts_roc.plot(curves, name, ROOT / "docs" / "experiments" / f"parts-roc-{name}.png")


def speed() -> None:
    # The house has more parts, and the drill has colour. Fewer scenes give a model of equal size.
    for split, n_variants in (("house", 0), ("drill", len(VARIANTS))):
        frames = [one.image.read() for one in images_of(split)[1][:10]]
        frames = [cv2.resize(frame, (640, 480)) for frame in frames]
        changes = [{}, *VARIANTS[:n_variants]]
        detectors = [Detector.load(trained(split, scenes=300, **one)) for one in changes]
        network = onnx_baseline()
        for one, own in zip(changes, time_in_turn(detectors, frames, network), strict=True):
            report(f"{split}, {_named(one)}: ms", own.median * 1e3)


def _named(changes: dict) -> str:
    return yaml.safe_dump(changes, default_flow_style=True).strip("{}\n") or "the preset"


if __name__ == "__main__":
    run_steps(search, templates, variants, roc, speed=speed)
