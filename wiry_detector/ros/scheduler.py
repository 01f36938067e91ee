"""The thread in which the cameras take turns on one detector."""

import threading
import time
from collections.abc import Mapping

import cv2
from rclpy.node import Node
from rclpy.subscription import Subscription

from wiry_detector.detector import Detector
from wiry_detector.perception import range_fusion
from wiry_detector.perception.output_messages import label_info_message
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.perception.robot_memory import RobotMemory
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.ros.conversions import new
from wiry_detector.ros.diagnostics import Diagnostics
from wiry_detector.ros.pipeline import Pipeline, Publishers
from wiry_detector.ros.polling import MessageWaiter
from wiry_detector.ros.subscriptions import RobotSubscriptions

# What OpenCV starts with already heeds the CPU quota and OPENCV_FOR_THREADS_NUM.
_MAX_OPENCV_THREADS = cv2.getNumThreads()
# Seconds. Matching is done just after a frame if it can be, as it then delays no other.
_MIN_BETWEEN_MATCHES, _MAX_BETWEEN_MATCHES = 0.2, 0.3


def load_detector(settings: NodeSettings) -> Detector:
    search = settings.threads, settings.search_heights, settings.min_score
    detector = Detector.load(settings.models, *search)
    detector.warm_up()
    range_fusion.warm_up()
    return detector


class Scheduler:
    """The executor calls the public methods. Only the frames' thread reads the subscriptions."""

    def __init__(
        self,
        node: Node,
        detector: Detector,
        settings: NodeSettings,
        diagnostics: Mapping[str, Diagnostics],
    ) -> None:
        self._node, self._detector, self._diagnostics = node, detector, diagnostics
        self._memory, self._inputs = RobotMemory(), RobotSubscriptions(node, settings)
        self._publishers = Publishers(node, settings.camera_names)
        self._pipelines = [
            Pipeline(
                FrameProcessor(detector, settings.of_camera(name), self._memory),
                *(inputs, self._publishers, diagnostics[name], node.get_clock()),
            )
            for name, inputs in self._inputs.cameras.items()
        ]
        self._between_frames = threading.Lock()
        self.running, self._enabled, self._matched_at = False, True, 0.0
        self.reconfigure(settings)

    def reconfigure(self, settings: NodeSettings, reload: bool = False) -> None:
        """Raises InputError, and changes nothing, if the detector refuses the settings."""
        fresh = load_detector(settings) if reload else None
        with self._between_frames:
            if fresh is not None:
                self._detector.close()
                self._detector = fresh
            self._detector.heights = settings.search_heights
            self._detector.min_score = settings.min_score
            for processor in (one.processor for one in self._pipelines):
                processor.detector = self._detector
                processor.settings = settings.of_camera(processor.settings.camera)
            cv2.setNumThreads(min(settings.threads, _MAX_OPENCV_THREADS))
        labels, now = self._detector.labels, self._node.get_clock().now().to_msg()
        self._publishers.latch(
            "label_info", label_info_message(new, labels, settings.min_score, now)
        )

    def start(self, enabled: bool) -> None:
        self._waiter = MessageWaiter(self._node, 2 * len(self._pipelines) + 3)
        self.running = True
        self.enable(enabled)
        self._match()
        self._thread = threading.Thread(target=self._work, name="frames", daemon=True)
        self._thread.start()

    def enable(self, enabled: bool) -> None:
        """Once it has returned from disabling, nothing more is published."""
        with self._between_frames:
            self._enabled, self._matched_at = enabled, 0.0
            if not enabled:
                for pipeline in self._pipelines:
                    pipeline.drop_frames()
        self._waiter.wake()

    def stop(self) -> None:
        """Finishes the frame in hand, forgets the tracks and removes the markers."""
        self.running = False
        self._waiter.wake()
        self._thread.join()
        self._waiter.close()
        self._inputs.close()
        for pipeline in self._pipelines:
            pipeline.drop_frames()
            pipeline.processor.forget_tracks()
        self._publishers.remove_markers()

    def close(self) -> None:
        self._detector.close()
        self._publishers.close()

    def report_silence(self) -> None:
        for name, inputs in self._inputs.cameras.items():
            inputs.report_silence(self._diagnostics[name].report)

    def _work(self) -> None:
        while self.running:
            try:
                with self._between_frames:
                    self._take_turn()
                    subscriptions, until = self._awaited()
                self._waiter.wait(subscriptions, until - time.monotonic())
            except Exception as error:
                # A pipeline reports its own frames' faults, so this is one of ROS.
                for diagnostics in self._diagnostics.values():
                    diagnostics.report(Problem.NO_IMAGES, repr(error))
                time.sleep(_MIN_BETWEEN_MATCHES)

    def _take_turn(self) -> None:
        """Begins one frame: that of the camera that was served longest ago."""
        ready = None
        if self._enabled:
            for pipeline in self._pipelines:
                pipeline.resume()
                pipeline.receive()
            ready = next((one for one in self._pipelines if one.is_ready), None)
        if ready is not None:
            self._pipelines.remove(ready)
            self._pipelines.append(ready)
            ready.begin()
        interval = _MIN_BETWEEN_MATCHES if ready else _MAX_BETWEEN_MATCHES
        if time.monotonic() - self._matched_at >= interval:
            self._match()

    def _awaited(self) -> tuple[list[Subscription], float]:
        """What can give work, and the time until which to wait for it."""
        subscriptions, until = [], self._matched_at + _MAX_BETWEEN_MATCHES
        for pipeline in self._pipelines:
            subscriptions += pipeline.awaited()
            until = min(until, pipeline.deadline)
        if any(one.is_waiting for one in self._pipelines):
            subscriptions += self._inputs.transforms.subscriptions.values()
        return subscriptions, until

    def _match(self) -> None:
        self._matched_at = time.monotonic()
        self._inputs.match(self._enabled)
        for pipeline in self._pipelines:
            if self._enabled:
                pipeline.inputs.match(pipeline.processor.settings.reliability)
            else:
                pipeline.inputs.close()
        # The robot may move, and its odometry be reset, while no frame is processed.
        if not self._enabled and (pose := self._pipelines[0].inputs.rig.odometry.latest_pose()):
            self._memory.anchored.odometer.follow(pose)
