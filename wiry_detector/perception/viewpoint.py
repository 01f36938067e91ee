"""Where the camera is in the memory's frame: `fixed_frame`, continued over its resets."""

import math
from dataclasses import dataclass

import numpy as np

from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.mount import Mount
from wiry_detector.perception.odometry import RobotPose
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.transforms import inverse

# The share of the distance travelled by which odometry is taken to be wrong.
DRIFT = 0.025
# An error of heading moves an object as far as it is away, so a radian counts as this many metres.
_METRES_A_RADIAN = 1.5
# Shorter steps are not added up, or a standing robot's jitter would count as travel.
_MIN_STEP = 0.05


@dataclass(frozen=True)
class Viewpoint:
    """The pose of a camera's level frame."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    heading: float = 0.0
    travelled: float = 0.0
    anchored: bool = False
    """False without odometry: the memory's frame then moves with the robot."""

    def from_level(self, level: np.ndarray) -> np.ndarray:
        return level @ self._rotation().T + (self.x, self.y, self.z)

    def optical_pose(self, mount: Mount) -> np.ndarray:
        """4x4: from the memory's frame to the camera's optical frame."""
        pose = np.eye(4)
        pose[:3, :3] = (self._rotation() @ mount.rotation).T
        pose[:3, 3] = pose[:3, :3] @ (-self.x, -self.y, -self.z)
        return pose

    def _rotation(self) -> np.ndarray:
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


class Odometer:
    """Follows one robot, whichever of its cameras asks."""

    def __init__(self) -> None:
        self._correction = np.eye(4)
        self._last: RobotPose | None = None
        self._milestone = np.eye(4)
        self._travelled = 0.0

    def viewpoint(self, geometry: FrameGeometry) -> Viewpoint:
        """Without odometry, in the base frame; without that too, at the origin."""
        if geometry.pose is not None:
            self.follow(geometry.pose)
            camera, travelled = self._correction @ geometry.pose.camera, self._travelled
        elif geometry.base is not None:
            camera, travelled = geometry.base[1], 0.0
        else:
            return Viewpoint()
        ahead = camera[:3, :3] @ geometry.mount.rotation[0]
        x, y, z = camera[:3, 3].tolist()
        heading = math.atan2(ahead[1], ahead[0])
        return Viewpoint(x, y, z, heading, travelled, geometry.pose is not None)

    def follow(self, pose: RobotPose) -> None:
        last = self._last
        same_epoch = last and (pose.epoch, pose.fixed_frame) == (last.epoch, last.fixed_frame)
        # To and fro between the poses of a quick camera and a late one is no travel.
        if last and same_epoch and pose.stamp < last.stamp:
            return
        # After a reset the robot is where it was; after a bag has looped, the objects are.
        reset = last and pose.epoch != last.epoch and pose.jump is not Problem.TIME_JUMP
        if last and (reset or pose.fixed_frame != last.fixed_frame):
            self._correction = self._correction @ last.base @ inverse(pose.base)
        self._last, base = pose, self._correction @ pose.base
        change = (base - self._milestone).tolist()
        step = math.hypot(change[0][3], change[1][3])
        step += _METRES_A_RADIAN * math.hypot(change[0][0], change[1][0])
        if last is None or step >= _MIN_STEP:
            self._milestone = base
            self._travelled += step if last and pose.epoch == last.epoch else 0.0

    def from_base(self, points: np.ndarray) -> np.ndarray:
        """(n, 3) points of the base frame, in the memory's."""
        assert self._last is not None
        return transformed(points, self._correction @ self._last.base)

    def fixed_frame(self) -> tuple[str, np.ndarray]:
        """Its name, and the 4x4 from the memory's frame to it."""
        return self._last.fixed_frame if self._last else "", inverse(self._correction)


def transformed(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(n, 3) points through a 4x4 pose, in their own precision."""
    pose = pose.astype(points.dtype)
    return (pose[:3, :3] @ points.T + pose[:3, 3:]).T


def wrapped(angle: float) -> float:
    return math.remainder(angle, math.tau)
