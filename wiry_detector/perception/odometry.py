"""Where the robot is in the fixed frame, and whether that continues from where it was."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.perception.problems import Problem, ReportProblem
from wiry_detector.perception.robot_frames import RobotFrames
from wiry_detector.perception.time_sync import JUMP_SECONDS
from wiry_detector.perception.transforms import Jump, TransformBuffer, TransformError


@dataclass(frozen=True, eq=False)
class RobotPose:
    camera: np.ndarray
    """4x4, from the camera's optical axes to the fixed frame."""
    base: np.ndarray
    """4x4, from the base frame to the fixed frame, whose z = 0 need not be the floor."""
    fixed_frame: str = "odom"
    base_frame: str = "base_footprint"
    epoch: int = 0
    """Rises at each jump. Positions of different epochs cannot be compared."""
    jump: Problem | None = None
    """Why it last rose: TIME_JUMP, ODOMETRY_RESET or ODOMETRY_JUMP."""
    stamp: float = 0.0


class Odometry:
    """Takes each camera's stamps in order. One camera's may be older than another's."""

    def __init__(self, transforms: TransformBuffer) -> None:
        self._transforms = transforms
        self._stamps: dict[str, float] = {}
        self._newest = -math.inf
        self._frames: RobotFrames | None = None
        self._stand_in = ""
        self._jumps: list[Jump] | None = None
        self._epoch = 0
        self._last_jump: Jump | None = None
        self._jumped_at: float | None = None

    def pose(
        self, frames: RobotFrames, stamp: float, report: ReportProblem, camera: str
    ) -> RobotPose:
        """Raises TransformError if tf does not cover the stamp, or InputError if it has no path."""
        back, self._stamps[camera] = self._stamps.get(camera, stamp) - stamp, stamp
        if back > JUMP_SECONDS:
            cause = f"the images' stamps went back by {back:.1f} s"
            self._begin_epoch(Jump(Problem.TIME_JUMP, cause), stamp)
            self._jumps = None
        try:
            return self._look_up(frames, stamp)
        finally:
            if self._last_jump and self._jumped_at == stamp:
                report(self._last_jump.problem, self._last_jump.cause)

    def latest_pose(self) -> RobotPose | None:
        """As new as tf has it, of the camera that was last placed."""
        if (frames := self._frames) and (stamp := self._transforms.latest_stamp(frames.camera)):
            # A head's joints may be reported ahead of the odometry.
            stamp = min(stamp, self._transforms.latest_stamp(frames.base) or stamp)
            with suppress(InputError):
                return self._look_up(frames, stamp)
        return None

    def _look_up(self, frames: RobotFrames, stamp: float) -> RobotPose:
        if not self._transforms.joins(frames.fixed, frames.camera):
            cause = f"tf does not join '{frames.camera}' to '{frames.fixed}'"
            raise InputError(f"{cause}: publish odometry, or set fixed_frame")
        camera = self._transforms.lookup(frames.fixed, frames.camera, stamp) @ frames.axes
        if not (frames.base or self._transforms.joins(self._stand_in, frames.camera)):
            # Without a base, one camera stands for the robot.
            self._stand_in = frames.camera
        base_frame = frames.base or self._stand_in
        base = self._transforms.lookup(frames.fixed, base_frame, stamp)
        jumps = self._transforms.jumps(frames.fixed, base_frame, stamp)
        if self._jumps is not None and jumps != self._jumps:
            renamed = Jump(Problem.ODOMETRY_JUMP, f"the fixed frame is now '{frames.fixed}'")
            jump = next((new for new in jumps if new not in self._jumps), renamed)
            if stamp < self._newest and jump.problem is not Problem.TIME_JUMP:
                raise TransformError("the image is from before a jump", Problem.ODOMETRY_JUMP)
            self._begin_epoch(jump, stamp)
        self._jumps, self._frames, self._newest = jumps, frames, max(stamp, self._newest)
        problem = self._last_jump.problem if self._last_jump else None
        return RobotPose(camera, base, frames.fixed, base_frame, self._epoch, problem, stamp)

    def _begin_epoch(self, jump: Jump, stamp: float) -> None:
        self._epoch, self._last_jump, self._jumped_at = self._epoch + 1, jump, stamp
        self._newest = -math.inf
