"""Writes ROS 2 messages to an MCAP file, without ROS."""

from array import array
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from mcap.writer import CompressionType, Writer
from rosbags.interfaces import Nodetype
from rosbags.typesys import get_types_from_msg
from rosbags.typesys.store import Typestore

from wiry_detector.io.recordings.message_types import ros2_types
from wiry_detector.util.checksums import BLANK
from wiry_detector.util.resources import resource

MCAP_MARK = "wiry_detector"
_CHUNK_BYTES = 4 * 2**20
_NO_LIMIT = {"sec": 9223372036, "nsec": 854775807}
_BLANKS = {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}


class McapWriter:
    def __init__(self, path: Path) -> None:
        self._file = open(path, "wb")  # noqa: SIM115
        # zstd would make the overlays a fifth smaller, and take longer than detection.
        self._writer = Writer(self._file, _CHUNK_BYTES, CompressionType.LZ4)
        self._writer.start(profile="ros2", library=f"{MCAP_MARK}, {BLANK.decode()}")
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}

    def add(self, topic: str, message: Any, recorded: int, latched: bool = False) -> None:
        """Takes a message from `new`, or one that was read from a bag of either ROS."""
        kind = message.__msgtype__
        if kind not in self._schemas:
            definition, _ = _types().generate_msgdef(kind, ros_version=2)
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition.encode())
        if topic not in self._channels:
            facts = {"offered_qos_profiles": _qos(latched)}
            self._channels[topic] = self._writer.register_channel(
                topic, "cdr", self._schemas[kind], facts
            )
        data = bytes(_types().serialize_cdr(message, kind))
        self._writer.add_message(self._channels[topic], recorded, data, recorded)

    def close(self) -> None:
        with self._file:
            self._writer.finish()


def new(kind: str, /, **fields: Any) -> Any:
    """A message, with rclpy's defaults in the fields that are not given."""
    kind = kind if "/msg/" in kind else kind.replace("/", "/msg/")
    if kind == "geometry_msgs/msg/Quaternion":
        fields.setdefault("w", 1.0)
    for name, description in _types().fielddefs[kind][1]:
        if name not in fields:
            fields[name] = _blank(*description)
        elif isinstance(fields[name], array):
            fields[name] = np.asarray(fields[name])
    return _types().types[kind](**fields)


def _blank(node: Nodetype, details: Any) -> Any:
    if node == Nodetype.BASE:
        return _BLANKS.get(details[0], 0)
    if node == Nodetype.NAME:
        return new(details)
    (element_node, element), length = details
    return [] if element_node == Nodetype.NAME else np.zeros(length, element[0])


@cache
def _types() -> Typestore:
    types, definitions = ros2_types(), {}
    for path in resource("config", "vision_msgs").glob("*.msg"):
        definitions.update(get_types_from_msg(path.read_text(), f"vision_msgs/msg/{path.stem}"))
    types.register(definitions)
    return types


def _qos(latched: bool) -> str:
    """Reliable. In rmw's numbers rather than in words, which Humble's rosbag2 cannot read."""
    profile = {
        "history": 1,
        "depth": 100 if latched else 10,
        "reliability": 1,
        "durability": 1 if latched else 2,
        "liveliness": 1,
        "avoid_ros_namespace_conventions": False,
    }
    times = {
        name: dict(_NO_LIMIT) for name in ("deadline", "lifespan", "liveliness_lease_duration")
    }
    return yaml.safe_dump([profile | times])
