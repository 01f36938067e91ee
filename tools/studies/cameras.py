"""Several cameras on the real node, and what max_rate and ~/enable save.

Run it on an idle machine.
"""

import argparse
import math
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from tools.measuring import report
from tools.render.room import Pose, Room, floor_boards, with_sensor_noise
from tools.rig import NodeProcess, Peer, header_at, odometry, wait_for
from tools.settings import data
from tools.stream import Stream, start_ros
from tools.studies.scenes import random_ladder
from wiry_detector.methods.base.boxes import iou
from wiry_detector.perception.camera import Camera
from wiry_detector.ros.clip_player import info_message, level_camera_transform
from wiry_detector.ros.conversions import image_message
from wiry_detector.ros.transform_listener import LATCHED

NAMES = ["front", "left", "right", "rear"]
# Steps of a sixtieth of a second between the frames of the first camera.
FIRST_CAMERA = {"all at 15 Hz": 4, "the first at 60 Hz": 1, "the first dead": 0}
LENS, HEIGHT = Camera(640, 480, 400.0, 400.0, 319.5, 239.5), 0.5
YAWS = {"front": 0.0, "left": math.pi / 2}


def four_cameras(seconds: float) -> None:
    with NodeProcess(cameras=NAMES) as node:
        node.wait_until_ready()
        with Stream(node, NAMES, obstacles=True, depth=True) as stream:
            stream.play(5, 3)
            for title, stride in FIRST_CAMERA.items():
                stream.reset()
                before, strides = node.cpu_seconds, dict.fromkeys(NAMES, 4) | {NAMES[0]: stride}
                stream.play(60, round(60 * seconds), strides)
                time.sleep(0.3)
                print(f"Four cameras with depth and obstacles, {title}")
                if stride:
                    report("  the first's frames answered, %", stream.answered(NAMES[0]))
                report("  the others', at the least", min(map(stream.answered, NAMES[1:])))
                delays = [stream.percentile(99, name) for name in NAMES[1:]]
                report("  their delay, 99th percentile ms", max(delays))
                report("  CPU, % of a core", 100 * (node.cpu_seconds - before) / seconds)
                report("  resident MB", node.megabytes)
            stream.figures()
            print(f"  {NAMES[0]}: {stream.status(f'{NAMES[0]} camera').message[:60]}")


def cpu_budget(seconds: float) -> None:
    with NodeProcess() as node:
        node.wait_until_ready()
        with Stream(node, obstacles=True, depth=True) as stream:

            def cpu_seconds(tf_stride: int = 1) -> float:
                stream.play(30, 15)
                stream.reset()
                before = node.cpu_seconds
                stream.play(30, round(30 * seconds), tf_stride=tf_stride)
                time.sleep(0.03)
                return node.cpu_seconds - before

            print("One camera at 30 Hz, with depth and obstacles")
            report("  CPU, % of a core", 100 * (full := cpu_seconds()) / seconds)
            report("  with odometry at 10 Hz, % of that", 100 * cpu_seconds(3) / full)
            report("    frames answered, %", stream.answered())
            stream.set("max_rate", 5)
            report("  with max_rate 5, % of that", 100 * cpu_seconds() / full)
            report("    frames answered a second", len(stream.delays[""]) / seconds)
            stream.call(SetBool, "enable", data=False)
            report("  disabled, % of that", 100 * cpu_seconds() / full)
            report("    messages published", len(stream.delays[""]) + stream.n_clouds)


class PassingRobot(Peer):
    """Has a front camera and a left one, whose views do not overlap."""

    def __init__(self, node: NodeProcess) -> None:
        super().__init__(node.namespace)
        self._odometry, mountings = self.create_publisher(TFMessage, "tf", 5), []
        self._images = {name: self.create_publisher(Image, f"{name}/image", 5) for name in YAWS}
        for name, yaw in YAWS.items():
            info = self.create_publisher(CameraInfo, f"{name}/camera_info", LATCHED)
            info.publish(info_message(LENS, header_at(0, f"{name}_optical")))
            (mounting,) = level_camera_transform(HEIGHT).transforms
            mounting.child_frame_id, turn = f"{name}_optical", mounting.transform.rotation
            turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(
                Pose(0, 0, 0, yaw).rotation
            ).as_quat()
            mountings.append(mounting)
            self.listen(f"{name}/detections")
        self.create_publisher(TFMessage, "tf_static", LATCHED).publish(
            TFMessage(transforms=mountings)
        )
        self.listen("objects")
        self.figures()

    def move(self, stamp: float, x: float, y: float, yaw: float) -> None:
        self._odometry.publish(odometry(stamp, x, y, yaw))

    def show(self, camera: str, stamp: float, image: np.ndarray) -> list:
        answers, objects = self.received[f"{camera}/detections"], self.received["objects"]
        answers.clear()
        objects.clear()
        self._images[camera].publish(image_message(image, header_at(stamp, f"{camera}_optical")))
        wait_for(lambda: answers and objects, "a frame's outputs")
        return answers[0].detections


def pass_a_ladder(photo: Path, rng: np.random.Generator) -> tuple[dict[str, set[str]], list[str]]:
    """The ladder's ids in each camera once it is an object, and the objects that stand there."""
    room = Room(cv2.imread(str(photo)), 7.0, floor_boards(rng.uniform(90, 180, 3), rng), LENS)
    ladder, heading, ids = random_ladder(rng), -math.pi / 4, {name: set() for name in YAWS}
    cos, sin = math.cos(heading), math.sin(heading)
    with NodeProcess(cameras=list(YAWS)) as node:
        node.wait_until_ready()
        with PassingRobot(node) as robot:
            for step, along in enumerate(np.arange(-4.5, 0.6, 0.15).tolist()):
                stamp, x, y = 100 + step / 5, along * cos + 1.9 * sin, along * sin - 1.9 * cos
                robot.move(stamp, x, y, heading)
                for name, yaw in YAWS.items():
                    pose = Pose(x, y, HEIGHT, heading + yaw)
                    props = [ladder] * bool(pose.optical(np.zeros(3))[2] > 1)
                    found = robot.show(
                        name, stamp, with_sensor_noise(room.render(pose, props).image, rng)
                    )
                    there = _labels_at_the_origin(robot.received["objects"][0].detections)
                    if props and there and (best := _best(found, room.box_of(ladder, pose))):
                        ids[name].add(best.id)
    return ids, there


def _labels_at_the_origin(objects: list) -> list[str]:
    """Within a metre."""
    places = [(one.results[0].hypothesis.class_id, one.bbox.center.position) for one in objects]
    return [label for label, at in places if math.hypot(at.x, at.y) < 1]


def _best(found: list, box: list[float]) -> Any:
    """The detection that overlaps the box most, if by half."""

    def overlap(one: Any) -> float:
        centre = np.array([one.bbox.center.position.x, one.bbox.center.position.y])
        half = np.array([one.bbox.size_x, one.bbox.size_y]) / 2
        return iou(np.r_[centre - half, centre + half], np.r_[box[:2], np.add(box[:2], box[2:])])

    return max((one for one in found if overlap(one) > 0.5), key=overlap, default=None)


def passing(n_drives: int) -> None:
    rng, photos = np.random.default_rng(0), sorted(data("rooms/test").iterdir())
    print("A rendered ladder passes from the front camera to the left one, without depth")
    n_whole = 0
    for index in rng.permutation(len(photos))[:n_drives]:
        ids, labels = pass_a_ladder(photos[index], rng)
        print(f"  ids front {sorted(ids['front'])}, left {sorted(ids['left'])}; there: {labels}")
        n_whole += labels.count("ladder") == len(ids["left"]) == 1 and ids["front"] == ids["left"]
    report(f"  of {n_drives} drives, those with one ladder and one id", n_whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of each timing; 0 for none")
    parser.add_argument("--drives", type=int, default=6)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    start_ros()
    if options.seconds:
        four_cameras(options.seconds)
        cpu_budget(options.seconds)
    if options.drives:
        passing(options.drives)


if __name__ == "__main__":
    main()
