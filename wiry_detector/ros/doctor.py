"""The executable `doctor`: `wiry doctor` for a live robot, with only the node's dependencies."""

import argparse
import sys
from pathlib import Path
from typing import NoReturn

from wiry_detector.errors import InputError
from wiry_detector.util.limits import limit_opencv


def main() -> NoReturn:
    limit_opencv()
    from wiry_detector.doctor.options import DEFAULT_SECONDS, DoctorOptions
    from wiry_detector.io.recordings.recording import Topics

    given = _parser(DEFAULT_SECONDS).parse_args()
    try:
        from wiry_detector.ros.robot_check import check_robot
    except ImportError as error:
        cause = str(error).partition("\n")[0]
        sys.exit(
            f"wiry: ROS 2 does not load in {sys.executable} ({cause}): source the workspace's "
            "setup.bash, and run `ros2 run wiry_detector doctor`"
        )
    topics = Topics(given.topic, given.camera_info, given.depth, given.depth_camera_info)
    try:
        report = check_robot(
            DoctorOptions(topics, given.params_file, tuple(given.param), given.seconds)
        )
    except InputError as error:
        sys.exit(f"wiry: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    print(report.text())
    sys.exit(int(report.has_faults))


def _parser(seconds: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ros2 run wiry_detector doctor",
        description="Check the robot's cameras, and print the launch line that fits.",
    )
    add = parser.add_argument
    add("--topic", metavar="T", help="check only this image topic")
    add("--camera-info", metavar="T", help="its CameraInfo topic")
    add("--depth", metavar="T", help="its depth topic, or '' for none")
    add("--depth-camera-info", metavar="T", help="the depth's CameraInfo topic")
    add("--params-file", metavar="FILE.yaml", type=Path, help="the node's parameter file")
    add("-p", "--param", metavar="NAME:=VALUE", action="append", default=[], help="a parameter")
    add("--seconds", metavar="S", type=float, default=seconds, help="how long to listen")
    # ROS's users put this before -p by habit.
    add("--ros-args", action="store_true", help=argparse.SUPPRESS)
    return parser


if __name__ == "__main__":
    main()
