"""From the first phase's survivors to the second's votes."""

import math

import numpy as np

from wiry_detector.kernels.int8.graph import PLANE
from wiry_detector.kernels.int8.network import Quantisation
from wiry_detector.kernels.jit import in_place_kernel
from wiry_detector.methods.learned.model import BINS

MIN_LOGIT = -2.2  # a cell whose best class is below this casts no vote


@in_place_kernel
def cast_votes(
    alive: np.ndarray,
    stride: int,
    classes: np.ndarray,
    class_quantisation: Quantisation,
    sides: np.ndarray,
    side_quantisation: Quantisation,
    votes: np.ndarray,
) -> int:
    """Fill a row of `votes` for each survivor that may be an object's: its box in the input's
    pixels, then its chance of each class. Returns how many."""
    count, n_classes = 0, votes.shape[1] - 4
    for y in range(classes.shape[1]):
        for x in range(classes.shape[2]):
            if not alive[y, x]:
                continue
            vote, best = votes[count], -np.inf
            for n in range(n_classes):
                vote[4 + n] = _value(classes, class_quantisation, n, y, x)
                best = max(best, vote[4 + n])
            if best < MIN_LOGIT:
                continue
            for n in range(n_classes):
                vote[4 + n] = 1 / (1 + math.exp(-vote[4 + n]))
            for side in range(4):
                total, moment = 1e-30, 0.0
                for n in range(BINS):
                    logit = _value(sides, side_quantisation, side * BINS + n, y, x)
                    weight = math.exp(min(logit, 80.0))
                    total, moment = total + weight, moment + n * weight
                centre = (y if side % 2 else x) + 0.5
                vote[side] = stride * (centre + (1 if side > 1 else -1) * moment / total)
            count += 1
    return count


@in_place_kernel
def _value(tensor: np.ndarray, quantisation: Quantisation, channel: int, y: int, x: int) -> float:
    byte = tensor[channel // PLANE, y, x, channel % PLANE]
    return (float(byte) - float(quantisation.zero[channel])) * quantisation.scale[channel]
