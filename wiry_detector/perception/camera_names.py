"""The names of a robot's cameras, and the topics of each."""

import re
from collections.abc import Sequence

from wiry_detector.errors import InputError

INPUTS = ("image", "camera_info", "depth", "depth_camera_info")
_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_TOPIC = re.compile(f"(~?/)?{_NAME}(/{_NAME})*")


def names_in(parameter: str, value: object) -> list[str]:
    """Of a list, or of text with commas."""
    # A ROS parameter file cannot hold an empty list.
    if value in (None, "", [], [""]):
        return []
    names = [one.strip() for one in value.split(",")] if isinstance(value, str) else value
    if not isinstance(names, list):
        raise InputError(f"{parameter} must be a list of names, not {value!r}")
    for name in names:
        if not (isinstance(name, str) and re.fullmatch(_NAME, name)):
            raise InputError(
                f"{parameter} has the invalid name {name!r}: use letters, digits and _, and begin "
                "with a letter"
            )
        if names.count(name) > 1:
            raise InputError(f"{parameter} has '{name}' twice: give each camera its own name")
    return names


def camera_topic(parameter: str, value: str, camera: str, cameras: Sequence[str]) -> str:
    """A camera's share of a parameter such as image_topic. Empty if that names none."""
    topics = [one.strip() for one in value.split(",")]
    if len(topics) not in (1, len(cameras)):
        raise InputError(f"{parameter} has {len(topics)} topics: give one, or one for each camera")
    given = topics[cameras.index(camera) % len(topics)]
    topic = given.replace("{camera}", camera or "camera")
    if topic and not _TOPIC.fullmatch(topic):
        raise InputError(f"{parameter} has '{given}', which is no valid name of a topic")
    is_relative = camera and topic == given and not topic.startswith(("/", "~"))
    return f"{camera}/{topic}" if topic and is_relative else topic
