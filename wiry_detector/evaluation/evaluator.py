"""All that is measured of one model."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

from wiry_detector.datasets.coco import Entry
from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.matching import FALSE
from wiry_detector.datasets.scoring import LOWEST_SCORE
from wiry_detector.detections import Detections
from wiry_detector.detector import Detector
from wiry_detector.evaluation import error_galleries
from wiry_detector.evaluation.figures import DECIMALS, FIGURES, Figures
from wiry_detector.evaluation.metrics.boxes import BoxMetrics
from wiry_detector.evaluation.metrics.by_class import ClassMetrics
from wiry_detector.evaluation.metrics.confusion import ConfusionMatrix
from wiry_detector.evaluation.metrics.masks import MaskMetrics
from wiry_detector.evaluation.metrics.phases import PhaseMetrics
from wiry_detector.evaluation.metrics.plan import Plan
from wiry_detector.evaluation.metrics.points import WITHIN, PointMatches, PointMetrics
from wiry_detector.evaluation.metrics.presence import PresenceMetrics
from wiry_detector.evaluation.metrics.timeline import Timeline, TimeSpan
from wiry_detector.evaluation.metrics.tracks import TrackMetrics, metres
from wiry_detector.evaluation.outcome import Outcome, outcome_of
from wiry_detector.evaluation.sample import GroundTruth, Sample
from wiry_detector.inspection.base import PhaseTracer, inspector_for
from wiry_detector.methods.base.engine import HEIGHT_SLACK
from wiry_detector.methods.model_file import locate_model
from wiry_detector.methods.registry import method_of
from wiry_detector.perception.frame import TrackedDetection


class Evaluator:
    def __init__(
        self, name: str, detector: Detector, illustrated: bool = False, within: float = WITHIN
    ) -> None:
        """`name` is the one that the detector's only file was loaded by.

        A part counts as found up to `within` px from its point.
        """
        self.name, self.detector = name, detector
        self.sha256 = hashlib.sha256(locate_model(name).read_bytes()).hexdigest()
        self.label, self.min_score = detector.models[0].label, detector.min_score
        self.finds_keypoints = method_of(detector.models[0]).finds_keypoints
        self.classes: list[str] = []  # those of the labels that count as the model's object
        self.has_classes = len(detector.labels) > 1 and not self.finds_keypoints
        self.by_class: list[ClassMetrics] = []
        self.confusion = ConfusionMatrix()
        self.boxes, self.masks = BoxMetrics(), MaskMetrics()
        inspector = inspector_for(detector) if len(detector.models) == 1 else None
        self.phases = PhaseMetrics(inspector) if isinstance(inspector, PhaseTracer) else None
        self.presence, self.timeline = PresenceMetrics(), Timeline()
        self.tracks: TrackMetrics | None = None
        self.plan = Plan()
        self.galleries = (
            error_galleries.BoxGalleries(self.min_score, self.has_classes) if illustrated else None
        )
        self.presence_galleries = (
            error_galleries.PresenceGalleries(self.min_score) if illustrated else None
        )
        self.track_labels: dict[int, str] = {}
        self.points = PointMetrics([], self.min_score, within)
        self.point_galleries = (
            error_galleries.PointGalleries(self.min_score) if illustrated else None
        )
        self.n_too_small = self.n_unmasked = self.n_crowds = 0

    def expect_classes(self, classes: list[str]) -> None:
        """A model of one class is judged on all of them as one."""
        self.classes = classes
        names = classes if self.has_classes else [" + ".join(classes)]
        self.by_class = [ClassMetrics(name, self.min_score) for name in names]
        self.confusion = ConfusionMatrix(classes, classes if self.has_classes else [self.label])
        if len(names) == 1:
            self.masks = self.by_class[0].masks

    def expect_points(self, parts: list[str]) -> None:
        self.classes, self.points = parts, PointMetrics(parts, self.min_score, self.points.within)

    def lowest_score(self, sample: Sample) -> float:
        """Where the search must stop, for `add` to be given all that it needs."""
        if sample.shows is not None or sample.clicked:
            return 0.0
        return min(LOWEST_SCORE, self.min_score) if sample.labels else self.min_score

    @property
    def has_only_image_labels(self) -> bool:
        return bool(self.presence.shows) and not (self.boxes.n_images or self.points.n_images)

    def accepted(self, found: Detections) -> Detections:
        return Detections((one for one in found if one.score >= self.min_score), found.frame_shape)

    def add(
        self, sample: Sample, found: Detections, tracked: Sequence[TrackedDetection] | None = None
    ) -> Outcome:
        """`tracked` are those of the accepted detections, in a recording.

        With no labelled boxes, the outcome has every accepted box as false.
        """
        accepted = self.accepted(found)
        outcome = Outcome([], [], list(accepted), [])
        span = TimeSpan(
            sample.time,
            sample.time,
            frames_with_detections=int(len(accepted) > 0),
            detections=len(accepted),
            best_score=accepted[0].score if accepted else None,
            nearest=min((m for m in map(metres, tracked or []) if m is not None), default=None),
        )
        if sample.labels:
            outcome = self._judge(sample, found, sample.labels)
            right, missed, false = len(outcome.right), len(outcome.missed), len(outcome.false)
            span = replace(span, labelled_frames=1, found=right, missed=missed, false=false)
        elif sample.clicked:
            span = self._judge_points(sample, self.points.add(found, sample.clicked), span)
        elif sample.shows is not None:
            self.presence.add(sample.shows, found[0].score if found else 0.0)
            if self.presence_galleries:
                self.presence_galleries.add(sample, found)
        if tracked is not None:
            self.tracks = self.tracks or TrackMetrics()
            self.tracks.add(sample.time, tracked)
            if len(self.detector.labels) > 1 or self.finds_keypoints:
                self.track_labels |= {one.id: one.detection.label for one in tracked}
        if self.galleries and not self.classes:
            self.galleries.add_unlabelled(sample, accepted, tracked)
        self.timeline.add(span)
        return outcome

    def edges_kept(self) -> tuple[list[float], list[float]]:
        """The shares of object and of clutter edges after each phase, if there are phases."""
        return self.phases.kept() if self.phases else ([], [])

    @cached_property
    def figures(self) -> Figures:
        """Those that could be measured, rounded as they are shown. Read it after the last `add`."""
        whole = self.timeline.whole
        figures = self._labelled_figures() if self.boxes.n_images else {}
        figures |= self.presence.figures(self.min_score)
        figures |= self.points.figures()
        if self.tracks or not (whole.labelled_frames or self.presence.has_both_kinds):
            figures["detections"] = whole.detections
            figures["detections_per_frame"] = whole.detections / whole.frames
            figures["frames_with_detections"] = whole.frames_with_detections / whole.frames
        figures |= self.tracks.figures() if self.tracks else {}
        return {name: round(figures[name], DECIMALS) for name in FIGURES if name in figures}

    @cached_property
    def class_figures(self) -> list[Entry]:
        """For each judged class. Read it after the last `add`."""
        return [metrics.as_data() for metrics in self.by_class if metrics.boxes.n_images]

    def _judge(self, sample: Sample, found: Detections, labels: LabelledImage) -> Outcome:
        truth, unjudged = GroundTruth(labels, self.classes, sample.rotation), []
        if self.has_classes:
            unjudged = [one for one in self.accepted(found) if one.label not in self.classes]
            found = _of_classes(found, self.classes)
        accepted, matches = self.accepted(found), truth.match(found, by_class=self.has_classes)
        outcome = outcome_of(accepted, unjudged, truth, matches)
        self.boxes.add(found, truth, matches)
        self.confusion.add(outcome)
        if len(self.by_class) == 1:
            self.by_class[0].add(found, truth)
        else:
            self.masks.add(accepted, truth)
            for own in self.by_class:
                own.add(_of_classes(found, [own.label]), truth.of_class(own.label))
        if truth.objects or not truth.crowds:
            self.presence.add(bool(truth.objects), found[0].score if found else 0.0)
        if self.phases:
            self.phases.add(sample.image, truth)
        if self.galleries:
            self.galleries.add_labelled(sample, found, truth, matches, outcome.confused)
        lowest = self.detector.heights_for(truth.upright_shape)[0] / HEIGHT_SLACK
        self.n_too_small += sum(truth.height(one) < lowest for one in truth.objects)
        self.n_unmasked += sum(not one.segmentation for one in truth.objects)
        self.n_crowds += len(truth.crowds)
        return outcome

    def _judge_points(self, sample: Sample, matches: PointMatches, span: TimeSpan) -> TimeSpan:
        if self.point_galleries:
            self.point_galleries.add(sample, matches)
        self.presence.add(bool(matches.points), matches.found[0].score if matches.found else 0.0)
        owners = matches.owners[: sum(one.score >= self.min_score for one in matches.found)]
        right, false = int((owners >= 0).sum()), int((owners == FALSE).sum())
        missed = len(matches.points) - right
        return replace(span, labelled_frames=1, found=right, missed=missed, false=false)

    def _labelled_figures(self) -> dict[str, float]:
        figures = self.boxes.figures(self.min_score)
        if measured := [one for one in self.class_figures if one["objects"]]:
            figures |= {name: fmean(one[name] for one in measured) for name in ("ap50", "ap")}
        kept = zip(("object_edges_kept", "clutter_edges_kept"), self.edges_kept(), strict=True)
        figures |= {name: own[-1] for name, own in kept if own}
        return figures | self.masks.figures()


def _of_classes(found: Detections, labels: Sequence[str]) -> Detections:
    return Detections((one for one in found if one.label in labels), found.frame_shape)
