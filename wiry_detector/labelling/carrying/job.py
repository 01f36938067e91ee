"""From a recording and the labels of a few of its frames to a labelled set."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2

from wiry_detector.datasets.coco import CocoWriter, Entry, frame_entry, label_entry
from wiry_detector.datasets.labelme_writer import write_labelme
from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.labels.classes import (
    count_classes,
    in_every_class,
    keep_class,
    keep_only,
)
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.recording import Recording
from wiry_detector.labelling.carrying.carrier import Carrier
from wiry_detector.labelling.carrying.keyframes import (
    Watch,
    find_keyframes,
    read_frame_labels,
)
from wiry_detector.util.protection import check_outside, check_set, output_set

_DESCRIPTION = "Boxes marked model_labelled were carried from other frames by wiry_detector"


class CarryingSummary(NamedTuple):
    n_given: int
    n_carried: int
    n_boxes: int
    """Those carried."""
    left_out: Counter[str]
    incomplete: list[Path]
    """The labelled images that seem to lack a box."""


@dataclass
class CarryingJob:
    recording: Recording
    keyframes: dict[int, LabelledImage]
    folder: Path
    notes: list[str]

    def run(self, watch: Watch) -> CarryingSummary:
        carrier, written = Carrier(self.keyframes), list[tuple[LabelledImage, Entry]]()
        source = os.path.relpath(self.recording.path, self.folder)
        with output_set(self.folder, "carried") as scratch:
            frames = watch("Carrying the boxes", self.recording.frames())
            for frame, annotations, keyframe in carrier.carry(frames):
                path, pixels = scratch / "images" / f"{frame.name}.png", frame.bgr()
                path.write_bytes(cv2.imencode(".png", pixels)[1].tobytes())
                about = frame_entry(frame, source) | {"keyframe": keyframe}
                written.append((LabelledImage(path, pixels.shape[:2], annotations), about))
            # An export also lists the images that nobody has got to, as empty.
            unseen = {n for n in carrier.incomplete if not self.keyframes[n].annotations}
            kept = []
            for image, about in written:
                if about["keyframe"] in unseen:
                    image.path.unlink()
                else:
                    kept.append((image, about))
            self._write_labels(kept, scratch)
        carried = [image for image, about in kept if about["frame"] != about["keyframe"]]
        return CarryingSummary(
            len(kept) - len(carried),
            len(carried),
            sum(len(image.objects) for image in carried),
            carrier.left_out,
            [self.keyframes[index].path for index in sorted(carrier.incomplete)],
        )

    def _write_labels(self, frames: list[tuple[LabelledImage, Entry]], folder: Path) -> None:
        """Twice, as labelme reads only its own format and CVAT does not read that."""
        classes = list(count_classes(list(self.keyframes.values())))
        coco = CocoWriter(classes, _DESCRIPTION)
        for image, about in frames:
            write_labelme(image)
            coco.add_image(f"images/{image.path.name}", image.shape, about)
            for one in in_every_class(image.annotations, classes):
                coco.add_annotation(one.label, label_entry(one, image.shape))
        coco.write_labels(folder / "annotations.json")


def plan(
    recording: Recording, labels: Path, label: str | None, folder: Path, watch: Watch
) -> CarryingJob:
    """Read and check everything, and find the labelled frames, ahead of the long work."""
    check_outside([folder], [recording.path, labels])
    if folder.resolve() in labels.resolve().parents:
        raise InputError(f"{folder}: holds the labels, which are never replaced; name a new folder")
    check_set(folder, "carried")
    notes: list[str] = []
    images = read_frame_labels(labels, recording, notes)
    if label is not None:
        keep_class(images, label, str(labels), notes)
    elif classes := list(count_classes(images)):
        keep_only(images, classes, notes)  # so that each has one spelling
    if n_guesses := sum(one.score is not None for image in images for one in image.annotations):
        notes.append(f"Uncorrected guesses of a detector, carried as true: {n_guesses}.")
    if not (keyframes := find_keyframes(images, recording, notes, watch)):
        broken = "".join(f", which {fault}" for fault in recording.faults[:1])
        raise InputError(
            f"{labels}: labels no frame of {recording.path}{broken}; it needs uncropped copies of "
            "the frames beside it, or the names that `wiry frames` gives them, such as "
            f"{recording.first_picture()[0].name}.png"
        )
    return CarryingJob(recording, keyframes, folder, notes)
