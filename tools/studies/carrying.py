"""How well and how fast `wiry label` carries boxes through a recording."""

import json
import resource
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np

from tools.measuring import output, report, wiry
from tools.settings import data
from wiry_detector.datasets.coco import CocoWriter, label_entry
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.datasets.labels.stretching import resized
from wiry_detector.datasets.matching import shared_area
from wiry_detector.io.recordings.names import FrameName
from wiry_detector.io.video import write_video

GAP, RATE = 15, 30
LONG, LONG_GAP = 1800, 600


def carry(video: Path, frames: list[LabelledImage], labelled: range) -> tuple[dict, float]:
    """The set that is written from those frames' boxes, and the CPU seconds."""
    labels, folder = CocoWriter(["gate"]), output("carried")
    for index in labelled:
        name = FrameName(video.stem, "", round(index * 10**9 / RATE))
        labels.add_image(f"{name}.png", frames[index].shape)
        for one in frames[index].annotations:
            box = Annotation("", "gate", one.box, None, one.crowd)
            labels.add_annotation("gate", label_entry(box, frames[index].shape))
    labels.write_labels(output("keyframes.json"))
    shutil.rmtree(folder, ignore_errors=True)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    wiry("label", video, "--labels", output("keyframes.json"), "-o", folder)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return json.loads((folder / "annotations.json").read_text()), seconds


def accuracy(part: str) -> None:
    frames = [resized(image, (360, 360)) for image in read_labels(data("gates", part))]
    write_video(video := output("gates.mp4"), (frame.read() for frame in frames), RATE)
    overlaps, n_unboxed, counts, times = [], 0, [], []
    for start in range(0, GAP, 5):
        written, seconds = carry(video, frames, range(start, len(frames), GAP))
        carried = [one for one in written["images"] if one["frame"] != one["keyframe"]]
        counts.append((len(written["images"]) - len(carried), len(carried)))
        times.append(seconds)
        for image in carried:
            truth = frames[image["frame"]]
            found = [one for one in written["annotations"] if one["image_id"] == image["id"]]
            boxes = [one["bbox"] for one in found if not one["iscrowd"]]
            overlaps += list(shared_area(boxes, [a.box for a in truth.annotations], False).max(1))
            covered = shared_area([a.box for a in truth.objects], [a["bbox"] for a in found], False)
            n_unboxed += (covered.max(1, initial=0) < 0.5).sum()
    n_given, n_carried = np.mean(counts, axis=0)
    report(f"gates/{part}: labelled frames, of {len(frames)}", n_given)
    report("  carried frames", n_carried)
    report(
        f"  share of {len(overlaps)} carried boxes with IoU >= 0.7",
        np.mean(np.array(overlaps) >= 0.7),
    )
    report("  mean IoU", np.mean(overlaps))
    report("  objects left unboxed", n_unboxed)
    report("  CPU ms a frame, start-up included", 1000 * np.median(times) / len(frames))


def speed() -> None:
    """A minute of 720p: the training flight, enlarged and played to and fro."""
    flight = [resized(image, (720, 1280)) for image in read_labels(data("gates", "train"))[75:]]
    frames = ((flight + flight[::-1]) * LONG)[:LONG]
    if not (video := output("gates-720p.mp4")).exists():
        write_video(video, (frame.read() for frame in frames), RATE)
    for gap in LONG_GAP, GAP:
        seconds = carry(video, frames, range(gap - 1, LONG, gap))[1]
        report(f"720p, one frame in {gap} labelled: CPU ms a frame", 1000 * seconds / LONG)
    report("  peak MB", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for study in sys.argv[1:] or ["test", "speed"]:
        speed() if study == "speed" else accuracy(study)
