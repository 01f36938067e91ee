"""Judges the place of an object that was not detected. Only a good look can show it to be empty."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import uniform_filter

from wiry_detector.detections import Detection
from wiry_detector.methods.base.engine import Heights
from wiry_detector.perception.camera import Camera, PixelBox, box_outline
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.mount import bearings, ranges
from wiry_detector.perception.objects import ObjectState
from wiry_detector.perception.picture_health import PictureHealth
from wiry_detector.perception.ranging import on_mask
from wiry_detector.perception.viewpoint import Viewpoint, transformed, wrapped

# Metres within which an object can be seen to be gone.
_MAX_RANGE = 7.0
# A place is sampled on a grid that is wider than the object, and along the floor before it. The
# grid is jittered so that it cannot fall between all the bars.
_SIDE, _WIDENING = 20, 1.3
_JITTER = np.random.default_rng(0).random((2, _SIDE + 1, _SIDE))
_ACROSS = (((np.arange(_SIDE) + _JITTER[0]) / _SIDE - 0.5) * _WIDENING).ravel()
_UP = ((np.arange(-1, _SIDE)[:, None] + _JITTER[1]) / _SIDE).clip(0).ravel()
_ON_FLOOR = np.arange(len(_UP)) < _SIDE
_ON_OBJECT = (np.abs(_ACROSS) < 0.5) & ~_ON_FLOOR
_NEIGHBOURS = (
    np.arange(len(_UP))[:, None] + np.add.outer([-_SIDE, 0, _SIDE], [-2, -1, 0, 1, 2]).ravel()
).clip(0, len(_UP) - 1)


class Body(NamedTuple):
    """An object as an upright cylinder in the memory's frame."""

    x: float
    y: float
    width: float
    thickness: float
    floor: float
    top: float


class Exposure(NamedTuple):
    """How well a camera is placed to detect an object."""

    across: float
    """The share of its width in the image."""
    upward: float
    size: float
    """Its height, over the image's."""


# Good enough for any object. One that has been detected in a worse view can be judged in that too.
GOOD_EXPOSURE = Exposure(0.95, 0.9, 0.3)


@dataclass(frozen=True, eq=False)
class _Samples:
    pixels: np.ndarray
    inside: np.ndarray
    colours: np.ndarray
    exposure: Exposure

    @property
    def box(self) -> PixelBox:
        x, y, width, height = cv2.boundingRect(self.pixels[self.inside & _ON_OBJECT])
        return x, y, width, height


@dataclass(frozen=True, eq=False)
class Appearance:
    """An object's place when it was last detected."""

    body: Body
    viewpoint: Viewpoint
    samples: _Samples
    on_bars: np.ndarray
    floor: np.ndarray
    """(n, 3) colours at its feet, when they were last in the image."""
    least_exposure: Exposure
    is_grey: bool

    def shows_bars(self, now: _Samples) -> bool:
        """Whether the colours that set the bars apart from their background are still there."""
        return self._bars_left(now) > 0.6

    def lacks_bars(self, now: _Samples, viewpoint: Viewpoint) -> bool:
        """Whether they are clearly gone from a part of its height that is seen much as before."""
        then, at = (
            math.atan2(self.body.y - one.y, self.body.x - one.x)
            for one in (self.viewpoint, viewpoint)
        )
        comparable = abs(wrapped(at - then)) < 0.35 and now.exposure.upward > 0.3
        return comparable and self._bars_left(now) < 0.3

    def shows_surroundings(self, now: _Samples, viewpoint: Viewpoint) -> bool:
        """Whether what lay round the object is seen again, so that nothing stands in the way."""
        then, floor = self.viewpoint, now.colours[now.inside & _ON_FLOOR]
        moved = math.hypot(viewpoint.x - then.x, viewpoint.y - then.y) > 0.2
        if moved and len(self.floor) and len(floor):
            # From elsewhere the background is another, but the floor is the same.
            return bool(_alike(floor[:, None], self.floor, 0.15).any(axis=1).mean() > 0.8)
        holes = np.flatnonzero(now.inside & self.samples.inside & ~self.on_bars)
        if not len(holes):
            return False
        before, after = self.samples.colours, now.colours[holes]
        gain = np.clip((before[holes].mean() + 1) / (after.mean() + 1), 0.7, 1.4)
        shares = (
            _alike(one[:, None], before[_NEIGHBOURS[holes]], 0.06).any(axis=1).mean()
            for one in (after, after * np.float32(gain))
        )
        return any(share > 0.75 for share in shares)

    def _bars_left(self, now: _Samples) -> float:
        """The share of their colours that remains where both images reach; NaN if they had none."""
        common = self.samples.inside & now.inside & _ON_OBJECT
        before, after = (
            np.count_nonzero(self._bar_colours[_bins(one.colours[common])])
            for one in (self.samples, now)
        )
        return after / before if before > max(0.04 * np.count_nonzero(common), 5) else math.nan

    @cached_property
    def _bar_colours(self) -> np.ndarray:
        colours, inside = self.samples.colours, self.samples.inside
        bars, holes = (_histogram(colours[inside & one]) for one in (self.on_bars, ~self.on_bars))
        return (bars >= 4) & (bars * holes.sum() > 4 * holes * bars.sum())


@dataclass(frozen=True, eq=False)
class Look:
    """One camera's frame, as far as it bears on what is not detected."""

    image: np.ndarray
    geometry: FrameGeometry
    viewpoint: Viewpoint
    health: PictureHealth
    labels: Collection[str]
    """Those that the detector reports."""
    heights: Heights | None = None
    """To which its search is limited."""
    camera: str = ""
    """Its name, on a robot with several."""

    def appearance(
        self, body: Body, detection: Detection, earlier: Appearance | None
    ) -> Appearance | None:
        if (samples := self._sample(body)) is None:
            return earlier
        floor = samples.colours[samples.inside & _ON_FLOOR]
        if earlier and len(floor) < len(earlier.floor) / 2:
            floor = earlier.floor
        least = map(min, samples.exposure, earlier.least_exposure if earlier else GOOD_EXPOSURE)
        on_bars = on_mask(detection, samples.pixels) & samples.inside
        is_grey = self.image.ndim == 2
        return Appearance(body, self.viewpoint, samples, on_bars, floor, Exposure(*least), is_grey)

    def judge(self, appearance: Appearance, label: str, by_depth: bool) -> ObjectState:
        """`by_depth` tells that depth has shown the object."""
        body, least = appearance.body, appearance.least_exposure
        if not self._may_show(body):
            return ObjectState.OUT_OF_VIEW
        size, (low, high) = self._size(body), self.heights or (0, math.inf)
        searched = label in self.labels and low <= size * len(self.image) <= high
        if not searched or size < 0.95 * least.size or self._polar(body)[0] > _MAX_RANGE:
            return ObjectState.UNDETECTABLE
        now = self._sample(body)
        if now is None or now.exposure.across < 0.9 * least.across:
            return ObjectState.OUT_OF_VIEW
        # From nearer than it was ever detected, the detector's silence tells nothing.
        is_cut = now.exposure.upward < 0.9 * least.upward
        if is_cut and not appearance.lacks_bars(now, self.viewpoint):
            return ObjectState.OUT_OF_VIEW
        if not self.health.can_prove_empty(now.box):
            return ObjectState.BAD_PICTURE
        by_sensor = self._judge_depth(appearance.body, now.box)
        if by_depth and by_sensor is None:
            return ObjectState.NO_DEPTH
        if by_sensor and (by_depth or by_sensor is not ObjectState.MISSING):
            return by_sensor
        if appearance.is_grey != (self.image.ndim == 2):
            # Bars that another camera saw in colour would seem to be gone.
            return by_sensor or ObjectState.UNDETECTABLE
        if appearance.shows_bars(now):
            return ObjectState.OCCUPIED
        if self._scan_is_blocked(appearance.body):
            return ObjectState.HIDDEN
        clear = by_sensor or appearance.shows_surroundings(now, self.viewpoint)
        return ObjectState.MISSING if clear else ObjectState.HIDDEN

    @cached_property
    def to_optical(self) -> np.ndarray:
        """4x4, from the memory's frame."""
        return self.viewpoint.optical_pose(self.geometry.mount)

    def project(self, remembered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pixels of (n, 3) points of the memory's frame, and which of them are in the image."""
        camera, points = self.geometry.camera, transformed(remembered, self.to_optical)
        inside = points[:, 2] > np.maximum(ranges(points) / _widest_ray(camera), 0.02)
        points[~inside] = 0, 0, 1
        pixels = np.rint(camera.pixels(points)).astype(np.int32)
        columns, rows = pixels.T
        inside &= (columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height)
        return pixels, inside

    def _polar(self, body: Body) -> tuple[float, float]:
        dx, dy = body.x - self.viewpoint.x, body.y - self.viewpoint.y
        return max(math.hypot(dx, dy), 0.1), math.atan2(dy, dx)

    def _may_show(self, body: Body) -> bool:
        """A quick test, which most objects fail, of whether the image comes near the body."""
        a, b, c, d = self.to_optical[2].tolist()
        middle, reach = (body.floor + body.top) / 2, max(body.top - body.floor, body.width) / 4
        distance = math.hypot(self._polar(body)[0], middle - self.viewpoint.z)
        ahead = a * body.x + b * body.y + c * middle + d
        return ahead + reach > distance / math.hypot(1, _widest_ray(self.geometry.camera))

    def _size(self, body: Body) -> float:
        camera = self.geometry.camera
        return camera.fy * (body.top - body.floor) / self._polar(body)[0] / camera.height

    def _sample(self, body: Body) -> _Samples | None:
        """None if the body is not in the image."""
        bearing = self._polar(body)[1]
        cos, sin, height = math.cos(bearing), math.sin(bearing), body.top - body.floor
        across = _ACROSS * body.width
        along = np.where(_ON_FLOOR, -body.thickness / 2 - 0.1, -body.thickness / 4)
        x, y = body.x + along * cos - across * sin, body.y + along * sin + across * cos
        points = np.array([x, y, body.floor + _UP * height]).T
        pixels, inside = self.project(points)
        columns, rows = pixels.T
        seen = inside & _ON_OBJECT
        if np.count_nonzero(seen) < _SIDE:
            return None
        colours = self.image[rows * inside, columns * inside].reshape(len(rows), -1)
        exposure = Exposure(
            float(np.ptp(_ACROSS[seen])), float(np.ptp(_UP[seen])), self._size(body)
        )
        return _Samples(
            pixels, inside, np.broadcast_to(colours, points.shape).astype("f"), exposure
        )

    def _judge_depth(self, body: Body, box: PixelBox) -> ObjectState | None:
        depth = self.geometry.depth
        if depth is None:
            return None
        level = self.geometry.mount.to_level(depth.sample(box, self.geometry.camera)[1])
        if len(level) < 0.1 * depth.n_samples(box, self.geometry.camera):
            return None
        points, distances = self.viewpoint.from_level(level), ranges(level)
        raised = points[:, 2] > body.floor + 0.08 + 0.02 * distances
        radius = 0.55 * max(body.width, body.thickness)
        within = raised & (np.hypot(points[:, 0] - body.x, points[:, 1] - body.y) < radius)
        if np.count_nonzero(within) > max(4, 0.005 * len(points)):
            return ObjectState.OCCUPIED
        nearer = raised & (distances < self._polar(body)[0])
        return ObjectState.HIDDEN if nearer.mean() > 0.2 else ObjectState.MISSING

    def _scan_is_blocked(self, body: Body) -> bool:
        if self.geometry.scan is None:
            return False
        hits, (distance, bearing) = (
            self.geometry.mount.to_level(self.geometry.scan),
            self._polar(body),
        )
        aside = np.abs(bearings(hits) - wrapped(bearing - self.viewpoint.heading))
        towards = ranges(hits)[aside < math.atan2(body.width / 2, distance)]
        return bool(np.count_nonzero(towards < distance - body.thickness) > 0.3 * len(towards))


@lru_cache(maxsize=16)
def _widest_ray(camera: Camera) -> float:
    """The tangent beyond which a lens's polynomial may fold a point back into the image."""
    if camera.fisheye:
        return 20.0
    return 1.1 * float(ranges(camera.rays(box_outline((0, 0, camera.width, camera.height)))).max())


def _alike(colours: np.ndarray, others: np.ndarray, share: float) -> np.ndarray:
    return np.abs(colours - others).sum(axis=-1) < 20 + share * colours.sum(axis=-1)


def _bins(colours: np.ndarray) -> np.ndarray:
    return (colours.astype(np.intp) >> 4) @ (256, 16, 1)


def _histogram(colours: np.ndarray) -> np.ndarray:
    """Each colour counts in the neighbouring bins too, as the exposure may change."""
    counts = np.bincount(_bins(colours), minlength=4096).reshape(16, 16, 16).astype(np.float32)
    return uniform_filter(counts, 3, mode="constant").ravel() * 27
