"""Follows boxes from frame to frame, and adds up the evidence that each shows an object."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from wiry_detector.detections import Detection
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.settings import NodeSettings, log_odds
from wiry_detector.perception.time_sync import JUMP_SECONDS

# The widest miss that still matches, in heights of the box.
_GATE = 0.6
# Seconds over which a track's speed is averaged.
_VELOCITY_WINDOW = 0.4
# However slow the camera, a track outlives this many misses.
MIN_MISSES = 2
# The most seconds that one object may take to pass behind another.
_MAX_PASSING = 4.0
# The log-odds that confirm a track: by default one score of 0.92, two of 0.75 or seven of 0.5.
_CONFIRMING = 2.75
_MISS = -0.2
# Frames this many seconds apart count once each. Nearer ones repeat each other's mistakes.
_FRAME_SECONDS = 0.1


class ForwardClock:
    """Seconds that only go forward, whatever the stamps do, and however late a camera's are."""

    def __init__(self) -> None:
        self.now = self.step = 0.0
        self.jumped = False
        self._cameras: dict[str, tuple[float, float]] = {}
        """Each one's latest stamp, and the time that it stands for."""

    def advance(self, stamp: float, camera: str = "") -> None:
        latest, then = self._cameras.get(camera, (-math.inf, 0.0))
        self.jumped = not -JUMP_SECONDS <= stamp - latest < math.inf
        if self.jumped:
            latest, then = stamp, self.now + 0.001
        then += max(stamp - latest, 0.0)
        self.step = max(then - self.now, 0.001)
        self.now += self.step
        self._cameras[camera] = max(stamp, latest), max(then, self.now - JUMP_SECONDS)


@dataclass(eq=False)
class Track:
    id: int
    label: str
    box: np.ndarray
    """Centre x, centre y, width and height, in frame diagonals: a new image size changes none."""
    seen_at: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    expires_at: float = 0.0
    age: float = 0.0
    n_misses: int = 0
    n_hits: int = 0
    evidence: float = 0.0
    support: float = 0.0
    """The evidence of only those boxes that could be a new obstacle's."""
    latest_gain: float = 0.0
    """Since the memory last took it."""
    confirmed: bool = False
    """Whether its evidence has ever sufficed, or it has shown a remembered object."""

    @property
    def is_sure(self) -> bool:
        return self.support >= _CONFIRMING

    def weigh(self, gain: float, weight: float) -> None:
        """Takes the log-odds of one frame, which count in full if they are first or decisive."""
        gain *= max(weight, 1.0) if gain >= _CONFIRMING else weight if self.n_hits else 1.0
        self.evidence, self.support = (
            min(max(before + gain, 0.0), 1.3 * _CONFIRMING)
            for before in (self.evidence, self.support)
        )
        self.latest_gain += max(gain, 0.0)
        self.confirmed |= self.evidence >= _CONFIRMING

    def discount_latest(self) -> None:
        self.support = max(self.support - self.latest_gain, 0.0)

    def discount_earlier(self) -> None:
        self.support = min(self.support, self.latest_gain)

    def predict(self, now: float) -> np.ndarray:
        (x, y, *size), (dx, dy) = self.box.tolist(), self.velocity.tolist()
        elapsed = min(now - self.seen_at, _MAX_PASSING)
        return np.array([x + dx * elapsed, y + dy * elapsed, *size])

    def correct(self, box: np.ndarray, now: float, passing: bool) -> None:
        elapsed, predicted = now - self.seen_at, self.predict(now)
        residual = box[:2] - predicted[:2]
        self.age, self.seen_at = self.age + elapsed, now
        if passing and np.linalg.norm(residual) < _GATE / 2 * predicted[2:].max():
            # Two objects in line give one box round both, which would stop the track dead.
            self.box = predicted
        else:
            self.box = box
            self.velocity += residual / max(min(self.age, _VELOCITY_WINDOW), elapsed, 0.1)

    def is_passing(self, other: "Track", now: float) -> bool:
        """Whether the two overlap, and move so that they will soon part."""
        (x, y, width, height), theirs = self.predict(now).tolist(), other.predict(now).tolist()
        across, down = (width + theirs[2]) / 2, (height + theirs[3]) / 2
        if abs(x - theirs[0]) >= across or abs(y - theirs[1]) >= down:
            return False
        dx, dy = (self.velocity - other.velocity).tolist()
        return abs(dx) * _MAX_PASSING > 2 * across or abs(dy) * _MAX_PASSING > 2 * down


class BoxTracker:
    def __init__(self, ids: Iterator[int]) -> None:
        self.tracks: list[Track] = []
        self._ids = ids
        self._attitude: np.ndarray | None = None

    def follow_camera(self, geometry: FrameGeometry | None) -> None:
        """Moves the tracks across the image by as much as odometry says the camera has turned."""
        before = self._attitude
        self._attitude = geometry.pose.camera[:3, :3] if geometry and geometry.pose else None
        if geometry is None or before is None or self._attitude is None or not self.tracks:
            return
        camera = geometry.camera
        diagonal = math.hypot(camera.width, camera.height)
        centres = np.array([track.box[:2] for track in self.tracks]) * diagonal
        inside = centres.clip(0, (camera.width, camera.height))
        rays = camera.rays(inside) @ before.T @ self._attitude
        rays[:, 2] = np.maximum(rays[:, 2], 0.1)
        shifts = (camera.pixels(rays) - inside).clip(-diagonal, diagonal) / diagonal
        for track, shift in zip(self.tracks, shifts, strict=True):
            track.box = np.concatenate([track.box[:2] + shift, track.box[2:]])

    def update(
        self, detections: Sequence[Detection], clock: ForwardClock, settings: NodeSettings
    ) -> list[Track]:
        """The track of each detection."""
        now, weight = clock.now, min(clock.step / _FRAME_SECONDS, 2.0)
        if clock.jumped:
            self.tracks = []
        boxes = [_relative_box(detection) for detection in detections]
        matches = self._match(detections, boxes, now)
        passing: set[Track] = set()
        settled = (one for one in self.tracks if one.confirmed and one.age >= _VELOCITY_WINDOW)
        for one, other in combinations(settled, 2):
            if one.is_passing(other, now):
                passing |= {one, other}
        for track in self.tracks:
            track.n_misses += 1
        tracks = []
        for index, (detection, box) in enumerate(zip(detections, boxes, strict=True)):
            if index in matches:
                track = matches[index]
                track.correct(box, now, track in passing)
            else:
                track = Track(next(self._ids), detection.label, box, now)
                self.tracks.append(track)
            gain = log_odds(detection.score) - log_odds(settings.neutral_score)
            track.weigh(max(gain, _MISS / 2), weight)
            track.label, track.n_misses, track.n_hits = detection.label, 0, track.n_hits + 1
            tracks.append(track)
        for track in self.tracks:
            if track.n_misses:
                track.weigh(_MISS, weight)
            if not track.n_misses or (track in passing and now - track.seen_at < _MAX_PASSING):
                track.expires_at = now + settings.track_timeout
        self.tracks = [
            track
            for track in self.tracks
            if track.n_misses <= MIN_MISSES or now <= track.expires_at
        ]
        return tracks

    def _match(
        self, detections: Sequence[Detection], boxes: list[np.ndarray], now: float
    ) -> dict[int, Track]:
        if not (detections and self.tracks):
            return {}
        predicted = np.array([track.predict(now) for track in self.tracks])
        errors = np.array(boxes)[:, None] - predicted
        # Thin objects move by their own width in a frame, so overlap would be a poor measure.
        cost = np.linalg.norm(errors * (1, 1, 0.5, 0.5), axis=2) / predicted[:, 2:].max(axis=1)
        other_kind = [
            [detection.label != track.label for track in self.tracks] for detection in detections
        ]
        # An object may be given another class for a frame, but then in much the same box.
        cost += np.array(other_kind) * [[_GATE if one.is_part else _GATE / 2] for one in detections]
        # A stray box of a moment ago must not take an object from its long-standing track.
        penalty = [0.0 if track.confirmed else 0.25 for track in self.tracks]
        doubt = [[(1 - one.score) / 4] for one in detections]
        total = np.where(cost < _GATE, cost + penalty + doubt, 2 * _GATE)
        rows, columns = linear_sum_assignment(total)
        return {
            int(row): self.tracks[column]
            for row, column in zip(rows, columns, strict=True)
            if cost[row, column] < _GATE
        }


def one_label_each(detections: Sequence[Detection]) -> list[Detection]:
    """Of detections sorted by score, those that are not a better one under another name."""
    kept: list[Detection] = []
    for one in detections:
        if not any(_is_renamed(one, better) for better in kept):
            kept.append(one)
    return kept


def _is_renamed(one: Detection, other: Detection) -> bool:
    if one.label == other.label or one.is_part or other.is_part:
        return False
    (ax, ay, aw, ah), (bx, by, bw, bh) = one.box, other.box
    across, down = min(ax + aw, bx + bw) - max(ax, bx), min(ay + ah, by + bh) - max(ay, by)
    common = max(across, 0.0) * max(down, 0.0)
    if common > 0.7 * (aw * ah + bw * bh - common):
        return True
    # A stepladder's lower steps may pass for a stool. A chair at a table has bars of its own.
    if common < 0.8 * min(aw * ah, bw * bh):
        return False
    small, large = sorted((one, other), key=lambda found: found.patch.size)
    shared = np.count_nonzero(small.patch & large.mask[small.window])
    return bool(small.box[2] > 0.6 * large.box[2] and shared > 0.6 * np.count_nonzero(small.patch))


def _relative_box(detection: Detection) -> np.ndarray:
    x, y, width, height = detection.box
    box = np.array([x + width / 2, y + height / 2, max(width, 1), max(height, 1)])
    return box / math.hypot(*detection.frame_shape)
