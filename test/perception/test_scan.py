"""The scan on rendered drives: only what is seen to be empty is free."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from tools.render.drive import Drive, framework, robot_pose
from tools.render.room import Pose
from wiry_detector.perception import scan
from wiry_detector.perception.mount import Mount
from wiry_detector.perception.problems import Problem
from wiry_detector.rendering.shapes import about_z

SEAT = framework()
DEGREES = np.degrees(scan.ANGLE_MIN + scan.ANGLE_STEP * np.arange(scan.N_RAYS))


def scanning(*props):
    drive = Drive(props)
    drive.outputs = ["scan"]
    return drive


def between(result, start, end):
    return result.scan.ranges[(start <= DEGREES) & (end >= DEGREES)]


def test_only_the_directions_in_the_picture_are_free():
    result = scanning().step(-2.4)
    assert result.scan.frame_id == "base_footprint"
    assert np.isposinf(between(result, -31, 31)).all()
    # The lens takes in 32.6 degrees on each side.
    assert np.isnan(result.scan.ranges[np.abs(DEGREES) > 32.6]).all()


@pytest.mark.parametrize("yaw", [0.0, 1.0, np.pi])
def test_each_ray_ends_on_the_nearest_footprint_in_view_or_not(yaw):
    drive = scanning(SEAT, SEAT.at(1.0, 0.7))
    drive.stay(1, -2.4)
    result = drive.step(-2.4, 0, yaw)
    assert len(result.objects) == 2
    for angle, measured in zip(
        np.radians(DEGREES[::5]) + yaw, result.scan.ranges[::5], strict=True
    ):
        steps = np.arange(1.8, 4.6, 0.01) if np.cos(angle) > 0.8 else []
        inside = (
            step
            for step in steps
            for one in result.objects
            if cv2.pointPolygonTest(
                one.footprint, (step * np.cos(angle) - 2.4, step * np.sin(angle)), False
            )
            > 0
        )
        if (expected := next(inside, None)) is None:
            assert not np.isfinite(measured)
        else:
            assert measured == pytest.approx(expected, abs=0.011)


def test_a_removed_object_s_direction_is_free_only_once_it_is_given_up():
    drive = scanning(SEAT)
    drive.stay(1, -2.4, pose=None)
    drive.stay(1, -2.4)
    drive.props = []
    assert all(np.isfinite(between(one, -5, 5)).all() for one in drive.results)
    assert np.isfinite(between(drive.stay(1, -2.4), -5, 5)).all()
    assert np.isposinf(between(drive.stay(2, -2.4), -5, 5)).all()


def test_a_detection_that_is_no_obstacle_yet_is_not_free():
    result = scanning(SEAT).step(-2.4, edit=lambda found: replace(found, score=0.3))
    assert not result.objects and np.isnan(between(result, -5, 5)).all()
    assert np.isposinf(between(result, 10, 30)).all()


def test_a_covered_part_of_the_picture_is_not_free_and_a_blind_camera_sends_no_scan():
    drive = scanning()
    result = drive.step(-2.4, spoil=lambda image: image * (np.arange(320)[:, None] < 160))
    assert np.isnan(between(result, -180, 0)).all() and np.isposinf(between(result, 6, 30)).all()
    assert np.isnan(drive.step(-2.4, spoil=np.zeros_like).scan.ranges).all()
    assert drive.stay(2, -2.4, spoil=np.zeros_like).scan is None


def test_a_frozen_picture_frees_nothing():
    drive = scanning()
    for yaw in (0, 0.1, 0.2):
        result = drive.step(-2.4, pose=robot_pose(Pose(-2.4, 0, 0.3, yaw), drive.mount))
    assert result.scan is None or np.isnan(result.scan.ranges).all()


@pytest.mark.parametrize("pitch", [0.7, np.pi / 2])
def test_a_camera_that_cannot_see_to_the_end_of_the_range_frees_nothing(pitch):
    drive = scanning()
    drive.mount = Mount.from_angles(0.3, pitch)
    assert np.isnan(drive.step(-2.4).scan.ranges).all()


def test_a_robot_inside_a_footprint_gets_ranges_that_nav2_keeps():
    drive = scanning(SEAT)
    drive.stay(1, -2.4)
    ranges = drive.step(0.2, edit=lambda _: None).scan.ranges.astype(np.float32)
    assert ((ranges > scan.RANGE_MIN) & (ranges < 0.06)).all()


def test_another_camera_s_directions_are_free_only_while_it_sends_frames():
    drive, sideways = scanning(), np.eye(4)
    sideways[:3, :3] = about_z(np.pi / 2)
    in_base = sideways @ robot_pose(Pose(0, 0, 0.3, 0), drive.mount).camera
    drive.step(-2.4, 0, np.pi / 2, frame_id="left", base=("base_footprint", in_base))
    both = drive.step(-2.4)
    assert np.isposinf(between(both, 60, 120)).all() and np.isposinf(between(both, -30, 30)).all()
    assert np.isnan(between(both, 33, 57)).all()
    assert np.isnan(between(drive.stay(0.4, -2.4), 33, 180)).all()


def test_without_a_base_frame_there_is_no_scan_and_the_diagnostics_say_so():
    result = scanning(SEAT).step(-2.4, base=None)
    assert result.scan is None and Problem.NO_BASE in dict(result.problems())
