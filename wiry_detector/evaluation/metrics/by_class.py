"""The figures of one of a model's classes."""

from wiry_detector.datasets.coco import Entry
from wiry_detector.datasets.scoring import BoxScores
from wiry_detector.detections import Detections
from wiry_detector.evaluation.metrics.masks import MaskMetrics
from wiry_detector.evaluation.sample import GroundTruth

CLASS_FIGURES = ("ap50", "ap", "recall", "precision", "false_boxes", "outline_f")


class ClassMetrics:
    def __init__(self, label: str, min_score: float) -> None:
        self.label, self._min_score = label, min_score
        self.boxes, self.masks = BoxScores(), MaskMetrics()

    def add(self, found: Detections, truth: GroundTruth) -> None:
        """Both are of this class alone."""
        self.boxes.add(found, truth.objects, truth.crowds)
        accepted = (one for one in found if one.score >= self._min_score)
        self.masks.add(Detections(accepted, found.frame_shape), truth)

    def as_data(self) -> Entry:
        figures = self.boxes.figures(self._min_score) | self.masks.figures()
        measured = {name: figures.get(name) for name in CLASS_FIGURES}
        return {"label": self.label, "objects": self.boxes.n_objects, **measured}
