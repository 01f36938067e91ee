"""The robot's frames over the last few seconds, as /tf and /tf_static give them."""

import math
import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.time_sync import JUMP_SECONDS, seconds

_FARTHEST = 2e7  # m: beyond any UTM position, and within what a grid's 32-bit cells can count
# Faster transforms are thinned to this spacing, so that the samples span five seconds or more.
_MIN_SPACING = 0.02
_MAX_SAMPLES = 500
_MAX_FRAMES = 1000
# Stamps this near count as equal, and a longer gap than that is not interpolated.
_SAME_STAMP, _MAX_GAP = 0.002, 0.55
# Between two samples a pose may leave its course by this much, and by so much more each second.
_JUMP_METRES, _JUMP_METRES_PER_SECOND = 0.1, 2.0
_JUMP_RADIANS, _JUMP_RADIANS_PER_SECOND = 0.2, 4.0
_NEAR_ORIGIN = 0.05


class TransformError(InputError):
    """Two frames are joined, but not at this stamp, or not in a way that can be right."""

    def __init__(self, text: str, problem: Problem, lag: float = 0.0) -> None:
        super().__init__(text)
        self.problem = problem
        self.lag = lag
        """Seconds by which the newest sample is too old; 0 if waiting cannot help."""


@dataclass(frozen=True, eq=False)
class Jump:
    """Samples share one of these for as long as they are continuous."""

    problem: Problem
    cause: str


class _Sample(NamedTuple):
    stamp: float
    position: tuple[float, ...]
    quaternion: tuple[float, ...]
    since: Jump


class TransformBuffer:
    """One thread may add while another looks up."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._lines: dict[str, tuple[str, ...]] = {}
        self._lock = threading.RLock()

    def add(self, transforms: Iterable[Any], static: bool, fallback: bool = False) -> None:
        """Takes TransformStamped messages. As in tf2, one that is not a rigid motion is dropped.

        A `fallback` gives way to any other transform of its frame.
        """
        with self._lock:
            for stamped in transforms:
                t, q = stamped.transform.translation, stamped.transform.rotation
                norm = math.hypot(q.x, q.y, q.z, q.w)
                if not (math.hypot(t.x, t.y, t.z) < _FARTHEST and abs(norm - 1) < 0.05):
                    continue
                child = stamped.child_frame_id.lstrip("/")
                link = self._link(stamped.header.frame_id.lstrip("/"), child, static, fallback)
                if link is not None:
                    quaternion = q.x / norm, q.y / norm, q.z / norm, q.w / norm
                    link.add(seconds(stamped.header.stamp), (t.x, t.y, t.z), quaternion)

    def clear(self) -> None:
        with self._lock:
            self._links, self._lines = {}, {}

    def ancestors(self, frame: str) -> tuple[str, ...]:
        """The frame, its parent, and so on to the root of its tree."""
        if known := self._lines.get(frame):
            return known
        line = [frame.lstrip("/")]
        with self._lock:
            while (link := self._links.get(line[-1])) and link.parent not in line:
                line.append(link.parent)
            if len(self._lines) < _MAX_FRAMES:
                self._lines[frame] = tuple(line)
        return tuple(line)

    def joins(self, one: str, other: str) -> bool:
        return self.ancestors(one)[-1] == self.ancestors(other)[-1]

    def lookup(self, target: str, source: str, stamp: float) -> np.ndarray:
        """The 4x4 matrix that takes points from `source` to `target` at a stamp."""
        pose = np.eye(4)
        with self._lock:
            up, down = self._path(target, source)
            for link in up:
                pose = _matrix(*link.at(stamp)[1:3]) @ pose
            for link in reversed(down):
                pose = inverse(_matrix(*link.at(stamp)[1:3])) @ pose
        return pose

    def jumps(self, target: str, source: str, stamp: float) -> list[Jump]:
        """The last jump of each transform between two frames. Equal lists mean continuity."""
        with self._lock:
            return [link.at(stamp).since for side in self._path(target, source) for link in side]

    def latest_stamp(self, frame: str) -> float | None:
        """The newest stamp of the moving transforms that place a frame."""
        with self._lock:
            links = [self._links[name] for name in self.ancestors(frame)[:-1]]
            return max((link.samples[-1].stamp for link in links if not link.static), default=None)

    def _link(self, parent: str, child: str, static: bool, fallback: bool) -> "_Link | None":
        link = self._links.get(child)
        if link is not None and fallback and not link.fallback:
            return None
        if link is None and len(self._links) >= _MAX_FRAMES:
            # Trackers name a new frame for each thing that they see.
            stalest = min(self._links.values(), key=lambda one: (one.static, one.samples[-1].stamp))
            del self._links[stalest.child]
        if link is None or (link.parent, link.static, link.fallback) != (parent, static, fallback):
            link = self._links[child] = _Link(parent, child, static, fallback)
            self._lines = {}
        return link

    def _path(self, target: str, source: str) -> tuple[list["_Link"], list["_Link"]]:
        """The links from each of the two frames up to their common ancestor, the source's first."""
        up, down = list(self.ancestors(source)), list(self.ancestors(target))
        if up[-1] != down[-1]:
            raise InputError(f"tf does not join '{source}' to '{target}'")
        while up and down and up[-1] == down[-1]:
            del up[-1], down[-1]
        return [self._links[name] for name in up], [self._links[name] for name in down]


class _Link:
    """The poses of a frame in its parent."""

    def __init__(self, parent: str, child: str, static: bool, fallback: bool) -> None:
        self.parent, self.child, self.static, self.fallback = parent, child, static, fallback
        self.samples: deque[_Sample] = deque(maxlen=1 if static else _MAX_SAMPLES)
        self._name = f"'{child}' in '{parent}'"
        self._has_moved = False

    def add(self, stamp: float, position: tuple[float, ...], quaternion: tuple[float, ...]) -> None:
        samples = self.samples
        last = samples[-1] if samples else None
        moved = last is None or (position, quaternion) != (last.position, last.quaternion)
        if last is None or (self.static and moved):
            since = Jump(Problem.ODOMETRY_JUMP, f"{self._name} was defined anew")
        elif self.static:
            return
        elif stamp < last.stamp - JUMP_SECONDS:
            since = Jump(Problem.TIME_JUMP, f"/tf went back by {last.stamp - stamp:.1f} s")
            samples.clear()
        elif stamp <= last.stamp:
            return
        else:
            self._has_moved |= moved
            since = self._jump_to(_Sample(stamp, position, quaternion, last.since))
            dense = len(samples) > 1 and stamp - samples[-2].stamp < _MIN_SPACING
            if dense and since is samples[-2].since:
                samples.pop()
        samples.append(_Sample(stamp, position, quaternion, since))

    def at(self, stamp: float) -> _Sample:
        samples = self.samples
        if self.static:
            return samples[0]
        index = bisect_left(samples, stamp, key=lambda sample: sample.stamp)
        before, after = samples[max(index - 1, 0)], samples[min(index, len(samples) - 1)]
        nearest = before if stamp - before.stamp < after.stamp - stamp else after
        if abs(nearest.stamp - stamp) <= _SAME_STAMP:
            return nearest
        if index == len(samples):
            lag = stamp - after.stamp
            # Drivers repeat their fixed frames on /tf, at rates as low as 1 Hz.
            if not self._has_moved and index > 1 and lag < 1.5 * (after.stamp - samples[-2].stamp):
                return after
            text = f"the newest pose of {self._name} is {lag:.2f} s older than the image"
            raise TransformError(text, Problem.LATE_TRANSFORM, lag)
        if index == 0:
            text = f"the oldest pose of {self._name} is {after.stamp - stamp:.2f} s after the image"
            raise TransformError(text if stamp else "images have no stamp", Problem.LATE_TRANSFORM)
        if after.since is not before.since:
            raise TransformError(after.since.cause, after.since.problem)
        if (gap := after.stamp - before.stamp) > _MAX_GAP and before[1:] != after[1:]:
            text = f"the poses of {self._name} have a gap of {gap:.2f} s"
            raise TransformError(text, Problem.LATE_TRANSFORM)
        return _between(before, after, stamp)

    def _jump_to(self, new: _Sample) -> Jump:
        """A new jump if neither standing still nor going on as before leads to the sample."""
        last = self.samples[-1]
        earlier = self.samples[-2] if len(self.samples) > 1 else last
        elapsed = new.stamp - last.stamp
        distance, angle = math.dist(new.position, last.position), _angle(new, last)
        if distance <= _JUMP_METRES and angle <= _JUMP_RADIANS:
            return last.since
        off_course, turned = distance, angle
        if earlier is not last:
            ratio = elapsed / (last.stamp - earlier.stamp)
            ahead = _mixed(earlier.position, last.position, 1 + ratio)
            off_course = min(distance, math.dist(new.position, ahead))
            turned -= ratio * _angle(last, earlier)
        at_origin = max(map(abs, (*new.position, *new.quaternion[:3]))) < _NEAR_ORIGIN
        # To land on the origin is no chance, however long the silence before it.
        allowed = 0.0 if at_origin else elapsed
        if (
            off_course <= _JUMP_METRES + _JUMP_METRES_PER_SECOND * allowed
            and turned <= _JUMP_RADIANS + _JUMP_RADIANS_PER_SECOND * allowed
        ):
            return last.since
        cause = f"{self._name} moved {distance:.2f} m and {angle:.2f} rad in {elapsed:.2f} s"
        return Jump(Problem.ODOMETRY_RESET if at_origin else Problem.ODOMETRY_JUMP, cause)


def inverse(pose: np.ndarray) -> np.ndarray:
    """Of a 4x4 rigid motion."""
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = pose[:3, :3].T, -pose[:3, 3] @ pose[:3, :3]
    return result


@lru_cache(maxsize=16)  # A frame asks several times.
def _between(before: _Sample, after: _Sample, stamp: float) -> _Sample:
    share = (stamp - before.stamp) / (after.stamp - before.stamp)
    # q and -q are one rotation: take the short way round.
    sign = math.copysign(1, _cosine(before, after))
    half = _angle(before, after) / 2
    first, second = (math.sin(part * half) if half > 1e-6 else part for part in (1 - share, share))
    pairs = zip(before.quaternion, after.quaternion, strict=True)
    quaternion = tuple(first * a + sign * second * b for a, b in pairs)
    return _Sample(stamp, _mixed(before.position, after.position, share), quaternion, after.since)


def _mixed(start: tuple[float, ...], end: tuple[float, ...], share: float) -> tuple[float, ...]:
    return tuple(a + share * (b - a) for a, b in zip(start, end, strict=True))


def _cosine(one: _Sample, other: _Sample) -> float:
    (x, y, z, w), (a, b, c, d) = one.quaternion, other.quaternion
    return x * a + y * b + z * c + w * d


def _angle(one: _Sample, other: _Sample) -> float:
    return 2 * math.acos(min(abs(_cosine(one, other)), 1.0))


@lru_cache(maxsize=64)
def _matrix(position: tuple[float, ...], quaternion: tuple[float, ...]) -> np.ndarray:
    # Written out because scipy's Rotation takes ten times as long.
    (x, y, z, w), (tx, ty, tz) = quaternion, position
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )
