import shutil
from dataclasses import replace

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from test.ros.robot import LADDER, compressed
from test.stored.samples import RELEASED_LADDER
from tools.rig import SECONDS_TO_START, NodeProcess, wait_for
from wiry_detector.methods.model_file import load_model, write_model
from wiry_detector.util.resources import resource

SHIPPED = resource("models", "indoor.npz")


def value_of(robot, name):
    answer = robot.call(GetParameters, "get_parameters", names=[name])
    return parameter_value_to_python(answer.values[0])


def test_integers_are_taken_for_floats_from_every_source(start, tmp_path):
    file = tmp_path / "parameters.yaml"
    file.write_text("/**:\n  ros__parameters:\n    camera_height: 1\n    heights: [0, 0]\n")
    robot = start("--params-file", str(file), track_timeout=2)
    assert robot.set("marker_lifetime", 1).successful
    values = [
        value_of(robot, name) for name in ("camera_height", "track_timeout", "marker_lifetime")
    ]
    assert repr([*values, *value_of(robot, "heights")]) == "[1.0, 2.0, 1.0, 0.0, 0.0]"


def test_the_parameter_file_and_the_remapping_of_0_1_0_work_unchanged(start):
    file, topic = RELEASED_LADDER.with_name("detector.yaml"), "camera/image_raw/compressed"
    robot = start("--params-file", str(file), "-r", f"image:={topic}")
    robot.listen("obstacles")
    robot.calibrate()
    robot.show_until(lambda cloud: cloud.width, compressed(LADDER), topic=topic, output="obstacles")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("min_score", value) for value in (True, "0.5", float("nan"), 1.5, 2, -1)),
        *(("heights", value) for value in ([5.0], [300, 100], [True, True], "ab", 7)),
        *(("model", value) for value in ("no_such_model", "", 3, __file__)),
        ("threads", 0),
        ("threads", 1.5),
        ("rotation", 45),
        ("reliability", "sure"),
        ("track_timeout", 99.0),
    ],
)
def test_a_bad_value_is_refused_by_name_and_the_old_one_kept(robot, name, value):
    before = value_of(robot, name)
    result = robot.set(name, value)
    assert not result.successful and name in result.reason
    assert value_of(robot, name) == before
    assert robot.show(LADDER).detections


def test_changes_take_hold_on_the_next_frame(start, tmp_path):
    robot = start()
    write_model(replace(load_model(RELEASED_LADDER), label="steps"), tmp_path / "steps.npz")
    for model, label in ((str(tmp_path / "steps.npz"), "steps"), (["ladder"], "ladder")):
        assert robot.set("model", model).successful
        assert robot.show(LADDER).detections[0].results[0].hypothesis.class_id == label
    assert robot.set("min_score", 1).successful
    assert not robot.show(LADDER).detections
    assert robot.set("min_score", 0.5).successful
    assert robot.set("heights", [900, 1100]).successful
    assert all(one.bbox.size_y > 400 for one in robot.show(LADDER).detections)


def test_model_paths_are_relative_to_the_working_directory_or_home(start, tmp_path):
    (tmp_path / "home").mkdir()
    shutil.copy(SHIPPED, tmp_path / "here.npz")
    shutil.copy(SHIPPED, tmp_path / "home" / "there.npz")
    robot = start(cwd=tmp_path, env={"HOME": str(tmp_path / "home")}, model="here.npz")
    assert robot.set("model", "~/there.npz").successful
    assert robot.show(LADDER).detections


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("model", "gone.npz", "{folder}/gone.npz"),
        ("min_score", 7.5, "min_score"),
        ("min_score", "high", "min_score"),
    ],
)
def test_a_bad_start_ends_with_one_line(tmp_path, name, value, reason):
    with NodeProcess(cwd=tmp_path, **{name: value}) as node:
        assert node.process.wait(SECONDS_TO_START) == 1
        (line,) = node.log.splitlines()
    assert reason.format(folder=tmp_path) in line


def test_a_late_subscriber_gets_the_classes_and_then_each_change(start):
    robot = start(model="seat,ladder")
    robot.listen("label_info")
    received = robot.received["label_info"]
    info = wait_for(lambda: received, "label_info")[0]
    assert sorted(one.class_name for one in info.class_map) == ["ladder", "seat"]
    assert [one.class_id for one in info.class_map] == [0, 1] and info.threshold == 0.5
    assert robot.set("model", "table").successful and robot.set("min_score", 0.75).successful
    wait_for(lambda: received[-1].threshold == 0.75, "the new threshold")
    assert [one.class_name for one in received[-1].class_map] == ["table"]
