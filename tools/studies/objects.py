"""Plays rendered approaches to the real node, and measures its `~/objects` at the end of each."""

import time
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import rclpy
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from tools.measuring import report
from tools.render.drive import CAMERA_HEIGHT
from tools.render.meshes import Prop
from tools.render.room import Pose
from tools.rig import NodeProcess, Peer, header_at, wait_for
from tools.studies.approach import LENSES, RATE, approach, random_props
from tools.studies.scenes import photographs
from wiry_detector.perception.camera import Camera
from wiry_detector.ros.clip_player import info_message, level_camera_transform, odometry_transform
from wiry_detector.ros.conversions import image_message
from wiry_detector.ros.transform_listener import LATCHED


class Driver(Peer):
    def __init__(self, node: NodeProcess, with_depth: bool) -> None:
        super().__init__(node.namespace)
        self.listen("objects")
        self._with_depth, self._stamps = with_depth, count(1000, 1 / RATE)
        self._mounting = self.create_publisher(TFMessage, "tf_static", LATCHED)
        self._mounting.publish(level_camera_transform(CAMERA_HEIGHT))
        kinds = {"tf": TFMessage, "camera_info": CameraInfo, "depth": Image, "image": Image}
        self._sources = {name: self.create_publisher(kind, name, 5) for name, kind in kinds.items()}

    def empty_memory(self) -> None:
        for name in ("DEACTIVATE", "CLEANUP", "CONFIGURE", "ACTIVATE"):
            transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
            self.call(ChangeState, "change_state", transition=transition)

    def show(self, camera: Camera, pose: Pose, image: np.ndarray, metres: np.ndarray) -> Any:
        """Publishes a frame, again if need be, and returns its objects."""
        header, answers, due = header_at(next(self._stamps)), self.received["objects"], 0.0
        messages = {
            "tf": odometry_transform(header, pose.x, pose.y, pose.yaw),
            "camera_info": info_message(camera, header),
            "depth": image_message(np.rint(1000 * metres).astype(np.uint16), header),
            "image": image_message(image, header),
        }

        def answered() -> bool:
            nonlocal due
            if time.monotonic() > due:
                due = time.monotonic() + 2
                for name, message in messages.items():
                    if self._with_depth or name != "depth":
                        self._sources[name].publish(message)
            return bool(answers) and answers[-1].header.stamp == header.stamp

        wait_for(answered, "the objects")
        return answers[-1].detections


def errors(objects: Sequence[Any], prop: Prop) -> tuple[float, float]:
    """Of the nearest object's centre in metres, and of its height as a share."""
    low, high = prop.triangles.min(axis=(0, 1)), prop.triangles.max(axis=(0, 1))
    rows = [(np.inf, np.inf)]
    for box in (one.bbox for one in objects):
        at = box.center.position
        apart = np.linalg.norm((at.x, at.y, at.z) - (low + high) / 2)
        rows.append((float(apart), abs(box.size.z / high[2] - 1)))
    return min(rows)


def main() -> None:
    photos, rng = photographs(__doc__)
    rclpy.init()
    rows = []
    with (
        NodeProcess() as first,
        NodeProcess() as second,
        Driver(first, True) as with_depth,
        Driver(second, False) as without,
    ):
        first.wait_until_ready()
        second.wait_until_ready()
        for camera in (one for one in LENSES.values() if not one.fisheye):
            for prop in random_props(rng):
                for frame in approach(photos.pop(), prop, camera, rng):
                    last = [one.show(camera, *frame) for one in (with_depth, without)]
                rows.append([errors(objects, prop) for objects in last])
                with_depth.empty_memory()
                without.empty_memory()
    for name, (centre, height) in zip(
        ("depth", "one camera"), np.array(rows).transpose(1, 2, 0), strict=True
    ):
        print(f"{name}: {len(rows)} approaches")
        for what, error in (("centre's error, cm", centre), ("height's error, %", height)):
            report(f"  median {what}", 100 * np.median(error))
            report(f"  largest {what}", 100 * error.max())
            report(f"  approaches with at most 15 of {what}", sum(error <= 0.15))


if __name__ == "__main__":
    main()
