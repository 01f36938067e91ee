"""Telling filled outlines from true masks and from solid objects."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from wiry_detector.training.bars.colours import Palette
from wiry_detector.training.bars.patches import Patch
from wiry_detector.training.examples import Cutout

MIN_HOLES = 0.01  # as a share of the outline's area; less is a slip of the pen
MIN_THICKNESS = 0.2  # a mask with no part as wide as this share of its box is bars already
TYPICAL_SHARE = 0.1  # of the masks must have holes, to show how thick a true mask is
# Of a filled ladder's, chair's or stool's inside, the surroundings explain 0.26 to 0.45.
MIN_EXPLAINED = 0.2


def thick_and_closed(cutouts: Sequence[Cutout]) -> list[Cutout]:
    """Those with no holes that are clearly thicker than the set's masks with holes."""
    if not cutouts:
        return []
    holes, thickness = np.array([_measure(cutout) for cutout in cutouts]).T
    is_open, least = holes >= MIN_HOLES, MIN_THICKNESS
    if is_open.mean() >= TYPICAL_SHARE:
        least = max(least, 1.5 * float(np.median(thickness[is_open])))
    return [cutouts[n] for n in np.flatnonzero(~is_open & (thickness > least))]


def see_through(patches: Sequence[Patch], random: np.random.Generator) -> bool:
    """Whether the surroundings show inside these outlines. One photo is too little to tell by."""
    shares = []
    for patch in patches:
        core = cv2.erode(patch.drawn, np.ones((7, 7), np.uint8))  # clear of a careless rim
        shares.append((Palette(patch, random).explained() * core).sum() / max(core.sum(), 1))
    return bool(shares and np.median(shares) > MIN_EXPLAINED)


def _measure(cutout: Cutout) -> tuple[float, float]:
    """The share of the outline that is holes, and the widest part's share of the box."""
    mask = np.pad(cutout.picture.pixels[..., 3] > 127, 1).view(np.uint8)
    rims, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(mask.copy(), rims, -1, (1,), cv2.FILLED)
    widest = 2 * float(cv2.distanceTransform(mask, cv2.DIST_L2, 3).max())
    holes = 1 - cv2.countNonZero(mask) / max(cv2.countNonZero(filled), 1)
    return holes, widest / math.sqrt(cutout.size.clip(1).prod())
