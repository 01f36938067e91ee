"""How well boxes fit the labels: by COCO's rule, by the thesis's, and by the objects' size."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from wiry_detector.datasets.matching import Matches
from wiry_detector.datasets.scoring import ThresholdSweep
from wiry_detector.detections import Detection
from wiry_detector.evaluation.sample import GroundTruth


class SizeClass(NamedTuple):
    """The objects from `low` to under `high` pixels tall."""

    low: int
    high: int
    objects: int
    found: int


class BoxMetrics:
    """Of all the judged classes together."""

    def __init__(self) -> None:
        self.by_iou, self.by_cover = ThresholdSweep(), ThresholdSweep()
        self.heights: list[float] = []
        self.n_images = 0

    def add(self, found: Sequence[Detection], truth: GroundTruth, matches: Matches) -> None:
        self.n_images += 1
        self.by_iou.add(found, matches.by_iou, len(truth.objects))
        self.by_cover.add(found, matches.by_cover, len(truth.objects))
        self.heights += [truth.height(one) for one in truth.objects]

    def figures(self, min_score: float) -> dict[str, float]:
        thesis = self.by_cover.figures(min_score)
        thesis.pop("precision", None)
        return self.by_iou.figures(min_score) | {f"{name}_75": thesis[name] for name in thesis}

    def by_size(self, min_score: float) -> list[SizeClass]:
        """Half an octave of heights to a class, without the empty ones."""
        classes = defaultdict(list)
        for height, score in zip(self.heights, self.by_iou.object_scores, strict=True):
            step = math.floor(2 * math.log2(max(height, 3) / 3))
            classes[step].append(score >= min_score)
        return [
            SizeClass(_class_edge(step) if step else 0, _class_edge(step + 1), len(own), sum(own))
            for step, own in sorted(classes.items())
        ]


def _class_edge(step: int) -> int:
    return math.ceil(3 * 2 ** (step / 2))
