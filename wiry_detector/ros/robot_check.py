"""Feeds the doctor from a live robot: a first message of each topic, then the cameras' streams."""

import os
import signal
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from wiry_detector.doctor.commands import launch_lines
from wiry_detector.doctor.configuration import configure
from wiry_detector.doctor.discovery import TF_INPUTS, discover
from wiry_detector.doctor.examination import Examination
from wiry_detector.doctor.findings import SILENCE_REMEDY, Finding, missing_cameras
from wiry_detector.doctor.options import DoctorOptions, parameter_flags, topic_flags
from wiry_detector.doctor.report import Report, Section, camera_sections, other_sections
from wiry_detector.errors import InputError
from wiry_detector.io.messages import decode_image
from wiry_detector.io.recordings.message_kinds import CAMERA_INFO, IMAGES
from wiry_detector.io.recordings.storage import Topic, topic_name
from wiry_detector.io.recordings.topic_choice import TopicChoice, base_topic, is_node_output
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.settings import PARAMETERS, NodeSettings
from wiry_detector.perception.time_sync import seconds
from wiry_detector.ros import polling
from wiry_detector.ros.parameters import NodeParameters
from wiry_detector.ros.subscriptions import (
    IMAGE_TYPES,
    INFO_TYPES,
    SCAN_TYPES,
    AdaptiveSubscription,
)
from wiry_detector.ros.transform_listener import LATCHED, MOVING

# Fast DDS may find a process only by its next announcement, which comes every 3 s.
_MIN_SURVEY, _MAX_SURVEY = 4.0, 30.0
# Seconds since the last new topic: to expect no more, and to give up on those that are silent.
_SETTLED, _GIVEN_UP = 1.5, 5.0
_SECONDS_BETWEEN_MATCHES, _SECONDS_BETWEEN_READS = 0.2, 0.01
_OF_EVERY_NODE = {"/rosout", "/parameter_events"}
_CLOCK_TYPES: dict[str, type] = {"rosgraph_msgs/msg/Clock": Clock}
_TYPES = {"image": IMAGE_TYPES, "depth": IMAGE_TYPES, "scan": SCAN_TYPES}


def check_robot(options: DoctorOptions) -> Report:
    for text in options.assignments:
        name = text.partition("=")[0].rstrip(": ")
        if name.rpartition(".")[2] not in {*PARAMETERS, "use_sim_time"}:
            raise InputError(f"the node has no parameter '{name}'")
    # An exit that does not leave DDS can cost the next node its images.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = _DoctorNode(options)
    try:
        return node.check()
    finally:
        node.destroy_node()
        rclpy.shutdown()


def _read_settings(file: Path | None, namespace: str, assignments: Sequence[str]) -> NodeSettings:
    """As a detector in that namespace would get them."""
    try:
        node = Node(
            "wiry_detector",
            namespace=namespace,
            cli_args=["--ros-args", *parameter_flags(file, assignments)],
            enable_rosout=False,
            start_parameter_services=False,
        )
    except RuntimeError as error:
        raise InputError(f"ROS refuses the parameters: {' '.join(str(error).split())}") from error
    try:
        return NodeParameters(node, lambda *_: None).settings
    finally:
        node.destroy_node()


class _DoctorNode(Node):
    def __init__(self, options: DoctorOptions) -> None:
        super().__init__("wiry_doctor", enable_rosout=False, start_parameter_services=False)
        self._options = options
        self._clock_topic = AdaptiveSubscription(self, "/clock", _CLOCK_TYPES)
        self._sim_time: float | None = None
        """The last of /clock, if the node is to follow that."""
        self._kinds: dict[str, str] = {}
        self._started = self._last_news = time.monotonic()
        self._probes: dict[str, AdaptiveSubscription] = {}
        self._firsts: dict[str, Any] = {}

    def check(self) -> Report:
        options, choice = self._options, self._survey()
        try:
            found = discover(choice, options.topics)
        except InputError as error:
            remedy = "" if choice.pictures else "; is the camera's driver running?"
            raise InputError(f"{_domain()} {error}{remedy}") from error
        silent = [self._probes[topic].explain_silence() for topic in found.silent]
        for probe in self._probes.values():
            probe.close()
        cameras = configure(choice, found, options, partial(_read_settings, options.params_file))
        examined = [Examination(*camera, live=True) for camera in cameras]
        if examined:
            self._choose_clock(examined[0].camera.image)
            self._listen(examined)
        findings = missing_cameras(found, "the robot")
        findings += [Finding(True, Problem.NO_IMAGES.explain(c), SILENCE_REMEDY) for c in silent]
        whole = Section(f"{_domain()}: {options.seconds:g} s of each camera", findings=findings)
        return Report(
            [whole, *camera_sections(examined), *other_sections(choice, found, examined)],
            {"To start the node": launch_lines(examined, options, self._sim_time is not None)},
        )

    def _survey(self) -> TopicChoice:
        while time.monotonic() < self._started + _MAX_SURVEY and not self._probe():
            time.sleep(_SECONDS_BETWEEN_MATCHES)
        if not self._kinds:
            raise InputError(
                f"nothing is published on {_domain()}: start the camera's driver, with the same "
                "ROS_DOMAIN_ID, RMW_IMPLEMENTATION and discovery range as here; or name a bag"
            )
        topics = {
            name: Topic(kind, int(name in self._firsts or kind not in (*IMAGES, CAMERA_INFO)))
            for name, kind in self._kinds.items()
        }
        return TopicChoice(topics, self._firsts.get)

    def _probe(self) -> bool:
        """Takes a step of the survey, and tells whether that is complete."""
        for name, probe in self._probes.items():
            for message, _ in probe.take():
                self._firsts[name] = message
        for name, kinds in self.get_topic_names_and_types():
            is_new = name not in {*self._kinds, *_OF_EVERY_NODE} and not is_node_output(name)
            if is_new and self.count_publishers(name):
                self._kinds[name], self._last_news = max(kinds), time.monotonic()
        if "/clock" in self._kinds:
            self._sim_time = 0.0
            self._clock_topic.match("best_effort")
        now = time.monotonic()
        settled = now > max(self._last_news + _SETTLED, self._started + _MIN_SURVEY)
        answered = set(map(base_topic, self._firsts))
        for name in self._kinds.keys() - self._probes.keys():
            if self._is_worth_probing(name, settled and base_topic(name) not in answered):
                types = INFO_TYPES if self._kinds[name] == CAMERA_INFO else IMAGE_TYPES
                self._probes[name] = AdaptiveSubscription(self, name, types)
        for probe in self._probes.values():
            probe.match()
        if self._probes and answered >= set(map(base_topic, self._probes)):
            return settled
        return now > max(self._last_news + _GIVEN_UP, self._started + 2 * _MIN_SURVEY)

    def _is_worth_probing(self, name: str, raw_is_silent: bool) -> bool:
        """A subscriber to a transport makes the driver encode, so the raw topic comes first."""
        if self._kinds[name] not in (*IMAGES, CAMERA_INFO):
            return False
        asked = [topic_name(topic) for topic in topic_flags(self._options.topics)[1::2] if topic]
        if base_topic(name) in map(base_topic, asked):
            return name in asked
        # The parameters may name any transport.
        if raw_is_silent or self._options.parameter_flags:
            return True
        return name == base_topic(name) or base_topic(name) not in self._kinds

    def _choose_clock(self, image: str) -> None:
        """The node needs use_sim_time only if the images follow /clock rather than the wall."""
        stamp = seconds(self._firsts[image].header.stamp)
        if abs(stamp - time.time()) <= abs(stamp - self._now()):
            self._sim_time = None

    def _listen(self, examined: list[Examination]) -> None:
        inputs = sorted(
            (_Input(self, name, one) for one in examined for name in one.camera.inputs),
            key=lambda one: one.name == "image",
        )
        before, matched = self._now(), 0.0
        for one in inputs:
            if one.name.endswith("camera_info"):  # which may be slow to come again
                one.deliver(self._firsts[one.topic], before)
        deadline = time.monotonic() + self._options.seconds
        while time.monotonic() < deadline:
            if time.monotonic() > matched + _SECONDS_BETWEEN_MATCHES:
                matched = time.monotonic()
                for one in inputs:
                    one.match()
            now = self._now()
            for one in inputs:
                # If this process was held up, what waits in DDS must not count as late.
                for message, _ in one.take():
                    one.deliver(message, now if one.name == "image" else before)
            before = now
            time.sleep(_SECONDS_BETWEEN_READS)
        for examination in examined:
            examination.finish(before)

    def _now(self) -> float:
        if self._sim_time is None:
            return time.time()
        for message, _ in self._clock_topic.take():
            self._sim_time = seconds(message.clock)
        return self._sim_time


class _Input:
    """A subscription to one of a camera's inputs, as the node makes it."""

    def __init__(self, node: Node, name: str, examination: Examination) -> None:
        self.name, self._examination = name, examination
        self.topic = examination.camera.inputs[name]
        self.match: Callable[[], None] = lambda: None
        if name in TF_INPUTS:
            qos = MOVING if name == "tf" else LATCHED
            self.take = partial(polling.take, polling.subscribe(node, TFMessage, self.topic, qos))
        else:
            sensor = AdaptiveSubscription(node, self.topic, _TYPES.get(name, INFO_TYPES))
            reliability = examination.settings.reliability if name in ("image", "depth") else "auto"
            self.match, self.take = partial(sensor.match, reliability), partial(sensor.take)

    def deliver(self, message: Any, arrived: float) -> None:
        if self.name == "image":
            self._examination.add_image(message.header, partial(decode_image, message), arrived)
        else:
            self._examination.add(self.name, message, arrived)


def _domain() -> str:
    return f"ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}"
