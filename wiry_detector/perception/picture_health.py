"""Finds the regions of a picture in which a missing detection proves nothing."""

import math
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np

from wiry_detector.perception.camera import PixelBox

_ROWS, _COLUMNS, _CELL = 12, 16, 10
# Grey levels. Those of edges and contrast are for a well-lit picture, and shrink in a dim one.
_BLACK, _WASHED_OUT, _WHITE = 20, 170, 250
_MIN_EDGE, _MIN_CONTRAST = 8, 30
# A step's second difference is over half its height; blurred by 1% of the picture's width, a tenth.
_SHARPNESS = 0.2
# Radians and metres of the camera's motion, either of which must change the picture.
_TURN, _TRAVEL = math.radians(2), 0.15
# Motion that takes more seconds than this may be the odometry's drift.
_DRIFT_SECONDS = 3.0
# Seconds that a fault must last: drivers repeat a frame, and exposure takes time to settle.
_PATIENCE = 1.0
_SECONDS_BETWEEN_CHECKS = 0.25


class Region(IntEnum):
    USABLE = 0
    COVERED = 1
    BLINDED = 2
    BLURRED = 3
    FROZEN = 4


_EXPLANATIONS = {
    Region.COVERED: "dark or blank; is the lens covered, or the light off?",
    Region.BLINDED: "overexposed; does the camera face a light?",
    Region.BLURRED: "blurred; is the lens dirty or out of focus?",
    Region.FROZEN: "frozen while the camera moves or runs; restart its driver",
}


class PictureHealth:
    """One frame, as a grid of cells. They are judged only when first asked for."""

    def __init__(self, thumbnail: np.ndarray, frozen: np.ndarray, shape: tuple[int, ...]) -> None:
        self._thumbnail, self._frozen, self._shape = thumbnail, frozen, shape
        self.fault: str | None = None
        """For the diagnostics: what has been wrong with half of the picture for a second."""
        self.recent: PictureHealth | None = None
        """One of a moment ago that has been judged, and was lit alike."""

    @property
    def regions(self) -> np.ndarray:
        """(rows, columns) of `Region`."""
        return np.where(self._frozen, Region.FROZEN, self._judgement[0])

    @property
    def blind(self) -> bool:
        """Whether so little is usable that an object could be anywhere unseen."""
        return bool((self.regions == Region.USABLE).mean() < 0.1)

    def can_prove_empty(self, box: PixelBox) -> bool:
        """Whether an object would show in the part of this box that lies in the image.

        Sharp detail must cross the box, if only the line where a bare wall meets the floor.
        """
        rows, columns = self._overlaps(box)
        crossed = self._judgement[1][rows > 0].any(axis=0) @ columns
        usable = rows @ (self.regions == Region.USABLE) @ columns
        return bool(usable > 0.8 and crossed > 0.75)

    def seems_usable(self, box: PixelBox) -> bool:
        """A cheaper and laxer test: of whether a detection in this box may be taken as it is."""
        rows, columns = self._overlaps(box)
        return bool(rows @ ((self.recent or self).regions == Region.USABLE) @ columns > 0.8)

    def is_usable(self, pixels: np.ndarray) -> np.ndarray:
        """For each of (n, 2) pixels; one outside the image counts as the nearest inside."""
        rows = (pixels[:, 1] * _ROWS // self._shape[0]).clip(0, _ROWS - 1)
        columns = (pixels[:, 0] * _COLUMNS // self._shape[1]).clip(0, _COLUMNS - 1)
        return self.regions[rows, columns] == Region.USABLE

    def is_frozen(self, box: PixelBox) -> bool:
        """Whether a detection in this box is of an earlier moment."""
        if not self._frozen.any():
            return False
        rows, columns = self._overlaps(box)
        return bool(rows @ self._frozen @ columns > 0.5)

    @cached_property
    def _judgement(self) -> tuple[np.ndarray, np.ndarray]:
        return _judge(self._thumbnail)

    def _overlaps(self, box: PixelBox) -> tuple[np.ndarray, np.ndarray]:
        """The share of the box's visible part in each row of cells, and in each column."""

        def shares(start: float, length: float, size: int, n_cells: int) -> np.ndarray:
            pixels = np.diff((np.arange(n_cells + 1) * size / n_cells).clip(start, start + length))
            return pixels / max(pixels.sum(), 1e-9)

        x, y, width, height = box
        return shares(y, height, self._shape[0], _ROWS), shares(x, width, self._shape[1], _COLUMNS)


class PictureMonitor:
    """Takes one camera's frames in order."""

    def __init__(self) -> None:
        self._freezes = _FreezeDetector()
        self._checked_at = self._bad_since = math.inf
        self._fault: str | None = None
        self._checked: tuple[PictureHealth | None, float] = None, 0.0

    def update(
        self, image: np.ndarray, stamp: float, pose: np.ndarray | None = None
    ) -> PictureHealth:
        """`image` is uint8 BGR or grey. `pose` is the camera's 4x4 pose in a fixed frame."""
        thumbnail = _thumbnail(image)
        health = PictureHealth(thumbnail, self._freezes.update(thumbnail, stamp, pose), image.shape)
        light = cv2.mean(thumbnail)[0]
        if self._fault or not 0 < stamp - self._checked_at < _SECONDS_BETWEEN_CHECKS:
            self._check(health.regions, stamp)
            self._checked = health, light
        elif abs(light - self._checked[1]) < _MIN_EDGE:
            health.recent = self._checked[0]
        health.fault = self._fault
        return health

    def _check(self, regions: np.ndarray, stamp: float) -> None:
        share = float((regions != Region.USABLE).mean())
        self._checked_at, self._fault = stamp, None
        self._bad_since = min(self._bad_since, stamp) if share >= 0.5 else math.inf
        if stamp - self._bad_since >= _PATIENCE:
            worst = max(_EXPLANATIONS, key=lambda region: np.count_nonzero(regions == region))
            self._fault = f"{share:.0%} of the picture is {_EXPLANATIONS[worst]}"


class _FreezeDetector:
    """A still, noiseless camera repeats itself too, so a repeat alone is no fault."""

    def __init__(self) -> None:
        self._previous = self._reference = np.zeros((_ROWS * _CELL, _COLUMNS * _CELL), np.uint8)
        self._previous_pose: np.ndarray | None = None
        self._reference_pose: np.ndarray | None = None
        self._reference_stamp = self._changed_at = -math.inf
        self._n_noisy_frames = 0
        self._stuck = np.zeros((_ROWS, _COLUMNS), bool)

    def update(self, thumbnail: np.ndarray, stamp: float, pose: np.ndarray | None) -> np.ndarray:
        """The frozen cells."""
        return self._ignores_motion(thumbnail, stamp, pose) | self._lost_its_noise(
            thumbnail, stamp, pose
        )

    def _ignores_motion(
        self, thumbnail: np.ndarray, stamp: float, pose: np.ndarray | None
    ) -> np.ndarray:
        moved = _motion(self._reference_pose, pose) >= 1
        if moved or self._stuck.any():
            unchanged = _cell_max(cv2.absdiff(thumbnail, self._reference)) < _MIN_EDGE / 2
            if moved:
                # A plain cell, or one with a straight line, may look the same after any motion.
                # So the nearest cell with detail in both directions speaks for it.
                detail = np.minimum(*map(_cell_max, _second_differences(thumbnail))) > _MIN_EDGE
                self._stuck = _distances(detail & unchanged) < _distances(detail & ~unchanged)
            self._stuck = self._stuck & unchanged
        recent = 0 <= stamp - self._reference_stamp < _DRIFT_SECONDS
        if moved or not recent or self._reference_pose is None:
            self._reference, self._reference_pose, self._reference_stamp = thumbnail, pose, stamp
        return self._stuck

    def _lost_its_noise(self, thumbnail: np.ndarray, stamp: float, pose: np.ndarray | None) -> bool:
        change = _cell_max(cv2.absdiff(thumbnail, self._previous))
        if change.any():
            slight = np.count_nonzero((change > 0) & (change < _MIN_EDGE)) > 0.7 * change.size
            noisy = slight and _motion(self._previous_pose, pose) < 0.005
            self._n_noisy_frames = self._n_noisy_frames + 1 if noisy else 0
            self._changed_at = stamp
        self._previous, self._previous_pose = thumbnail, pose
        self._changed_at = min(self._changed_at, stamp)
        return self._n_noisy_frames >= 5 and stamp - self._changed_at >= _PATIENCE


def _judge(thumbnail: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's `Region`, and whether it holds sharp detail."""
    brightest, darkest = _cell_max(thumbnail), ~_cell_max(~thumbnail)
    dark = brightest < _BLACK
    clipped = _cell_mean(cv2.threshold(thumbnail, _WHITE, 1, cv2.THRESH_BINARY)[1]) > 0.5
    blinded = clipped | (darkest.min() > _WASHED_OUT)
    exposed = ~(dark | blinded)
    light = min(max(float(_cell_mean(thumbnail).max()) / 160, 0.3), 1.0)

    across, down = _second_differences(thumbnail)
    edges = cv2.max(across, down)
    roughness = np.sort(_cell_mean(edges)[exposed])
    noise = float(roughness[len(roughness) // 8]) if len(roughness) else 0.0
    min_edge = max(_MIN_EDGE * light, min(4.5 * noise, 3 * _MIN_EDGE))
    contrast = brightest - darkest
    limit = np.maximum(_SHARPNESS * contrast, min_edge)
    sharp_across, sharp_down = _cell_max(across) > limit, _cell_max(down) > limit
    sharp = (sharp_across | sharp_down) & exposed
    soft = ~sharp & exposed & (contrast > max(_MIN_CONTRAST * light, min_edge))

    regions = np.zeros(dark.shape, np.uint8)
    n_detailed, n_sharp = np.count_nonzero(sharp | soft), np.count_nonzero(sharp)
    if n_detailed > regions.size / 3:
        # Motion blurs one direction only. With less detail, it may be a few straight lines.
        n_sharp = min(np.count_nonzero(sharp_across), np.count_nonzero(sharp_down))
    if n_sharp < 0.25 * n_detailed:
        regions[:] = Region.BLURRED
    else:
        regions[cv2.blur(soft.astype(np.float32) - sharp, (3, 3)) > 0.15] = Region.BLURRED
        regions[:, ~sharp.any(axis=0)] = Region.COVERED
        regions[_on_the_lens(thumbnail, edges > min_edge)] = Region.COVERED
    regions[dark] = Region.COVERED
    regions[blinded] = Region.BLINDED
    return regions, sharp


def _on_the_lens(thumbnail: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The cells of large plain areas that reach in from a side and fade out, as a finger does.

    A bare wall or floor ends at edges instead.
    """

    def square(size: int) -> np.ndarray:
        return np.ones((size, size), np.uint8)

    slope = cv2.morphologyEx(cv2.blur(thumbnail, (3, 3)), cv2.MORPH_GRADIENT, square(3))
    plain = (slope[::2, ::2] <= 1).view(np.uint8)
    n_areas, areas = cv2.connectedComponents(plain, connectivity=4)
    rim = plain > cv2.erode(plain, square(3))
    at_edge = cv2.dilate(edges.view(np.uint8), square(7))[::2, ::2] > 0

    def count(labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels.ravel(), minlength=n_areas)

    fades = count(areas[rim & at_edge]) < 0.35 * count(areas[rim])
    at_side = count(np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])) > 0
    covers = (fades & at_side & (count(areas) > 0.04 * areas.size)).view(np.uint8)
    # The fringe hides objects too.
    return cv2.dilate(covers.take(areas), square(7))[2 :: _CELL // 2, 2 :: _CELL // 2] > 0


def _thumbnail(image: np.ndarray) -> np.ndarray:
    """Each pixel is the mean of 16 of the image's, so the cost hardly depends on its size."""
    width, height = _COLUMNS * _CELL, _ROWS * _CELL
    small = cv2.resize(image, (2 * width, 2 * height))
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def _second_differences(thumbnail: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their sizes, across and down."""
    padded = cv2.copyMakeBorder(thumbnail, 1, 1, 1, 1, cv2.BORDER_REPLICATE).astype(np.int16)
    twice = 2 * padded[1:-1, 1:-1]
    across, down = padded[1:-1, :-2] + padded[1:-1, 2:], padded[:-2, 1:-1] + padded[2:, 1:-1]
    return cv2.convertScaleAbs(across - twice), cv2.convertScaleAbs(down - twice)


def _cell_max(pixels: np.ndarray) -> np.ndarray:
    bands = pixels.reshape(_ROWS, _CELL, -1).max(axis=1)
    return np.maximum.reduceat(bands, np.arange(0, _COLUMNS * _CELL, _CELL), axis=1)


def _cell_mean(pixels: np.ndarray) -> np.ndarray:
    sums = cv2.integral(pixels)[::_CELL, ::_CELL]
    return (sums[1:, 1:] - sums[1:, :-1] - sums[:-1, 1:] + sums[:-1, :-1]) / _CELL**2


def _distances(cells: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~cells).view(np.uint8), cv2.DIST_L1, 3)


def _motion(before: np.ndarray | None, after: np.ndarray | None) -> float:
    """1 is enough to change the picture. Unknown motion counts as none."""
    if before is None or after is None:
        return 0.0
    step = after - before
    turn = float(np.linalg.norm(step[:3, :3])) / math.sqrt(2)
    return max(turn / _TURN, float(np.linalg.norm(step[:3, 3])) / _TRAVEL)
