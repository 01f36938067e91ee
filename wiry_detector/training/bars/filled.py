"""Telling filled outlines from true masks and from solid objects."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from wiry_detector.training.augmentation.examples import Cutout
from wiry_detector.training.bars.patches import Patch

MIN_HOLES = 0.01  # as a share of the outline's area; less is a slip of the pen
MIN_THICKNESS = 0.2  # a mask with no part as wide as this share of its box is bars already
TYPICAL_SHARE = 0.1  # of the masks must have holes, to show how thick a true mask is
RIM = np.ones((7, 7), np.uint8)  # a drawn outline may be this far off
SAME_COLOUR = 10  # in OpenCV's 8-bit Lab, with the two hue axes doubled
# Shares of an outline's inside that continue the surroundings. A solid object's is about what
# chance gives, and under 0.05; a filled outline's is 0.02 to 0.14 above chance.
ABOVE_CHANCE, PLENTY = 0.012, 0.1


def thick_and_closed(cutouts: Sequence[Cutout]) -> list[Cutout]:
    """Those with no holes that are clearly thicker than the set's masks with holes."""
    if not cutouts:
        return []
    holes, thickness = np.array([_measure(cutout) for cutout in cutouts]).T
    is_open, least = holes >= MIN_HOLES, MIN_THICKNESS
    if is_open.mean() >= TYPICAL_SHARE:
        least = max(least, 1.5 * float(np.median(thickness[is_open])))
    return [cutouts[n] for n in np.flatnonzero(~is_open & (thickness > least)).tolist()]


def see_through(patches: Sequence[Patch], random: np.random.Generator) -> bool:
    """Whether the surroundings show inside these outlines. One photo is too little to tell by."""
    shares = [found for patch in patches if (found := _continued(patch, random))]
    # Before a plain wall, chance alone gives as much as the holes do.
    margins = [share - min(by_chance + ABOVE_CHANCE, PLENTY) for share, by_chance in shares]
    return bool(margins and np.median(margins) > 0)


def _continued(patch: Patch, random: np.random.Generator) -> tuple[float, float] | None:
    """The share of the inside whose colour is that just outside, to its left, right, top or bottom.

    And the same for any four places around the outline. None if either side is too small to tell.
    """
    inside, outside = (cv2.erode(plane, RIM) > 0.9 for plane in (patch.drawn, patch.clutter))
    around = outside & (cv2.dilate(patch.drawn, RIM, iterations=3) > 0)
    if not (inside.any() and around.any()):
        return None
    smooth = cv2.GaussianBlur(patch.pixels, (0, 0), 1)
    lab = cv2.cvtColor(smooth, cv2.COLOR_BGR2Lab) * np.array([1, 2, 2], np.float32)

    def share_matching(others: np.ndarray) -> float:
        distances = np.linalg.norm(lab[inside] - others, axis=2)
        return float((distances < SAME_COLOUR).any(axis=0).mean())

    beside = [
        np.rot90(_last_outside(np.rot90(lab, turns), np.rot90(outside, turns)), -turns)[inside]
        for turns in range(4)
    ]
    anywhere = random.choice(lab[around], (4, inside.sum()))
    return share_matching(np.array(beside)), share_matching(anywhere)


def _last_outside(colours: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """For each pixel, the colour of the nearest outside one to its left, or infinity."""
    cols = np.maximum.accumulate(np.where(outside, np.arange(outside.shape[1]), -1), axis=1)
    return np.where(cols[..., None] < 0, np.inf, np.take_along_axis(colours, cols[..., None], 1))


def _measure(cutout: Cutout) -> tuple[float, float]:
    """The share of the outline that is holes, and the widest part's share of the box."""
    mask = np.pad(cutout.picture.pixels[..., 3] > 127, 1).view(np.uint8)
    rims, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(mask.copy(), rims, -1, (1,), cv2.FILLED)
    widest = 2 * float(cv2.distanceTransform(mask, cv2.DIST_L2, 3).max())
    holes = 1 - cv2.countNonZero(mask) / max(cv2.countNonZero(filled), 1)
    return holes, widest / math.sqrt(cutout.size.clip(1).prod())
