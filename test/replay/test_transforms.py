"""Which of a bag's transforms and scans a frame gets."""

import numpy as np
import pytest

from tools.bags import (
    OPTICAL,
    PERIOD,
    START,
    Message,
    camera_info,
    header,
    image,
    mounting,
    odometry,
    write_bag,
)
from wiry_detector.io.recordings.mcap_writer import new
from wiry_detector.io.recordings.opening import open_recording
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.replay.player import Player

PIXELS = np.zeros((3, 4), np.uint8)


def robot(name, x, count=3, tf=None, late=0, recorded=0):
    """It drives 1 cm a frame from `x`. Its odometry is stamped between its images."""
    tf = name if tf is None else tf
    yield Message(f"{tf}/tf_static", START + recorded, mounting())
    yield Message(f"{name}/camera/camera_info", START + recorded, camera_info(START))
    for index in range(count + 1):
        stamp, between = START + index * PERIOD, START + index * PERIOD - PERIOD // 2
        yield Message(
            f"{tf}/tf", between + recorded + late, odometry(between, x + (index - 0.5) / 100)
        )
        if index < count:
            yield Message(f"{name}/camera/image", stamp + recorded, image(PIXELS, stamp))


def replayed(path, messages, topic=None):
    bag = write_bag(path / "bag", sorted(messages, key=lambda one: one.recorded))
    with open_recording(bag, Topics(topic)) as recording:
        player = Player(recording, NodeSettings())
        return [frame.find_geometry([]) for frame in player.frames(True)], player.notes


def test_transforms_that_are_recorded_after_their_image_are_used(tmp_path):
    found, notes = replayed(tmp_path, robot("", 1, late=5 * PERIOD))
    assert [one.pose.base[0, 3] for one in found] == pytest.approx([1, 1.01, 1.02]) and not notes


def test_a_bag_that_loops_is_placed_anew_and_says_so(tmp_path):
    passes = [*robot("", 1, 30), *robot("", 2, 30, recorded=40 * PERIOD)]
    found, (note,) = replayed(tmp_path, passes)
    assert [one.pose.base[0, 3] for one in found[29:31]] == pytest.approx([1.29, 2])
    assert [one.pose.epoch for one in found] == [0] * 30 + [1] * 30 and "time went back" in note


@pytest.mark.parametrize(("name", "x"), [("/one", 1), ("/fleet/two", 2), ("/three", 3)])
def test_each_camera_has_its_own_robots_transforms(tmp_path, name, x):
    fleet = [*robot("/one", 1), *robot("/fleet/two", 2), *robot("/three", 3, tf="")]
    for index, namespace in enumerate(("/one", "/fleet/two", "")):
        ranges = np.float32([index + 1])
        scan = new(
            "sensor_msgs/LaserScan", header=header(START, OPTICAL), range_max=9, ranges=ranges
        )
        fleet.append(Message(f"{namespace}/scan", START - 1, scan))
    (first, *_), notes = replayed(tmp_path, fleet, f"{name}/camera/image")
    assert (first.pose.base[0, 3], first.scan[0, 0]) == pytest.approx((x, x)) and not notes


def test_a_lone_namespace_serves_unless_it_is_another_cameras(tmp_path):
    assert replayed(tmp_path / "a", robot("", 1, tf="/robot"))[0][0].pose
    both = [*robot("/one", 1), *(one for one in robot("/two", 2) if "camera" in one.topic)]
    (first, *_), _ = replayed(tmp_path / "b", both, "/two/camera/image")
    assert first.pose is None and first.mount.height is None


def test_the_node_s_own_scan_in_a_bag_is_no_input(tmp_path):
    scan = new("sensor_msgs/LaserScan", header=header(START, OPTICAL), range_max=5)
    recorded = [*robot("", 1), Message("/wiry_detector/scan", START - 1, scan)]
    assert replayed(tmp_path, recorded)[0][0].scan is None
