"""Judges an examination: what is a fault, what only a warning, and how to mend each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wiry_detector.doctor.discovery import Discovery
from wiry_detector.doctor.examination import Examination, Sample
from wiry_detector.perception.mount import upright_share
from wiry_detector.perception.problems import Problem

# A problem that ends within so many seconds of the start is that of any new subscriber.
_START_UP = 1.0
# Shares of the samples: a problem in fewer is chance, and one in more is the rule.
_RARE, _USUAL = 0.1, 0.25
# Seconds without obstacles after which the shipped Nav2 files stop the robot.
_NAV2_TIMEOUT = 1.0
_MAX_LOST = 0.2
_EVENTS = (Problem.TIME_JUMP, Problem.ODOMETRY_RESET, Problem.ODOMETRY_JUMP)
_FLOOR_PROBLEMS = (Problem.NO_MOUNTING, Problem.NO_FLOOR)

# The end of a diagnostic, which the remedies here give in full.
_SHORT_REMEDY = re.compile(r"[:;] (set floor_frame|publish odometry|until depth|synchronise).*")
SILENCE_REMEDY = "restart its driver, and see 'Lost frames' in docs/node.md"
_BY_HAND = "-p {own}camera_height:=METRES -p {own}camera_pitch:=RADIANS"
_SYNCHRONISE = (
    "have the driver stamp its images by the robot's clock, and synchronise the computers, as "
    "chrony does; a simulator or a bag must publish /clock"
)
_STEADY_ODOMETRY = "fixed_frame must move smoothly, as odom does and map does not"
_REMEDIES = {
    Problem.BAD_FRAME: "have the driver publish one of the encodings in docs/node.md",
    Problem.NO_CAMERA_INFO: (
        "distances need it: have the driver publish it{and_record}; or name its topic with "
        "--camera-info"
    ),
    Problem.NO_CALIBRATION: (
        "{info} must hold this camera's calibration, at this resolution, and its frame_id. "
        "`ros2 run camera_calibration cameracalibrator` makes one; --camera-info names another "
        "topic"
    ),
    Problem.NO_MOUNTING: (
        "publish the pose of '{frame}' on /tf_static, as robot_state_publisher does from the "
        "URDF{and_record}; or give " + _BY_HAND
    ),
    Problem.NO_FLOOR: (
        "add base_footprint, on the floor, to the URDF; or give -p floor_frame:=base_link if that "
        "is on the floor; or " + _BY_HAND
    ),
    Problem.BAD_MOUNTING: (
        "give the camera a frame of its own at its true pose, and name that in its images. An "
        'optical frame has z ahead and y down: rpy="-1.5708 0 -1.5708" from a level link'
    ),
    Problem.WRONG_CLOCK: _SYNCHRONISE,
    Problem.OWN_CLOCK: _SYNCHRONISE,
    Problem.NO_ODOMETRY: (
        "publish odometry on /tf, or name its frame with -p fixed_frame:=NAME. Without it, "
        "obstacles are neither remembered nor cleared"
    ),
    Problem.LATE_TRANSFORM: (
        "publish moving frames on /tf at 10 Hz or more, without delay and by the images' clock, "
        "and fixed ones on /tf_static"
    ),
    Problem.TIME_JUMP: "leave one publisher of each topic, and a clock that is never set back",
    Problem.ODOMETRY_RESET: _STEADY_ODOMETRY,
    Problem.ODOMETRY_JUMP: _STEADY_ODOMETRY,
    Problem.NO_SCAN: "the scanner needs a frame in tf, and the images' clock",
    Problem.NO_DEPTH: (
        "{depth} needs the images' clock, and their frame or else its own in tf and its own "
        "camera_info. --depth names another topic, or '' for none"
    ),
}


class Finding(NamedTuple):
    is_fault: bool
    """The node would give no distances or obstacles. Otherwise it only works less well."""
    text: str
    remedy: str = ""


def judge(examination: Examination) -> list[Finding]:
    """The faults first."""
    if not examination.arrivals:
        text = Problem.NO_IMAGES.explain(f"none came on {examination.camera.image}")
        return [Finding(True, text, SILENCE_REMEDY)]
    findings = [*_problems(examination), *_timing(examination), *_rotation(examination)]
    return sorted(findings, key=lambda finding: not finding.is_fault)


def missing_cameras(found: Discovery, source: str) -> list[Finding]:
    remedy = "start its driver, or give its image_topic among the parameters"
    return [Finding(True, f"{source} {text}", remedy) for text in found.missing]


def _problems(examination: Examination) -> Iterator[Finding]:
    camera, samples = examination.camera, examination.samples
    names = {
        "info": camera.info_topic,
        "depth": camera.inputs.get("depth"),
        "frame": examination.frame_id,
        "own": _parameter_prefix(examination),
        "and_record": "" if examination.live else ", and record it",
    }
    for problem in Problem:
        causes, share = _occurrences(problem, samples)
        if not causes or (share < _RARE and problem not in _EVENTS):
            continue
        cause = _SHORT_REMEDY.sub("", causes[-1])
        if share < 1 and problem not in _EVENTS:
            cause += f" ({share:.0%} of the images)"
        is_fault = share >= _USUAL and _is_fatal(problem, examination)
        if problem is Problem.NO_CALIBRATION and not examination.rig.camera_info:
            problem, cause = Problem.NO_CAMERA_INFO, f"none came on {camera.info_topic}"
        remedy = _REMEDIES.get(problem, "").format(**names)
        if problem is Problem.NO_MOUNTING and not camera.namespace and camera.other_namespaces:
            arguments = " or ".join(f"namespace:={name}" for name in camera.other_namespaces)
            remedy += f". If its robot's tf is in a namespace, launch with {arguments}"
        yield Finding(is_fault, problem.explain(cause), remedy)


def _occurrences(problem: Problem, samples: list[Sample]) -> tuple[list[str], float]:
    """Its causes after the start, and their share of the samples."""
    clear = next((n for n, one in enumerate(samples) if problem not in one.problems), None)
    if clear and samples[clear].arrived - samples[0].arrived <= _START_UP:
        samples = samples[clear:]
    causes = [one.problems[problem] for one in samples if problem in one.problems]
    return causes, len(causes) / len(samples)


def _is_fatal(problem: Problem, examination: Examination) -> bool:
    if problem in _FLOOR_PROBLEMS:
        has_depth = "depth" in examination.camera.inputs
        return not has_depth or _occurrences(Problem.NO_DEPTH, examination.samples)[1] >= _USUAL
    if problem is Problem.OWN_CLOCK:
        # In a bag it means that no /tf vouches for the stamps, so a node would refuse them.
        return not examination.live
    return problem.level == "ERROR" or problem is Problem.BAD_FRAME


def _timing(examination: Examination) -> Iterator[Finding]:
    stamps, arrived = np.array(examination.arrivals).T
    if examination.shape and not stamps.any():
        remedy = "have the driver stamp them: Nav2 and odometry need the time"
        yield Finding(False, "images have no stamp", remedy)
    if (pause := np.diff([*arrived, examination.ended]).max()) > _NAV2_TIMEOUT:
        remedy = f"keep the camera's rate up: Nav2 stops the robot after {_NAV2_TIMEOUT:.0f} s"
        yield Finding(False, f"no image came for {pause:.1f} s", remedy)
        return
    steps = np.diff(stamps)
    if len(steps := steps[steps > 0]) >= 10:
        # Most steps are whole multiples of the camera's period.
        period = np.median(steps[steps < 1.5 * np.percentile(steps, 25)])
        if (lost := 1 - len(steps) / np.maximum(np.rint(steps / period), 1).sum()) > _MAX_LOST:
            text = f"{lost:.0%} of the images are lost, by their stamps, of {1 / period:.0f} Hz"
            yield Finding(False, text, "see 'Lost frames' in docs/node.md")
    if _NAV2_TIMEOUT / 2 < (delay := np.median(arrived - stamps)) < 2 * _NAV2_TIMEOUT:
        remedy = "shorten the driver's queue, or synchronise its computer's clock"
        yield Finding(False, f"images come {delay:.1f} s after their stamps", remedy)


def _rotation(examination: Examination) -> Iterator[Finding]:
    if examination.geometry:
        up = examination.geometry.mount.rotation[2]
        for turn in {0, 90, 180, 270} - {examination.settings.rotation}:
            if upright_share(up, turn) > 0.8:
                text = "by tf the images are not upright, and models find little in such"
                yield Finding(
                    False, text, f"give -p {_parameter_prefix(examination)}rotation:={turn}"
                )


def _parameter_prefix(examination: Examination) -> str:
    return f"{examination.settings.camera}.".lstrip(".")
