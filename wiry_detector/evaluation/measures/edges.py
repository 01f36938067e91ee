"""The object's and the clutter's edges that are left after each phase (thesis 3.6.1)."""

import math

import cv2
import numpy as np

from wiry_detector.cascade.grid import CELL
from wiry_detector.cascade.pyramid import TALLEST
from wiry_detector.data.labels.annotation import Annotation
from wiry_detector.detector import Detector
from wiry_detector.evaluation.sieve import Sieve
from wiry_detector.evaluation.truth import Truth
from wiry_detector.training.cells import MIN_COVERAGE


class EdgeTally:
    """Clutter counts on every level, and an object on the level that is meant to find it."""

    def __init__(self, detector: Detector) -> None:
        self._sieve = Sieve(detector)
        self._objects, self._clutter = np.zeros((2, len(self._sieve.phases) + 1), np.int64)

    def add(self, image: np.ndarray, truth: Truth) -> None:
        labelled = truth.upright(truth.labelled_area())
        levels = []
        for level, _ in self._sieve.levels(truth.upright(image)):
            shape, left = level.grid.image_shape, self._sieve.survivors(level)
            self._clutter += left[:, _coverage(labelled, shape) == 0].sum(axis=1)
            levels.append((shape, left))
        for one in truth.objects:
            if one.segmentation:
                self._add_object(one, truth, levels)

    def kept(self) -> tuple[list[float], list[float]]:
        """The shares of object and of clutter edges after each phase; empty if there were none."""
        return _shares(self._objects), _shares(self._clutter)

    def _add_object(
        self, one: Annotation, truth: Truth, levels: list[tuple[tuple[int, int], np.ndarray]]
    ) -> None:
        mask = truth.upright(one.mask(truth.shape))
        on_first_level = truth.height(one) * levels[0][0][0] / len(mask)
        own = min(max(math.ceil(math.log2(on_first_level / TALLEST)), 0), len(levels) - 1)
        # An object that the frame cuts is taller than its box, by an unknown amount.
        possible = levels[own:] if mask[0].any() or mask[-1].any() else [levels[own]]
        counts = [
            left[:, _coverage(mask, shape) >= MIN_COVERAGE].sum(axis=1) for shape, left in possible
        ]
        self._objects += max(counts, key=lambda left: left[-1] / max(left[0], 1))


def _shares(counts: np.ndarray) -> list[float]:
    return (counts[1:] / counts[0]).tolist() if counts[0] else []


def _coverage(mask: np.ndarray, level_shape: tuple[int, int]) -> np.ndarray:
    """How much of each of a level's cells the mask covers, of 255."""
    scaled = cv2.resize(mask * np.uint8(255), level_shape[::-1], interpolation=cv2.INTER_AREA)
    whole = np.pad(scaled, [(0, -side % CELL) for side in level_shape])
    return cv2.resize(whole, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
