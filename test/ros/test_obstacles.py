"""Distances, clouds and markers."""

import math
from array import array
from functools import partial
from itertools import islice

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from test.ros.robot import CAMERA, CLIP, EMPTY_ROOM, FRAME, LADDER, box_of, compressed
from tools.rig import cloud_points, header_at, wait_for
from wiry_detector.ros.clip_player import OPTICAL_FRAME, info_message, odometry_transform
from wiry_detector.ros.conversions import image_message
from wiry_detector.ros.transform_listener import LATCHED

# Depth is made to disagree with the floor, to tell which of them a distance came from.
SHRINK = 0.5
MILLIMETRES = (FRAME.millimetres * SHRINK).astype(np.uint16)


@pytest.fixture(scope="module")
def mounted(start_for_module):
    robot = start_for_module()
    robot.calibrate()
    robot.wait_for_floor()
    for name in ("obstacles", "clearing", "markers"):
        robot.listen(name)
    return robot


def distance(array):
    return array.detections[0].results[0].pose.pose.position.z


def is_from_depth(array):
    return distance(array) == pytest.approx(SHRINK * FRAME.distance, rel=0.05)


def test_the_floor_gives_a_position_and_a_cloud(mounted):
    cloud = mounted.show_until(lambda cloud: cloud.width, LADDER, output="obstacles")
    assert cloud.header.frame_id == OPTICAL_FRAME
    assert cloud_points(cloud)[:, 2].min() == pytest.approx(FRAME.distance, rel=0.25)
    assert distance(mounted.show(LADDER)) == pytest.approx(FRAME.distance, rel=0.2)
    mounted.wait_for_status("obstacles", "no odometry", LADDER)


def in_metres():
    metres = np.where(np.indices(MILLIMETRES.shape)[0] % 3, MILLIMETRES / 1000, np.nan)
    data = array("B", metres.astype("<f4").tobytes())
    return Image(encoding="32FC1", width=320, height=240, step=1280, data=data)


@pytest.mark.parametrize(
    "depth",
    [MILLIMETRES, in_metres(), compressed(MILLIMETRES, "16UC1; compressedDepth png", bytes(12))],
    ids=["16UC1", "32FC1 with NaN", "compressedDepth"],
)
def test_depth_gives_the_distance(mounted, depth):
    assert mounted.show_until(is_from_depth, LADDER, depth=depth)


def test_depth_that_is_not_aligned_is_registered(mounted):
    # A second camera at the same spot, upside down.
    depth = image_message(MILLIMETRES[::-1, ::-1], header_at(0, "infrared"))
    mounted.wait_for_status("obstacles", "does not join 'infrared'", LADDER, depth=depth)
    turn = TransformStamped(header=header_at(0), child_frame_id="infrared")
    turn.transform.rotation.z, turn.transform.rotation.w = 1.0, 0.0
    mounted.source("tf_static", TFMessage, LATCHED).publish(TFMessage(transforms=[turn]))
    mounted.wait_for_status("obstacles", "depth_camera_info", LADDER, depth=depth)
    mounted.source("depth_camera_info", CameraInfo, LATCHED).publish(
        info_message(CAMERA, depth.header)
    )
    assert mounted.show_until(is_from_depth, LADDER, depth=depth)


def test_unusable_depth_is_named_and_the_floor_takes_over(mounted):
    mounted.wait_for_status("obstacles", "depth_scale", LADDER, depth=MILLIMETRES // 1000 + 1)
    mounted.wait_for_status("obstacles", "/depth has 1 publisher", LADDER)
    assert distance(mounted.show(LADDER)) == pytest.approx(FRAME.distance, rel=0.2)
    mounted.unplug("depth")


def test_missing_calibration_withholds_the_cloud_and_no_range_gives_a_deep_obstacle(start):
    robot = start()
    robot.listen("obstacles")
    status = robot.wait_for_status("obstacles", "/camera_info has 0 publisher", LADDER)
    assert status.level == DiagnosticStatus.ERROR
    robot.source("camera_info", CameraInfo).publish(CameraInfo(width=640, height=480))
    status = robot.wait_for_status("obstacles", "holds no calibration", LADDER)
    assert status.level == DiagnosticStatus.ERROR
    assert not robot.received["obstacles"]

    robot.calibrate(mounted=False)
    no_depth = np.zeros_like(MILLIMETRES)
    cloud = robot.show_until(lambda cloud: cloud.width, LADDER, depth=no_depth, output="obstacles")
    assert cloud_points(cloud)[:, 2].min() < FRAME.distance < cloud_points(cloud)[:, 2].max()
    assert robot.show(LADDER).detections[0].results[0].pose.covariance[0] == -1
    robot.wait_for_status("obstacles", "cautious obstacle", LADDER)

    assert robot.set("camera_height", 0.5).successful
    assert distance(robot.show(LADDER)) == pytest.approx(FRAME.distance, rel=0.2)


def test_a_covered_lens_is_an_error_and_stops_the_clouds(mounted):
    black = np.zeros_like(LADDER)
    status = mounted.wait_for_status("camera", "lens covered", black)
    assert status.level == DiagnosticStatus.ERROR
    header = mounted.show(black, output="markers").markers[0].header
    assert not (mounted.answer("obstacles", header) or mounted.answer("clearing", header))
    assert mounted.show_until(lambda cloud: cloud.width, LADDER, output="obstacles")


def test_markers_name_each_object_and_go_with_it(mounted):
    x, _, width, _ = map(int, box_of(mounted.show(LADDER).detections[0]))
    half = cv2.getRectSubPix(LADDER, (320, 480), (x + width / 2, 239.5))
    tiles = cv2.resize(EMPTY_ROOM[::80, ::80], (640, 480), interpolation=cv2.INTER_NEAREST)
    for image, n_objects in ((np.hstack([half, half]), 2), (LADDER, 1), (tiles, 0)):
        markers = [mounted.show(image, output="markers") for _ in range(15)][-1].markers
        assert (markers[0].action, markers[0].ns) == (Marker.DELETEALL, "")
        assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)
        labels = [marker for marker in markers if marker.type == Marker.TEXT_VIEW_FACING]
        assert len(labels) == n_objects
        for label in labels:
            assert label.text.startswith("ladder") and label.text.endswith(" m")
            assert (label.lifetime.sec, label.header.frame_id) == (1, OPTICAL_FRAME)


@pytest.mark.parametrize("with_depth", [False, True])
def test_after_an_approach_the_ladder_has_its_true_place_and_height(start, with_depth):
    robot = start()
    robot.calibrate()
    for name in ("objects", "scan", "instances"):
        robot.listen(name)
    odometry = robot.source("tf", TFMessage)
    for index, (frame, pose) in islice(
        enumerate(zip(CLIP.frames(), CLIP.poses, strict=True)), 0, None, 4
    ):
        header = header_at(1000 + index / CLIP.rate)
        odometry.publish(odometry_transform(header, *pose))
        depth = frame.millimetres if with_depth else None
        array = robot.show(frame.image, header, depth, output="objects")
    # The clip's ladder stands on the origin, and is 1.8 m tall.
    ladder = min(array.detections, key=lambda one: abs(one.bbox.center.position.y))
    at = ladder.bbox.center.position
    assert (array.header.frame_id, ladder.results[0].hypothesis.class_id) == ("odom", "ladder")
    assert math.dist((at.x, at.y, at.z), (0, 0, 0.9)) < 0.15
    assert ladder.bbox.size.z == pytest.approx(1.8, rel=0.15)
    ids, scan = (
        wait_for(partial(robot.answer, name, header), name) for name in ("instances", "scan")
    )
    assert int(ladder.id) in np.frombuffer(ids.data, "<u2")
    assert scan.header.frame_id == "base_footprint" and math.isnan(scan.ranges[0])
    assert frame.distance - 0.5 < np.nanmin(scan.ranges) < frame.distance + 0.1
