"""How well an image's best score tells whether it shows the object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class RocPoint(NamedTuple):
    """The result of accepting every image from one score up."""

    score: float
    images_found: float
    false_alarms: float


class Roc:
    """Of scores that are higher for images with the object. Both kinds must occur."""

    def __init__(
        self, shows: Sequence[bool] | np.ndarray, scores: Sequence[float] | np.ndarray
    ) -> None:
        # scikit-learn's `roc_curve` gives the same, but takes a second to import.
        levels, places = np.unique(-np.asarray(scores, float), return_inverse=True)
        kinds = np.asarray(shows, bool)
        steps = np.array(
            [np.bincount(places[own], minlength=len(levels)) for own in (~kinds, kinds)]
        )
        is_corner = np.r_[np.diff(steps).any(axis=0), True]
        is_corner[0] = True
        counts = np.c_[[0, 0], steps.cumsum(axis=1)[:, is_corner]]
        self.false_alarms, self.images_found = counts / counts[:, -1:]
        self._scores = np.r_[np.inf, -levels[is_corner]]

    @property
    def area(self) -> float:
        heights = (self.images_found[1:] + self.images_found[:-1]) / 2
        return float(heights @ np.diff(self.false_alarms))

    @property
    def equal_error_rate(self) -> float:
        """Where the curve, straight between its points, has as many misses as false alarms."""
        return float(np.interp(1, self.false_alarms + self.images_found, self.false_alarms))

    def points(self) -> list[RocPoint]:
        """Its corners after the origin, the highest score first."""
        rows = np.c_[self._scores, self.images_found, self.false_alarms][1:]
        return [RocPoint(*row) for row in rows.tolist()]


class PresenceMetrics:
    def __init__(self) -> None:
        self.shows: list[bool] = []
        self.scores: list[float] = []  # 0 for an image with no detection

    def add(self, shows: bool, score: float) -> None:
        self.shows.append(shows)
        self.scores.append(score)

    def count(self, shows: bool) -> int:
        return self.shows.count(shows)

    @property
    def has_both_kinds(self) -> bool:
        return len(set(self.shows)) == 2

    def roc(self) -> Roc:
        return Roc(self.shows, self.scores)

    def at(self, min_score: float) -> RocPoint:
        shows, scores = np.array(self.shows), np.array(self.scores)
        accepted = (scores >= min_score) & (scores > 0)
        return RocPoint(min_score, float(accepted[shows].mean()), float(accepted[~shows].mean()))

    def figures(self, min_score: float) -> dict[str, float]:
        if not self.has_both_kinds:
            return {}
        roc, chosen = self.roc(), self.at(min_score)
        return {
            "roc_area": roc.area,
            "equal_error_rate": roc.equal_error_rate,
            "images_found": chosen.images_found,
            "false_alarms": chosen.false_alarms,
        }
