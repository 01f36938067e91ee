"""A training scene: an image with exact labels, and where an object is placed in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from wiry_detector.datasets.labels.annotation import EVERY_CLASS
from wiry_detector.methods.base.boxes import iou
from wiry_detector.methods.base.pyramid import SHORTEST, TALLEST
from wiry_detector.training.augmentation.examples import Cutout, scaling, translation

LOWEST, HIGHEST = 0.88 * SHORTEST, 1.12 * TALLEST  # so that neighbouring levels overlap
MIN_IN_FRAME = 0.22  # an object with less of its box in the frame counts neither way
MIN_SHOWN = 0.3  # an object of which less is left to see counts neither way


@dataclass(eq=False)
class Instance:
    box: np.ndarray  # clipped to the scene
    coverage: np.ndarray  # uint8: how much of each pixel of `window` shows the object
    window: tuple[slice, slice]
    counted: bool  # False where finding it is neither right nor wrong
    in_octave: bool  # False where it is another level's job
    label: str = EVERY_CLASS

    @property
    def wanted(self) -> bool:
        return self.counted and self.in_octave


def random_height(random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(np.log(LOWEST), np.log(HIGHEST))))


def rotation(angle: float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def random_pose(
    cutout: Cutout,
    height: float,
    shape: tuple[int, int],
    others: Sequence[Instance],
    random: np.random.Generator,
) -> np.ndarray:
    """A homography that shows the object at that height somewhere in the scene."""
    near = height > shape[0]
    stretch = np.exp(random.normal(0, 0.14 if near else 0.09)) * random.choice((-1, 1))
    view = rotation(np.clip(random.normal(0, 0.09), -0.22, 0.22)) @ scaling(stretch, 1)
    view[0, 1] += random.normal(0, 0.04)
    view[1, 0] += random.normal(0, 0.08 if near else 0.04)
    view[2, :2] = random.normal(0, 0.2 if near else 0.08, 2).clip(-0.4, 0.4) / cutout.size.max()
    matrix = (
        scaling(height / cutout.size[1]) @ view @ translation(*-(cutout.box[:2] + cutout.size / 2))
    )
    low, high = _extent(cv2.perspectiveTransform(cutout.outline[None], matrix)[0])
    return translation(*(random_corner(high - low, near, shape, others, random) - low)) @ matrix


def random_corner(
    size: np.ndarray,
    near: bool,
    shape: tuple[int, int],
    others: Sequence[Instance],
    random: np.random.Generator,
) -> np.ndarray:
    """Where the top left of a box of that size goes."""
    rows, cols = shape
    corner = (np.array([cols, rows]) - size) * random.random(2)
    if near and random.random() < 0.65:  # a floor robot sees the feet, and not the top
        corner[1] = rows * random.uniform(0.55, 1.1) - size[1]
    elif random.random() < 0.22:
        axis, outside = random.integers(2), random.uniform(0, 0.55)
        corner[axis] = random.choice(
            (-outside * size[axis], shape[1 - axis] - (1 - outside) * size[axis])
        )
    elif others and random.random() < 0.4:  # touching the last one
        other = others[-1].box
        gap = random.uniform(-0.35, 0.1) * min(size[0], other[2] - other[0])
        corner = np.array([random.choice((other[2] + gap, other[0] - gap - size[0])),
                           other[3] - size[1] + random.normal(0, 15)])  # fmt: skip
    return corner


def _extent(points: np.ndarray) -> np.ndarray:
    x, y = points.T  # many times quicker than reducing along the long axis
    return np.array([[x.min(), y.min()], [x.max(), y.max()]])


def window_of(box: np.ndarray, shape: tuple[int, int]) -> tuple[slice, slice]:
    x0, y0, x1, y1 = np.rint(box).clip(0, shape[::-1] * 2).astype(int).tolist()
    return slice(y0, y1), slice(x0, x1)


def place(
    cutout: Cutout, matrix: np.ndarray, scale: float, shape: tuple[int, int]
) -> tuple[Instance, np.ndarray] | None:
    """Where a cutout lands and its pixels there, or None if it misses the scene."""
    points = cv2.perspectiveTransform(cutout.outline[None], matrix)[0]
    x, y = points.T
    seen = points[(x >= -1) & (y >= -1) & (x <= shape[1] + 1) & (y <= shape[0] + 1)]
    if len(seen) < 4:
        return None
    box = _extent(seen).ravel().clip(0, shape[::-1] * 2)
    rows, cols = window = window_of(box + np.array([-2, -2, 2, 2]), shape)
    warped = cutout.picture.warp(
        translation(-cols.start, -rows.start) @ matrix,
        scale,
        (rows.stop - rows.start, cols.stop - cols.start),
        cv2.BORDER_CONSTANT,
    )
    counted, in_octave = visibility(box, np.ptp(_extent(points), axis=0), shape)
    counted &= not cutout.crowd
    instance = Instance(box, warped[..., 3].copy(), window, counted, in_octave, cutout.label)
    return instance, np.ascontiguousarray(warped[..., :3])


def visibility(box: np.ndarray, full_size: np.ndarray, shape: tuple[int, int]) -> tuple[bool, bool]:
    """Whether enough of an object is in the scene to count, and whether it is in the octave."""
    size = box[2:] - box[:2]
    counted = size.prod() > MIN_IN_FRAME * min(full_size.prod(), 2 * np.prod(shape))
    counted = counted and size.min() >= 3 and size[1] >= 0.3 * SHORTEST
    return bool(counted), bool(0.92 * LOWEST < full_size[1] < 1.1 * HIGHEST)


@dataclass(eq=False)
class TrainingScene:
    image: np.ndarray
    instances: list[Instance] = field(default_factory=list)
    unlabelled: frozenset[str] = frozenset()  # classes that it may show without an instance

    @property
    def shape(self) -> tuple[int, int]:
        return self.image.shape[0], self.image.shape[1]

    @property
    def truth(self) -> np.ndarray:
        """(instances, 5): each box, and whether it is counted."""
        return np.reshape([[*i.box, i.counted] for i in self.instances], (-1, 5)).astype(float)

    def best_match(self, box: np.ndarray) -> tuple[Instance | None, float]:
        """The instance that a box overlaps most, and their IoU."""
        overlaps = [(one, iou(box, one.box)) for one in self.instances]
        return max(overlaps, key=lambda pair: pair[1], default=(None, 0.0))

    def cover(self, window: tuple[slice, slice], pixels: np.ndarray, alpha: np.ndarray) -> None:
        """Draw in front of everything so far."""
        share = alpha.astype(np.float32) / 255
        self.image[window] = cv2.blendLinear(pixels, self.image[window], share, 1 - share)
        self.hide(window, share)

    def hide(self, window: tuple[slice, slice], share: np.ndarray) -> None:
        """Take that share of each pixel away from the instances so far."""
        if self.instances:
            clear = np.ones(self.shape, np.float32)
            clear[window] -= share
            for instance in self.instances:
                before = int(instance.coverage.sum())
                instance.coverage = (instance.coverage * clear[instance.window]).astype(np.uint8)
                instance.counted &= bool(instance.coverage.sum() > MIN_SHOWN * before)
