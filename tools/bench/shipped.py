"""The shipped models' accuracy and speed. Run it on an idle machine."""

import json

import cv2

from tools.bench.sets import DATA, OUT, score, skip_without_data
from tools.bench.speed import against_peer
from tools.bench.targets import report
from wiry_detector import Detector
from wiry_detector.evaluation.timing import load_frames, time_in_turn

NAMES = ("ladder", "seat", "rack")
LOWEST = {
    "ladder": {
        "real_ladders": {"ap50": 0.6},
        "ladder/test": {"recall": 0.85},
        "ladder/test_range": {},
        "ladder/test_near": {"recall": 0.85},
    },
    "seat": {"real_seats": {"ap50": 0.4}, "chair/test": {}, "stool/test": {}},
}
# Sets that show only other things, so that every box is false.
OTHERS = {
    "ladder": ("chair/test", "stool/test", "real_seats"),
    "seat": ("ladder/test",),
    "rack": ("ladder/test", "chair/test", "real_seats"),
}


def accuracy(model: str) -> None:
    for name, lowest in LOWEST.get(model, {}).items():
        figures = score(model, DATA / name / "images", DATA / name / "annotations.json", name)
        for figure in ("ap50", "ap", "recall", "false_boxes", "outline_f"):
            if figures.get(figure) is not None:
                report(f"{model} on {name}: {figure}", figures[figure], lowest.get(figure))
    figures = score(model, DATA / "rooms" / "test", DATA / "rooms" / "test.json", "rooms")
    report(f"{model} on rooms/test: false_boxes", figures["false_boxes"], at_most=0.1)
    for name in OTHERS[model]:
        images = json.loads((DATA / name / "annotations.json").read_text())["images"]
        (OUT / "nothing.json").write_text(json.dumps({"images": images, "annotations": []}))
        figures = score(model, DATA / name / "images", OUT / "nothing.json", name)
        report(f"{model} on {name}: false_boxes", figures["false_boxes"])


def speed() -> None:
    cv2.setNumThreads(1)
    one_size, ranged = (load_frames(DATA / "ladder" / name) for name in ("test", "test_range"))
    for model in NAMES:
        against_peer(f"{model} on ladder/test_range", Detector.load(model), ranged, 10)
        narrow = Detector.load(model, heights=(235, 285))
        against_peer(f"{model} on ladder/test, heights 235-285", narrow, one_size, 20)
    against_peer("seat on chair/test", Detector.load("seat"), load_frames(DATA / "chair/test"), 10)
    one, three = (t.median for t in time_in_turn([*map(Detector.load, (NAMES[0], NAMES))], ranged))
    report("all three: times ladder alone", three / one, at_most=2.3)


if __name__ == "__main__":
    skip_without_data()
    for model in NAMES:
        accuracy(model)
    speed()
