"""An object with its surroundings, and the view of it that the networks get."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from wiry_detector.methods.learned.close_look import MARGIN
from wiry_detector.training.augmentation.examples import Cutout, Example, scaling, translation

LARGEST_SIDE = 224  # of a square with the box's area; larger objects are scaled down
SURROUNDINGS = 0.25  # how far a patch reaches beyond the box, as a share of that side
VIEW_ZOOM = 1 / (1 + 2 * MARGIN)
# The spread of each entry of the affine map that varies a view, in units of the view's size.
JITTER = np.array([[0.08, 0.05, 0.03], [0.05, 0.08, 0.03], [0, 0, 0]])


@dataclass(frozen=True, eq=False)
class Patch:
    pixels: np.ndarray
    drawn: np.ndarray  # float32 0 to 1: the label as the user gave it
    clutter: np.ndarray  # float32 0 to 1: in the photo, and part of no label
    box: np.ndarray
    from_photo: np.ndarray  # 3 x 3

    @cached_property
    def in_box(self) -> np.ndarray:
        """uint8: 255 inside the box."""
        marks, (x0, y0, x1, y1) = np.zeros(self.drawn.shape, np.uint8), self.box.round().astype(int)
        marks[y0:y1, x0:x1] = 255
        return marks


def cut_patch(example: Example, cutout: Cutout) -> Patch:
    side = math.sqrt(cutout.size.clip(1).prod())
    scale, margin = min(LARGEST_SIDE / side, 1), max(SURROUNDINGS * side, 8)
    matrix = scaling(scale) @ translation(*-np.floor(cutout.box[:2] - margin))
    width, height = np.ceil((cutout.size + 2 * margin) * scale).astype(int).tolist()

    def coverage(labelled: Cutout) -> np.ndarray:
        warped = labelled.picture.warp(matrix, scale, (height, width), cv2.BORDER_CONSTANT)
        return warped[..., 3] / np.float32(255)

    clutter = np.zeros((height, width), np.float32)
    photo_corners = np.array([(0, 0), example.photo.pixels.shape[1::-1]], float)
    x0, y0, x1, y1 = _moved(photo_corners, matrix).round().clip(0).astype(int)
    clutter[y0:y1, x0:x1] = 1
    for other in example.cutouts:
        low, high = _moved(other.box, matrix).reshape(2, 2)
        if (high > 0).all() and (low < (width, height)).all():
            clutter *= 1 - coverage(other)
    pixels = example.photo.warp(matrix, scale, (height, width), cv2.BORDER_REPLICATE)
    return Patch(pixels, coverage(cutout), clutter, _moved(cutout.box, matrix), matrix)


def _moved(corners: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(corners.reshape(1, 2, 2), matrix).ravel()


class PatchView:
    """A patch stretched so that its box nearly fills a square; with `random`, a little askew."""

    def __init__(self, patch: Patch, side: int, random: np.random.Generator | None = None) -> None:
        self._patch_size, self._size = patch.drawn.shape[::-1], (side, side)
        low, high = patch.box.reshape(2, 2)
        centred = scaling(*VIEW_ZOOM / (high - low).clip(1)) @ translation(*0.5 - (low + high) / 2)
        if random is not None:
            mirror = scaling(1 - 2 * int(random.integers(2)), 1)
            centred = (np.eye(3) + JITTER * random.normal(size=(3, 3))) @ mirror @ centred
        to_pixels = translation(-0.5, -0.5) @ scaling(*self._size) @ translation(0.5, 0.5)
        self._matrix = (to_pixels @ centred)[:2]

    def narrow(self, corner: np.ndarray, side: int) -> None:
        """Show only a square of the view."""
        self._matrix[:, 2] -= corner
        self._size = side, side

    def of(self, plane: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
        return cv2.warpAffine(plane, self._matrix, self._size, borderMode=border)

    def back(self, plane: np.ndarray) -> np.ndarray:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, self._matrix, self._patch_size, flags=flags)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """The logistic function, kept clear of numbers too small to be quick."""
    return 1 / (1 + np.exp(-logits.clip(-20, 20)))
