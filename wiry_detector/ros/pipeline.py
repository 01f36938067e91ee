"""The node's work on one camera's frames: from its subscription to the publishers."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from rclpy.clock import Clock
from rclpy.node import Node, PublisherEventCallbacks
from rclpy.subscription import Subscription
from std_msgs.msg import Header

from wiry_detector.errors import InputError
from wiry_detector.io.messages import decode_image
from wiry_detector.perception.frame import FrameResult, TrackedDetection
from wiry_detector.perception.output_messages import (
    OUTPUTS,
    cloud_header,
    detections_message,
    no_markers,
    output_name,
)
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.perception.rate_limit import RateLimit
from wiry_detector.perception.time_sync import seconds
from wiry_detector.ros.conversions import TOPICS, ImageMessage, new
from wiry_detector.ros.diagnostics import Diagnostics
from wiry_detector.ros.live_geometry import LiveGeometry
from wiry_detector.ros.subscriptions import CameraSubscriptions

# The most seconds that a detection waits for what gives its distance, and a cloud for anything.
_DETECTION_TIMEOUT, _CLOUD_TIMEOUT = 0.03, 0.12


class _Arrival(NamedTuple):
    message: ImageMessage
    steady_time: float
    ros_time: float


class Pipeline:
    """Keeps the newest image. A frame that waits for depth or odometry holds up no other camera."""

    def __init__(
        self,
        processor: FrameProcessor,
        inputs: CameraSubscriptions,
        publishers: "Publishers",
        diagnostics: Diagnostics,
        clock: Clock,
    ) -> None:
        self.processor, self.inputs = processor, inputs
        self._publishers, self._diagnostics, self._clock = publishers, diagnostics, clock
        self._limit = RateLimit()
        self._newest: _Arrival | None = None
        self._waiting: dict[Iterator[float], float] = {}
        """The steps that are left of each begun frame, oldest first, and how long they wait."""
        self._is_answered = True
        """False while the last frame waits for its detections' distances."""
        self._had_pose = False

    @property
    def is_ready(self) -> bool:
        return self._newest is not None and self._is_answered

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def deadline(self) -> float:
        """When it has work, even if no message comes."""
        return 0.0 if self.is_ready else min(self._waiting.values(), default=math.inf)

    def awaited(self) -> list[Subscription]:
        inputs = (self.inputs.image, self.inputs.depth)[: 1 + self.is_waiting]
        return [one.subscription for one in inputs if one.subscription is not None]

    def receive(self) -> None:
        """An image beyond `max_rate` is not even deserialised."""
        count = self._diagnostics.count
        allowed = self._limit.allows(time.monotonic(), self.processor.settings.max_rate)
        for message, info in self.inputs.image.take(raw=not allowed):
            self._diagnostics.resolve(Problem.NO_IMAGES)
            count("received")
            if self._newest is not None or not allowed:
                count("skipped")
            if allowed:
                # It may have waited in DDS. Not every middleware tells.
                received = info.get("received_timestamp")
                waited = max(time.time() - received * 1e-9, 0.0) if received else 0.0
                ros_time = self._clock.now().nanoseconds * 1e-9
                self._newest = _Arrival(message, time.monotonic() - waited, ros_time)

    def begin(self) -> None:
        assert self._newest is not None
        steps, self._newest = self._process(self._newest), None
        self._limit.admit(time.monotonic(), self.processor.settings.max_rate)
        self._advance(steps)

    def resume(self) -> None:
        for steps in list(self._waiting):
            self._advance(steps)

    def drop_frames(self) -> None:
        for _ in range(len(self._waiting) + (self._newest is not None)):
            self._diagnostics.count("skipped")
        self._newest, self._waiting, self._is_answered = None, {}, True

    def _advance(self, steps: Iterator[float]) -> None:
        self._waiting.setdefault(steps, 0.0)
        try:
            self._waiting[steps] = next(steps)
            return
        except StopIteration:
            pass
        except Exception as error:
            # No frame may stop the node, and one that fails says nothing about obstacles.
            self._diagnostics.count("dropped")
            cause = error if isinstance(error, InputError) else repr(error)
            self._diagnostics.report(Problem.BAD_FRAME, cause)
        del self._waiting[steps]

    def _process(self, arrival: _Arrival) -> Iterator[float]:
        """A frame's steps. Whenever it must wait, it yields the time at which it will go on."""
        processor, settings = self.processor, self.processor.settings
        header, earlier = arrival.message.header, list(self._waiting)[:-1]
        latency = geometry = None
        publish = partial(self._publishers.publish, camera=settings.camera)

        def answer(tracked: list[TrackedDetection]) -> None:
            nonlocal latency
            if latency is None:
                publish("detections", partial(detections_message, new, tracked, geometry, header))
                latency = time.monotonic() - arrival.steady_time

        def wait_to_answer(parts: set[str]) -> Iterator[float]:
            timeout = _DETECTION_TIMEOUT if latency is None else 0.0
            for deadline in live.wait(parts, time.monotonic() + timeout):
                self._is_answered = False
                yield deadline
                self._is_answered = True

        image = decode_image(arrival.message)
        frame = processor.begin(image, seconds(header.stamp) or arrival.steady_time)
        if not frame.found:
            answer([])
        # A frame that may be answered from the last key frame looks at depth only afterwards.
        depth_later = frame.is_quick and self._had_pose
        live = LiveGeometry(self.inputs, header, image, settings, arrival.ros_time, not depth_later)
        yield from wait_to_answer({"depth", "mount"})
        processor.track(frame, geometry := live.gather())
        self._had_pose = bool(geometry and geometry.pose)
        if frame.carried is not None:
            answer(frame.carried)
        if depth_later and (frame.is_key or frame.carried is None):
            live.needs_depth = True
            yield from wait_to_answer({"depth"})
            geometry = live.gather() if live.uses_depth or geometry is None else geometry

        must_wait = (geometry and live.due) or not self._waiting.keys().isdisjoint(earlier)
        if latency is None and (must_wait or geometry is None):
            answer(processor.unremembered(frame, geometry))
        if must_wait:
            deadline = time.monotonic() + _CLOUD_TIMEOUT
            while not self._waiting.keys().isdisjoint(earlier):
                yield deadline
            yield from live.wait({"depth", "mount", "pose"}, deadline)
            geometry = live.gather()
        wanted = [name for name in OUTPUTS if self._publishers.wanted(name, settings.camera)]
        result = processor.finish(frame, geometry, wanted, answer)
        for name in wanted:
            if name != "detections":
                publish(name, partial(OUTPUTS[name].build, new, result, header))
        if "markers" in wanted and result.cloud_frame is not None:
            self._publishers.marker_header = cloud_header(new, header, result.cloud_frame)
        for problem, cause in live.problems.items():
            self._diagnostics.report(problem, cause)
        self._diagnose(header, result)
        self._diagnostics.count("processed", latency)

    def _diagnose(self, header: Header, result: FrameResult) -> None:
        warn_once, report = self._diagnostics.warn_once, self._diagnostics.report
        if not (header.frame_id and seconds(header.stamp)):
            warn_once("images have a blank stamp or frame_id, so outputs have too")
        if result.image.ndim == 2:
            warn_once("images are grey, and models find more in colour")
        for problem, cause in result.problems():
            report(problem, cause)


class Publishers:
    def __init__(self, node: Node, cameras: Sequence[str] = ("",)) -> None:
        self._node, self.marker_header = node, Header()
        topics = {output_name(name, camera): TOPICS[name] for name in TOPICS for camera in cameras}
        # Reliable suits every subscriber, and each event handler would slow the executor.
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        self._publishers = {
            name: node.create_publisher(kind, f"~/{name}", qos, event_callbacks=quiet)
            for name, (kind, qos) in topics.items()
        }

    def wanted(self, name: str, camera: str = "") -> bool:
        """Whether each frame must give this output."""
        publisher = self._publishers[output_name(name, camera)]
        return not OUTPUTS[name].latched and publisher.get_subscription_count() > 0

    def latch(self, name: str, message: object) -> None:
        self._publishers[name].publish(message)

    def publish(self, name: str, build: Callable[[], object], camera: str = "") -> None:
        """Builds the message only if someone listens. `build` may return None for no message."""
        if self.wanted(name, camera) and (message := build()) is not None:
            self._publishers[output_name(name, camera)].publish(message)

    def remove_markers(self) -> None:
        self.publish("markers", partial(no_markers, new, self.marker_header))

    def close(self) -> None:
        while self._publishers:
            self._node.destroy_publisher(self._publishers.popitem()[1])
