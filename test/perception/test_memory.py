"""The object memory on rendered drives with scripted detections, judged by the costmap it gives."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from test.perception.messages import new
from test.perception.stage import detection
from tools.render.drive import CAMERA_HEIGHT, SMALL_CAMERA, Drive, blocks, framework, robot_pose
from tools.render.room import Pose
from wiry_detector.perception.depth import DepthImage
from wiry_detector.perception.mount import Mount
from wiry_detector.perception.objects import ObjectState
from wiry_detector.perception.output_messages import OUTPUTS
from wiry_detector.perception.problems import Problem

SEAT = framework()
NO_ODOMETRY = {"pose": None, "pose_problem": Problem.NO_ODOMETRY}


def missed(_):
    return None


def scoring(score):
    return lambda found: replace(found, score=score)


def screen(height, x=-0.6, left=1.0, right=-1.0):
    return blocks([((x, right, 0), (x + 0.05, left, height))], (200, 120, 60))


def believed(drive, x, y=0.0, yaw=0.0, **changes):
    return replace(robot_pose(Pose(x, y, CAMERA_HEIGHT, yaw), drive.mount), **changes)


def watching(x=-2.4, seconds=2.0, rate=5.0, **options):
    drive = Drive([SEAT], rate)
    drive.stay(seconds, x, **options)
    assert drive.costmap.cover(SEAT) == 1
    return drive


def assert_kept(drive, state=None):
    assert drive.events() == ["appeared"] and drive.costmap.cover(SEAT) == 1
    assert state in (None, drive.results[-1].objects[0].state)


def test_a_footprint_holds_the_object_and_tightens_as_the_robot_nears():
    drive = Drive([SEAT])
    results = [drive.step(x) for x in np.arange(-4, -0.4, 0.15)]
    first, last = results[0].objects[0], results[-1].objects[0]
    assert first.footprint[:, 0].min() < 0 and first.footprint[:, 0].max() > 0.5
    assert cv2.contourArea(last.footprint) < 0.7 * cv2.contourArea(first.footprint)
    assert last.covariance[0, 0] < first.covariance[0, 0] / 2
    assert last.centre[:2] == pytest.approx((0.25, 0), abs=0.1)
    assert last.size[2] == pytest.approx(0.85, rel=0.15)
    assert_kept(drive)
    assert drive.costmap.overshoot(SEAT) < 0.25


def test_turning_away_leaves_the_object_in_its_place_in_every_cloud():
    drive = watching()
    for yaw in np.arange(0.2, 1.3, 0.2):
        drive.step(-2.4, 0, yaw)
    drive.costmap.cells.clear()
    drive.stay(4, -2.4, 0, 1.2)
    assert_kept(drive, ObjectState.OUT_OF_VIEW)
    assert drive.costmap.overshoot(SEAT) < 0.4


def test_passing_by_gives_up_no_part_of_it():
    drive = Drive([SEAT])
    for x in np.arange(-3, 0.5, 0.15):
        drive.step(x, -0.9)
    assert_kept(drive)


@pytest.mark.parametrize("depth", [False, True])
@pytest.mark.parametrize(
    ("first", "then"), [(-2.4, -2.4), (-1.0, -1.0), (-2.4, -1.6), (-0.5, -0.5)]
)
def test_a_removed_object_leaves_no_cell_and_its_neighbour_stays(first, then, depth):
    neighbour = SEAT.at(1.8, 1.2)
    drive = Drive([SEAT, neighbour])
    drive.stay(2, first, depth=depth)
    drive.props = [neighbour]
    assert len(drive.stay(1.4, then, depth=depth).objects) == 2
    assert len(drive.stay(1.4, then, depth=depth).objects) == 1
    assert drive.costmap.cover(neighbour) == 1 and drive.costmap.overshoot(neighbour) < 0.9
    assert len(drive.step(then, depth=depth).clearing) > 100
    assert len(drive.stay(3.2, then, depth=depth).clearing) == 0


@pytest.mark.parametrize("removed", [False, True])
def test_a_place_that_is_too_near_to_fit_the_image_is_judged_by_the_bars(removed):
    tall = framework(0.5, 1.8)
    drive = Drive([tall])
    drive.stay(2, -3.2, edit=lambda found: replace(found, label="ladder"))
    drive.props = [] if removed else [tall]
    drive.stay(7, -1.1, edit=missed)
    assert drive.costmap.cover(tall) == (not removed) == bool(drive.costmap.cells)


@pytest.mark.parametrize(("gap", "odometry"), [(0, NO_ODOMETRY), (8, {})])
def test_an_object_keeps_its_height_once_images_cut_its_top(gap, odometry):
    def short_of_the_edge(found):
        x, y, width, height = found.box
        return replace(found, box=(x, max(y, gap), width, height - max(gap - y, 0)))

    drive = Drive([framework(0.5, 1.4)])
    for x in np.arange(-3, -1, 0.2):
        result = drive.step(x, edit=short_of_the_edge, **odometry)
    assert result.objects[0].size[2] == pytest.approx(1.4, rel=0.1)


def darkened(image):
    return np.where(np.arange(320)[:, None] > 100, np.uint8(12), image)


@pytest.mark.parametrize(
    "spoil",
    [
        darkened,
        lambda image: cv2.convertScaleAbs(image, alpha=6, beta=60),
        lambda image: cv2.GaussianBlur(image, (0, 0), 10),
    ],
    ids=["covered", "glare", "defocus"],
)
def test_a_bad_picture_proves_nothing_and_is_reported(spoil):
    drive = watching()
    result = drive.stay(4, -2.4, edit=missed, spoil=spoil)
    assert_kept(drive, ObjectState.BAD_PICTURE)
    assert Problem.NOT_JUDGED in dict(result.problems()) and result.health.fault


def test_a_blind_camera_sends_no_cloud():
    result = watching().stay(2, -2.4, edit=missed, spoil=np.zeros_like)
    assert result.obstacles is None and result.clearing is None
    assert Problem.BLIND in dict(result.problems())


def test_a_frozen_picture_does_not_carry_its_object_round():
    drive = watching()
    for yaw in np.arange(0.1, 1.5, 0.1):
        drive.step(-2.4, pose=believed(drive, -2.4, 0, yaw))
    assert drive.events() == ["appeared"]
    assert drive.results[-1].objects[0].centre[:2] == pytest.approx((0.25, 0), abs=0.15)


@pytest.mark.parametrize(
    ("x", "depth", "state"),
    [
        (-2.4, False, ObjectState.OCCUPIED),
        (-2.4, True, ObjectState.OCCUPIED),
        (-5.0, False, ObjectState.UNDETECTABLE),
        (-0.35, False, ObjectState.OUT_OF_VIEW),
    ],
)
def test_the_detectors_silence_alone_removes_nothing(x, depth, state):
    drive = watching(depth=depth)
    drive.stay(7, x, edit=missed, depth=depth)
    assert_kept(drive, state)


@pytest.mark.parametrize(("x", "depth"), [(-2.4, False), (-1.8, False), (-2.4, True)])
def test_a_hidden_object_stays(x, depth):
    drive = watching(-2.4, depth=depth)
    slats = [screen(0.9, left=y + 0.1, right=y) for y in np.arange(-0.3, 0.25, 0.1)]
    drive.scenery = slats[::2] + [replace(one, colour=(250, 250, 90)) for one in slats[1::2]]
    drive.stay(4, x, depth=depth)
    assert_kept(drive, ObjectState.HIDDEN)


def test_a_half_hidden_object_keeps_its_whole_footprint():
    table = framework(1.0, 0.75)
    drive = Drive([table])
    drive.stay(1, -2.4, edit=lambda found: replace(found, label="table"))
    drive.scenery = [screen(1.5, right=0.0)]
    drive.stay(4, -2.4, edit=lambda found: replace(found, label="table"))
    assert drive.events() == ["appeared"] and drive.costmap.cover(table) == 1


@pytest.mark.parametrize("metres", [None, np.zeros((240, 320), np.float32)], ids=["none", "zeros"])
def test_what_depth_has_shown_stays_while_depth_is_missing(metres):
    drive = watching(depth=True)
    drive.props = []
    image = None if metres is None else DepthImage(metres, SMALL_CAMERA)
    for _ in range(20):
        drive.step(-2.4, metres=image)
    assert_kept(drive, ObjectState.NO_DEPTH)


def test_a_slow_camera_needs_more_than_a_few_misses():
    drive = watching(seconds=3, rate=1)
    drive.props = []
    assert drive.stay(4, -2.4).objects
    assert not drive.stay(2, -2.4).objects


def test_an_object_that_the_detector_no_longer_seeks_stays():
    drive = watching()
    drive.props, drive.detector.labels = [], ["ladder"]
    drive.stay(4, -2.4)
    assert_kept(drive, ObjectState.UNDETECTABLE)


def test_nothing_is_removed_while_the_detector_may_be_at_its_limit():
    drive = watching()
    drive.props = [SEAT.at(2.0, y) for y in (-2.4, -1.7, -1.0, 1.0, 1.7, 2.4)]
    drive.stay(4, -2.4)
    assert "removed" not in drive.events() and drive.costmap.cover(SEAT) == 1


@pytest.mark.parametrize(
    ("score", "n_frames"), [(0.92, 1), (0.75, 2), (0.5, 7), (0.45, 14), (0.35, None)]
)
def test_evidence_adds_up(score, n_frames):
    drive = Drive([SEAT], rate=10)
    drive.stay(3, -2.4, edit=scoring(score))
    first = next((n for n, one in enumerate(drive.results, 1) if one.objects), None)
    assert first == n_frames
    assert len(drive.results[-1].detections) == (score >= 0.5)


def test_one_stray_box_does_not_bring_a_far_detection_near():
    def lengthened(found):
        x, y, width, height = found.box
        return replace(found, box=(x, y, width, height + 10), score=0.55)

    drive = Drive([SEAT], rate=10)
    assert drive.stay(1.5, -7, edit=scoring(0.6)).tracked[0].confirmed
    assert not drive.step(-7, edit=lengthened).objects
    assert drive.stay(1, -7, edit=lengthened).objects


def test_weak_detections_add_up_while_a_slow_camera_swings():
    drive = Drive([SEAT], rate=3)
    for yaw in (0.3, -0.1, 0.3):
        drive.step(-2.4, 0, yaw, edit=scoring(0.55))
    assert drive.events() == ["appeared"]


def test_a_board_that_hides_the_feet_does_not_push_the_obstacle_back():
    drive = Drive([SEAT])
    drive.scenery = [screen(0.14, x=-0.15)]
    drive.stay(1, -2.2)
    assert drive.costmap.cover(SEAT) == 1
    result = [drive.step(x) for x in np.arange(-2.2, -0.95, 0.1)][-1]
    assert_kept(drive)
    assert not result.tracked[0].distance > 1.25


def test_shelves_along_a_far_wall_do_not_reach_the_robot():
    shelves = detection(5, 0, 310, 136, label="rack", shape=(240, 320))
    (found,) = Drive([SEAT.at(5, 0)]).step(1.4, edit=lambda _: shelves).objects
    assert found.footprint[:, 0].min() > 2.4


def test_a_window_is_no_obstacle():
    drive = Drive([blocks([((0, -0.4, 0.9), (0.02, 0.4, 1.6))], (30, 30, 30))])
    for depth in (False, True):
        result = drive.stay(1, -2.8, depth=depth)
        assert result.tracked and not result.objects and len(result.obstacles) == 0


def test_an_object_keeps_its_id_and_its_usual_class():
    drive = watching()
    drive.stay(0.6, -2.4, edit=lambda found: replace(found, label="ladder"))
    drive.stay(3, -2.4, 0, 1.2)
    result = drive.step(-2.0, 0.3)
    assert [(one.id, one.label) for one in result.objects] == [(1, "seat")]
    assert {one.id for result in drive.results for one in result.tracked} == {1}


@pytest.mark.parametrize("tilt", [-1, 1])
def test_drift_and_a_wrong_tilt_neither_split_nor_lose_objects(tilt):
    seats = [SEAT, SEAT.at(0.3, 0.9)]
    drive = Drive(seats)
    wrong = Mount.from_angles(CAMERA_HEIGHT, np.radians(tilt))
    path = [*np.arange(-3.6, -1, 0.2), *np.arange(-1, -3.6, -0.2), *np.arange(-3.6, -1.3, 0.2)]
    for index, x in enumerate(path):
        pose = robot_pose(Pose(x * 1.02, 0.4 + 0.004 * index, CAMERA_HEIGHT, 0.002 * index), wrong)
        drive.step(x, 0.4, pose=pose, mount=wrong)
    assert drive.events() == ["appeared"] * 2
    assert min(map(drive.costmap.cover, seats)) >= 0.5


def test_a_seat_before_a_remembered_one_is_another():
    drive, nearer = watching(), SEAT.at(-1.0, 0.05)
    drive.stay(2, -2.4, 0, 1.2)
    drive.props, drive.scenery = [nearer], [SEAT]
    drive.stay(4, -2.4)
    assert drive.events() == ["appeared"] * 2
    assert drive.costmap.cover(SEAT) == drive.costmap.cover(nearer) == 1


def test_a_moved_object_keeps_its_id_and_its_old_place_is_cleared_by_a_look():
    drive = watching()
    for y in np.arange(0.1, 1.05, 0.1):
        drive.props = [SEAT.at(0, y)]
        drive.step(-2.4)
    assert drive.costmap.cover(SEAT) == 1
    assert [one.id for one in drive.stay(3, -2.4).objects] == [1]
    assert drive.costmap.cover(drive.props[0]) == 1
    assert drive.costmap.overshoot(drive.props[0]) < 0.45


def test_without_odometry_there_are_obstacles_and_no_clearing():
    drive = watching(**NO_ODOMETRY)
    drive.props = []
    assert len(drive.stay(2, -2.4, **NO_ODOMETRY).obstacles) == 0
    assert drive.events() == ["appeared", "forgotten"]
    assert not any(len(one.clearing) for one in drive.results)


def test_marks_from_before_the_first_transform_are_cleared_with_the_rest():
    drive = watching(seconds=0.4, **NO_ODOMETRY)
    assert [one.id for one in drive.stay(1, -2.4).objects] == [1]
    drive.props = []
    drive.stay(3, -2.4)
    assert not drive.costmap.cells


def test_a_late_transform_moves_and_erases_nothing():
    drive = watching()
    cells = set(drive.costmap.cells)
    result = drive.stay(0.6, -2.2, 0, 0.1, pose=None, pose_problem=Problem.LATE_TRANSFORM)
    assert result.cloud_frame.name == "odom" and len(result.obstacles) and result.clearing is None
    assert result.tracked[0].id == 1 and drive.costmap.cells == cells


def test_after_a_reset_of_odometry_objects_stay_where_they_were():
    drive = watching()
    drive.step(-2.4, 0, 1.2)
    drive.costmap.cells.clear()
    reset = {"epoch": 1, "jump": Problem.ODOMETRY_RESET}
    drive.stay(1, -2.4, 0, 1.2, pose=believed(drive, 0, **reset))
    drive.stay(1, -2.4, pose=believed(drive, 0, 0, -1.2, **reset))
    assert_kept(drive, ObjectState.IN_VIEW)
    assert drive.costmap.overshoot(SEAT) < 0.4


def test_a_looping_bag_finds_its_objects_again():
    drive = Drive([SEAT])
    for epoch in range(2):
        drive.stamp = 100.0
        for x in np.arange(-3, -1.5, 0.2):
            pose = believed(drive, x, epoch=epoch, jump=Problem.TIME_JUMP)
            assert len(drive.step(x, pose=pose).obstacles)
    assert_kept(drive)


@pytest.mark.parametrize(("x", "kept"), [(-2.4, True), (-5.0, False)])
def test_an_old_object_is_forgotten_without_clearing_unless_it_is_near(x, kept):
    drive = watching()
    drive.stamp += 700
    result = drive.stay(1, x, 0, 1.2)
    assert bool(result.objects) == kept and drive.costmap.cover(SEAT) == 1


def test_a_far_object_is_an_outline_and_then_forgotten():
    drive = watching()
    near, far, gone = (len(drive.stay(0.6, x, edit=missed).obstacles) for x in (-3, -9, -17))
    assert near > 3 * far > gone == 0 and drive.events() == ["appeared", "forgotten"]


def test_an_unknown_floor_gives_no_distance_and_a_deep_obstacle():
    for bounds in (None, (0.17, 0.5)):
        drive = Drive([SEAT])
        result = drive.stay(1, -2.4, mount=replace(drive.mount, height=None, height_bounds=bounds))
        assert result.tracked[0].position is None and drive.costmap.cover(SEAT) == 1
        assert Problem.NOT_RANGED in dict(result.problems())


def test_a_part_is_an_obstacle_only_by_depth():
    def as_part(_):
        return replace(detection(133, 100, 5, 20, label="handle", shape=(240, 320)), is_part=True)

    drive = Drive([SEAT])
    assert not drive.stay(1, -2.4, edit=as_part).objects
    (part,) = drive.stay(1, -2.4, edit=as_part, depth=True).objects
    assert part.centre[:2] == pytest.approx((0.02, 0.23), abs=0.05) and part.size[1] < 0.1


def test_markers_tell_remembered_objects_from_those_in_view():
    def markers(result):
        message = OUTPUTS["markers"].build(new, result, new("std_msgs/Header"))
        return [(one.ns, one.action, one.text) for one in message.markers]

    drive = watching()
    seen, remembered = markers(drive.step(-2.4)), markers(drive.stay(1, -2.4, 0, 1.2))
    # rviz deletes all markers only if the namespace is empty.
    assert seen == [
        ("", 3, ""),
        ("footprint", 0, ""),
        ("box", 0, ""),
        ("label", 0, "seat #1 0.99 2.4 m"),
    ]
    assert remembered[1:] == [
        ("remembered", 0, ""),
        ("box", 0, ""),
        ("remembered_label", 0, "seat #1, out of view"),
    ]
