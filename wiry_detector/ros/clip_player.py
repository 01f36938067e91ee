"""Plays the built-in clip as a depth camera on a robot would publish it."""

import itertools
import math

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from wiry_detector.io.clip import Clip
from wiry_detector.perception.camera import Camera
from wiry_detector.ros.conversions import image_message
from wiry_detector.ros.transform_listener import LATCHED

OPTICAL_FRAME = "camera_optical_frame"


class ClipPlayerNode(Node):
    def __init__(self) -> None:
        super().__init__("clip_player")
        self._clip = Clip()
        frames = list(zip(self._clip.frames(), self._clip.poses, strict=True))
        self._frames = itertools.cycle(frames + frames[-2:0:-1])  # so that odometry never jumps
        self._odometry = self.create_publisher(TFMessage, "/tf", 5)
        self._image = self.create_publisher(Image, "image", 5)
        self._depth = self.create_publisher(Image, "depth", 5)
        self._info = self.create_publisher(CameraInfo, "camera_info", 5)
        self._transforms = self.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._transforms.publish(level_camera_transform(self._clip.camera_height))
        self.create_timer(1 / self._clip.rate, self._publish_frame)

    def _publish_frame(self) -> None:
        # The detector may still be compiling; it should not miss the start.
        if self._image.get_subscription_count() == 0:
            return
        frame, pose = next(self._frames)
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=OPTICAL_FRAME)
        self._odometry.publish(odometry_transform(header, *pose))
        self._info.publish(info_message(Camera(**self._clip.intrinsics), header))
        self._depth.publish(image_message(frame.millimetres, header))
        self._image.publish(image_message(frame.image, header))


def info_message(camera: Camera, header: Header) -> CameraInfo:
    """For a camera with no distortion."""
    fx, fy, cx, cy = map(float, (camera.fx, camera.fy, camera.cx, camera.cy))
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0],
        r=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p=[fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
    )


def odometry_transform(header: Header, x: float, y: float, yaw: float) -> TFMessage:
    base = TransformStamped(child_frame_id="base_footprint")
    base.header.stamp, base.header.frame_id = header.stamp, "odom"
    base.transform.translation.x, base.transform.translation.y = x, y
    base.transform.rotation.z, base.transform.rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return TFMessage(transforms=[base])


def level_camera_transform(height: float) -> TFMessage:
    mounting = TransformStamped(child_frame_id=OPTICAL_FRAME)
    mounting.header.frame_id = "base_footprint"
    mounting.transform.translation.z = height
    turn = mounting.transform.rotation
    turn.x, turn.y, turn.z, turn.w = -0.5, 0.5, -0.5, 0.5
    return TFMessage(transforms=[mounting])
