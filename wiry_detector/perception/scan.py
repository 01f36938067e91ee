"""The remembered objects as a laser scan round the robot's base, with the values of REP 117."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from wiry_detector.detections import Detection
from wiry_detector.perception.absence import Look
from wiry_detector.perception.mount import bearings
from wiry_detector.perception.objects import MAX_NEW_RANGE, RememberedObject
from wiry_detector.perception.viewpoint import transformed

# A quarter of a degree: at half a degree, rays miss some of a costmap's cells.
N_RAYS = 1440
ANGLE_MIN, ANGLE_STEP = -math.pi, math.tau / N_RAYS
# No direction can be called free beyond the range at which objects become obstacles.
RANGE_MIN, RANGE_MAX = 0.05, MAX_NEW_RANGE
# Seconds for which a camera's frame vouches for its directions in the other cameras' scans.
_MAX_AGE = 0.5
_RAYS_A_SECTOR = 4
_ANGLES = ANGLE_MIN + ANGLE_STEP * np.arange(N_RAYS)
_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# (sectors, ranges, heights, 3): where a camera must see for a sector's first ray to be free.
_PROBES = np.zeros((N_RAYS // _RAYS_A_SECTOR, 3, 5, 3))
_PROBES[..., :2] = (
    _RAYS[::_RAYS_A_SECTOR, None, None] * np.array([1.5, 3, RANGE_MAX])[:, None, None]
)
_PROBES[..., 2] = np.linspace(0.1, 0.9, 5)


class Scan(NamedTuple):
    frame_id: str
    ranges: np.ndarray
    """Metres to an obstacle; else +inf if a camera sees none there, and NaN if none can tell."""


class _Frame(NamedTuple):
    stamp: float
    look: Look
    found: Sequence[Detection]


class Scanner:
    """Keeps the latest frame of each camera that feeds one memory."""

    def __init__(self) -> None:
        self._frames: dict[str, _Frame] = {}

    def scan(
        self,
        stamp: float,
        look: Look,
        found: Sequence[Detection],
        objects: Sequence[RememberedObject],
    ) -> Scan | None:
        """None if tf gives the camera no base."""
        if look.geometry.base is None:
            return None
        self._frames = {
            name: one for name, one in self._frames.items() if abs(stamp - one.stamp) <= _MAX_AGE
        }
        self._frames[look.geometry.frame_id] = _Frame(stamp, look, found)
        name, from_optical = look.geometry.base
        to_base = from_optical @ look.to_optical
        from_base = np.linalg.inv(to_base)
        seen, taken = np.max([_judge(one, from_base) for one in self._frames.values()], axis=0)
        free = seen & ~taken
        # A sector lies between its own first ray and the next sector's.
        free = (free & np.roll(free, -1)).repeat(_RAYS_A_SECTOR)
        hits = _hits(objects, to_base, from_base[:3, 3])
        return Scan(name, np.where(hits < RANGE_MAX, hits, np.where(free, np.inf, np.nan)))


def _judge(frame: _Frame, from_base: np.ndarray) -> np.ndarray:
    """(2, sectors): whether the picture shows each well, and whether a detection lies in it."""
    look, verdicts = frame.look, np.zeros((2, len(_PROBES)), bool)
    ahead = _PROBES[:, -1, -1] @ (look.to_optical @ from_base)[2, :3] > 0
    probes = _PROBES[ahead]
    pixels, inside = look.project(transformed(probes.reshape(-1, 3), from_base))
    usable = look.health.is_usable(pixels) & inside
    n_inside, n_usable = (one.reshape(probes.shape[:3]).sum(axis=2) for one in (inside, usable))
    verdicts[0, ahead] = ((n_usable > 0) & (n_usable >= 0.8 * n_inside)).all(axis=1)
    # It may be too doubtful or too far to be an obstacle yet, but its direction is not free.
    boxed = np.zeros_like(inside)
    columns, rows = pixels.T
    for x, y, width, height in (one.box for one in frame.found):
        boxed |= (x <= columns) & (columns < x + width) & (y <= rows) & (rows < y + height)
    verdicts[1, ahead] = (boxed & inside).reshape(probes.shape[:3]).any(axis=(1, 2))
    return verdicts


def _hits(objects: Sequence[RememberedObject], to_base: np.ndarray, base: np.ndarray) -> np.ndarray:
    """Each ray's distance to the nearest footprint, or +inf."""
    hits, polygons = np.full(N_RAYS, np.inf), [one.footprint for one in objects]
    if any(cv2.pointPolygonTest(one, base[:2].tolist(), False) >= 0 for one in polygons):
        hits[:] = 0
    elif polygons:
        corners = np.concatenate(polygons)
        corners = transformed(np.column_stack([corners, np.full(len(corners), base[2])]), to_base)
        sizes = np.array([len(one) for one in polygons])
        following = np.arange(len(corners)) + 1
        following[sizes.cumsum() - 1] -= sizes
        _cast(corners, corners[following], hits)
    # Not REP 117's -inf for "too near": Nav2 drops that, and would see no obstacle.
    return np.maximum(hits, 1.01 * RANGE_MIN)


def _cast(starts: np.ndarray, ends: np.ndarray, hits: np.ndarray) -> None:
    """Shortens the rays that cross these edges."""
    start = (bearings(starts) - ANGLE_MIN) / ANGLE_STEP
    sweep = ((bearings(ends) - ANGLE_MIN) / ANGLE_STEP - start + N_RAYS / 2) % N_RAYS - N_RAYS / 2
    first, end = (np.ceil(start + part(sweep, 0)).astype(int) for part in (np.minimum, np.maximum))
    counts = end - first
    edges = np.arange(len(starts)).repeat(counts)
    rays = (np.arange(len(edges)) + (end - counts.cumsum())[edges]) % N_RAYS
    (x, y), (dx, dy), (cos, sin) = starts[edges, :2].T, (ends - starts)[edges, :2].T, _RAYS[rays].T
    # An edge that lies along a ray gives NaN, and its neighbours tell the distance.
    with np.errstate(divide="ignore", invalid="ignore"):
        np.fmin.at(hits, rays, np.abs((x * dy - y * dx) / (cos * dy - sin * dx)))
