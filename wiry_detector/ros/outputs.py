"""The node's publishers."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node, PublisherEventCallbacks
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

# Name: type and queue depth. A slow listener should get the newest image, not a backlog.
TOPICS = {
    "detections": (Detection2DArray, 10),
    "obstacles": (PointCloud2, 5),
    "clearing": (PointCloud2, 5),
    "markers": (MarkerArray, 5),
    "mask": (Image, 2),
    "debug_image": (Image, 2),
}


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node = node
        # Reliable suits every subscriber, and each event handler would slow the executor.
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        self._publishers = {
            name: node.create_publisher(kind, f"~/{name}", depth, event_callbacks=quiet)
            for name, (kind, depth) in TOPICS.items()
        }

    def wanted(self, name: str) -> bool:
        return self._publishers[name].get_subscription_count() > 0

    def publish(self, name: str, build: Callable[[], Any]) -> None:
        """Builds the message only if someone listens."""
        if self.wanted(name):
            self._publishers[name].publish(build())

    def close(self) -> None:
        while self._publishers:
            self._node.destroy_publisher(self._publishers.popitem()[1])
