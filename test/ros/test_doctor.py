"""The doctor beside live robots, with only the packages that a robot has."""

import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from test.checkout import HIDE_THE_COMMAND_LINE
from test.ros.robot import CAMERA
from tools.rig import Peer, header_at
from wiry_detector.ros.clip_player import info_message, level_camera_transform
from wiry_detector.ros.conversions import image_message
from wiry_detector.ros.transform_listener import LATCHED

PIXELS = np.zeros((24, 32, 3), np.uint8)


class PlayedRobot(Peer):
    """A camera at 5 Hz with best effort, and odometry. Its calibration comes once, latched."""

    def __init__(self, name, behind=0.0, base="base_footprint", k=None, silent=False, clock=False):
        super().__init__(f"/{name}")
        self._behind, self._base = behind, base
        info, mounting = info_message(CAMERA, header_at(1)), level_camera_transform(0.3)
        info.k, mounting.transforms[0].header.frame_id = k or info.k, base
        self.create_publisher(CameraInfo, "camera/camera_info", LATCHED).publish(info)
        self.create_publisher(TFMessage, "tf_static", LATCHED).publish(mounting)
        self._image = self.create_publisher(Image, "camera/image_raw", qos_profile_sensor_data)
        self._odometry = self.create_publisher(TFMessage, "tf", 5)
        self._simulator = self.create_publisher(Clock, "/clock", 5) if clock else None
        if not silent:
            self.create_timer(0.2, self._publish)

    def _publish(self):
        now = self.get_clock().now().nanoseconds / 1e9
        if self._simulator:
            now -= 1.6e9
            self._simulator.publish(Clock(clock=header_at(now).stamp))
        pose = TransformStamped(header=header_at(now, "odom"), child_frame_id=self._base)
        self._odometry.publish(TFMessage(transforms=[pose]))
        self._image.publish(image_message(PIXELS, header_at(now - self._behind)))


def doctor(*arguments):
    script = f"{HIDE_THE_COMMAND_LINE}\nfrom wiry_detector.ros.doctor import main; main()"
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_each_robot_s_fault_is_named_and_the_sound_one_has_none():
    robots = {
        "sound": ({}, None),
        "slow": ({"behind": 3600}, "s behind the robot's clock"),
        "high": ({"base": "base_link"}, "the floor's height is unknown"),
        "identity": ({"k": np.eye(3).ravel().tolist()}, "cannot be that of a 640x480 image"),
    }
    with ExitStack() as stack:
        for name, (options, _) in robots.items():
            stack.enter_context(PlayedRobot(name, **options))
        stack.enter_context(PlayedRobot("dead", silent=True))
        done = doctor("--seconds", "4")
    assert done.returncode == 1 and "4 faults" in done.stdout, done.stdout + done.stderr
    assert "no images: /dead/camera/image_raw has 1 publisher(s)" in done.stdout
    for name, (_, fault) in robots.items():
        section = done.stdout.partition(f"Camera /{name}/")[2].partition("\n\n")[0]
        assert fault in section if fault else "0.30 m above the floor" in section
    inputs = "image:=/sound/camera/image_raw camera_info:=/sound/camera/camera_info"
    assert f"detector.launch.xml {inputs} namespace:=/sound\n" in done.stdout


def test_wiry_follows_a_simulator_s_clock_and_the_robot_s_parameter_file(tmp_path):
    pytest.importorskip("typer", reason="needs the command line's packages")
    file = tmp_path / "robot.yaml"
    file.write_text("/sim/wiry_detector: {ros__parameters: {floor_frame: base_link}}")
    command = [sys.executable, "-m", "wiry_detector.cli.main", "doctor", "--params-file", file]
    with PlayedRobot("sim", base="base_link", clock=True):
        output = subprocess.check_output([*command, "--seconds", "3"], text=True, timeout=120)
    assert "0 faults" in output and "clocks differ" not in output
    assert output.endswith(f"namespace:=/sim use_sim_time:=true params_file:={file}\n")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "nothing is published on ROS domain"),
        (["--ros-args", "-p", "rotaton:=90"], "has no parameter 'rotaton'"),
    ],
)
def test_what_cannot_be_checked_is_said_in_a_line(arguments, said):
    done = doctor(*arguments)
    assert done.returncode == 1 and said in done.stderr and done.stderr.count("\n") == 1
