"""Chooses the frames that are ranged and remembered, and carries their positions to the others.

The frames of a quick camera tell little that is new, so about ten a second are key frames.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wiry_detector.detections import Detection
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.odometry import RobotPose
from wiry_detector.perception.tracking import Track

MIN_SECONDS_APART = 0.09
# Seconds for which a position is carried, which bridges a key frame that missed the object.
_MAX_AGE = 0.25
_MIN_Z = 0.1


class _Place(NamedTuple):
    stamp: float
    point: np.ndarray | None
    """In the fixed frame. None if its range is unknown."""


class KeyFrames:
    def __init__(self) -> None:
        self._chosen_at = -math.inf
        self._shown: set[Track] = set()
        self._pose: RobotPose | None = None
        self._places: dict[Track, _Place] = {}

    def choose(self, stamp: float, tracks: Sequence[Track]) -> bool:
        """Whether a frame is one. So is any with a track that the last did not show."""
        if 0 < stamp - self._chosen_at < MIN_SECONDS_APART and self._shown.issuperset(tracks):
            return False
        self._chosen_at, self._shown = stamp, set(tracks)
        return True

    def keep(
        self, stamp: float, pose: RobotPose | None, positions: dict[Track, np.ndarray | None]
    ) -> None:
        """Takes a key frame's positions, in its optical frame."""
        places = self._places if self._continues(pose) else {}
        self._pose = pose
        self._places = {key: one for key, one in places.items() if 0 < stamp - one.stamp < _MAX_AGE}
        if pose is not None:
            for track, at in positions.items():
                point = None if at is None else pose.camera[:3, :3] @ at + pose.camera[:3, 3]
                self._places[track] = _Place(stamp, point)

    def carry(
        self, stamp: float, geometry: FrameGeometry, tracked: Sequence[tuple[Detection, Track]]
    ) -> list[np.ndarray | None] | None:
        """Behind each box, as far ahead as odometry now puts it. None if any must be ranged."""
        if geometry.pose is None or not self._continues(geometry.pose):
            return None
        if not tracked:
            return []
        ahead, lens = geometry.pose.camera[:3, 2], geometry.pose.camera[:3, 3]
        rays = geometry.camera.rays(np.array([one.centre for one, _ in tracked]) - 0.5)
        positions = []
        for ray, (_, track) in zip(rays, tracked, strict=True):
            place = self._places.get(track)
            if place is None or not 0 < stamp - place.stamp < _MAX_AGE:
                return None
            z = None if place.point is None else max((place.point - lens) @ ahead, _MIN_Z)
            positions.append(None if z is None else ray * z)
        return positions

    def _continues(self, pose: RobotPose | None) -> bool:
        return pose is not None and self._pose is not None and pose.epoch == self._pose.epoch
