"""Plays the built-in clip to the real node, as one camera or several, and times the answers."""

import os
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count

import numpy as np
import rclpy
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray

from tools.measuring import paced
from tools.rig import NodeProcess, Peer, header_at, odometry, wait_for
from wiry_detector.io.clip import Clip
from wiry_detector.perception.camera import Camera
from wiry_detector.perception.output_messages import output_name
from wiry_detector.ros.clip_player import info_message, level_camera_transform
from wiry_detector.ros.conversions import image_message
from wiry_detector.ros.transform_listener import LATCHED
from wiry_detector.util.resources import resource

CLIP = Clip()
FRAMES = list(CLIP.frames())


def clip_index(step: int) -> int:
    """There and back again, so that the odometry never jumps."""
    last = len(FRAMES) - 1
    return last - abs(step % (2 * last) - last)


def start_ros(large_segments: bool = True) -> None:
    if large_segments:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(resource("config", "fastdds.xml"))
    rclpy.init()


class Stream(Peer):
    """`delays` are each camera's milliseconds from publishing a frame to hearing its detections."""

    def __init__(
        self,
        node: NodeProcess,
        cameras: Sequence[str] = ("",),
        obstacles: bool = False,
        depth: bool = False,
    ) -> None:
        super().__init__(node.namespace)
        self.delays: dict[str, list[float]] = {name: [] for name in cameras}
        self.n_sent, self.n_clouds = Counter[str](), 0
        self._sent_at: dict[tuple[str, int, int], float] = {}
        self._steps, self._obstacles = count(), obstacles
        blank, mountings = header_at(0), []
        self._images = {"image": [image_message(one.image, blank) for one in FRAMES]}
        if depth:
            self._images["depth"] = [image_message(one.millimetres, blank) for one in FRAMES]
        self._info = info_message(Camera(**CLIP.intrinsics), blank)
        kinds = {"camera_info": CameraInfo} if obstacles else {}
        kinds |= dict.fromkeys(reversed(self._images), Image)
        self._sources = {
            name: {
                topic: self.create_publisher(kind, f"{name}/{topic}".lstrip("/"), 5)
                for topic, kind in kinds.items()
            }
            for name in cameras
        }
        for name in cameras:
            self.listen(output_name("detections", name), partial(self._on_detections, name))
            mountings += level_camera_transform(CLIP.camera_height).transforms
            mountings[-1].child_frame_id = f"{name}_optical"
        if obstacles:
            self.listen("obstacles", self._on_cloud)
            self.listen("clearing", lambda _: None)
            self._odometry = self.create_publisher(TFMessage, "tf", 5)
            fixed = self.create_publisher(TFMessage, "tf_static", LATCHED)
            fixed.publish(TFMessage(transforms=mountings))
        for sources in self._sources.values():
            wait_for(sources["image"].get_subscription_count, "the node to subscribe")
        self.figures()

    def play(
        self,
        rate: float,
        n_steps: int,
        strides: Mapping[str, int] | None = None,
        tf_stride: int = 1,
    ) -> list[int]:
        """A camera publishes at every so many steps, or with 0 never. Gives the clip's indices."""
        indices = []
        for _ in paced(rate, n_steps):
            step, now = next(self._steps), time.monotonic()
            indices.append(index := clip_index(step))
            if self._obstacles and step % tf_stride == 0:
                self._odometry.publish(odometry(now, *CLIP.poses[index]))
            for name in self._sources:
                if (stride := (strides or {}).get(name, 1)) and step % stride == 0:
                    self._publish(name, index, now)
        return indices

    def answered(self, camera: str = "") -> float:
        """The percentage of its frames, since `reset`."""
        return 100 * len(self.delays[camera]) / self.n_sent[camera]

    def percentile(self, percent: float, camera: str = "") -> float:
        return float(np.percentile(self.delays[camera], percent))

    def reset(self) -> None:
        time.sleep(0.3)
        self.delays = {name: [] for name in self.delays}
        self.n_sent, self.n_clouds = Counter[str](), 0

    def _publish(self, camera: str, index: int, stamp: float) -> None:
        header = header_at(stamp, f"{camera}_optical")
        for topic, publisher in self._sources[camera].items():
            message = self._images[topic][index] if topic in self._images else self._info
            message.header = header
            if topic == "image":
                self._sent_at[camera, header.stamp.sec, header.stamp.nanosec] = time.monotonic()
            publisher.publish(message)
        self.n_sent[camera] += 1

    def _on_detections(self, camera: str, array: Detection2DArray) -> None:
        sent = self._sent_at.pop((camera, array.header.stamp.sec, array.header.stamp.nanosec))
        self.delays[camera].append(1000 * (time.monotonic() - sent))

    def _on_cloud(self, _: object) -> None:
        self.n_clouds += 1
