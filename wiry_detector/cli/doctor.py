"""`wiry doctor`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

from wiry_detector.cli.options import Params, ParamsFile
from wiry_detector.errors import InputError


def _topic(meaning: str, default: str = "the best match") -> OptionInfo:
    return typer.Option(metavar="T", help=meaning, show_default=default)


def doctor(
    bag: Annotated[
        Path | None, typer.Argument(help="A bag.", show_default="the live robot")
    ] = None,
    topic: Annotated[str | None, _topic("Check only this image topic.", "every camera")] = None,
    camera_info: Annotated[str | None, _topic("Its CameraInfo topic.")] = None,
    depth: Annotated[str | None, _topic("Its depth topic, or '' for none.")] = None,
    depth_camera_info: Annotated[str | None, _topic("The depth's CameraInfo topic.")] = None,
    params_file: ParamsFile = None,
    params: Params = None,
    seconds: Annotated[
        float | None,
        typer.Option(metavar="S", help="How long to listen, or to read.", show_default="5"),
    ] = None,
) -> None:
    """Check the cameras of a robot or a bag, and print the launch line that fits."""
    from wiry_detector.doctor.options import DEFAULT_SECONDS, DoctorOptions, topic_flags
    from wiry_detector.io.recordings.recording import Topics

    topics = Topics(topic, camera_info, depth, depth_camera_info)
    seconds = DEFAULT_SECONDS if seconds is None else seconds
    options = DoctorOptions(topics, params_file, tuple(params or ()), seconds)
    if bag is None:
        if find_spec("rclpy") is None:
            raise InputError(
                "ROS 2 is not sourced, so there is no robot to check: run "
                "`source /opt/ros/DISTRO/setup.bash` first, or name a bag"
            )
        # The command line knows no ROS: a robot runs this executable without it.
        flags = [*topic_flags(topics), *options.parameter_flags, f"--seconds={seconds}"]
        os.execv(sys.executable, [sys.executable, "-m", "wiry_detector.ros.doctor", *flags])

    from wiry_detector.doctor.bag_check import check_bag

    report = check_bag(bag, options)
    typer.echo(report.text())
    raise typer.Exit(int(report.has_faults))
