"""Gathers the geometry of one frame from CameraInfo, tf, depth and a laser scan."""

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.perception.calibration import Calibration, CalibrationTopic, is_rectified
from wiry_detector.perception.camera import Camera
from wiry_detector.perception.clocks import live_clock_agrees, recorded_clock_agrees
from wiry_detector.perception.depth import DepthImage
from wiry_detector.perception.floor import FloorFinder
from wiry_detector.perception.mount import Mount
from wiry_detector.perception.mount_lookup import look_up_mount
from wiry_detector.perception.odometry import Odometry, RobotPose
from wiry_detector.perception.problems import Problem, ReportProblem
from wiry_detector.perception.range_sensors import RangeSensors
from wiry_detector.perception.robot_frames import FrameFinder
from wiry_detector.perception.settings import PerceptionSettings
from wiry_detector.perception.time_sync import seconds
from wiry_detector.perception.transforms import TransformBuffer, TransformError

# A live input that lags by more seconds than this is not waited for.
_MAX_LAG = 0.3
_FLOOR_REMEDY = "until depth or motion shows it, set floor_frame or camera_height"

T = TypeVar("T")


@dataclass(frozen=True)
class FrameGeometry:
    camera: Camera
    mount: Mount
    depth: DepthImage | None = None
    frame_id: str = ""
    """The frame that the camera's images name."""
    pose: RobotPose | None = None
    pose_problem: Problem | None = None
    """Why there is no pose."""
    axes: np.ndarray | None = None
    """4x4, from the optical axes to `frame_id`. None if they are the same."""
    scan: np.ndarray | None = None
    """(n, 3) hits of a laser scanner, in the optical axes."""
    base: tuple[str, np.ndarray] | None = None
    """The robot's base frame, and the 4x4 from the optical axes to it."""

    def to_header_frame(self, optical: np.ndarray) -> np.ndarray:
        """Points in the optical axes, as `frame_id` has them."""
        return optical if self.axes is None else optical @ self.axes[:3, :3].T + self.axes[:3, 3]


class CameraRig:
    """What a camera's other topics have said, `live` or in a recording.

    The topics' names tell which of them are rectified. A rig shares the robot's tf, odometry and
    scans with one that it is `beside`.
    """

    def __init__(
        self, image_topic: str, depth_topic: str, live: bool, beside: "CameraRig | None" = None
    ) -> None:
        self._rectified, self._live = bool(is_rectified(image_topic)), live
        self._topic, self.camera_info = image_topic, CalibrationTopic()
        self.transforms: TransformBuffer = beside.transforms if beside else TransformBuffer()
        self.odometry: Odometry = beside.odometry if beside else Odometry(self.transforms)
        self._sensors: RangeSensors = RangeSensors(self.transforms, depth_topic)
        if beside:
            self._sensors.scans = beside._sensors.scans
        self.depths = self._sensors.depths
        self._frames, self._floor = FrameFinder(self.transforms), FloorFinder()
        self._inputs: dict[str, Callable[[Any], None]] = {
            "camera_info": self.camera_info.add,
            "depth": self.depths.add,
            "depth_camera_info": self._sensors.depth_camera_info.add,
            "scan": self._sensors.scans.add,
        }

    def add(self, name: str, message: Any) -> None:
        """Takes a message of an input other than the image; see `transform_topics` for tf."""
        if name in self._inputs:
            self._inputs[name](message)
        else:
            self.transforms.add(message.transforms, name != "tf", name == "shared_tf_static")

    def due(self, header: Any, settings: PerceptionSettings) -> Collection[str]:
        """Which of "depth", "mount" and "pose" may yet come for an image; if live, at once."""
        stamp, max_lag = seconds(header.stamp), _MAX_LAG if self._live else math.inf
        due = []
        if 0 < self.depths.lag(stamp) <= max_lag and (
            not self._live or self.depths.nearer_is_due(stamp, settings.depth_max_skew)
        ):
            due.append("depth")
        frames = self._frames.find(self._frame_id(header), 0.0, stamp, settings)
        for name, target in (("mount", frames.base or frames.camera), ("pose", frames.fixed)):
            try:
                self.transforms.jumps(target, frames.camera, stamp)
            except InputError as error:
                lag = error.lag if isinstance(error, TransformError) else math.inf
                due += [name] if 0 < lag <= max_lag else []
        return due

    def geometry(
        self,
        header: Any,
        image: np.ndarray,
        arrived: float,
        settings: PerceptionSettings,
        report: ReportProblem,
        use_depth: bool,
    ) -> FrameGeometry | None:
        """As much as is known for an image. What is missing is reported.

        `arrived` is the time by the clock of the node or of the recorder.
        """
        stamp, frame_id, failure = seconds(header.stamp), self._frame_id(header), None

        def attempt(problem: Problem, find: Callable[..., T], *arguments: Any) -> T | None:
            nonlocal failure
            try:
                return find(*arguments)
            except InputError as error:
                failure = error.problem if isinstance(error, TransformError) else problem
                report(failure, error)
                return None

        rectified = settings.rectified or self._rectified
        found = attempt(
            Problem.NO_CALIBRATION, self._camera, frame_id, image.shape, stamp, rectified
        )
        if found is None:
            return None
        calibration, camera = found
        frames = self._frames.find(frame_id, calibration.baseline(frame_id), stamp, settings)
        axes = None if frames.is_optical else frames.axes
        level = Mount.from_angles(None, turn=settings.rotation)
        unplaced = FrameGeometry(camera, level, None, frame_id, None, None, axes)
        clock_agrees = live_clock_agrees if self._live else recorded_clock_agrees
        if not clock_agrees(stamp, arrived, self.transforms.latest_stamp(frame_id), report):
            return replace(unplaced, pose_problem=Problem.WRONG_CLOCK)

        pose = attempt(Problem.NO_ODOMETRY, self.odometry.pose, frames, stamp, report, self._topic)
        pose_problem = failure
        mount = attempt(
            Problem.NO_MOUNTING, look_up_mount, self.transforms, frames, stamp, pose, settings
        )
        if failure is Problem.BAD_MOUNTING:
            return replace(unplaced, pose_problem=failure)
        depth = scan = base = None
        if frames.base:
            with suppress(InputError):
                in_base = self.transforms.lookup(frames.base, frames.camera, stamp)
                base = frames.base, in_base @ frames.axes
        if use_depth:
            colour = camera, calibration, rectified
            depth = attempt(Problem.NO_DEPTH, self._sensors.depth, stamp, frames, *colour, settings)
        if self._sensors.scans:
            scan = attempt(Problem.NO_SCAN, self._sensors.scan, stamp, frames)
        if mount and not (settings.camera_height or frames.base_on_floor):
            mount = self._floor.mount(mount, stamp, image, camera, depth, pose)
            if mount.height is None:
                report(Problem.NO_FLOOR, f"'{frames.base}' may be above it; {_FLOOR_REMEDY}")
        return FrameGeometry(
            camera, mount or level, depth, frame_id, pose, pose_problem, axes, scan, base
        )

    def _frame_id(self, header: Any) -> str:
        """Some drivers give it only in their CameraInfo."""
        if header.frame_id:
            return header.frame_id
        calibration = self.camera_info.of("", (0, 0))
        return calibration.frame_id if calibration else ""

    def _camera(
        self, frame_id: str, shape: tuple[int, ...], stamp: float, rectified: bool
    ) -> tuple[Calibration, Camera]:
        if (calibration := self.camera_info.of(frame_id, shape)) is None:
            raise InputError("no camera_info has arrived")
        camera = calibration.camera(shape, rectified)
        if not frame_id:
            raise InputError("neither the image nor its camera_info has a frame_id")
        if (apart := calibration.metres_from(frame_id, self.transforms, stamp)) > 0:
            raise InputError(
                f"camera_info is that of '{calibration.frame_id}', {apart:.3f} m from the "
                f"image's '{frame_id}': give the image's own"
            )
        return calibration, camera
