"""`wiry train --from indoor`: with a site's frames, and with a new object."""

import json
from pathlib import Path

import cv2

from tools.bench.scoring import LabelledSet
from tools.measuring import LOWEST_SCORE, output, report, score, score_file, wiry
from tools.settings import data
from tools.studies.trained import run_steps, run_training
from wiry_detector import Detector
from wiry_detector.datasets.coco import CocoWriter
from wiry_detector.evaluation.timing import load_frames, time_in_turn
from wiry_detector.io.recordings.opening import open_recording
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.methods.model_file import CLASS_NAMES

LABELS = json.loads(Path(__file__).with_name("site_labels.json").read_text())
RECORDINGS = ("kitchen_rgbd", "office_robot")
SITE_CLASSES = ("seat", "table")
OLD_SETS = ("furniture/test", "wiry_photos")


def write_frames(recording: str, part: str, boxes: dict[str, list]) -> Path:
    folder = output(f"{recording}-{part}")
    (folder / "images").mkdir(parents=True, exist_ok=True)
    labels = CocoWriter(SITE_CLASSES, LABELS["description"])
    with open_recording(data("recordings", f"{recording}.mcap"), Topics()) as opened:
        for frame in (one for one in opened.frames() if str(one.index) in boxes):
            name, image = f"{frame.name}.png", frame.bgr()
            cv2.imwrite(str(folder / "images" / name), image)
            labels.add_image(name, image.shape[:2])
            for label, *box, crowd in boxes[str(frame.index)]:
                labels.add_annotation(label, {"bbox": box, "iscrowd": crowd})
    labels.write_labels(folder / "annotations.json")
    return folder


def errors(model: Path | str, folder: Path) -> tuple[int, int]:
    """Misses and false boxes."""
    labels, found = folder / "annotations.json", output("found-site.json")
    wiry("detect", folder / "images", "-m", model, "-o", found)
    truth, missed, false = LabelledSet.stored(str(labels), None), 0.0, 0.0
    for label in SITE_CLASSES:
        figures = score_file(labels, found, label)
        missed += (1 - figures["recall"]) * truth.count(label)
        false += figures["false_boxes"] * len(list((folder / "images").iterdir()))
    return round(missed), round(false)


def report_old_classes(model: Path) -> None:
    for name in OLD_SETS:
        labelled = LabelledSet.stored(f"{name}/annotations.json", None)
        labels, figures = list(filter(labelled.count, CLASS_NAMES)), []
        for one in ("indoor", model):
            scorer = labelled.run(Detector.load(one, min_score=LOWEST_SCORE))
            figures.append([scorer(label)["ap50"] for label in labels])
        for label, before, after in zip(labels, *figures, strict=True):
            report(f"  {name}, {label}: change of AP50", after - before)


def improved(recording: str, split: str, learned: dict, judged: dict) -> Path:
    train, test = (
        write_frames(recording, f"{split}-{n}", boxes) for n, boxes in enumerate((learned, judged))
    )
    cost = run_training(train, model := output(f"{recording}-{split}.npz"), "--from", "indoor")
    report(f"{recording}, by {split}: minutes", cost["minutes"])
    for when, own in (("before", "indoor"), ("after", model)):
        for what, count in zip(("misses", "false boxes"), errors(own, test), strict=True):
            report(f"  the other frames, {when}: {what}", count)
    return model


def halves() -> None:
    for recording in RECORDINGS:
        report_old_classes(improved(recording, "halves", *LABELS[recording].values()))


def stretches() -> None:
    """In turns, three labelled frames to learn from and two to judge by: the same furniture."""
    for recording in RECORDINGS:
        frames = [pair for half in LABELS[recording].values() for pair in half.items()]
        sides = ([one for n, one in enumerate(frames) if (n % 5 < 3) == side] for side in (1, 0))
        improved(recording, "stretches", *map(dict, sides))


def new_object() -> None:
    run_training(data("gates", "train"), model := output("with-gates.npz"), "--from", "indoor")
    test = data("gates", "test")
    figures = score(model, test / "images", test / "annotations.json", "with-gates", "gate")
    report("indoor with gates: their AP50", figures["ap50"])
    report_old_classes(model)


def speed() -> None:
    detectors = [Detector.load("indoor"), Detector.load(output("with-gates.npz"))]
    for name in ("gates/test", "robot_view"):
        alone, both = time_in_turn(detectors, load_frames(data(name)))
        report(f"indoor with gates, on {name}: times indoor's", both.median / alone.median)


if __name__ == "__main__":
    run_steps(halves, stretches, new_object, speed=speed)
