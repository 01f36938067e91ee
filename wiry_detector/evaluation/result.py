"""An evaluation of one or more models on the same input."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from wiry_detector.datasets.coco import Entry
from wiry_detector.evaluation.comparison import Comparison
from wiry_detector.evaluation.evaluator import Evaluator
from wiry_detector.evaluation.figures import DECIMALS, FIGURES, Limit

# What COCO's tools print for a set with no object, where these mean nothing.
WITHOUT_OBJECTS = {"ap50": -1.0, "ap": -1.0, "recall": 0.0}
THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass
class Evaluation:
    data: str
    evaluators: list[Evaluator]
    comparisons: list[Comparison] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    labels: str | None = None
    topic: str | None = None
    backgrounds: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # any makes the result partial

    @property
    def is_recording(self) -> bool:
        return self.evaluators[0].tracks is not None

    @property
    def extent(self) -> str:
        whole = self.evaluators[0].timeline.whole
        if self.evaluators[0].has_only_image_labels:
            n_with, n_without = map(self.evaluators[0].presence.count, (True, False))
            return f"{counted(n_with, 'image')} with the object and {n_without:,} without"
        if not self.is_recording:
            return counted(whole.frames, "labelled image" if whole.labelled_frames else "image")
        labelled = f", {whole.labelled_frames:,} of them labelled" if whole.labelled_frames else ""
        return f"{counted(whole.frames, 'frame')} in {whole.end:.1f} s{labelled}"

    def remarks(self) -> list[str]:
        """What a reader must know to understand the figures."""
        own = [remark for evaluator in self.evaluators for remark in _remarks(evaluator)]
        return list(dict.fromkeys(self.notes + own))

    def failures(self) -> list[str]:
        return [
            f"{evaluator.name}: needs {limit}, and {_outcome(evaluator, limit)}"
            for evaluator in self.evaluators
            for limit in self.limits
            if not limit.holds(evaluator.figures)
        ]

    def as_data(self) -> Entry | list[Entry]:
        """One entry, or a list of them for several models."""
        entries = [self._entry(evaluator) for evaluator in self.evaluators]
        return entries if len(entries) > 1 else entries[0]

    def _entry(self, evaluator: Evaluator) -> Entry:
        whole, boxes = evaluator.timeline.whole, evaluator.boxes
        entry: Entry = {"model": evaluator.name, "sha256": evaluator.sha256, "data": self.data}
        entry |= {"min_score": evaluator.min_score, "frames": whole.frames}
        if boxes.n_images:
            entry |= {"classes": evaluator.classes, "images": boxes.n_images}
            entry |= {"objects": len(boxes.heights), **WITHOUT_OBJECTS}
            entry["by_class"] = evaluator.class_figures
            entry["confusion"] = evaluator.confusion.as_data()
        for comparison in self.comparisons:
            if comparison.other is evaluator:
                entry["comparison"] = comparison.as_data()
        if (points := evaluator.points).n_images:
            entry |= {"images": points.n_images, "points": points.n_points, "within": points.within}
            entry["parts"] = [record.as_data() for record in points.by_part.values()]
        entry |= evaluator.figures
        entry["failed"] = [
            str(limit) for limit in self.limits if not limit.holds(evaluator.figures)
        ]
        entry |= {"partial": bool(self.faults), "faults": self.faults}
        entry["notes"] = [*self.notes, *_remarks(evaluator)]
        if boxes.n_images:
            entry["cascade"] = dict(
                zip(("objects", "clutter"), evaluator.edges_kept(), strict=True)
            )
            entry["recall_by_height"] = [
                size._asdict() for size in boxes.by_size(evaluator.min_score)
            ]
            entry["curve_75"] = [point._asdict() for point in boxes.by_cover.at(THRESHOLDS)]
        if evaluator.tracks:
            entry |= {"topic": self.topic, "seconds": whole.end}
            entry["tracks"] = [asdict(record) for record in evaluator.tracks.records]
            for track in entry["tracks"] if evaluator.track_labels else []:
                key = "part" if evaluator.finds_keypoints else "label"
                track[key] = evaluator.track_labels[track["id"]]
        if evaluator.tracks or not whole.labelled_frames:
            entry["timeline"] = [asdict(span) for span in evaluator.timeline.spans]
        return _rounded(entry) | self._presence(evaluator)

    def _presence(self, evaluator: Evaluator) -> Entry:
        """Not rounded, since scores crowd together near 0 and 1."""
        presence = evaluator.presence
        entry: Entry = {"backgrounds": self.backgrounds} if self.backgrounds else {}
        if presence.has_both_kinds:
            entry |= {"images_with": presence.count(True), "images_without": presence.count(False)}
            entry["roc"] = [point._asdict() for point in presence.roc().points()]
        return entry


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("x") else "s")


def _outcome(evaluator: Evaluator, limit: Limit) -> str:
    if limit.name not in evaluator.figures:
        return "this input cannot measure it"
    return f"has {FIGURES[limit.name].text(evaluator.figures[limit.name])}"


def _remarks(evaluator: Evaluator) -> Iterator[str]:
    n_objects = len(evaluator.boxes.heights)
    if evaluator.boxes.n_images and not n_objects:
        yield f"No {' or '.join(evaluator.classes)} is labelled, so every box counts as false."
    if evaluator.figures.get("mask_iou") == 1:
        yield (
            f"The labels equal {evaluator.name}'s own masks: "
            "are they guesses that nobody corrected?"
        )
    if evaluator.points.n_hidden:
        yield f"Points marked as hidden, which count neither way: {evaluator.points.n_hidden:,}."
    if evaluator.n_crowds:
        yield f"Ignored regions, which count neither way: {evaluator.n_crowds:,}."
    if evaluator.n_too_small:
        yield (
            "Objects too small for the heights searched: "
            f"{evaluator.n_too_small:,} of {n_objects:,}. --heights can include them."
        )
    if n_objects and evaluator.n_unmasked == n_objects:
        yield "The labels have no masks, so outlines and object edges are not measured."
    elif evaluator.n_unmasked:
        yield (
            f"Objects with no mask: {evaluator.n_unmasked:,} of {n_objects:,}. "
            "Marks on them lower outline precision and mask IoU."
        )
    if evaluator.tracks and len(evaluator.tracks.confirmed) > 1:
        yield "An object lost for longer than track_timeout may be a new track, not a dropout."
    if evaluator.tracks and evaluator.tracks.records and evaluator.timeline.whole.nearest is None:
        other = (
            ", without which a part is no obstacle"
            if evaluator.finds_keypoints
            else " or the camera's height"
        )
        yield f"No distance was measured: that needs a CameraInfo, and depth{other}."


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_rounded(inner) for inner in value]
    return round(value, DECIMALS) if isinstance(value, float) else value
