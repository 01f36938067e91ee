"""rclpy's classes for the messages that perception/output_messages.py names."""

from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from wiry_detector.perception import output_messages

ImageMessage: TypeAlias = Image | CompressedImage


@cache
def message_class(kind: str) -> type:
    package, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def new(kind: str, /, **fields: object) -> Any:
    return message_class(kind)(**fields)


def image_message(pixels: np.ndarray, header: Header) -> Image:
    return output_messages.image_message(new, pixels, header)


def _qos(topic: output_messages.OutputTopic) -> QoSProfile:
    kept = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=topic.queue_depth, durability=kept)


# Name: class and QoS.
TOPICS = {
    name: (message_class(topic.message_type), _qos(topic))
    for name, topic in output_messages.OUTPUTS.items()
}
