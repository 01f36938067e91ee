"""More and larger frames than the node can take."""

import os
import subprocess
import sys
import time
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest

from test.ros.robot import LADDER, SMALL_LADDER
from tools.rig import header_at, model_copies, wait_for
from wiry_detector.ros.conversions import image_message
from wiry_detector.util.resources import resource

LARGE_CAMERA = """
import array, sys, time, rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
rclpy.init(args=[])
qos = QoSProfile(depth=2, reliability=ReliabilityPolicy[sys.argv[2]])
node = rclpy.create_node("large_camera")
publisher = node.create_publisher(Image, sys.argv[1], qos)
image = Image(encoding="rgb8", width=1920, height=1080, step=5760)
image.header.frame_id, image.data = sys.argv[2], array.array("B", bytes(5760 * 1080))
while rclpy.ok():
    publisher.publish(image)
    time.sleep(0.1)
"""


def test_a_slow_node_takes_the_newest_frame_and_counts_the_rest(start, tmp_path):
    robot = start(model=model_copies(20, tmp_path))
    robot.show(SMALL_LADDER)
    before = robot.figures()
    robot.received["detections"].clear()
    for index in range(60):
        robot.source("image").publish(image_message(SMALL_LADDER, header_at(2000 + index)))
        time.sleep(0.005)
    wait_for(lambda: robot.answer("detections", header_at(2059)), "the last frame")
    after = robot.figures()
    received, processed, skipped = (
        int(after[f"frames {what}"]) - int(before[f"frames {what}"])
        for what in ("received", "processed", "skipped")
    )
    assert processed == len(robot.received["detections"])
    assert skipped > 0 and received == processed + skipped
    assert float(after["worst latency ms"]) >= float(after["median latency ms"]) > 0


@pytest.mark.parametrize("reliability", ["RELIABLE", "BEST_EFFORT"])
def test_full_hd_frames_arrive(robot, reliability):
    # Best effort needs the shipped profile in the publisher, which so gets a process of its own.
    profile = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(resource("config", "fastdds.xml"))}
    camera = subprocess.Popen(
        [sys.executable, "-c", LARGE_CAMERA, f"{robot.node.namespace}/image", reliability],
        env=os.environ | (profile if reliability == "BEST_EFFORT" else {}),
    )

    def n_answers():
        return sum(one.header.frame_id == reliability for one in list(robot.received["detections"]))

    try:
        wait_for(lambda: n_answers() >= 10, "ten large frames")
        assert {"received per second", "processed per second"} <= set(robot.figures())
    finally:
        camera.terminate()
        camera.wait()


def test_the_shipped_profile_leaves_the_network_to_ros():
    # ROS restricts itself to localhost by replacing the built-in transports, and keeps any others.
    profile = ElementTree.parse(resource("config", "fastdds.xml"))
    assert [kind.text for kind in profile.iterfind(".//{*}transport_descriptor/{*}type")] == ["SHM"]
    assert profile.findtext(".//{*}useBuiltinTransports") == "true"


def test_one_thread_works_by_default_and_more_change_nothing(start):
    robot = start()
    process = psutil.Process(robot.node.process.pid)
    two = np.hstack([LADDER, LADDER])  # threads share the close looks, so there must be several
    alone = robot.show(two).detections
    n_threads = process.num_threads()
    assert robot.set("threads", 3).successful
    shared = robot.show(two).detections
    assert process.num_threads() > n_threads
    assert [(one.bbox, one.results) for one in shared] == [(one.bbox, one.results) for one in alone]
