"""The node's work on a frame: from the image's callback, through a thread, to the publishers."""

import threading
import time
from collections.abc import Callable
from functools import partial

import cv2
from rclpy.node import Node, PublisherEventCallbacks
from std_msgs.msg import Header

from wiry_detector.detector import Detector
from wiry_detector.errors import InputError
from wiry_detector.io.messages import decode_image
from wiry_detector.perception import range_fusion
from wiry_detector.perception.frame import CameraFrame, FrameResult, TrackedDetection
from wiry_detector.perception.geometry import CameraRig
from wiry_detector.perception.output_messages import (
    OUTPUTS,
    cloud_header,
    detections_message,
    label_info_message,
    no_markers,
)
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.time_sync import seconds
from wiry_detector.ros.conversions import TOPICS, ImageMessage, new
from wiry_detector.ros.diagnostics import Diagnostics
from wiry_detector.ros.live_geometry import LiveGeometry
from wiry_detector.ros.transform_listener import TransformListener

# These need depth only where something is detected.
_IMAGE_OUTPUTS = {"detections", "mask", "instances", "debug_image"}
# What OpenCV starts with already heeds the CPU quota and OPENCV_FOR_THREADS_NUM.
_MAX_OPENCV_THREADS = cv2.getNumThreads()


def load_detector(settings: NodeSettings) -> Detector:
    search = settings.threads, settings.search_heights, settings.min_score
    detector = Detector.load(settings.models, *search)
    detector.warm_up()
    range_fusion.warm_up()
    return detector


class Pipeline:
    """The executor calls the public methods. The frames have a thread, which takes the newest."""

    def __init__(
        self, node: Node, detector: Detector, settings: NodeSettings, diagnostics: Diagnostics
    ) -> None:
        image, depth = map(node.resolve_topic_name, ("image", "depth"))
        self.rig = CameraRig(image, depth, live=True)
        self.transforms, self._clock = TransformListener(node, self.rig), node.get_clock()
        self.last_arrival = 0.0
        self._processor = FrameProcessor(detector, settings)
        self._publishers, self._diagnostics = Publishers(node), diagnostics
        self._marker_header = Header()
        self._between_frames, self._mailbox = threading.Lock(), threading.Condition()
        self._pending: tuple[ImageMessage, float, float] | None = None
        self._running = False
        self.reconfigure(settings)

    def reconfigure(self, settings: NodeSettings, reload: bool = False) -> None:
        """Raises InputError, and changes nothing, if the detector refuses the settings."""
        fresh, processor = load_detector(settings) if reload else None, self._processor
        with self._between_frames:
            if fresh is not None:
                processor.detector.close()
                processor.detector = fresh
            processor.detector.heights = settings.search_heights
            processor.detector.min_score = settings.min_score
            processor.settings = settings
            cv2.setNumThreads(min(settings.threads, _MAX_OPENCV_THREADS))
        labels, now = processor.detector.labels, self._clock.now().to_msg()
        self._publishers.latch(
            "label_info", label_info_message(new, labels, settings.min_score, now)
        )

    def start(self) -> None:
        self._pending, self._running = None, True
        self._thread = threading.Thread(target=self._work, name="frames", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Finishes the frame in hand, forgets the tracks and removes the markers."""
        with self._mailbox:
            self._running = False
            self._mailbox.notify()
        self._thread.join()
        self._processor.forget_tracks()
        self._publishers.publish("markers", partial(no_markers, new, self._marker_header))

    def close(self) -> None:
        self._processor.detector.close()
        self._publishers.close()

    def on_image(self, message: ImageMessage) -> None:
        self.last_arrival = time.monotonic()
        self._diagnostics.resolve(Problem.NO_IMAGES)
        self._diagnostics.count("received")
        ros_time = self._clock.now().nanoseconds * 1e-9
        with self._mailbox:
            skipped, self._pending = self._pending, (message, self.last_arrival, ros_time)
            self._mailbox.notify()
        if skipped:
            self._diagnostics.count("skipped")

    def _work(self) -> None:
        while True:
            with self._mailbox:
                self._mailbox.wait_for(lambda: self._pending or not self._running)
                if not (self._running and self._pending):
                    return
                pending, self._pending = self._pending, None
            try:
                with self._between_frames:
                    self._process(*pending)
            except Exception as error:
                # No frame may stop the node, and one that fails says nothing about obstacles.
                self._diagnostics.count("dropped")
                cause = error if isinstance(error, InputError) else repr(error)
                self._diagnostics.report(Problem.BAD_FRAME, cause)

    def _process(self, message: ImageMessage, arrived: float, ros_time: float) -> None:
        header, publish, latency = message.header, self._publishers.publish, 0.0

        def publish_detections(tracked: list[TrackedDetection]) -> None:
            nonlocal latency
            publish("detections", partial(detections_message, new, tracked, live.geometry, header))
            latency = time.monotonic() - arrived

        wanted = [name for name in OUTPUTS if self._publishers.wanted(name)]
        image, settings = decode_image(message), self._processor.settings
        live = LiveGeometry(self.rig, self.transforms, header, image, settings, ros_time)
        find = partial(live.find, not _IMAGE_OUTPUTS.issuperset(wanted))
        stamp = seconds(header.stamp) or arrived
        frame = CameraFrame(image, stamp, find, await_geometry=live.complete)
        result = self._processor.process(frame, wanted, publish_detections)
        for problem, cause in live.problems.items():
            self._diagnostics.report(problem, cause)
        for name in wanted:
            if name != "detections":
                publish(name, partial(OUTPUTS[name].build, new, result, header))
        if result.cloud_frame is not None:
            self._marker_header = cloud_header(new, header, result.cloud_frame)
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
    def __init__(self, node: Node) -> None:
        self._node = node
        # Reliable suits every subscriber, and each event handler would slow the executor.
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        self._publishers = {
            name: node.create_publisher(kind, f"~/{name}", qos, event_callbacks=quiet)
            for name, (kind, qos) in TOPICS.items()
        }

    def wanted(self, name: str) -> bool:
        """Whether each frame must give this output."""
        return not OUTPUTS[name].latched and self._publishers[name].get_subscription_count() > 0

    def latch(self, name: str, message: object) -> None:
        self._publishers[name].publish(message)

    def publish(self, name: str, build: Callable[[], object]) -> None:
        """Builds the message only if someone listens. `build` may return None for no message."""
        if self.wanted(name) and (message := build()) is not None:
            self._publishers[name].publish(message)

    def close(self) -> None:
        while self._publishers:
            self._node.destroy_publisher(self._publishers.popitem()[1])
