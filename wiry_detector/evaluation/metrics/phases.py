"""The object's and the clutter's edges that are left after each phase (thesis 3.6.1)."""

import math

import numpy as np

from wiry_detector.datasets.labels.annotation import Annotation
from wiry_detector.evaluation.sample import GroundTruth
from wiry_detector.evaluation.shrinking import shrunk
from wiry_detector.inspection.base import LevelSurvivors, PhaseTracer


class PhaseMetrics:
    """Clutter counts on every level, and an object on the level that is meant to find it."""

    def __init__(self, tracer: PhaseTracer) -> None:
        self._tracer = tracer
        self._objects, self._clutter = np.zeros((2, tracer.n_phases + 1), np.int64)

    def add(self, image: np.ndarray, truth: GroundTruth) -> None:
        labelled = truth.upright(truth.labelled_area())
        levels = self._tracer.survivors(truth.upright(image))
        for shape, left in levels:
            self._clutter += _total(left, self._tracer.clutter_cells(_coverage(labelled, shape)))
        for one in truth.objects:
            if one.segmentation:
                self._add_object(one, truth, levels)

    def kept(self) -> tuple[list[float], list[float]]:
        """The shares of object and of clutter edges after each phase; empty if there were none."""
        return _shares(self._objects), _shares(self._clutter)

    def _add_object(
        self, one: Annotation, truth: GroundTruth, levels: list[LevelSurvivors]
    ) -> None:
        mask = truth.upright(truth.painted([one]))
        on_first_level = truth.height(one) * levels[0].image_shape[0] / len(mask)
        span, object_cells = self._tracer.span, self._tracer.object_cells
        steps = math.log2(on_first_level / span.tallest) * span.levels_an_octave
        own = min(max(math.ceil(steps), 0), len(levels) - 1)
        # An object that the frame cuts is taller than its box, by an unknown amount.
        possible = levels[own:] if mask[0].any() or mask[-1].any() else [levels[own]]
        counts = [_total(left, object_cells(_coverage(mask, shape))) for shape, left in possible]
        self._objects += max(counts, key=lambda left: left[-1] / max(left[0], 1))


def _total(left: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return (left * cells).sum(axis=(1, 2), dtype=np.int64)


def _shares(counts: np.ndarray) -> list[float]:
    return (counts[1:] / counts[0]).tolist() if counts[0] else []


def _coverage(mask: np.ndarray, level_shape: tuple[int, int]) -> np.ndarray:
    """How much of each of a level's pixels the mask covers, of 255."""
    return shrunk(mask * np.uint8(255), level_shape)
