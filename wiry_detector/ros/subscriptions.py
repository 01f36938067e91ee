"""Subscriptions that follow whatever is published, and can say why nothing comes."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node, TopicEndpointInfo
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan

from wiry_detector.io.messages import STAMP_BYTES, republishing
from wiry_detector.perception.geometry import CameraRig
from wiry_detector.perception.problems import Problem, ReportProblem
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.time_sync import MAX_MESSAGES
from wiry_detector.ros import polling
from wiry_detector.ros.transform_listener import TransformListener

IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
INFO_TYPES = {"sensor_msgs/msg/CameraInfo": CameraInfo}
SCAN_TYPES = {"sensor_msgs/msg/LaserScan": LaserScan}
_SECONDS_OF_SILENCE = 3.0
_VIDEO_TYPES = {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": ("H.264 or H.265", "ffmpeg"),
    "foxglove_msgs/msg/CompressedVideo": ("H.264 or H.265", "foxglove"),
    "theora_image_transport/msg/Packet": ("Theora", "theora"),
}


class RobotSubscriptions:
    """Everything that an active node subscribes to."""

    def __init__(self, node: Node, settings: NodeSettings) -> None:
        self.cameras: dict[str, CameraSubscriptions] = {}
        rig = None
        for name in settings.camera_names:
            own = settings.of_camera(name)
            image, depth = (node.resolve_topic_name(own.topic(one)) for one in ("image", "depth"))
            rig = CameraRig(image, depth, live=True, beside=rig)
            self.cameras[name] = CameraSubscriptions(node, own, rig, self.read)
        assert rig is not None
        self._rig, images = rig, [one.image.topic for one in self.cameras.values()]
        self.transforms = TransformListener(node, rig, images)
        self._scan = AdaptiveSubscription(node, "scan", SCAN_TYPES)

    def match(self, enabled: bool) -> None:
        """Follows the publishers of what the cameras share."""
        self.transforms.match()
        if enabled:
            self._scan.match()
        else:
            self._scan.close()
        self.read()

    def read(self) -> None:
        self.transforms.read()
        for message, _ in self._scan.take():
            self._rig.add("scan", message)

    def close(self) -> None:
        for inputs in self.cameras.values():
            inputs.close()
        self.transforms.close()
        self._scan.close()


class CameraSubscriptions:
    def __init__(
        self, node: Node, settings: NodeSettings, rig: CameraRig, read_robot: Callable[[], None]
    ) -> None:
        def subscription(name: str, types: dict[str, type], depth: int = 5) -> AdaptiveSubscription:
            topic, usual = settings.topic(name), settings.usual_topic(name)
            return AdaptiveSubscription(node, topic, types, usual, depth)

        self.rig, self._read_robot, self._opened = rig, read_robot, math.inf
        self.image = subscription("image", IMAGE_TYPES)
        self.depth = subscription("depth", IMAGE_TYPES, MAX_MESSAGES)
        self._info = subscription("camera_info", INFO_TYPES)
        self._depth_info = subscription("depth_camera_info", INFO_TYPES)
        # Where only depth is remapped, its calibration is where image_transport puts it.
        depth = self.depth.topic.removesuffix("/compressedDepth").removesuffix("/compressed")
        beside = f"{depth.rpartition('/')[0]}/camera_info"
        self._info_beside_depth = AdaptiveSubscription(node, beside, INFO_TYPES)
        self._infos = (
            ("camera_info", self._info),
            *(("depth_camera_info", one) for one in (self._depth_info, self._info_beside_depth)),
        )

    def match(self, reliability: str) -> None:
        self._opened = min(self._opened, time.monotonic())
        self._read_own()
        self._info.match()
        self._depth_info.match()
        if self._depth_info.expected or self._info_beside_depth.topic == self._info.topic:
            self._info_beside_depth.close()
        elif self.depth.expected:
            self._info_beside_depth.match()
        self.depth.match(reliability)
        self.image.match(reliability)

    def read(self, own: bool = True) -> None:
        """Hands the rig what has come of tf and scans, and of its `own` depth and calibration."""
        self._read_robot()
        if own:
            self._read_own()

    def report_silence(self, report: ReportProblem) -> None:
        if time.monotonic() - self._opened < _SECONDS_OF_SILENCE:
            return
        if time.monotonic() - self.image.last_arrival > _SECONDS_OF_SILENCE:
            report(Problem.NO_IMAGES, self.image.explain_silence())
        elif self.depth.expected and not self.rig.depths.flowing:
            report(Problem.NO_DEPTH, self.depth.explain_silence())
        if not self.rig.camera_info:
            report(Problem.NO_CAMERA_INFO, self._info.explain_silence())

    def close(self) -> None:
        self._opened = math.inf
        for subscription in (self.image, self.depth, *(one for _, one in self._infos)):
            subscription.close()

    def _read_own(self) -> None:
        for message, _ in self.depth.take():
            self.rig.add("depth", message)
        for name, subscription in self._infos:
            for message in subscription.take_changed():
                self.rig.add(name, message)


class AdaptiveSubscription:
    """A subscription that takes on the type and the QoS of its publishers.

    Best effort would suit every publisher, but default Fast DDS then loses half of the images.
    """

    def __init__(
        self, node: Node, name: str, types: dict[str, type], usual: str = "", depth: int = 5
    ) -> None:
        """`usual` is its name unless the user gives another. `depth` lets a burst be counted."""
        self.topic, self.last_arrival = node.resolve_topic_name(name), -math.inf
        self._is_named = self.topic != node.resolve_topic_name(usual or name, only_expand=True)
        self._node, self._name, self._types, self._depth = node, name, types, depth
        self.subscription: Subscription | None = None
        self._profile: tuple[type, bool, bool] | None = None
        self._publishers: list[TopicEndpointInfo] = []
        self._matched, self._content = (0.0, 0, ""), b""

    def match(self, reliability: str = "auto") -> None:
        """Subscribes, or subscribes anew if the publishers have changed."""
        # To ask for the publishers' profiles takes long, and they are known to suit if data flows.
        n_publishers = self._node.count_publishers(self.topic)
        before, self._matched = self._matched, (time.monotonic(), n_publishers, reliability)
        unchanged = self._profile and before[1:] == self._matched[1:]
        if unchanged and (self.last_arrival > before[0] or not (n_publishers or self._publishers)):
            return
        self._publishers = self._node.get_publishers_info_by_topic(self.topic)
        usable = [one for one in self._publishers if one.topic_type in self._types]
        if usable:
            # Image sorts after CompressedImage, so a mix of the two cannot make this waver.
            kind = self._types[max(one.topic_type for one in usable)]
            reliable = not any(map(_is_best_effort, usable))
            # A calibration may be published once and latched. A latched image is only stale.
            latched = kind is CameraInfo and all(map(_is_latched, usable))
        else:
            kind, reliable, latched = self._profile or (self._likely_type(), True, False)
        if reliability != "auto":
            reliable = reliability == "reliable"
        if self._profile and kind is not self._profile[0]:
            # DDS allows a topic one type, and frees the old one only after a moment.
            self.close()
        elif (kind, reliable, latched) != self._profile:
            self._subscribe(kind, reliable, latched)

    def take(self, raw: bool = False) -> Iterator[tuple[Any, dict[str, int]]]:
        if self.subscription is not None:
            for taken in polling.take(self.subscription, raw):
                self.last_arrival = time.monotonic()
                yield taken

    def take_changed(self) -> Iterator[Any]:
        """Only the messages that differ from the last in more than their stamps."""
        for data, _ in self.take(raw=True):
            if (content := data[STAMP_BYTES:]) != self._content and self._profile:
                self._content = content
                yield deserialize_message(data, self._profile[0])

    def close(self) -> None:
        if self.subscription is not None:
            self._node.destroy_subscription(self.subscription)
        self.subscription = self._profile = None

    @property
    def expected(self) -> bool:
        """Whether something publishes the topic, or the user has named one."""
        return bool(self._publishers) or self._is_named

    def explain_silence(self) -> str:
        facts = f"{self.topic} has {len(self._publishers)} publisher(s)"
        if foreign := {one.topic_type for one in self._publishers} - set(self._types):
            if video := _VIDEO_TYPES.get(min(foreign)):
                return f"{facts} of {video[0]} video ({min(foreign)}): {republishing(video[1])}"
            return f"{facts} of {', '.join(sorted(foreign))}, not of {' or '.join(self._types)}"
        profile = self._profile  # which the frames' thread may change meanwhile
        if profile and profile[1] and any(map(_is_best_effort, self._publishers)):
            return (
                f"{facts} with best-effort reliability, which a reliable subscription cannot "
                "receive: set the parameter reliability to auto"
            )
        others = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if set(types) & set(self._types)
            and topic != self.topic
            and self._node.count_publishers(topic)
            and not topic.startswith(self._node.get_fully_qualified_name() + "/")
        ]
        return f"{facts}; other topics of this kind: {', '.join(sorted(others)) or 'none'}"

    def _likely_type(self) -> type:
        compressed = self.topic.endswith(("/compressed", "/compressedDepth"))
        return list(self._types.values())[-1 if compressed else 0]

    def _subscribe(self, kind: type, reliable: bool, latched: bool) -> None:
        self.close()
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self.subscription = polling.subscribe(self._node, kind, self._name, qos)
        self._profile = (kind, reliable, latched)


def _is_best_effort(publisher: TopicEndpointInfo) -> bool:
    return publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def _is_latched(publisher: TopicEndpointInfo) -> bool:
    return publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
