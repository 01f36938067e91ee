"""The lines of shell that run the detector on the cameras that were examined."""

import shlex
from pathlib import Path

from wiry_detector.doctor.examination import Examination
from wiry_detector.doctor.options import DoctorOptions, topic_flags
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.perception.camera_names import INPUTS


def launch_lines(examined: list[Examination], options: DoctorOptions, sim_time: bool) -> list[str]:
    robots = _robots(examined).items()
    return [shlex.join(_launch(*robot, options, sim_time)) for robot in robots]


def replay_lines(
    examined: list[Examination], options: DoctorOptions, bag: Path, needs_topic: bool
) -> list[str]:
    lines = []
    for cameras in _robots(examined).values():
        topics, names = options.topics, _names(cameras)
        if needs_topic and topics == Topics():
            topics = Topics(_topics(cameras)["image"])
        flags = ["--cameras", names] * bool(names) + topic_flags(topics) + options.parameter_flags
        lines.append(shlex.join(["wiry", "detect", str(bag), *flags]))
    return lines


def _robots(examined: list[Examination]) -> dict[str, list[Examination]]:
    """By namespace. Each robot needs a node of its own, since a node has one memory."""
    several_share_tf = len({one.frame_prefix for one in examined} - {""}) > 1
    robots: dict[str, list[Examination]] = {}
    for one in examined:
        prefix = f"/{one.frame_prefix}" if several_share_tf and one.frame_prefix else ""
        robots.setdefault(one.camera.namespace or prefix, []).append(one)
    return robots


def _launch(
    namespace: str, cameras: list[Examination], options: DoctorOptions, sim_time: bool
) -> list[str]:
    names, topics = _names(cameras), _topics(cameras)
    scan, sim = cameras[0].camera.inputs.get("scan"), "true" * sim_time
    if not options.assignments:
        arguments = _assigned(cameras=names, **topics, scan=scan, namespace=namespace)
        arguments += _assigned(use_sim_time=sim, params_file=options.params_file)
        return ["ros2", "launch", "wiry_detector", "detector.launch.xml", *arguments]
    # The launch file has no arguments for most parameters.
    command = ["ros2", "run", "wiry_detector", "detector", "--ros-args"]
    for remap in _assigned(scan=scan, __ns=namespace):
        command += ["-r", remap]
    parameters = {f"{name}_topic": listed for name, listed in topics.items()}
    for parameter in _assigned(cameras=names, **parameters, use_sim_time=sim):
        command += ["-p", parameter]
    return [*command, *options.parameter_flags]


def _names(cameras: list[Examination]) -> str:
    return ",".join(one.settings.camera for one in cameras) if len(cameras) > 1 else ""


def _topics(cameras: list[Examination]) -> dict[str, str]:
    """One for each camera, with commas."""
    inputs = [{"camera_info": one.camera.info_topic} | one.camera.inputs for one in cameras]
    # A camera that lacks one gets the usual name, as ROS refuses a value that starts with a comma.
    return {
        name: ",".join(one.get(name, name) for one in inputs)
        for name in INPUTS
        if any(name in one for one in inputs)
    }


def _assigned(**values: object) -> list[str]:
    return [f"{name}:={value}" for name, value in values.items() if value]
