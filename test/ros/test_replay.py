"""A replay without ROS, held against the live node."""

import subprocess
import sys

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from test.ros.robot import CLIP, EMPTY_ROOM
from tools.rig import NodeProcess, header_at, wait_for
from wiry_detector.ros.clip_player import level_camera_transform
from wiry_detector.ros.conversions import TOPICS, image_message

PER_FRAME = [name for name in TOPICS if name != "label_info"]
WHEN_READY = [sys.executable, "-c", "from wiry_detector.ros.when_ready import main; main()"]


def read_mcap(path):
    """Each topic's messages as rclpy makes them of the file's bytes, with their times."""
    from mcap.reader import make_reader

    kinds = {f"/wiry_detector/{name}": kind for name, (kind, _) in TOPICS.items()}
    kinds["/tf_static"], found = TFMessage, {}
    with open(path, "rb") as file:
        for schema, channel, stored in make_reader(file, validate_crcs=True).iter_messages():
            kind = kinds[channel.topic]
            assert schema.name == f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"
            message = deserialize_message(stored.data, kind)
            found.setdefault(channel.topic, []).append((stored.log_time, message))
    return found


def test_the_mcap_holds_the_very_messages_that_the_node_publishes(start, tmp_path):
    pytest.importorskip("rosbags", reason="needs the command line's packages")
    from tools.bags import DELAY, IMAGE, clip_frames, clip_messages, write_bag

    messages = list(clip_messages(4, start=12 * 10**9 + 345))
    wiry = [sys.executable, "-m", "wiry_detector.cli.main", "detect", "-m", "ladder"]
    bag = write_bag(tmp_path / "run", messages)
    subprocess.run([*wiry, bag, "-o", tmp_path / "out.mcap"], check=True)
    replayed = read_mcap(tmp_path / "out.mcap")
    assert replayed["/tf_static"][0][1] == level_camera_transform(CLIP.camera_height)

    robot = start()
    robot.calibrate()
    for name in TOPICS:
        robot.listen(name)
    # There is no scan until the mounting has arrived.
    for name in PER_FRAME:
        robot.show(EMPTY_ROOM, output=name)
    robot.wait_for_status("obstacles", "no odometry", EMPTY_ROOM)
    times = [one.recorded for one in messages if one.topic == IMAGE]
    headers = [header_at((time - DELAY) / 1e9) for time in times]
    frames = list(zip(clip_frames(4), headers, strict=True))
    depths = [image_message(frame.millimetres, header) for frame, header in frames]
    # All of them over and over, so that on a slow machine depth is neither late nor thought dead.
    publisher = robot.source("depth", Image)
    robot.create_timer(0.3, lambda: [publisher.publish(depth) for depth in depths])
    robot.wait_for_status("obstacles", "depth_max_skew", EMPTY_ROOM)
    for index, (frame, header) in enumerate(frames):
        robot.source("image", Image).publish(image_message(frame.image, header))
        for name in PER_FRAME:
            live = wait_for(lambda name=name, header=header: robot.answer(name, header), name)
            recorded, offline = replayed[f"/wiry_detector/{name}"][index]
            if name == "scan":  # NaN equals nothing.
                assert np.array_equal(live.ranges, offline.ranges, equal_nan=True)
                assert np.isfinite(live.ranges).any()
                live.ranges = offline.ranges = []
            same = live == offline
            assert same, f"{name} of frame {index}: {live!s:.2000} != {offline!s:.2000}"
            assert recorded == times[index]
    assert replayed["/wiry_detector/detections"][-1][1].detections
    assert replayed["/wiry_detector/obstacles"][-1][1].width
    assert replayed["/wiry_detector/objects"][-1][1].detections
    ((_, labels),), (live,) = replayed["/wiry_detector/label_info"], robot.received["label_info"]
    assert (labels.class_map, labels.threshold) == (live.class_map, live.threshold)


def test_a_bag_is_played_only_once_the_node_is_active():
    command = [*WHEN_READY, "echo", "a b"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as waiter:
        try:
            assert any(b"waiting for" in line for line in waiter.stderr)
            with NodeProcess(namespace="/") as node:
                assert waiter.stdout.readline() == b"a b\n" and "ready:" in node.log
        finally:
            waiter.kill()
