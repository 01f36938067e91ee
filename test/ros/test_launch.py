"""Each launch file under the real `ros2 launch`, and the tutorial from a camera to Nav2."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack

import pytest

from test.checkout import build_workspace
from test.pages import commands
from test.stored.samples import RELEASED_LADDER
from tools.rig import SECONDS_TO_START, NodeProcess, Peer, wait_for

TUTORIAL = "tutorials/camera-to-nav2.md"


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    if not shutil.which("ros2"):
        pytest.skip("needs the `ros2` command, which the wheels of ROS 2 lack")
    return build_workspace(tmp_path_factory.mktemp("workspace"))


@pytest.fixture
def launch(env, tmp_path):
    """Runs a line of shell until the node has found a ladder, and gives that detection."""
    log = tmp_path / "launch.log"

    def stop(process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
        process.wait(30)
        print(log.read_text())

    def start(line, namespace="/", ranged=True, topic="detections"):
        output = stack.enter_context(log.open("w"))
        options = {"stdout": output, "stderr": output, "start_new_session": True}
        process = subprocess.Popen(f"exec {line}", shell=True, cwd=tmp_path, env=env, **options)
        stack.callback(stop, process)
        peer = stack.enter_context(Peer(namespace))
        peer.listen(topic)

        def ladders():
            assert process.poll() is None
            found = [one for array in list(peer.received[topic]) for one in array.detections]
            found = [one for one in found if label(one) == "ladder"]
            return [one for one in found if one.results[0].pose.covariance[0] >= 0 or not ranged]

        return wait_for(ladders, "a ladder", SECONDS_TO_START)[0]

    with ExitStack() as stack:
        yield start


def camera(**topics):
    remaps = [word for old, new in topics.items() for word in ("-r", f"{old}:={new}")]
    return NodeProcess(*remaps, executable="clip_player", namespace="/")


def label(detection):
    return detection.results[0].hypothesis.class_id


def test_demo(launch):
    assert launch("ros2 launch wiry_detector demo.launch.xml rviz:=false")


def test_detector_in_a_namespace_with_a_model_and_parameters_of_one_s_own(launch, tmp_path):
    shutil.copy(RELEASED_LADDER, tmp_path / "my ladder.npz")
    (tmp_path / "mine.yaml").write_text("/**: {ros__parameters: {min_score: 0.9}}")
    line = "ros2 launch wiry_detector detector.launch.xml namespace:=front params_file:=mine.yaml"
    with camera(image="/front/image", camera_info="/front/camera_info"):
        found = launch(f"{line} 'model:=my ladder.npz'", "/front")
    assert found.results[0].hypothesis.score >= 0.9


def test_several_models_separated_by_commas(launch):
    line = f"ros2 launch wiry_detector demo.launch.xml rviz:=false model:=cart,{RELEASED_LADDER}"
    assert label(launch(line)) == "ladder"


def test_realsense(launch):
    with camera(
        image="/camera/camera/color/image_raw",
        camera_info="/camera/camera/color/camera_info",
        depth="/camera/camera/depth/image_rect_raw",
    ):
        assert launch("ros2 launch wiry_detector realsense.launch.xml")


@pytest.mark.parametrize(
    "arguments",
    [
        "realsense.launch.xml cameras:=front,left max_rate:=5",
        "detector.launch.xml 'cameras:=[front, left]' image:=image,/camera/left/color/image_raw "
        "camera_info:=camera_info,/camera/left/color/camera_info",
    ],
)
def test_several_cameras(launch, arguments):
    topics = {"image": "color/image_raw", "camera_info": "color/camera_info"}
    with camera(**{name: f"/camera/left/{topic}" for name, topic in topics.items()}):
        assert launch(f"ros2 launch wiry_detector {arguments}", topic="left/detections")


def test_replay(launch, tmp_path):
    pytest.importorskip("rosbags", reason="needs the command line's packages")
    from tools.bags import IMAGE, INFO, START, clip_messages, write_bag

    write_bag(tmp_path / "run 07", clip_messages(45), "sqlite3")
    line = "ros2 launch wiry_detector replay.launch.xml 'bag:=run 07'"
    found = launch(f"{line} image:={IMAGE} camera_info:={INFO}")
    assert 0 <= found.header.stamp.sec - START // 10**9 <= 3


def test_the_line_that_the_doctor_prints_gives_distances(launch, env):
    topics = {name: f"/robot/eye/{name}" for name in ("image", "camera_info", "depth")}
    with camera(**topics, **{"/tf": "/robot/tf", "/tf_static": "/robot/tf_static"}):
        doctor = "$(ros2 pkg prefix wiry_detector)/lib/wiry_detector/doctor"
        said = subprocess.check_output(doctor, shell=True, env=env, text=True, timeout=120)
        assert launch(said.splitlines()[-1], "/robot")


def test_the_tutorial_from_a_camera_to_nav2(launch, env, tmp_path):
    def follow(heading):
        script = ["sh", "-ec", "\n".join(commands(TUTORIAL, heading))]
        return subprocess.check_output(script, cwd=tmp_path, env=env, text=True, timeout=120)

    unplugged = {"depth": "/unused_depth", "/tf_static": "/unused_tf"}
    with camera(image="/camera/image_raw", camera_info="/camera/camera_info", **unplugged):
        launch(*commands(TUTORIAL, "1."), ranged=False)
        assert "class_id: ladder" in follow("2.")
        assert "no floor" in follow("4.")
        assert follow("3.").count("Set parameter successful") == 2
        healthy = re.compile(r"(message: OK.*){2}^[1-9]\d*$", re.DOTALL | re.MULTILINE)
        wait_for(lambda: healthy.search(follow("4.")), "a sound node, and obstacles")
    follow("5.")
    assert (tmp_path / "wiry_nav2" / "costmaps.yaml").read_text().count("wiry_layer:") == 2
