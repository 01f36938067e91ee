"""Depth and laser scans, as the camera would have measured them when it took an image."""

import math
from contextlib import suppress

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.io.messages import decode_depth
from wiry_detector.perception.calibration import Calibration, CalibrationTopic, is_rectified
from wiry_detector.perception.camera import Camera
from wiry_detector.perception.depth import DepthImage, check_depth
from wiry_detector.perception.robot_frames import FrameFinder, RobotFrames
from wiry_detector.perception.settings import PerceptionSettings
from wiry_detector.perception.time_sync import MessageQueue, seconds
from wiry_detector.perception.transforms import TransformBuffer, inverse

_MAX_SCAN_SKEW = 0.25


class RangeSensors:
    """Each method raises InputError if the image has no usable measurement."""

    def __init__(self, transforms: TransformBuffer, depth_topic: str) -> None:
        self.depths, self.scans = MessageQueue(), MessageQueue()
        self.depth_camera_info = CalibrationTopic()
        self._transforms, self._frames = transforms, FrameFinder(transforms)
        self._rectified = is_rectified(depth_topic)

    def depth(
        self,
        stamp: float,
        frames: RobotFrames,
        colour: Camera,
        shared: Calibration,
        colour_is_rectified: bool,
        settings: PerceptionSettings,
    ) -> DepthImage:
        """`shared` is the image's calibration, which serves aligned depth that has none."""
        skew = settings.depth_max_skew
        if (message := self.depths.nearest(stamp, skew)) is None:
            raise InputError(f"none is stamped within depth_max_skew ({skew} s) of the image")
        metres = decode_depth(message, settings.depth_scale)
        check_depth(metres)
        image_frame, taken = frames.camera.lstrip("/"), seconds(message.header.stamp)
        frame_id = message.header.frame_id.lstrip("/") or image_frame
        aligned = frame_id == image_frame
        axes = frames.axes if aligned else self._frames.find(frame_id, 0.0, taken, settings).axes
        pose = self._pose(frame_id, taken, frames, stamp) @ axes

        own = self.depth_camera_info.of(frame_id, metres.shape)
        if own is not None:
            apart = own.metres_from(frame_id, self._transforms, stamp)
            # Two optical frames that tf does not know are two cameras.
            strangers = math.isnan(apart) and "optical" in frame_id
            if apart > 0 or strangers or own.frame_id == image_frame != frame_id:
                own = None
        if own is None and not aligned:
            raise InputError("it is not aligned, and its own depth_camera_info has not arrived")
        rectified = self._rectified
        if rectified is None or (settings.rectified and aligned):
            rectified = aligned and colour_is_rectified
        camera = (own or shared).camera(metres.shape, rectified)
        same_view = np.abs(pose - np.eye(4)).max() < 1e-4 and camera.is_scaled_copy(colour)
        return DepthImage(metres, camera, None if same_view else pose)

    def scan(self, stamp: float, frames: RobotFrames) -> np.ndarray:
        """(n, 3) hits in the optical axes. As in REP 117, a range beyond the limits is none."""
        if (scan := self.scans.nearest(stamp, _MAX_SCAN_SKEW)) is None:
            raise InputError(f"none is stamped within {_MAX_SCAN_SKEW} s of the image")
        if not math.isfinite(scan.angle_min + scan.angle_increment):
            raise InputError("its angles are not numbers")
        pose = self._pose(scan.header.frame_id, seconds(scan.header.stamp), frames, stamp)
        ranges = np.asarray(scan.ranges, float)
        hits = np.flatnonzero((ranges > max(scan.range_min, 0)) & (ranges < scan.range_max))
        angles = scan.angle_min + scan.angle_increment * hits
        return (pose[:3, :2] @ (ranges[hits] * [np.cos(angles), np.sin(angles)])).T + pose[:3, 3]

    def _pose(self, sensor: str, taken: float, frames: RobotFrames, stamp: float) -> np.ndarray:
        """From a sensor's frame when it measured to the optical axes when the image was taken."""
        lookup, jumps, fixed = self._transforms.lookup, self._transforms.jumps, frames.fixed
        pose = lookup(frames.camera, sensor, stamp)
        with suppress(InputError):  # Without odometry the robot counts as still.
            if taken != stamp and jumps(fixed, sensor, taken) == jumps(fixed, sensor, stamp):
                pose = lookup(frames.camera, fixed, stamp) @ lookup(fixed, sensor, taken)
        return inverse(frames.axes) @ pose
