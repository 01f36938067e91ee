"""A robot in a namespace, with a body frame, a head that moves, and a wall clock."""

import math
import time
from types import SimpleNamespace

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import CameraInfo
from tf2_msgs.msg import TFMessage

from test.perception.messages import GREY, MOUNTING, Rig, depth_message, header
from test.ros.robot import CAMERA, CLIP, FRAME, LADDER
from tools.rig import header_at, wait_for
from wiry_detector.perception.settings import PerceptionSettings
from wiry_detector.ros.clip_player import info_message
from wiry_detector.ros.live_geometry import LiveGeometry
from wiry_detector.ros.transform_listener import LATCHED


def placed(parent, child, stamp, z):
    pose = TransformStamped(header=header_at(stamp, parent), child_frame_id=child)
    pose.transform.translation.z = z
    return pose


def test_depth_and_odometry_that_follow_the_detections_still_complete_the_frame():
    rig = Rig(MOUNTING)

    def arrive(stamp):
        rig.drive(stamp, x=stamp - 9)
        rig.add("depth", depth_message(stamp))

    arrive(10)
    stamps = iter([10.1, 10.2])
    inputs = SimpleNamespace(rig=rig, read=lambda own=True: arrive(next(stamps)))
    live = LiveGeometry(inputs, header(10.2), GREY, PerceptionSettings(), 10.2, needs_depth=True)
    waiting = live.wait({"depth", "pose"}, math.inf)
    assert next(waiting) == math.inf
    early = live.gather()
    assert early.pose is early.depth is None and not list(waiting)
    whole = live.gather()
    assert whole.pose.base[0, 3] == pytest.approx(1.2) and whole.depth and not live.problems


def test_the_robots_own_transforms_place_the_camera_until_the_clock_is_wrong(start):
    # The first rule that matches wins, so these undo the remapping that the other tests have.
    robot = start("-r", "/tf:=/tf", "-r", "/tf_static:=/tf_static", use_sim_time=False)
    robot.source("camera_info", CameraInfo, LATCHED).publish(
        info_message(CAMERA, header_at(0, "head"))
    )
    publisher = robot.source("tf", TFMessage)

    def move():
        now = time.time()
        chain = [("odom", "base_footprint", 0.0), ("base_footprint", "head", CLIP.camera_height)]
        publisher.publish(TFMessage(transforms=[placed(a, b, now, z) for a, b, z in chain]))

    def result(behind=0.0):
        array = robot.show(LADDER, header_at(time.time() - behind, "head"))
        return array.detections[0].results[0].pose

    robot.create_timer(0.02, move)
    ahead = wait_for(lambda: result().pose.position.x, "a distance")
    assert ahead == pytest.approx(FRAME.distance, rel=0.2)
    assert result(behind=3600).covariance[0] == -1
    wait_for(lambda: result(3600) and "s behind" in robot.status("obstacles").message, "the offset")
    assert robot.status("obstacles").level == DiagnosticStatus.ERROR
