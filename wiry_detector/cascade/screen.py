"""The quick check of every proposal: a small network reads the planes inside its box, says
whether an object is there, and fits the box to it."""

import numpy as np

from wiry_detector.cascade import boxes
from wiry_detector.cascade.crop import crop
from wiry_detector.cascade.grid import CELL, N_SHARP
from wiry_detector.cascade.network import Network
from wiry_detector.jit import kernel

# A verdict: the log-odds that an object is about here and that the box fits it, then side shifts.
NEAR, FITS, SHIFTS = 0, 1, 2
MARGIN = 0.18
MIN_NEAR = (-2.5, -1.5, -1.0)  # at each look
SETTLED = 0.8  # a box that overlaps its last place this much needs no further look


@kernel
def load_planes(planes: np.ndarray, box: np.ndarray, out: np.ndarray) -> None:
    """Fill the screen's input from (N_SHARP, rows, cols) planes and a box in the level's pixels."""
    crop(planes, boxes.widen(box, MARGIN) / CELL, np.full(N_SHARP, 32, np.float32), 1 / 48, out)


class Screen:
    """One thread's buffers for one model's screen."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._values = network.architecture.new_values()
        self._input = network.architecture.tensor(self._values, 0)
        self._verdict = network.architecture.tensor(self._values, -1)[0, 0]

    def check(
        self, planes: np.ndarray, box: np.ndarray, image_shape: tuple[int, int]
    ) -> tuple[np.ndarray, float] | None:
        """Return the fitted box and its log-odds, or None where clearly nothing is."""
        box = boxes.clip(box, image_shape)
        for min_near in MIN_NEAR:
            load_planes(planes, box, self._input)
            self._network.run(self._values)
            if not self._verdict[NEAR] >= min_near:
                return None
            box, before = boxes.shift(box, self._verdict[SHIFTS:], image_shape), box
            if boxes.overlap(box, before) > SETTLED:
                break
        return box, float(self._verdict[FITS])
