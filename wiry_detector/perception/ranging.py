"""What one frame shows of where a detection is: its outline's angles, depth and a scan."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from wiry_detector.detections import Detection
from wiry_detector.perception.camera import box_outline
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.mount import Mount, bearings, ranges
from wiry_detector.perception.range_fusion import (
    KNOWN_FLOOR,
    MAX_THICKNESS,
    RangeEstimate,
    View,
    usual_size,
)
from wiry_detector.perception.viewpoint import Viewpoint

# Depth points lower than this are the floor itself.
FLOOR_CLEARANCE = 0.06
# Depth points within this many metres of each other support one another.
_LAYER = 0.25
# The chance that a range is the object's: of bars that stand out in depth, of a scan's points that
# stand out, and of whatever else lies in its direction.
_BARS_TRUST, _SCAN_TRUST, _WALL_TRUST = 0.98, 0.7, 0.15
# Radians: of a calibrated tilt with a box's own bias, and of a tilt that is only assumed.
_TILT_ERROR, _ASSUMED_TILT_ERROR = 0.006, 0.3
# A box that ends within this share of the image from its edge is cut by it.
_EDGE = 0.012
# A table with this score is believed even if depth sees through it.
_SURE = 0.9
_N_BAR_POINTS = 200
# Where an edge is sought along a box's lower side, in widths of it, and its least grey levels.
_ALONG_FEET, _MIN_STEP = np.linspace(-0.8, 0.8, 16)[:, None], 18
# A part on a corner fills only about this share of its mask; the rest is what lies behind.
_MIN_PART_SHARE = 0.2
_PART_THICKNESS = 0.1
# A range that may be off by more than this share is not given as a position.
_MAX_UNCERTAINTY = 0.3


class _Solid(NamedTuple):
    """What depth shows of an object, in the level frame."""

    z: float
    """Of its nearest part, in the optical frame."""
    points: np.ndarray
    bars: np.ndarray


@dataclass(frozen=True, eq=False)
class Sighting:
    detection: Detection
    geometry: FrameGeometry
    viewpoint: Viewpoint
    view: View
    solid: _Solid | None
    room: tuple[float, float]
    """Radians from the box to the image's left and right edges."""
    headroom: float
    """The slope from its top to the image's."""
    is_floor: bool
    """Whether depth shows it to be a patch of floor."""

    @property
    def can_stand(self) -> bool:
        """Whether it may be in a robot's way, as a window or a mark on the floor is not."""
        view = self.view
        if self.detection.is_part:
            return self.solid is not None and len(self.solid.points) > 0
        if self.is_floor:
            return False
        if view.cut_bottom or view.bottom < -view.tilt_error / 2:
            return True
        if view.tilt_error == _ASSUMED_TILT_ERROR:
            return True
        # A low camera may see a seat over a box that hides its feet.
        return self.solid is not None and view.z + view.bottom * view.measured < view.floor + 0.5

    @property
    def depth_misses(self) -> bool:
        """Whether the frame has depth, which shows nothing in this box."""
        return self.geometry.depth is not None and self.view.trust < 0.5

    def ground(self) -> np.ndarray:
        """(n, 2), in the memory's frame: the convex hull of what depth shows of it."""
        if self.solid is None or not len(self.solid.points):
            return np.empty((0, 2), np.float32)
        points = self.viewpoint.from_level(self.solid.points)[:, :2]
        return cv2.convexHull(points.astype(np.float32))[:, 0]

    def bars(self, distance: float) -> np.ndarray:
        """(n, 3), in the memory's frame: by depth, or else the mask stood upright at a distance."""
        if self.solid is not None:
            stride = len(self.solid.bars) // _N_BAR_POINTS + 1
            return self.viewpoint.from_level(self.solid.bars[::stride])
        patch = self.detection.patch
        stride = int(math.sqrt(np.count_nonzero(patch) / _N_BAR_POINTS)) + 1
        rows, columns = np.nonzero(patch[::stride, ::stride])
        pixels = np.column_stack([columns, rows]) * stride + self.detection.origin
        rays = self.geometry.mount.to_level(self.geometry.camera.rays(pixels))
        return self.viewpoint.from_level(rays * (distance / np.maximum(ranges(rays), 0.1))[:, None])

    def position(self, estimate: RangeEstimate) -> np.ndarray | None:
        """Optical frame: behind the middle of the box, at the z of the object's nearest part."""
        view, mount = self.view, self.geometry.mount
        if self.solid is not None:
            z = self.solid.z
        elif (
            self.detection.is_part
            or not self.can_stand
            or estimate.spread > _MAX_UNCERTAINTY * estimate.median
            or (mount.height is None and not view.measured)
        ):
            return None
        else:
            bearing = view.bearing - self.viewpoint.heading
            foot = np.array([math.cos(bearing), math.sin(bearing), view.bottom])
            z = estimate.median * float(mount.to_optical(foot)[2])
        return self.geometry.camera.rays(np.array([self.detection.centre]) - 0.5)[0] * z


def sight(
    detection: Detection, image: np.ndarray, geometry: FrameGeometry, viewpoint: Viewpoint
) -> Sighting:
    camera, (x, y, width, height) = geometry.camera, detection.box
    # The middles of the box's sides, and the image's edge beyond each. Which side is the lowest
    # depends on how the camera is turned.
    pixels = np.tile(box_outline(detection.box)[:4], (2, 1))
    pixels[(4, 5, 6, 7), (1, 0, 1, 0)] = 0, camera.width - 1, camera.height - 1, 0
    rays = geometry.mount.to_level(camera.rays(pixels))
    slopes = (rays[:, 2] / np.maximum(ranges(rays), 0.05)).tolist()
    angles = bearings(rays).tolist()
    bottom = slopes.index(min(slopes[:4]))
    left, top, right = ((bottom + turn) % 4 for turn in (1, 2, 3))
    margins = (y, camera.width - x - width, camera.height - y - height, x)
    cut = [margin < _EDGE * camera.height for margin in margins]
    bearing = (angles[left] + angles[right]) / 2
    half_angle = max(abs(angles[left] - angles[right]) / 2, 1e-3)

    lens, floor_error, tilt_error = _lens_height(geometry.mount)
    feet = (0.0, 0.0)
    if floor_error < KNOWN_FLOOR and slopes[bottom] < 0:
        reach = lens / (tilt_error - slopes[bottom])
        feet = (0.0 if cut[bottom] else lens / -slopes[bottom] - MAX_THICKNESS), reach + _LAYER
    solid, wall, is_floor = None, 0.0, False
    if geometry.depth is not None and detection.is_part:
        solid = _part(detection, geometry)
    elif geometry.depth is not None and detection.patch.any():
        samples = _depth_samples(detection, geometry)
        solid, wall = _bars(samples, detection.label, geometry.mount, feet)
        # Depth may miss any bars, but a table's top only if that is of glass.
        is_floor = detection.label == "table" and detection.score < _SURE and samples.on_floor > 0.7
    measured, trust = (wall, _WALL_TRUST) if wall else (0.0, 0.0)
    if solid is not None and len(solid.points):
        measured, trust = float(ranges(solid.points).min()), _BARS_TRUST
    elif geometry.scan is not None and not detection.is_part:
        measured, trust = _scanned(geometry, bearing, half_angle) or (measured, trust)
    view = View(
        *(viewpoint.x, viewpoint.y, viewpoint.z, viewpoint.travelled),
        *(viewpoint.heading + bearing, half_angle, slopes[top], slopes[bottom]),
        *(cut[left], cut[right], cut[top], cut[bottom]),
        *(viewpoint.z - lens, floor_error, tilt_error, measured, trust),
        on_edge=_share_on_edge(image, pixels[[bottom, left, top, right]]),
    )
    room = angles[left + 4] - angles[left], angles[right] - angles[right + 4]
    headroom = slopes[top + 4] - slopes[top]
    return Sighting(detection, geometry, viewpoint, view, solid, room, headroom, is_floor)


def _share_on_edge(image: np.ndarray, sides: np.ndarray) -> float:
    """`sides` are the middles of a box's bottom, left, top and right."""
    bottom, left, top, right = sides
    down = (bottom - top) * max(0.035, 4 / max(math.dist(bottom, top), 1))
    line = bottom + _ALONG_FEET * (right - left)
    columns, rows = np.array([line - down, line + down]).astype(np.intp).T
    height, width = image.shape[:2]
    colours = image[rows.clip(0, height - 1), columns.clip(0, width - 1)].astype(np.int16)
    steps = np.abs(colours[:, 0] - colours[:, 1]).reshape(len(line), -1).max(axis=1)
    return np.count_nonzero(steps > _MIN_STEP) / len(line)


def _lens_height(mount: Mount) -> tuple[float, float, float]:
    """Above the floor, with its error and that of the tilt."""
    if mount.height is not None:
        return mount.height, mount.height_error, _TILT_ERROR
    if mount.height_bounds is None:
        return 0.5, 0.5, _ASSUMED_TILT_ERROR
    low, high = mount.height_bounds
    return (low + high) / 2, max((high - low) / 3, KNOWN_FLOOR), _TILT_ERROR


def _scanned(
    geometry: FrameGeometry, bearing: float, half_angle: float
) -> tuple[float, float] | None:
    """The nearest range of a scan within an object's outline, and the trust in it."""
    assert geometry.scan is not None
    hits = geometry.mount.to_level(geometry.scan)
    distances, aside = ranges(hits), np.abs(bearings(hits) - bearing) / half_angle
    if not (aside <= 1).any():
        return None
    nearest = float(distances[aside <= 1].min())
    # A wall goes on beside the object.
    beside = distances[(aside > 1.15) & (aside < 1.6)]
    return nearest, _WALL_TRUST if (beside < nearest + _LAYER).any() else _SCAN_TRUST


def _bars(
    samples: "_DepthSamples", label: str, mount: Mount, feet: tuple[float, float]
) -> tuple[_Solid | None, float]:
    """The bars if depth shows them. Else the range of what they read like, or 0.

    It shows them if they stand out, or lie between the ranges that the object's `feet` allow.
    """
    starts, in_front = _layers(samples)
    in_front |= (feet[0] < starts) & (starts < feet[1])
    if not in_front.any():
        # They lie against a wall, or the sensor sees only the wall.
        return None, float(starts[0]) if len(starts) else 0.0
    start = starts[in_front][0]
    reach = start + MAX_THICKNESS
    if usual_size(label).is_long:
        # Seen from one end, it goes on for as long as its layers join.
        rest = starts[starts >= start]
        reach = max(reach, rest[np.argmax(np.diff(rest, append=np.inf) > _LAYER)] + _LAYER)
    # A mask often misses a leg, but whatever else is this near within the box is in the way too.
    first, end = np.searchsorted(samples.ranges, (start - 2 * _LAYER, reach))
    end = np.flatnonzero(samples.on_bars[:end])[-1] + 1
    # A stray measurement or two must not decide the distance.
    first += min((end - first) // 100, 3)
    points = samples.level[first:end]
    z = float(mount.to_optical(points)[:, 2].min())
    return _Solid(z, points, points[samples.on_bars[first:end]]), 0.0


def _part(detection: Detection, geometry: FrameGeometry) -> _Solid | None:
    """By depth alone, as a part may be at any height."""
    assert geometry.depth is not None
    pixels, points = geometry.depth.sample(detection.box, geometry.camera)
    points = points[on_mask(detection, pixels)]
    points = points[np.argsort(points[:, 2])]
    sizes = np.searchsorted(points[:, 2], points[:, 2] + _PART_THICKNESS) - np.arange(len(points))
    supported = np.flatnonzero(sizes >= _MIN_PART_SHARE * len(points))
    if not len(supported):
        return None
    layer = points[supported[0] :][: sizes[supported[0]]]
    level = geometry.mount.to_level(layer)
    raised = level[_is_raised(level, geometry)]
    return _Solid(float(np.median(layer[:, 2])), raised, raised)


def on_mask(detection: Detection, pixels: np.ndarray) -> np.ndarray:
    columns, rows = pixels[:, 0] - detection.origin[0], pixels[:, 1] - detection.origin[1]
    height, width = detection.patch.shape
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    return inside & detection.patch.take(rows * width + columns, mode="clip")


def _is_raised(level: np.ndarray, geometry: FrameGeometry) -> np.ndarray:
    return level[:, 2] > FLOOR_CLEARANCE - (geometry.mount.height or np.inf)


@dataclass(frozen=True)
class _DepthSamples:
    """Depth points above the floor and within a box, nearest first."""

    level: np.ndarray
    ranges: np.ndarray
    on_bars: np.ndarray
    hole_share: float
    """The area of the holes over that of the bars."""
    n_on_mask: int
    """With those on the floor."""
    on_floor: float
    """The share of the mask at which depth shows the floor."""


def _depth_samples(detection: Detection, geometry: FrameGeometry) -> _DepthSamples:
    assert geometry.depth is not None
    n_bar_pixels = int(np.count_nonzero(detection.patch))
    pixels, points = geometry.depth.sample(detection.box, geometry.camera)
    level = geometry.mount.to_level(points)
    on_bars, distances = on_mask(detection, pixels), ranges(level)
    raised = np.flatnonzero(_is_raised(level, geometry))
    order = raised[np.argsort(distances[raised])]
    fill = n_bar_pixels / max(detection.box[2] * detection.box[3], 1)
    hole_share = max(1 / fill - 1, 0.1)
    level, n_on_mask = level.T.take(order, axis=1).T, int(np.count_nonzero(on_bars))
    n_possible = max(fill * geometry.depth.n_samples(detection.box, geometry.camera), n_on_mask, 1)
    on_floor = (n_on_mask - int(on_bars[order].sum())) / n_possible
    return _DepthSamples(level, distances[order], on_bars[order], hole_share, n_on_mask, on_floor)


def _layers(samples: _DepthSamples) -> tuple[np.ndarray, np.ndarray]:
    """The ranges at which many bar points begin, in order, and whether few hole points do."""
    bars, holes = samples.ranges[samples.on_bars], samples.ranges[~samples.on_bars]
    n_bars = np.searchsorted(bars, bars + _LAYER) - np.arange(len(bars))
    # Counting nearer holes too keeps the far end of a slanting wall from standing out.
    n_holes = np.searchsorted(holes, bars + _LAYER) - np.searchsorted(holes, bars - MAX_THICKNESS)
    supported = n_bars >= max(3, 0.04 * samples.n_on_mask)
    # Among other furniture no layer may stand out but a far one, seen where the mask is too wide.
    foremost = np.searchsorted(bars, bars - 2 * _LAYER) < n_bars
    return bars[supported], (foremost & (n_bars * samples.hole_share > 2 * n_holes))[supported]
