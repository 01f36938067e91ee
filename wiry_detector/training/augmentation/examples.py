"""Labelled images, held in the form from which scenes are made."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from wiry_detector.datasets.labels.annotation import EVERY_CLASS, Annotation, LabelledImage
from wiry_detector.errors import InputError
from wiry_detector.util.limits import USUAL_SIDE

LONGEST_SIDE = 1400  # larger photos are scaled down as they are read
AMPLE_HEIGHT = 160  # of an object, in pixels
PATCH_SHIFTS = ((0, 0.37), (0.41, 0), (0, -0.29), (-0.33, 0.11), (0.19, 0.17), (-0.17, -0.21))


class Mipmap:
    """Pixels at a place in their photo, with halved copies to warp from without aliasing."""

    def __init__(self, pixels: np.ndarray, origin: tuple[int, int] = (0, 0)) -> None:
        self.pixels, self.origin = pixels, origin
        self._copies = [pixels]
        while len(self._copies) < 5 and min(self._copies[-1].shape[:2]) >= 16:
            height, width = (side // 2 for side in self._copies[-1].shape[:2])
            even = self._copies[-1][: 2 * height, : 2 * width]
            self._copies.append(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))

    def warp(
        self, matrix: np.ndarray, scale: float, shape: tuple[int, int], border: int
    ) -> np.ndarray:
        """Apply a homography of about that scale. In it, pixel 0 spans 0 to 1."""
        halvings = int(np.clip(np.floor(0.45 - np.log2(scale)), 0, len(self._copies) - 1))
        to_photo = translation(*self.origin) @ scaling(2**halvings) @ translation(0.5, 0.5)
        whole = translation(-0.5, -0.5) @ matrix @ to_photo
        return cv2.warpPerspective(self._copies[halvings], whole, shape[::-1], borderMode=border)


def translation(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def scaling(x: float, y: float | None = None) -> np.ndarray:
    return np.diag([x, x if y is None else y, 1.0])


@dataclass(frozen=True, eq=False)
class Cutout:
    """One labelled object."""

    picture: Mipmap  # BGRA
    outline: np.ndarray  # (n, 2) points whose extent is the box
    box: np.ndarray  # x0, y0, x1, y1
    crowd: bool
    whole: bool  # not cut by the photo's edge
    label: str = EVERY_CLASS

    @property
    def size(self) -> np.ndarray:
        return self.box[2:] - self.box[:2]


@dataclass(frozen=True, eq=False)
class Example:
    photo: Mipmap
    background: Mipmap  # the photo with its objects painted out
    cutouts: list[Cutout]
    unlabelled: frozenset[str] = frozenset()  # classes that it may show without a label


def load_example(labelled: LabelledImage) -> Example:
    image = labelled.read()
    heights = [a.box[3] for a in labelled.annotations if not a.crowd]
    longest = max(labelled.shape)
    scale = max(USUAL_SIDE / longest, AMPLE_HEIGHT / min(heights, default=np.inf))
    scale = min(scale, LONGEST_SIDE / longest, 1)
    if scale < 1:
        size = tuple(max(1, round(side * scale)) for side in labelled.shape[::-1])
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    cutouts = [_cut_out(image, annotation, labelled.shape) for annotation in labelled.annotations]
    photo = Mipmap(image)
    background = Mipmap(_paint_out(image, cutouts)) if cutouts else photo
    return Example(photo, background, cutouts, labelled.unlabelled)


def _cut_out(image: np.ndarray, annotation: Annotation, labelled_shape: tuple[int, int]) -> Cutout:
    height, width = image.shape[:2]
    mask = np.ascontiguousarray(annotation.mask(labelled_shape)) * np.uint8(255)
    mask = cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA)
    x, y, w, h = annotation.box
    box = (np.array([x, y, x + w, y + h]) * height / labelled_shape[0]).clip(0, [width, height] * 2)
    if not mask.any() and not annotation.crowd:
        raise InputError(f"{annotation.name} has an empty mask")
    return masked_cutout(image, mask, box, annotation.crowd, annotation.label)


def masked_cutout(
    image: np.ndarray, mask: np.ndarray, box: np.ndarray, crowd: bool, label: str
) -> Cutout:
    """`mask` has the image's size, and gives each pixel's coverage from 0 to 255."""
    height, width = mask.shape
    outline = contour_points(mask) if mask.any() else box.reshape(2, 2)
    low, high = outline.min(0).astype(int), np.ceil(outline.max(0)).astype(int)
    # A box spans hidden parts, so it may reach further than the mask.
    centre_x, centre_y = (box[:2] + box[2:]) / 2
    sides = np.array(
        [[box[0], centre_y], [centre_x, box[1]], [box[2], centre_y], [centre_x, box[3]]]
    )
    outline = np.vstack([outline, sides[np.r_[low - box[:2], box[2:] - high] > 2]])
    (x0, y0), (x1, y1) = np.maximum(low - 8, 0), high + 8
    pixels = np.dstack([image[y0:y1, x0:x1], mask[y0:y1, x0:x1]])
    whole = bool(box[:2].min() > 1 and box[2] < width - 1 and box[3] < height - 1)
    return Cutout(Mipmap(pixels, (x0, y0)), outline, box, crowd, whole, label)


def contour_points(mask: np.ndarray) -> np.ndarray:
    """Both corners of each pixel on a mask's borders, as (n, 2) of x, y."""
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    points = np.vstack(contours)[:, 0].astype(float)
    return np.vstack([points, points + 1])


def _paint_out(image: np.ndarray, cutouts: Sequence[Cutout]) -> np.ndarray:
    """Fill each object's hull with other parts of the photo, and what is left with a blur."""
    hulls: np.ndarray = np.zeros(image.shape[:2], np.uint8)
    for cutout in cutouts:
        cv2.fillConvexPoly(hulls, cv2.convexHull(cutout.outline.astype(np.int32)), (255,))
    hulls = cv2.dilate(hulls, np.ones((13, 13), np.uint8))
    image = image.copy()
    for shift in PATCH_SHIFTS:
        steps = np.rint(np.multiply(shift, hulls.shape)).astype(int)
        usable = cv2.subtract(
            hulls, cv2.dilate(np.roll(hulls, steps, (0, 1)), np.ones((9, 9), np.uint8))
        )
        cv2.copyTo(np.roll(image, steps, (0, 1)), usable, image)
        hulls = cv2.subtract(hulls, usable)
    if not hulls.any():
        return image
    small = [cv2.resize(a, (64, 48), interpolation=cv2.INTER_AREA) for a in (image, hulls)]
    filled = cv2.resize(cv2.inpaint(small[0], small[1], 2, cv2.INPAINT_TELEA), hulls.shape[::-1])
    share = cv2.blur(hulls, (7, 7)).astype(np.float32) / 255
    return cv2.blendLinear(filled, image, share, 1 - share)
