"""How well the parts that were found fit clicked points."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wiry_detector.datasets.coco import Entry
from wiry_detector.datasets.keypoints.points import Keypoint, KeypointImage
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.datasets.matching import FALSE, IGNORED
from wiry_detector.datasets.scoring import ThresholdSweep
from wiry_detector.detections import Detection

WITHIN = 5.0  # px


class PointMatches(NamedTuple):
    points: list[Keypoint]  # the visible ones of the parts that are judged
    found: list[Detection]  # of those parts, sorted by score
    owners: np.ndarray  # for each detection the number of its point, FALSE or IGNORED


@dataclass
class PartRecord:
    part: str
    points: int = 0
    false: int = 0
    errors: list[float] = field(default_factory=list)  # px, of those found

    def as_data(self) -> Entry:
        return {
            "part": self.part,
            "points": self.points,
            "found": len(self.errors),
            "points_found": len(self.errors) / self.points if self.points else None,
            "false": self.false,
            "point_error": statistics.median(self.errors) if self.errors else None,
        }


def distance(found: Detection, point: Keypoint) -> float:
    """Infinite if they are of different parts."""
    is_same = fold(found.label) == fold(point.part)
    return math.dist(found.centre, (point.x, point.y)) if is_same else math.inf


class PointMetrics:
    def __init__(self, parts: Sequence[str], min_score: float, within: float = WITHIN) -> None:
        self.min_score, self.within = min_score, within
        self.by_part = {fold(part): PartRecord(part) for part in parts}
        self.sweep, self.n_images, self.n_hidden = ThresholdSweep(), 0, 0

    @property
    def n_points(self) -> int:
        return len(self.sweep.object_scores)

    def add(self, found: Sequence[Detection], clicked: KeypointImage) -> PointMatches:
        """`found` are sorted by score. Each point is found once, and a second find is false."""
        points = [point for point in clicked.visible if fold(point.part) in self.by_part]
        found = [one for one in found if fold(one.label) in self.by_part]
        free, owners = set(range(len(points))), []
        for one in found:
            error, owner = min(((distance(one, points[n]), n) for n in free), default=(math.inf, 0))
            if error <= self.within:
                free.remove(owner)
            else:
                owner = IGNORED if self._is_excused(one, clicked) else FALSE
            owners.append(owner)
            if one.score >= self.min_score:
                record = self.by_part[fold(one.label)]
                record.errors += [error] * (owner >= 0)
                record.false += owner == FALSE
        for point in points:
            self.by_part[fold(point.part)].points += 1
        self.n_images += 1
        self.n_hidden += len(clicked.points) - len(clicked.visible)
        self.sweep.add(found, np.array(owners, int), len(points))
        return PointMatches(points, found, np.array(owners, int))

    def figures(self) -> dict[str, float]:
        if not self.n_images:
            return {}
        chosen, every = self.sweep.at([self.min_score, 0])
        figures = {"false_parts": chosen.false_boxes}
        if self.n_points:
            figures |= {"points_found": chosen.recall, "points_placed": every.recall}
        if errors := [error for record in self.by_part.values() for error in record.errors]:
            figures["point_error"] = statistics.median(errors)
        return figures

    def _is_excused(self, found: Detection, clicked: KeypointImage) -> bool:
        x, y = found.centre
        return any(p.hidden and distance(found, p) <= self.within for p in clicked.points) or any(
            0 <= x - left <= width and 0 <= y - top <= height
            for left, top, width, height in clicked.ignored
        )
