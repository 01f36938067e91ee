"""Several cameras on one node, its rate limit and its switch."""

import time

import cv2
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from test.ros.robot import CAMERA, CLIP, LADDER, SMALL_LADDER, compressed
from tools.measuring import noise
from tools.rig import SECONDS_TO_START, NodeProcess, cloud_points, header_at, odometry, wait_for
from wiry_detector.perception.time_sync import seconds
from wiry_detector.ros.clip_player import info_message, level_camera_transform
from wiry_detector.ros.conversions import image_message
from wiry_detector.ros.transform_listener import LATCHED

FRONT = {"topic": "front/image", "output": "front/detections"}
REAR = {"topic": "usb/image", "output": "rear/detections"}


@pytest.fixture(scope="module")
def robot(start_for_module, tmp_path_factory):
    file = tmp_path_factory.mktemp("cameras") / "robot.yaml"
    file.write_text(
        "/**: {ros__parameters: {cameras: [front, rear, dead], required_cameras: [], "
        "rear: {rotation: 180}}}"
    )
    robot = start_for_module("--params-file", str(file), "-r", "rear/image:=usb/image")
    for name in ("front/detections", "rear/detections", "obstacles", "clearing", "objects"):
        robot.listen(name)
    robot.source("front/camera_info", CameraInfo, LATCHED).publish(
        info_message(CAMERA, header_at(1))
    )
    robot.source("tf_static", TFMessage, LATCHED).publish(
        level_camera_transform(CLIP.camera_height)
    )
    return robot


def remember_the_ladder(robot, stamp):
    """Until the odometry has arrived, which an image can overtake."""

    def is_remembered():
        robot.source("tf", TFMessage).publish(odometry(stamp))
        objects = robot.show(LADDER, header_at(stamp), topic="front/image", output="objects")
        return objects.detections and objects.header.frame_id == "odom"

    wait_for(is_remembered, "an object in the fixed frame")


def test_each_camera_has_its_own_settings_outputs_and_diagnostics(robot):
    upside_down = compressed(cv2.rotate(SMALL_LADDER, cv2.ROTATE_180))
    (upright,), (rear,) = (
        robot.show(image, **camera).detections[:1]
        for image, camera in ((LADDER, FRONT), (upside_down, REAR))
    )
    assert upright.id != rear.id  # The second has no calibration, so it cannot be the same object.
    assert 240 - rear.bbox.center.position.y == pytest.approx(
        upright.bbox.center.position.y / 2, abs=8
    )

    def is_dropped():  # A single bad frame shows so briefly that a busy machine can miss it.
        robot.source("dead/image").publish(Image(encoding="bgr8", width=9, height=9))
        return robot.show(LADDER, **FRONT) and "dropped" in robot.status("dead camera").message

    wait_for(is_dropped, "a dropped frame in the diagnostics")
    dead = robot.wait_for_status("dead camera", "no images", LADDER, **FRONT)
    assert dead.level == DiagnosticStatus.ERROR and dead.hardware_id.endswith("/dead/image")
    front = robot.status("front camera")
    assert front.level < DiagnosticStatus.ERROR and "dropped" not in front.message


def test_frames_that_wait_for_odometry_give_their_clouds_in_order(robot):
    remember_the_ladder(robot, 2000)
    headers = [header_at(2000 + step / 20) for step in (1, 2, 3)]
    for header in headers:
        robot.show(SMALL_LADDER, header, **FRONT)
    robot.source("tf", TFMessage).publish(odometry(2000.2))
    wait_for(lambda: robot.answer("obstacles", headers[-1]), "the last cloud")
    stamps = [seconds(one.header.stamp) for one in robot.received["obstacles"]]
    assert stamps == sorted(stamps) and all(robot.answer("obstacles", one) for one in headers)


def test_a_disabled_node_is_silent_and_keeps_its_objects(robot):
    remember_the_ladder(robot, 3000)
    images = robot.source("front/image")
    assert robot.call(SetBool, "enable", data=False).success
    images.publish(image_message(LADDER, header_at(3000.1)))
    wait_for(lambda: not images.get_subscription_count(), "the node to unsubscribe")
    status = robot.wait_for_status("front camera", "disabled")
    before = robot.received["obstacles"][-1]
    assert status.level == DiagnosticStatus.WARN and seconds(before.header.stamp) == 3000
    assert robot.call(SetBool, "enable", data=True).success
    # This image comes before its odometry.
    after = robot.show(noise(), header_at(3010), topic="front/image", output="obstacles")
    assert len(cloud_points(after)) == before.width > 0


def test_frames_beyond_a_cameras_rate_are_counted_and_not_decoded(robot):
    assert not robot.set("rear.max_rate", -1).successful
    assert robot.set("rear.max_rate", 0.001).successful
    robot.show(SMALL_LADDER, **REAR)
    before = robot.figures("rear camera")
    for _ in range(4):
        robot.source(REAR["topic"]).publish(Image(encoding="bgr8", width=9, height=9))
        time.sleep(0.02)
    assert robot.show(LADDER, **FRONT).detections
    after = robot.figures("rear camera")
    counts = [f"frames {what}" for what in ("skipped", "processed", "dropped")]
    assert [int(after[name]) - int(before[name]) for name in counts] == [4, 0, 0]
    assert robot.set("rear.max_rate", 0).successful and robot.show(SMALL_LADDER, **REAR)


def test_a_repeated_name_ends_the_node_with_one_line():
    with NodeProcess(cameras=["front", "front"]) as node:
        assert node.process.wait(SECONDS_TO_START) == 1
        (line,) = node.log.splitlines()
    assert "'front' twice" in line
