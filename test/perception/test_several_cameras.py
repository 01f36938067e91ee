"""Cameras that share a robot's memory and odometry, and the settings that name them."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from test.perception.messages import MOUNTING, OPTICAL, Rig, transform
from tools.render.drive import CAMERA_HEIGHT, Drive, framework, robot_pose
from tools.render.room import Pose
from wiry_detector.errors import InputError
from wiry_detector.perception.objects import ObjectState
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.perception.rate_limit import RateLimit
from wiry_detector.perception.robot_memory import RobotMemory
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.tracking import ForwardClock
from wiry_detector.perception.viewpoint import Odometer

SEAT = framework()
LATE = {"pose": None, "pose_problem": Problem.LATE_TRANSFORM, "base": None}


def missed(_):
    return None


class Robot:
    """It stands 2.4 m before the seat. Each camera is turned by so many radians."""

    def __init__(self, required="", **yaws):
        self.yaws, self.drives, self.stamp, self.odometry = yaws, {}, 100.0, True
        settings, memory = (
            NodeSettings(cameras=list(yaws), required_cameras=required),
            RobotMemory(),
        )
        for name in yaws:
            drive = self.drives[name] = Drive([SEAT])
            drive.processor = FrameProcessor(drive.detector, settings.of_camera(name), memory)

    def run(self, seconds, yaw=0.0, **options):
        """At 5 Hz, of the cameras that are given options. Returns each one's last result."""
        for _ in range(round(5 * seconds)):
            results = {name: self._step(name, yaw, **own) for name, own in options.items()}
            self.stamp += 0.2
        return results

    def _step(self, name, yaw, late=0.0, **options):
        drive, turned = self.drives[name], yaw + self.yaws[name]
        base, own = (
            robot_pose(Pose(-2.4, 0, CAMERA_HEIGHT, a), drive.mount) for a in (yaw, turned)
        )
        placed = {
            "pose": replace(own, base=base.base) if self.odometry else None,
            "base": ("base", np.linalg.inv(base.base) @ own.camera),
        }
        drive.stamp = self.stamp - late
        return drive.step(-2.4, 0, turned, **placed | options)

    def empty_the_room(self):
        for drive in self.drives.values():
            drive.props = []


def ids(found):
    return [one.id for one in found]


@pytest.mark.parametrize("odometry", [True, False])
def test_an_object_is_one_in_both_cameras_and_in_the_clouds_of_a_third(odometry):
    robot = Robot(front=0.2, side=-0.2, rear=math.pi / 2)
    robot.odometry = odometry
    front, side, rear = robot.run(2, front={}, side={"late": 0.7}, rear={}).values()
    assert ids(front.tracked) == ids(side.tracked) == ids(rear.objects) == [1]
    assert len(rear.obstacles) == len(side.obstacles) > 0
    assert rear.objects[0].state is ObjectState.IN_VIEW


def test_an_object_keeps_its_id_as_it_passes_to_the_side_camera():
    robot = Robot(front=0, side=-1.3)
    assert ids(robot.run(1, front={}, side={})["front"].tracked) == [1]
    front, side = robot.run(1, 1.3, front={}, side={}).values()
    assert not front.tracked and ids(side.tracked) == ids(side.objects) == [1]


def test_a_camera_that_sees_an_empty_place_yields_to_a_slow_one_that_detects_the_object():
    robot = Robot(front=0, side=0.1)
    robot.run(2, front={}, side={})
    robot.drives["side"].props = []
    for _ in range(3):
        robot.run(0.2, front={"edit": lambda found: replace(found, score=0.3)})
        assert ids(robot.run(1.4, side={})["side"].objects) == [1]


def test_a_camera_that_looks_away_neither_hinders_nor_hastens_a_removal():
    def frames_until_removal(**cameras):
        robot = Robot(rear=math.pi / 2, front=0, twin=0)
        robot.run(2, front={})
        robot.empty_the_room()
        return next(n for n in range(40) if not robot.run(0.2, **cameras)["front"].objects)

    alone = frames_until_removal(front={})
    assert frames_until_removal(rear={}, front={}) == alone
    assert abs(frames_until_removal(twin={"late": 0.7}, front={}) - alone) <= 1


def test_a_grey_camera_does_not_take_coloured_bars_to_be_gone():
    robot = Robot(front=0, grey=0)
    robot.run(2, front={})
    grey = {"edit": missed, "spoil": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)}
    (kept,) = robot.run(9, grey=grey)["grey"].objects
    assert kept.state is ObjectState.UNDETECTABLE


@pytest.mark.parametrize("odometry", [True, False])
def test_what_a_dead_camera_saw_stays(odometry):
    robot = Robot(front=0, side=math.pi / 2)
    robot.odometry = odometry
    robot.run(1, front={}, side={})
    side = robot.run(7, side={})["side"]
    assert ids(side.objects) == [1] and len(side.obstacles) and not len(side.clearing)


@pytest.mark.parametrize("fault", [None, {"spoil": np.zeros_like}, {"pose": None}])
def test_a_faulty_camera_gives_no_clouds_and_stops_the_others_only_if_required(fault):
    for required in ("", "front"):
        robot = Robot(required, front=0, side=math.pi / 2)
        assert len(robot.run(1, front={}, side={})["side"].obstacles)
        results = robot.run(2.4, side={}, **{"front": fault} if fault else {})
        side = results.pop("side")
        assert (side.obstacles is None) == bool(required) and not dict(side.problems())
        assert all(one.obstacles is None for one in results.values())
        assert len(robot.run(0.4, front={}, side={})["side"].obstacles)


@pytest.mark.parametrize("pauses", [[1.1], [60], [2, 2], [60, 0, 0]])
@pytest.mark.parametrize("cameras", [["front"], ["front", "side"], ["side", "front"]])
def test_late_odometry_after_a_pause_in_the_images_empties_no_cloud(pauses, cameras):
    robot = Robot(front=0, side=math.pi / 2)
    n_points = len(robot.run(1, front={})["front"].obstacles)
    for pause in pauses:
        robot.stamp += pause
        results = robot.run(0.2, **dict.fromkeys(cameras, LATE))
        assert len(results.pop("front").obstacles) == n_points > 0
        assert all(one.obstacles is None for one in results.values())


def test_a_slow_camera_whose_odometry_has_ended_still_marks_what_it_sees():
    robot = Robot(front=0)
    assert not robot.run(1, 1.5, front={})["front"].objects
    for _ in range(3):
        robot.stamp += 2
        result = robot.run(0.2, front=LATE)["front"]
    assert len(result.obstacles)


def test_the_clock_keeps_time_beside_a_late_camera():
    clock = ForwardClock()
    for step in range(100):
        clock.advance(step / 10, "quick")
        clock.advance(step / 10 - 1, "late")
    assert clock.now == pytest.approx(9.9, abs=0.01)


@pytest.mark.parametrize("base", ["base_footprint", "chassis"])
def test_a_late_camera_adds_no_travel_and_a_reset_counts_once(base):
    quick = Rig(transform(base, "optical", (0, 0, 0.3), OPTICAL))
    late = Rig(
        transform(base, "rear", (0, 0, 0.3), OPTICAL),
        frame_id="rear",
        topics=("rear", ""),
        beside=quick,
    )
    odometer, unplaced = Odometer(), 0
    for step in range(40):
        quick.drive(10 + step / 10, x=1 + step / 10 if step < 20 else (step - 20) / 10, base=base)
        for rig, delay in ((late, 0.3), (quick, 0))[step < 3 :]:
            geometry = rig.see(10 + step / 10 - delay)
            unplaced += geometry.pose is None
            viewpoint = odometer.viewpoint(geometry)
    assert unplaced == 2 and geometry.pose.epoch == 1
    assert (viewpoint.x, viewpoint.travelled) == pytest.approx((4.8, 3.8))


def test_odometry_is_followed_without_frames():
    rig = Rig(MOUNTING)
    rig.drive(10, x=1)
    assert rig.odometry.latest_pose() is None and rig.see(10).pose
    rig.drive(11, x=0)
    pose = rig.odometry.latest_pose()
    assert (pose.stamp, pose.jump) == (11, Problem.ODOMETRY_RESET)


@pytest.mark.parametrize(("rate", "n_frames"), [(0, 300), (5, 50), (20, 200), (30, 300), (60, 300)])
def test_a_rate_limit_passes_its_share_of_a_jittering_camera(rate, n_frames):
    times = np.arange(300) / 30 + np.random.default_rng(0).uniform(0, 0.01, 300)
    limit = RateLimit()
    for _ in range(2):  # as a bag loops
        assert sum(limit.admit(now, rate) for now in times) == pytest.approx(n_frames, rel=0.05)


def test_each_camera_has_its_own_topics_and_settings():
    settings = NodeSettings(
        cameras="front, left",
        image_topic="color/image_raw",
        camera_info_topic="/camera/{camera}/info",
        depth_topic="/oak/depth,",
    ).changed({"rotation": 90, "left.rotation": 180, "left.max_rate": 5})
    front, left = map(settings.of_camera, settings.camera_names)
    assert (front.rotation, front.max_rate, left.rotation, left.max_rate) == (90, 0, 180, 5)
    topics = [
        one.topic(name) for one in (front, left) for name in ("image", "camera_info", "depth")
    ]
    assert topics == [
        *("front/color/image_raw", "/camera/front/info", "/oak/depth"),
        *("left/color/image_raw", "/camera/left/info", "left/depth"),
    ]
    assert settings.changed({"left.rotation": None}).of_camera("left").rotation == 90


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"cameras": ["a", "a"]}, "'a' twice"),
        *(({"cameras": ["a", name]}, "invalid name") for name in ("", "1st", "b c", "b/c", "é", 7)),
        ({"cameras": "a,,b"}, "invalid name"),
        ({"cameras": 0}, "list of names"),
        ({"max_rate": -1}, "max_rate must be from"),
        ({"a.max_rate": -1}, "a.max_rate must be from"),
        ({"a.min_score": 0.3}, "only its own"),
        ({"c.rotation": 90}, "not in cameras"),
        ({"required_cameras": "c"}, "not in cameras"),
        ({"image_topic": "/image"}, "share the image /image"),
        ({"depth_topic": "/x,/y,/z"}, "3 topics"),
        ({"cameras": "", "image_topic": "my image"}, "no valid name"),
    ],
)
def test_bad_cameras_are_refused(parameters, cause):
    with pytest.raises(InputError, match=cause):
        NodeSettings(cameras="a,b").changed(parameters)
