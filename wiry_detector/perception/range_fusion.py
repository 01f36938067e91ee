"""An object's range from all its views: the floor, depth, a scan, motion and its usual size.

Each range along one view's line of sight is weighed by how well it explains every view. What the
views have in common, such as an error of tilt, counts once, so staring adds no certainty.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wiry_detector.kernels.jit import inlined, kernel
from wiry_detector.perception.viewpoint import DRIFT


class View(NamedTuple):
    """A detection as seen from a place in the memory's frame. A slope is rise over run."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    travelled: float = 0.0
    bearing: float = 0.0
    half_angle: float = 0.1
    top: float = 0.1
    """The slope to its top."""
    bottom: float = -0.1
    cut_left: bool = False
    """Whether the image ends there, so that the object may go on."""
    cut_right: bool = False
    cut_top: bool = False
    cut_bottom: bool = False
    floor: float = -0.3
    """Its z."""
    floor_error: float = 0.0
    tilt_error: float = 0.01
    measured: float = 0.0
    """The range of the nearest thing that depth or a scan shows there, or 0."""
    trust: float = 0.0
    """The chance that this is the object, and not something behind it."""
    on_edge: float = 0.0
    """The share of the box's lower side along which an edge runs, as where a board hides feet."""

    @property
    def is_whole(self) -> bool:
        return not (self.cut_left or self.cut_right)


class UsualSize(NamedTuple):
    """Metres, and the standard deviations of their logarithms."""

    height: float = 1.0
    height_spread: float = 0.9
    width: float = 0.7
    width_spread: float = 0.9
    least_thickness: float = 0.45

    @property
    def is_long(self) -> bool:
        """Whether it is often seen only piece by piece."""
        return self.width > 1


USUAL_SIZES = {
    "ladder": UsualSize(1.6, 0.4, 0.7, 0.35, 0.65),
    "seat": UsualSize(0.85, 0.22, 0.55, 0.25, 0.45),
    "table": UsualSize(0.73, 0.22, 1.2, 0.45, 0.6),
    "rack": UsualSize(1.7, 0.35, 1.1, 0.5, 0.45),
    "cart": UsualSize(0.95, 0.3, 0.8, 0.35, 0.6),
    "stand": UsualSize(1.4, 0.35, 0.55, 0.45, 0.4),
}


def usual_size(label: str) -> UsualSize:
    return USUAL_SIZES.get(label, UsualSize())


class RangeEstimate(NamedTuple):
    """Ranges are of the nearest part, along the floor. The sizes are those at `median`."""

    low: float
    median: float
    high: float
    width: float
    thickness: float
    top: float
    """Its z."""
    clearance: float
    """From the floor to the lowest part that was seen."""
    far: float
    """At least `high`."""

    @property
    def spread(self) -> float:
        return (self.high - self.low) / 2


VIEW = np.dtype([(name, float) for name in View._fields])
RANGES = np.geomspace(0.15, 15.0, 128)
# One camera cannot see how thick an object is. It is taken to be as thick as wide, up to this.
MAX_THICKNESS = 1.0
# The floor's height is known if its error is below this.
KNOWN_FLOOR = 0.03
# The chance that a box ends above the feet, and by how many metres on average if so.
HIDDEN_FEET, HIDDEN_HEIGHT = 0.1, 0.3
# The chance that it takes in a shadow or a reflection, and by what share of its height.
LOW_BOX, LOW_SHARE = 0.08, 0.12
# The quantiles between which the obstacle stands: if feet on a known floor or depth give its
# range, if those feet may be hidden, and otherwise.
_DIRECT, _DOUBTFUL, _INDIRECT = (0.14, 0.5, 0.7), (0.03, 0.5, 0.7), (0.04, 0.5, 0.92)
# An obstacle goes on to this one, as what lies behind it is seldom a robot's way.
_FAR = 0.84
_MAX_SPREAD = 3.0
# Hidden feet put an object at no less than this share of its apparent range. What hides more is
# nearly as tall as the camera, and stops a robot itself.
_LEAST_SHARE = 1 / 3


def estimate_range(views: Sequence[View], label: str) -> RangeEstimate:
    """Along the last view's line of sight."""
    rows = np.array(views, float).view(VIEW)[:, 0]
    chances, sizes = weigh_ranges(rows, np.array(usual_size(label)), RANGES)
    quantiles = _INDIRECT
    if any(v.trust > 0.5 or (v.floor_error < KNOWN_FLOOR and not v.cut_bottom) for v in views):
        quantiles = _DOUBTFUL if sum(v.on_edge for v in views) > 0.65 * len(views) else _DIRECT
    below = chances.cumsum() - chances / 2
    low, median, high, far = np.interp((*quantiles, _FAR), below, RANGES).tolist()
    if quantiles is _DOUBTFUL:
        low = max(low, _LEAST_SHARE * median)
    index = min(int(RANGES.searchsorted(median)), len(RANGES) - 1)
    width, thickness, top, clearance = sizes[index].tolist()
    high, far = (min(one, max(low + _MAX_SPREAD, median)) for one in (high, max(high, far)))
    return RangeEstimate(low, median, high, width, thickness, top, clearance, far)


def warm_up() -> None:
    estimate_range([View()], "")


@kernel
def weigh_ranges(
    views: np.ndarray, usual: np.ndarray, ranges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chance of each range, and the width, thickness, top and clearance that it implies."""
    last, n_views = views[-1], len(views)
    ahead_x, ahead_y = np.cos(views["bearing"]), np.sin(views["bearing"])
    tangents = np.tan(np.minimum(views["half_angle"], 1.1))
    # The weights of each view's width, top and bottom: 0 where the image cuts it.
    weights, drifts = np.zeros((3, n_views)), np.empty(n_views)
    for j in range(n_views):
        view = views[j]
        drifts[j] = DRIFT * abs(view.travelled - last.travelled)
        # An object has another outline from another side.
        turned = abs(math.sin(view.bearing - last.bearing))
        extent = min(view.top - view.bottom, 1.0)
        whole = not (view.cut_left or view.cut_right)
        if whole:
            share = 0.07 + 0.15 * tangents[j] + 0.4 * turned
            weights[0, j] = (0.003 + share * tangents[j]) ** -2
        if not view.cut_top:
            weights[1, j] = (0.005 + 0.03 * extent + (0.05 + 0.1 * turned) * abs(view.top)) ** -2
        if not view.cut_bottom:
            share = 0.02 + 0.1 * turned + (0.0 if whole else 0.1)
            weights[2, j] = (0.003 + 0.006 * extent + share * abs(view.bottom)) ** -2
    any_whole, any_top, any_bottom = weights[0].any(), weights[1].any(), weights[2].any()

    chances, sizes = np.empty(len(ranges)), np.empty((len(ranges), 4))
    nearness, slopes = np.empty((3, n_views)), np.empty((3, n_views))
    for i, near in enumerate(ranges):
        width = 2 * (near + usual[4] / 4) * tangents[-1]
        thickness = min(max(0.9 * width, usual[4]), MAX_THICKNESS)
        x = last.x + (near + thickness / 2) * ahead_x[-1]
        y = last.y + (near + thickness / 2) * ahead_y[-1]
        aside = by_sensor = n_measured = overhang = top = 0.0
        for j in range(n_views):
            view = views[j]
            dx, dy = x - view.x, y - view.y
            centre = math.sqrt(dx * dx + dy * dy)
            front = max(centre - thickness / 2, 0.1)
            nearness[0, j], slopes[0, j] = 1 / (front + thickness / 4), tangents[j]
            nearness[1, j], nearness[2, j] = 1 / (front + thickness / 3), 1 / front
            slopes[1, j] = view.top + (view.z - last.floor) * nearness[1, j]
            slopes[2, j] = view.bottom + (view.z - last.floor) * nearness[2, j]
            top = max(top, slopes[1, j] / nearness[1, j])
            if weights[0, j]:
                error = 0.12 * width + 0.015 * centre + drifts[j]
                aside += ((dx * ahead_y[j] - dy * ahead_x[j]) / error) ** 2
            if view.cut_bottom:
                # Feet at this range would have been in the image.
                error = view.tilt_error + 0.05 * abs(view.bottom) + last.floor_error / front
                overhang = max(overhang, -slopes[2, j] / error)
            if view.measured:
                error = (
                    0.02 + 0.02 * front + drifts[j] + (0.1 * thickness if j < n_views - 1 else 0)
                )
                vote = 3.0 if j == n_views - 1 else 1.0
                by_sensor += vote * math.log(_sensed(front, view.measured, error, view.trust))
                n_measured += vote

        half_width, _, misfit = _fit(nearness[0], slopes[0], weights[0], 1e-6)
        fitted_top, _, top_misfit = _fit(nearness[1], slopes[1], weights[1], last.tilt_error)
        clearance, error, bottom_misfit = _fit(nearness[2], slopes[2], weights[2], last.tilt_error)
        width = max(2 * half_width, 0.01) if any_whole else width
        top = fitted_top if any_top else top
        # Heavy tails: where no range fits the views, a bad box must not pick one.
        chance = ((1 + (aside + misfit + top_misfit) / 10) * (1 + bottom_misfit / 10) ** 0.6) ** -6
        chance *= 0.01 + math.exp(-(overhang**2) / 2)
        if n_measured:
            chance *= math.exp(by_sensor / n_measured)
        if any_bottom:
            chance *= error * _standing(clearance, math.hypot(error, last.floor_error), top)
        height, whole_height = top, any_top
        if last.floor_error >= KNOWN_FLOOR:
            height = (last.top - last.bottom) / nearness[1, -1]
            whole_height = not (last.cut_top or last.cut_bottom)
        likely = _usual(height, usual[0], usual[1], whole_height)
        likely *= _usual(width, usual[2], usual[3], any_whole)
        # The two go together, and some objects are of any size.
        chances[i] = chance * (likely**0.65 + 0.02) + 1e-300
        sizes[i, 0], sizes[i, 1] = width, thickness
        sizes[i, 2], sizes[i, 3] = last.floor + top, max(clearance, 0.0)
    return chances / chances.sum(), sizes


@inlined
def _fit(
    nearness: np.ndarray, slopes: np.ndarray, weights: np.ndarray, shared_error: float
) -> tuple[float, float, float]:
    """Fits slope = length * nearness + a shared error: the length, its error and chi-squared."""
    total = shared_error**-2
    n = s = nn = ns = ss = 0.0
    for j in range(len(weights)):
        total += weights[j]
        n += weights[j] * nearness[j]
        s += weights[j] * slopes[j]
        nn += weights[j] * nearness[j] ** 2
        ns += weights[j] * nearness[j] * slopes[j]
        ss += weights[j] * slopes[j] ** 2
    nn, ns, ss = nn - n * n / total + 1e-12, ns - n * s / total, ss - s * s / total
    return ns / nn, 1 / math.sqrt(nn), max(ss - ns * ns / nn, 0.0)


@inlined
def _bell(deviations: float) -> float:
    """Student's t with five degrees of freedom, 1 at its peak."""
    base = 1 + deviations * deviations / 5
    return 1 / (base * base * base)


@inlined
def _standing(clearance: float, error: float, height: float) -> float:
    """The density of the height at which a box ends above the floor."""
    chance, scale = (
        (HIDDEN_FEET, HIDDEN_HEIGHT) if clearance > 0 else (LOW_BOX, LOW_SHARE * abs(height))
    )
    astray = chance * math.exp(-abs(clearance) / (scale + error)) / (scale + error)
    return (1 - HIDDEN_FEET - LOW_BOX) * 0.38 * _bell(clearance / error) / error + astray


@inlined
def _sensed(front: float, measured: float, error: float, trust: float) -> float:
    """A sensor that misses the bars shows what is behind them, and seldom what is before."""
    hit = trust * 0.38 * _bell((front - measured) / error) * 2 * measured / error
    return hit + (1 - trust) * (1.0 if front < measured else 0.1 * (measured / front) ** 4)


@inlined
def _usual(size: float, usual: float, spread: float, whole: bool) -> float:
    deviations = math.log(max(size, 0.01) / usual) / spread
    # Of an object that the image cuts, little may show.
    return _bell(deviations if whole or deviations > 0 else deviations / 4)
