"""Runs models over images or a recording, in one pass."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from wiry_detector.data.images import find_images, read_image
from wiry_detector.data.labels.annotation import LabelledImage
from wiry_detector.data.recordings.opening import open_recording
from wiry_detector.data.recordings.recording import Recording, Topics
from wiry_detector.detections import Detections
from wiry_detector.errors import InputError
from wiry_detector.evaluation.classes import choose_classes
from wiry_detector.evaluation.frame_labels import FrameLabels
from wiry_detector.evaluation.inputs import read_image_labels, recording_in
from wiry_detector.evaluation.result import Evaluation
from wiry_detector.evaluation.sample import Sample
from wiry_detector.evaluation.tally import Tally
from wiry_detector.replay.player import Follower, Player
from wiry_detector.scene.settings import NodeSettings

# Passes items on, of which it is told the number: the place for a progress bar.
Watch = Callable[[Iterable[Any], int], Iterable[Any]]


class Run:
    def __init__(
        self,
        tallies: list[Tally],
        settings: NodeSettings,
        classes: Sequence[str] = (),
        watch: Watch = lambda items, _: items,
    ) -> None:
        self._tallies, self._settings, self._classes, self._watch = (
            tallies,
            settings,
            classes,
            watch,
        )
        self._followers = [Follower(tally.detector, settings) for tally in tallies]

    def evaluate(
        self, data: Path, labels: Path | None = None, topics: Topics | None = None
    ) -> Evaluation:
        result = Evaluation(str(data), self._tallies, labels=str(labels) if labels else None)
        if path := recording_in(data):
            with open_recording(path, topics) as recording:
                self._replay(recording, labels, result)
        elif topics not in (None, Topics()):
            raise InputError(f"{data}: is not a bag, so it has no topics")
        else:
            self._go_through_images(data, labels, result)
        if not self._tallies[0].timeline.spans:
            raise InputError(result.faults[0] if result.faults else f"{data}: holds no images")
        return result

    def _go_through_images(self, data: Path, labels: Path | None, result: Evaluation) -> None:
        labelled = read_image_labels(data, labels, result.notes)
        self._choose_classes(labelled, labels or data, result.notes)
        entries: Sequence[tuple[Path, LabelledImage | None]] = (
            [(path, None) for path in find_images([data])]
            if labelled is None
            else [(image.path, image) for image in labelled]
        )
        folder = data if data.is_dir() else data.parent
        for number, (path, own) in enumerate(self._watch(entries, len(entries)), 1):
            name = path.relative_to(folder) if path.is_relative_to(folder) else path
            try:
                sample = Sample(str(name), read_image(path), number, own, self._settings.rotation)
                found = self._detect(sample)
            except InputError as error:
                result.faults.append(f"{path}: {str(error).removeprefix(f'{path}: ')}")
                continue
            for tally, detections in zip(self._tallies, found, strict=True):
                tally.add(sample, detections)

    def _replay(self, recording: Recording, labels: Path | None, result: Evaluation) -> None:
        labelled = FrameLabels(labels, recording, result.notes) if labels else None
        self._choose_classes(
            labelled.images if labelled else None, labels or recording.path, result.notes
        )
        player = Player(recording, self._settings)
        for shot in self._watch(player.shots(), recording.n_frames):
            own = labelled.of(shot.frame, shot.image.shape[:2]) if labelled else None
            name = f"{shot.elapsed:.2f} s: {shot.frame.name}"
            sample = Sample(name, _bgr(shot.image), shot.elapsed, own, self._settings.rotation)
            found = self._detect(sample)
            for tally, follower, detections in zip(
                self._tallies, self._followers, found, strict=True
            ):
                tally.add(sample, detections, follower.step(shot, detections).sightings)
        result.topic = recording.topics.image or None
        result.notes += [*player.notes, *(labelled.remarks() if labelled else [])]
        result.faults += [f"{recording.path}: {fault}" for fault in player.faults]

    def _detect(self, sample: Sample) -> list[Detections]:
        for tally in self._tallies:
            tally.detector.min_score = tally.lowest_score(sample.labels is not None)
        return [follower.detect(sample.image) for follower in self._followers]

    def _choose_classes(
        self, images: list[LabelledImage] | None, source: Path, notes: list[str]
    ) -> None:
        if images is None:
            if self._classes:
                raise InputError(f"{source}: has no labels for --label to choose from")
            return
        labels = [tally.label for tally in self._tallies]
        chosen = choose_classes(images, labels, self._classes, str(source), notes)
        for tally, classes in zip(self._tallies, chosen, strict=True):
            tally.classes = classes
        if n_guesses := sum(a.score is not None for image in images for a in image.annotations):
            notes.append(
                f"Labels that still carry a model's score: {n_guesses:,}. Unless someone has "
                "checked them, the figures show only how well the models agree."
            )


def _bgr(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
