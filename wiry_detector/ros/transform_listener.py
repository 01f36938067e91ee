"""The node's subscriptions to the tf topics of its cameras' robot."""

from collections.abc import Sequence

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from tf2_msgs.msg import TFMessage

from wiry_detector.io.transform_topics import GLOBAL_TOPICS, common_name, transform_topics
from wiry_detector.perception.geometry import CameraRig
from wiry_detector.ros.polling import subscribe, take

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Best effort suits every publisher. The depth holds what comes between two calls of `match`.
MOVING = QoSProfile(depth=400, reliability=ReliabilityPolicy.BEST_EFFORT)


class TransformListener:
    def __init__(self, node: Node, rig: CameraRig, image_topics: Sequence[str]) -> None:
        self._node, self._rig = node, rig
        self._names = [common_name(image_topics), node.get_fully_qualified_name()]
        self._is_remapped = any(node.resolve_topic_name(t) != t for t in GLOBAL_TOPICS.values())
        self._topics: dict[str, str] = {}
        self.subscriptions: dict[str, Subscription] = {}

    def match(self) -> None:
        """Subscribes, or subscribes anew if the robot turns out to have topics of its own."""
        node, topics = self._node, GLOBAL_TOPICS
        if not self._is_remapped:
            # Once chosen they stay, also while their publishers restart.
            chosen = self._topics.values()
            topics = transform_topics(
                self._names, lambda t: t in chosen or node.count_publishers(t) > 0
            )
        if topics != self._topics:
            self.close()
            self._rig.transforms.clear()
            self.subscriptions = {
                name: subscribe(node, TFMessage, topic, MOVING if name == "tf" else LATCHED)
                for name, topic in topics.items()
            }
            self._topics = topics

    def read(self) -> None:
        """Hands the rig what has arrived."""
        for name, subscription in self.subscriptions.items():
            for message, _ in take(subscription):
                self._rig.add(name, message)

    def close(self) -> None:
        while self.subscriptions:
            self._node.destroy_subscription(self.subscriptions.popitem()[1])
        self._topics = {}
