"""Selects the frames most worth labelling, from lists that stay short however long the bag."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from wiry_detector.perception.frame import FrameResult

FrameKey = tuple[int, int]
"""The number of a recording, and the index of a frame in it."""
UNCERTAIN_MARGIN = 0.3
"""A score this near to the threshold is uncertain."""
_MIN_POOL = 1000
# A picture whose grey levels deviate less than this shows nothing.
_MIN_CONTRAST = 2.0
# Thumbnails that differ by fewer grey levels than this are those of a camera at rest.
_SAME = 1.0
# A track that has been seen this often is surely of something.
_LONG_TRACK = 10
# Longer than the tracker keeps a track beyond its timeout.
_SECONDS_OF_GRACE = 10.0


@dataclass(frozen=True, eq=False)
class FrameCandidate:
    key: FrameKey
    thumbnail: np.ndarray
    """The frame in 16x12 colour pixels."""
    weight: float = 1.0

    def difference(self, thumbnails: np.ndarray) -> np.ndarray:
        return np.sqrt(np.square(thumbnails - self.thumbnail.astype(np.float32)).mean(axis=-1))


def candidate(key: FrameKey, image: np.ndarray) -> FrameCandidate:
    small = cv2.resize(cv2.resize(image, (256, 192)), (16, 12), interpolation=cv2.INTER_AREA)
    return FrameCandidate(key, np.broadcast_to(np.atleast_3d(small), (12, 16, 3)).flatten())


class _TrackHistory(NamedTuple):
    n_seen: int = 0
    seen_at: float = 0.0
    first_miss: FrameCandidate | None = None


class CandidatePool:
    """Keeps the candidates of highest weight; of equal ones, an even spread."""

    def __init__(self, length: int) -> None:
        self.candidates: list[FrameCandidate] = []
        self._length = max(length, _MIN_POOL)
        self._stride, self._n_offered = 1, 0
        self._last: FrameCandidate | None = None

    def offer(self, new: FrameCandidate) -> None:
        # A robot that stands for an hour must not crowd out the minute in which it drove.
        if (
            self._last
            and new.weight <= self._last.weight
            and new.difference(self._last.thumbnail) < _SAME
        ):
            return
        self._last, self._n_offered = new, self._n_offered + 1
        if self._n_offered % self._stride == 0:
            self.candidates.append(new)
        if len(self.candidates) < 2 * self._length:
            return
        if len({one.weight for one in self.candidates}) == 1:
            self.candidates, self._stride = self.candidates[1::2], 2 * self._stride
        else:
            self.candidates = sorted(self.candidates, key=lambda one: -one.weight)[: self._length]


class FrameSelector:
    def __init__(self, count: int, threshold: float, track_timeout: float) -> None:
        self._count, self._threshold, self._timeout = count, threshold, track_timeout
        self._pools = {reason: CandidatePool(4 * count) for reason in ("gap", "unsure", "varied")}
        self._tracks: dict[int, _TrackHistory] = {}

    def start_recording(self) -> None:
        self._tracks = {}

    def add(
        self, frame: FrameCandidate, image: np.ndarray, elapsed: float, result: FrameResult | None
    ) -> None:
        """`result` is None where there is no model."""
        # The blur keeps the noise of a dark sensor from passing for a picture.
        blurred = cv2.blur(cv2.resize(image, (256, 192)), (9, 9))
        if np.max(cv2.meanStdDev(blurred)[1]) < _MIN_CONTRAST:
            return
        self._pools["varied"].offer(frame)
        if result is None:
            return
        margins = (abs(one.score - self._threshold) for one in result.unfiltered)
        if (margin := min(margins, default=1.0)) < UNCERTAIN_MARGIN:
            self._pools["unsure"].offer(replace(frame, weight=1 - margin / UNCERTAIN_MARGIN))
        before, self._tracks = self._tracks, {}
        for key, track in before.items():
            if elapsed - track.seen_at <= self._timeout + _SECONDS_OF_GRACE:
                self._tracks[key] = track._replace(first_miss=track.first_miss or frame)
        for one in result.tracked:
            track = before.get(one.id, _TrackHistory())
            if track.first_miss:
                weight = min(track.n_seen / _LONG_TRACK, 1.0)
                self._pools["gap"].offer(replace(track.first_miss, weight=weight))
            self._tracks[one.id] = _TrackHistory(track.n_seen + 1, elapsed)

    def select(self, wanted: Sequence[FrameCandidate]) -> dict[FrameKey, str]:
        """Each chosen frame's reason. Gaps and uncertain scores get up to a third each."""
        chosen, reasons = list(wanted), dict.fromkeys((one.key for one in wanted), "before")
        share = -(-max(self._count - len(reasons), 0) // 3)
        for reason, pool in self._pools.items():
            room = self._count - len(reasons)
            picks = _farthest_points(
                pool.candidates, chosen, room if reason == "varied" else min(share, room)
            )
            chosen += picks
            reasons |= dict.fromkeys((one.key for one in picks), reason)
        return reasons


def _farthest_points(
    candidates: list[FrameCandidate], chosen: Sequence[FrameCandidate], count: int
) -> list[FrameCandidate]:
    """Weighted farthest-point sampling: each pick is the least like those taken so far.

    Its neighbours in time count less, or one fast turn would supply every pick.
    """
    if not candidates:
        return []
    thumbnails = np.array([one.thumbnail for one in candidates])
    weights = np.array([one.weight for one in candidates])
    novelty = np.full(len(candidates), np.inf)
    keys = sorted(one.key for one in candidates)
    places = np.array([bisect_left(keys, one.key) for one in candidates])
    even_spacing, spacing = len(keys) / max(count, 1), np.ones(len(keys))

    def take(one: FrameCandidate) -> None:
        np.minimum(novelty, one.difference(thumbnails), out=novelty)
        np.minimum(spacing, abs(places - bisect_left(keys, one.key)) / even_spacing, out=spacing)

    for one in chosen:
        take(one)
    picks: list[FrameCandidate] = []
    while len(picks) < count and novelty.max() >= _SAME:
        value = weights * spacing * np.minimum(novelty, 255.0)
        picks.append(candidates[int(np.where(novelty >= _SAME, value, -1).argmax())])
        take(picks[-1])
    return picks
