"""Calibration, mounting, depth and scans."""

from types import SimpleNamespace as Fields

import cv2
import numpy as np
import pytest

from test.perception.messages import (
    MOUNTING,
    OPTICAL,
    K,
    Rig,
    depth_message,
    header,
    info,
    matrix,
    transform,
    turn,
)
from wiry_detector.errors import InputError
from wiry_detector.perception.camera import Camera
from wiry_detector.perception.mount import Mount
from wiry_detector.perception.problems import Problem


@pytest.mark.parametrize(
    ("model", "terms"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.002, -0.001, 0.01]),
        ("rational_polynomial", [0.5, -0.1, 0.001, 0.002, 0.02, 0.8, 0.05, 0.01]),
        ("rational_polynomial", [0.5, -0.1, 0, 0, 0.02, 0.8, 0.05, 0.01, 0, 0, 0, 0, 0.01, -0.02]),
        ("equidistant", [-0.05, 0.02, -0.01, 0.003]),
    ],
)
def test_distortion_agrees_with_opencv_both_ways(model, terms):
    rays = np.random.default_rng(0).uniform((-0.7, -0.5, 1), (0.7, 0.5, 1), (50, 3))
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(rays[:, None], np.zeros(3), np.zeros(3), K, np.array(terms))[0][:, 0]
    camera = Camera.from_info(info(distortion_model=model, d=terms))
    assert camera.pixels(rays) == pytest.approx(pixels, abs=1e-6)
    assert camera.rays(pixels) == pytest.approx(rays, abs=1e-3)


def test_distortion_does_not_fold_points_from_beside_the_camera_into_view():
    camera = Camera.from_info(info(d=[-0.1, 0, 0, 0, 0]))
    assert camera.pixels(np.array([[3.1, 0, 1]]))[0, 0] > camera.width


@pytest.mark.parametrize(
    ("topic", "setting", "focal"),
    [
        ("/camera/image_rect_color/compressed", False, 400),
        ("/zed/rgb/color/rect/image", False, 400),
        ("/direct/corrected/image_raw", False, 500),
        ("/camera/image_raw", True, 400),
    ],
)
def test_rectified_images_follow_the_projection(topic, setting, focal):
    rig = Rig(topics=(topic, ""))
    rig.add("camera_info", info(d=[0.3, 0, 0, 0, 0]))
    camera = rig.see(rectified=setting).camera
    assert (camera.fx, bool(camera.distortion)) == (focal, focal == 500)


def test_either_matrix_serves_a_camera_without_distortion():
    assert Camera.from_info(info(p=[0] * 12), rectified=True).fx == 500
    assert Camera.from_info(info(k=[0] * 9)).fx == 400


def test_binning_a_region_and_a_scaled_image():
    region = Fields(x_offset=160, y_offset=120, width=320, height=240)
    camera = Camera.from_info(info(roi=region, binning_x=2, binning_y=2))
    assert camera == Camera(160, 120, 250, 255, 79.5, 59.5)
    assert camera.fitted((240, 320)) == Camera(320, 240, 500, 510, 159.5, 119.5)
    with pytest.raises(InputError, match="160x120, the image is 640x360"):
        camera.fitted((360, 640))


@pytest.mark.parametrize(
    "changes",
    [
        {"k": [0] * 9, "p": [0] * 12},
        {"d": [np.nan]},
        {"distortion_model": "omni", "d": [0.1]},
        {"k": matrix(1, 1, 0, 0)},
        {"k": matrix(1, 1, 320, 240)},
        {"k": matrix(250, 250, 160, 120)},
        {"k": matrix(620, 620, 400, 300)},
        {"k": matrix(460, 460, 320, 180)},
        {"k": matrix(610, 610, 424, 240)},
        {"k": matrix(3750, 3750, 1917, 1437)},
        {"roi": Fields(x_offset=100, y_offset=0, width=640, height=480)},
    ],
)
def test_a_calibration_that_cannot_be_the_images_gives_no_geometry(changes):
    rig = Rig(MOUNTING)
    rig.add("camera_info", info(**changes))
    assert rig.see() is None and list(rig.problems) == [Problem.NO_CALIBRATION]


@pytest.mark.parametrize("centre", [(366, 238), (376, 144), (320, 110)])
def test_a_lens_off_centre_and_a_crop_are_accepted(centre):
    assert Camera.from_info(info(k=matrix(500, 500, *centre))).cx == centre[0]


def test_another_cameras_info_is_passed_over_or_refused():
    rig = Rig(MOUNTING, transform("optical", "ir_optical", (0.015, 0, 0)))
    rig.add("camera_info", info("ir_optical", k=matrix(380, 380, 320, 240)))
    assert rig.see().camera.fx == 500
    rig = Rig(MOUNTING, transform("optical", "ir_optical", (0.015, 0, 0)), frame_id="ir_optical")
    rig.frame_id = "optical"
    assert rig.see() is None and "that of 'ir_optical'" in rig.problems[Problem.NO_CALIBRATION]


def test_a_right_image_in_the_left_cameras_frame_is_moved_by_the_baseline():
    rig = Rig(frame_id="left_optical")
    rig.add("camera_info", info("left_optical", p=[400, 0, 320, -48, 0, 400, 240, 0, 0, 0, 1, 0]))
    assert rig.see().to_header_frame(np.array([0, 0, 2.0])) == pytest.approx([0.12, 0, 2])


def test_the_mounting_from_transforms_equals_that_from_parameters():
    rig = Rig(
        transform("base_footprint", "base_link", (0, 0, 0.1)),
        transform("base_link", "head", (0.2, 0, 0.4), turn("yz", [0.2, 1])),
        transform("/head", "optical", rotation=OPTICAL),
    )
    mount = rig.see().mount
    assert mount.height == pytest.approx(0.5)
    assert mount.rotation == pytest.approx(Mount.from_angles(0.5, pitch=0.2).rotation)
    assert rig.see(camera_height=2).mount.height == 2


@pytest.mark.parametrize("pitch", [-0.4, 0, 0.5, 1.3])
@pytest.mark.parametrize("rotation", [0, 90, 180])
@pytest.mark.parametrize("body", [True, False])
def test_a_body_frame_is_told_from_an_optical_one_by_its_pose(pitch, rotation, body):
    pose = turn("xy", [np.radians(rotation), pitch], (0, 0, 0, 1) if body else OPTICAL)
    rig = Rig(transform("base_footprint", "camera_link", (0, 0, 0.3), pose), frame_id="camera_link")
    geometry = rig.see(rotation=rotation)
    assert geometry.mount.rotation == pytest.approx(
        Mount.from_angles(0.3, pitch, rotation).rotation
    )
    ahead = geometry.to_header_frame(np.array([0, 0, 2.0]))
    assert ahead == pytest.approx([2, 0, 0] if body else [0, 0, 2])


@pytest.mark.parametrize(
    ("transforms", "rotation", "problem"),
    [
        ([], 0, Problem.NO_MOUNTING),
        ([transform("a", "optical"), transform("optical", "a")], 0, Problem.NO_MOUNTING),
        ([transform("base_link", "optical", (0, 0, 1), (0, 0, 0, 0))], 0, Problem.NO_MOUNTING),
        ([transform("base_footprint", "optical", rotation=OPTICAL)], 0, Problem.BAD_MOUNTING),
        ([transform("base_footprint", "optical", (0, 0, 300), OPTICAL)], 0, Problem.BAD_MOUNTING),
        ([transform("base_footprint", "optical", (0, 0, 1))], 0, Problem.BAD_MOUNTING),
        ([MOUNTING], 180, Problem.BAD_MOUNTING),
    ],
)
def test_a_useless_mounting_is_explained(transforms, rotation, problem):
    rig = Rig(*transforms)
    rig.add("depth", depth_message())
    geometry = rig.see(rotation=rotation)
    assert geometry.mount.height is None and problem in rig.problems
    assert (geometry.depth is None) == (problem is Problem.BAD_MOUNTING)


def test_camera_height_does_not_excuse_an_optical_frame_that_points_up():
    rig = Rig(transform("base_footprint", "optical", (0, 0, 1)))
    assert rig.see(camera_height=1).mount.height is None and Problem.BAD_MOUNTING in rig.problems


def test_robots_that_share_tf_keep_to_their_own_frames():
    rig = Rig(
        transform("map", "odom", (5, 0, 0)),
        transform("odom", "base_footprint", (0, 0, -1)),
        transform("map", "two/odom"),
        transform("two/base_link", "two/base_footprint", (0, 0, -0.13)),
        transform("two/base_link", "optical", (0, 0, 0.17), OPTICAL),
    )
    rig.drive(1, x=2, base="two/base_link", fixed="two/odom")
    geometry = rig.see(1)
    assert geometry.mount.height == pytest.approx(0.3) and not rig.problems
    assert (geometry.pose.fixed_frame, geometry.pose.base[0, 3]) == ("two/odom", 2)


def test_unaligned_depth_needs_its_transform_and_its_camera_info():
    rig = Rig(MOUNTING)
    rig.add("depth", depth_message(frame_id="infrared"))
    assert rig.see().depth is None and "does not join" in rig.problems[Problem.NO_DEPTH]
    rig.add("tf_static", Fields(transforms=[transform("optical", "infrared", (0.05, 0, 0))]))
    rig.add("depth_camera_info", info("optical"))
    assert rig.see().depth is None and "depth_camera_info" in rig.problems[Problem.NO_DEPTH]
    rig.add("depth_camera_info", info("infrared"))
    assert rig.see().depth.pose[0, 3] == pytest.approx(0.05)


def test_depth_in_the_images_frame_is_read_by_its_own_calibration():
    rig, millimetres = Rig(MOUNTING), np.zeros((480, 640))
    millimetres[240, 420] = 2000
    rig.add("depth", depth_message(millimetres=millimetres))
    for frame_id, x in (("other_optical", 0.4), ("camera_link", 0.8), ("optical", 0.8)):
        rig.add("depth_camera_info", info(frame_id, k=matrix(250, 250, 320, 240)))
        geometry = rig.see()
        pixels, points = geometry.depth.sample((319.5 + 250 * x - 8, 232, 16, 16), geometry.camera)
        assert points[0] == pytest.approx([x, 0, 2], abs=0.005) and len(pixels) == 1


def test_depth_in_the_wrong_unit_is_refused_until_it_is_scaled():
    rig = Rig(MOUNTING)
    rig.add("depth", depth_message(millimetres=15))
    assert rig.see().depth is None and "depth_scale" in rig.problems[Problem.NO_DEPTH]
    assert rig.see(depth_scale=0.1).depth.metres[0, 0] == pytest.approx(1.5)


@pytest.mark.parametrize("pixels", [None, 0, 65535, np.zeros((0, 0))])
def test_dropped_or_empty_depth_is_missing_and_reported(pixels):
    rig = Rig(MOUNTING)
    assert rig.see(100) and Problem.NO_DEPTH not in rig.problems
    rig.add("depth", depth_message(101))
    assert rig.see(101).depth is not None
    if pixels is not None:
        rig.add("depth", depth_message(101.1, millimetres=pixels))
    geometry = rig.see(101.1)
    assert geometry.depth is None and Problem.NO_DEPTH in rig.problems


def test_depth_is_paired_by_the_nearest_stamp_of_this_pass():
    rig, messages = Rig(), [depth_message(stamp) for stamp in (101, 101.03, 101.06)]
    for message in messages:
        rig.add("depth", message)
    assert rig.depths.nearest(101.04, 0.05) is messages[1]
    assert rig.depths.nearest(101.2, 0.05) is None
    rig.add("depth", depth_message(100))
    assert rig.depths.nearest(101.03, 0.05) is None


def test_an_image_waits_only_for_depth_that_is_about_to_arrive():
    rig = Rig()
    for stamp in (100.6, 100.8, 101):
        rig.add("depth", depth_message(stamp))
    waits = [rig.awaits(stamp) == ["depth"] for stamp in (101, 101.1, 101.18, 101.2, 103)]
    assert waits == [False, False, True, True, False]


def test_depth_and_a_scan_of_another_moment_move_with_the_robot():
    rig = Rig(MOUNTING, transform("base_footprint", "laser", (0.1, 0, 0.2)))
    rig.drive(1.0, x=0.0)
    rig.drive(1.1, x=0.1)
    rig.add("depth", depth_message(1.06))
    limits = {"angle_min": -1.0, "angle_increment": 0.5, "range_min": 0.1, "range_max": 10}
    rig.add("scan", Fields(header=header(1, "laser"), ranges=[np.inf, 0, 2, np.nan, 10], **limits))
    geometry = rig.see(1.1)
    assert geometry.depth.pose[:3, 3] == pytest.approx([0, 0, -0.04])
    assert geometry.scan == pytest.approx(np.array([[0, 0.1, 2]]))
    assert rig.see(2).scan is None and Problem.NO_SCAN in rig.problems
