"""The current estimate of one object's bars, from its colours, texture and shape."""

import cv2
import numpy as np
from scipy.special import logit

from wiry_detector.training.bars.patches import Patch, sigmoid

# The weight of shape is under 1, so that an estimate cannot confirm itself for ever.
COLOUR_WEIGHT, SHAPE_WEIGHT, TEXTURE_WEIGHT = 1.7, 0.85, 0.85
FIRST_SHAPE_WEIGHT = 0.6  # of a network that has not yet seen the object
FIRST_PRIOR, PRIOR = -0.7, -1.4  # log-odds: most of a wiry object's box is not the object
MIN_BAR_LOGIT = 1.7  # the log-odds that a bar must reach in most rows and columns of its box
SPARE_LINES = 0.15  # the share of them that may hold none, as in a loosely drawn box
N_COLOURS, N_SAMPLES, N_MOVES = 48, 3000, 5
LAB_WEIGHTS = (1, 2.5, 2.5)  # shading changes lightness far more than hue
GRID = 8  # colours are counted in GRID x GRID parts of the patch
NEARBY, WHOLE_PATCH = 0.25, 1.0  # how far a count reaches, as a share of the patch
RARE = 2e-4  # a colour's share below which its count is chance


class Palette:
    """A patch reduced to a few colours, to count: a hole shows those also found around it."""

    def __init__(self, patch: Patch, random: np.random.Generator) -> None:
        self._patch = patch
        height, width = patch.drawn.shape
        lab = cv2.cvtColor(patch.pixels, cv2.COLOR_BGR2Lab).reshape(-1, 3)
        colours = _cluster(lab * np.array(LAB_WEIGHTS, np.float32), random).reshape(height, width)
        rows, cols = np.arange(height) * GRID // height, np.arange(width) * GRID // width
        self._bins = ((colours * GRID + rows[:, None]) * GRID + cols).astype(np.uint16)

    def unexplained(self) -> np.ndarray:
        """For each pixel, the share of its colour in the label that the surroundings lack."""
        # Other objects' boxes are mostly clutter too, and may be all the surroundings there are.
        around = np.maximum(self._patch.clutter, 0.1 * (1 - self._patch.drawn))
        ratio = self._shares(around, NEARBY) / self._shares(self._patch.drawn, WHOLE_PATCH)
        return 1 - ratio.clip(0, 1)[self._bins]

    def logits(self, bars: np.ndarray) -> np.ndarray:
        """The log of how much commoner each pixel's colour is on these bars than off them."""
        off_bars = (1 - bars) * (self._patch.drawn + self._patch.clutter)
        ratio = self._shares(bars, NEARBY) / self._shares(off_bars, NEARBY)
        return cv2.GaussianBlur(np.log(ratio)[self._bins], (0, 0), 0.7)

    def _shares(self, weights: np.ndarray, reach: float) -> np.ndarray:
        """For each bin, its colour's share of the weight near its part of the patch."""
        counts = np.bincount(self._bins.ravel(), weights.ravel(), N_COLOURS * GRID**2)
        places = np.arange(GRID) / GRID
        blur = np.exp(-0.5 * ((places[:, None] - places) / reach) ** 2)
        near = blur @ counts.reshape(N_COLOURS, GRID, GRID) @ blur
        return (near / (near.sum(axis=0) + 1e-9) + RARE).astype(np.float32).ravel()


def _cluster(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A few steps of k-means. OpenCV's and scikit-learn's depend on the thread that runs them."""

    def nearest(some: np.ndarray) -> np.ndarray:
        return (some @ (-2 * centres.T) + (centres**2).sum(axis=1)).argmin(axis=1)

    sample = points[random.integers(len(points), size=N_SAMPLES)]
    centres = sample[:N_COLOURS].copy()
    for _ in range(N_MOVES):
        members = np.eye(N_COLOURS, dtype=np.float32)[nearest(sample)]
        counts = members.sum(axis=0)[:, None]
        np.divide(members.T @ sample, counts, out=centres, where=counts > 0)
    return nearest(points)


class MaskEstimate:
    def __init__(
        self, patch: Patch, texture: np.ndarray, shape: np.ndarray, random: np.random.Generator
    ) -> None:
        self.patch, self._texture, self._palette = patch, texture, Palette(patch, random)
        colour = logit(self._palette.unexplained().clip(0.1, 0.97))
        self.bars = (
            sigmoid(colour + texture + FIRST_SHAPE_WEIGHT * shape.clip(-3, 3) + FIRST_PRIOR)
            * patch.drawn
        )

    def revise(self, shape: np.ndarray) -> None:
        """Take in the log-odds that the network of shapes gives each pixel."""
        drawn = self.patch.drawn
        colour = self._palette.logits(sigmoid(shape) * drawn)
        logits = PRIOR + COLOUR_WEIGHT * colour + SHAPE_WEIGHT * shape
        logits += TEXTURE_WEIGHT * self._texture
        self.bars = sigmoid(logits + _shortfall(logits, drawn >= drawn.max() / 2)) * drawn


def harden(bars: np.ndarray) -> np.ndarray:
    """Coverage from chances: a faint doubt must not be pasted into scenes as a ghost."""
    return ((bars - 0.3) / 0.4).clip(0, 1)


def _shortfall(logits: np.ndarray, label: np.ndarray) -> float:
    """What to add to all logits so that the bars span their label, and cannot dwindle away."""
    inside = np.where(label, logits, -np.inf)
    best = np.r_[inside.max(axis=0), inside.max(axis=1)]
    return max(MIN_BAR_LOGIT - float(np.quantile(best[np.isfinite(best)], SPARE_LINES)), 0)
