"""Runs models over images or a recording, in one pass."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Protocol, TypeVar

import cv2
import numpy as np

from wiry_detector.datasets.backgrounds import images_apart_from
from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.errors import InputError
from wiry_detector.evaluation.classes import KeypointLabels, choose_classes
from wiry_detector.evaluation.comparison import Comparison, comparisons_of
from wiry_detector.evaluation.evaluator import Evaluator
from wiry_detector.evaluation.outcome import Outcome
from wiry_detector.evaluation.result import Evaluation
from wiry_detector.evaluation.sample import Sample
from wiry_detector.evaluation.sources import FrameLabels, read_image_labels, recording_in
from wiry_detector.io.images import find_images, read_image
from wiry_detector.io.recordings.opening import open_recording
from wiry_detector.io.recordings.recording import Recording, Topics
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.replay.player import Player

Item = TypeVar("Item")


class ProgressBar(Protocol):
    def __call__(self, items: Iterable[Item], count: int, /) -> Iterable[Item]:
        """Pass the items on: the place for a progress bar."""


class EvaluationRun:
    def __init__(
        self,
        evaluators: list[Evaluator],
        settings: NodeSettings,
        classes: Sequence[str] = (),
        progress: ProgressBar = lambda items, _: items,
    ) -> None:
        self._evaluators, self._settings, self._classes, self._progress = (
            evaluators,
            settings,
            classes,
            progress,
        )
        self._processors = [
            FrameProcessor(evaluator.detector, settings) for evaluator in evaluators
        ]
        self._numbers = itertools.count(1)
        self._comparisons: list[Comparison] = []
        self._keypoints = (
            KeypointLabels() if any(evaluator.finds_keypoints for evaluator in evaluators) else None
        )
        self._read = self._keypoints.read if self._keypoints else read_labels

    def evaluate(
        self,
        data: Path,
        labels: Path | None = None,
        topics: Topics | None = None,
        backgrounds: Sequence[Path] = (),
    ) -> Evaluation:
        """With `backgrounds`, which lack the object, all of an unlabelled `data` shows it."""
        result = Evaluation(str(data), self._evaluators, labels=str(labels) if labels else None)
        result.backgrounds = [str(path) for path in backgrounds]
        recorded = {
            path: found_recording for path in backgrounds if (found_recording := recording_in(path))
        }
        if path := recording_in(data):
            if backgrounds:
                raise InputError(f"{data}: --backgrounds needs images here; see `wiry frames`")
            with open_recording(path, topics) as recording:
                self._replay(recording, labels, result)
        elif topics not in (None, Topics()) and not recorded:
            raise InputError(f"{data}: is not a bag, so it has no topics")
        else:
            folders = [path for path in backgrounds if path not in recorded]
            with ExitStack() as stack:
                recording_paths = dict.fromkeys(
                    found_recording.resolve() for found_recording in recorded.values()
                )
                recordings = [
                    stack.enter_context(open_recording(one, topics)) for one in recording_paths
                ]
                self._evaluate_images(data, labels, folders, result)
                for recording in recordings:
                    self._evaluate_background(recording, result)
        if not self._evaluators[0].timeline.spans:
            raise InputError(result.faults[0] if result.faults else f"{data}: holds no images")
        result.comparisons = self._comparisons
        return result

    def _evaluate_images(
        self, data: Path, labels: Path | None, backgrounds: Sequence[Path], result: Evaluation
    ) -> None:
        notes: list[str] = []
        labelled = read_image_labels(data, labels, notes, self._read)
        result.notes += notes if labelled or not result.backgrounds else []
        self._choose_classes(labelled, labels or data, result.notes)
        self._comparisons = comparisons_of(self._evaluators)
        entries: list[tuple[Path, LabelledImage | None, bool | None]]
        if labelled is None:
            shows = True if result.backgrounds else None
            paths = images_apart_from([data], backgrounds) if shows else find_images([data])
            entries = [(path, None, shows) for path in paths]
        else:
            entries = [(image.path, image, None) for image in labelled]
        known = {path.resolve() for path, *_ in entries}
        without = images_apart_from(backgrounds, [data])
        entries += [(path, None, False) for path in without if path.resolve() not in known]
        folder = data if data.is_dir() else data.parent
        for path, own, shows in self._progress(entries, len(entries)):
            name = path.relative_to(folder) if path.is_relative_to(folder) else path
            try:
                self._evaluate_image(str(name), read_image(path), own, shows)
            except InputError as error:
                result.faults.append(f"{path}: {str(error).removeprefix(f'{path}: ')}")

    def _evaluate_background(self, recording: Recording, result: Evaluation) -> None:
        player = Player(recording, self._settings)
        for frame in self._progress(player.frames(), recording.n_frames):
            self._evaluate_image(
                f"{recording.path.name}, {frame.elapsed:.2f} s", frame.image, None, False
            )
        result.faults += [f"{recording.path}: {fault}" for fault in player.faults]

    def _evaluate_image(
        self, name: str, image: np.ndarray, labels: LabelledImage | None, shows: bool | None
    ) -> None:
        if shows is False and self._evaluators[0].classes:  # beside boxes, its own count as false
            labels, shows = LabelledImage(Path(name), image.shape[:2]), None
        sample = Sample(
            name, _bgr(image), next(self._numbers), labels, self._settings.rotation, shows
        )
        sample, outcomes = self._with_keypoints(sample), {}
        for evaluator, processor in zip(self._evaluators, self._processors, strict=True):
            evaluator.detector.min_score = evaluator.lowest_score(sample)
            outcomes[evaluator] = evaluator.add(sample, processor.detect(sample.image))
        self._compare(sample, outcomes)

    def _replay(self, recording: Recording, labels: Path | None, result: Evaluation) -> None:
        labelled = FrameLabels(labels, recording, result.notes, self._read) if labels else None
        self._choose_classes(
            labelled.images if labelled else None, labels or recording.path, result.notes
        )
        self._comparisons = comparisons_of(self._evaluators)
        player = Player(recording, self._settings)
        for frame in self._progress(player.frames(), recording.n_frames):
            own = labelled.of(frame.raw, frame.image.shape[:2]) if labelled else None
            name = f"{frame.elapsed:.2f} s: {frame.raw.name}"
            sample = Sample(name, _bgr(frame.image), frame.elapsed, own, self._settings.rotation)
            sample, outcomes = self._with_keypoints(sample), {}
            for evaluator, processor in zip(self._evaluators, self._processors, strict=True):
                evaluator.detector.min_score = evaluator.lowest_score(sample)
                processed = processor.process(frame)
                outcomes[evaluator] = evaluator.add(sample, processed.unfiltered, processed.tracked)
                evaluator.plan.add(sample.time, processed)
            self._compare(sample, outcomes)
        result.topic = recording.topics.image or None
        result.notes += [*player.notes, *(labelled.remarks() if labelled else [])]
        result.faults += [f"{recording.path}: {fault}" for fault in player.faults]

    def _compare(self, sample: Sample, outcomes: dict[Evaluator, Outcome]) -> None:
        for one in self._comparisons:
            if sample.labels or not one.has_labels:
                one.add(sample, outcomes[one.first], outcomes[one.other])

    def _with_keypoints(self, sample: Sample) -> Sample:
        if self._keypoints and sample.labels:
            return replace(sample, labels=None, clicked=self._keypoints.of(sample.labels))
        return sample

    def _choose_classes(
        self, images: list[LabelledImage] | None, source: Path, notes: list[str]
    ) -> None:
        if images is None:
            if self._classes:
                raise InputError(f"{source}: has no labels for --label to choose from")
            return
        if self._keypoints:
            for evaluator in self._evaluators:
                if not evaluator.finds_keypoints:
                    raise InputError(f"{evaluator.name}: finds no parts; evaluate it by itself")
                own = evaluator.detector.labels
                evaluator.expect_points(
                    self._keypoints.choose_parts(own, self._classes, source, notes)
                )
            return
        labels = [evaluator.detector.labels for evaluator in self._evaluators]
        chosen = choose_classes(images, labels, self._classes, str(source), notes)
        for evaluator, classes in zip(self._evaluators, chosen, strict=True):
            evaluator.expect_classes(classes)
        if n_guesses := sum(a.score is not None for image in images for a in image.annotations):
            notes.append(
                f"Labels that still carry a model's score: {n_guesses:,}. Unless someone has "
                "checked them, the figures show only how well the models agree."
            )


def _bgr(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
