"""Which of a bag's or a robot's topics feed which of the node's inputs."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, replace
from enum import Enum, auto
from typing import Any

from wiry_detector.errors import InputError
from wiry_detector.io.messages import decode_depth, decode_image, video_codec
from wiry_detector.io.recordings.message_kinds import (
    CAMERA_INFO,
    ENCODINGS,
    IMAGES,
    SCAN,
    TRANSFORMS,
)
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.io.recordings.storage import Topic, topic_name
from wiry_detector.io.transform_topics import transform_topics

_OWN_OUTPUTS = re.compile(r"/wiry_detector/(scan|(\w+/)?(mask|debug_image|instances))$")
_TRANSPORT = re.compile(r"(?<=.)/(compressed|compressedDepth|zstd|ffmpeg|foxglove|h26[45])$")
# A recorder starts its topics one by one, so a camera's transports differ by a few messages.
_NEARLY_ALL = 0.9


class _Content(Enum):
    PICTURE = auto()
    INFRARED = auto()
    DEPTH = auto()
    OTHER = auto()


_WORDS = {
    _Content.DEPTH: r".*depth.*",
    _Content.INFRARED: r"n?ir|infra(red)?|thermal|amplitude|intensity",
    _Content.OTHER: r"conf(idence)?|disparity|uncertainty|variance",
}


class TopicChoice:
    """`first` gives a topic's first message, or None if that cannot be read."""

    def __init__(self, topics: dict[str, Topic], first: Callable[[str], Any]) -> None:
        self.topics, self.first = topics, first
        self._topics = {name: one for name, one in topics.items() if one.n_messages}
        kinds = {name: one.kind for name, one in self._topics.items() if one.encoding in ENCODINGS}
        self._images = sorted(name for name, kind in kinds.items() if kind in IMAGES)
        self._infos = sorted(name for name, kind in kinds.items() if kind == CAMERA_INFO)
        self._transforms = [name for name, kind in kinds.items() if kind == TRANSFORMS]
        self._scans = [name for name, kind in kinds.items() if kind == SCAN]
        self._scans = [name for name in self._scans if not is_node_output(name)]
        self._contents = {name: _content(name, first(name)) for name in self._images}
        self._depths = [name for name in self._images if self._contents[name] is _Content.DEPTH]
        self.cameras = [
            name
            for name, content in self._contents.items()
            if content in (_Content.PICTURE, _Content.INFRARED)
            and base_topic(name) not in map(base_topic, self._depths)
        ]
        pictures = [name for name in self.cameras if self._contents[name] is _Content.PICTURE]
        self.pictures = pictures or self.cameras
        """The cameras, in which infrared counts only if there is nothing else."""

    def choose(self, asked: Topics) -> Topics:
        image = self._checked(asked.image, self._images, "image") or self._lone_camera()
        depth = self._checked(asked.depth, self._images, "image")
        depth = self._depth_for(image) if depth is None else depth
        info, depth_info = (
            self._info_for(topic)
            if name is None
            else self._checked(name, self._infos, "CameraInfo")
            for name, topic in ((asked.camera_info, image), (asked.depth_camera_info, depth))
        )
        return Topics(image, info, depth, depth_info)

    def choose_each(
        self, asked: Mapping[str, Topics], warn: Callable[[str], None]
    ) -> dict[str, Topics]:
        """For named cameras. One that is missing goes to `warn`, unless all are."""
        images = {name: self._image_of(name, one.image) for name, one in asked.items()}
        if missing := ", ".join(name for name, image in images.items() if not image):
            fault = f"has no images of the camera {missing}, only {self._list(self.cameras)}"
            if not any(images.values()):
                raise InputError(f"{fault}; name their topics with --topic")
            warn(fault)
        chosen = {}
        for name, image in images.items():
            if image:
                others = [other for key, other in images.items() if other and key != name]
                if image in others:
                    raise InputError(f"has {image} for two cameras; give each its own with --topic")
                given = map(self._in_namespace, astuple(asked[name]))
                topics = replace(Topics(*given), image=image)
                if topics.depth is None:
                    topics = replace(topics, depth=self._depth_for(image, others))
                chosen[name] = self.choose(topics)
        return chosen

    def robot_topics(self, image: str) -> dict[str, str]:
        """Those of tf that belong to a camera's robot, and its `scan` or else its only scanner."""
        held, names = self._transforms, [image]
        namespaces = tuple({name.rpartition("/")[0] + "/" for name in held})
        if len(namespaces) == 1 and not any(name.startswith(namespaces) for name in self.cameras):
            names += held  # They can be no other camera's.
        topics = transform_topics(names, held.__contains__)
        topics = {name: topic for name, topic in topics.items() if topic in held}
        robot = next(iter(topics.values()), "").rpartition("/")[0] + "/"
        scans = [name for name in self._scans if name.startswith(robot)]
        scan = scans[0] if len(scans) == 1 else f"{robot}scan"
        return topics | {"scan": scan} if scan in scans else topics

    def best_transport(self, names: Sequence[str]) -> str:
        """Of one camera's topics, the first that decodes and has lost no frames."""
        names = [name for name in names if _is_picture(self.first(name))] or names
        most = max(self._topics[name].n_messages for name in names)
        return next(name for name in names if self._topics[name].n_messages >= _NEARLY_ALL * most)

    def _checked(self, name: str | None, present: list[str], kind: str) -> str | None:
        if name and topic_name(name) not in present:
            raise InputError(f"has no {kind}s on {name}; its {kind} topics: {self._list(present)}")
        return name and topic_name(name)

    def _lone_camera(self) -> str:
        """A camera's transports count once."""
        if len(set(map(base_topic, self.pictures))) > 1:
            raise InputError(
                "has several image topics; name some with --cameras, or "
                f"choose with --topic: {self._list(self.cameras)}"
            )
        if not self.pictures:
            raise InputError(self.explain_no_camera())
        return self.best_transport(self.pictures)

    def _image_of(self, camera: str, asked: str | None) -> str:
        """That which is asked for, or else the one under the camera's name. Empty if missing."""
        if asked := self._in_namespace(asked):
            return asked if asked in self._images else ""
        names = [name for name in self.pictures if f"/{camera}/" in name]
        names = names or [name for name in self.cameras if f"/{camera}/" in name]
        if len(set(map(base_topic, names))) > 1:
            raise InputError(
                f"has several image topics of {camera}; choose with --topic: {self._list(names)}"
            )
        return self.best_transport(names) if names else ""

    def _in_namespace(self, name: str | None) -> str | None:
        """A relative name is below the node's namespace, which a bag does not tell."""
        if not name or name.startswith("/"):
            return name
        found = [one for one in self._topics if one.endswith(f"/{name}")]
        return found[0] if len(found) == 1 else topic_name(name)

    def explain_no_camera(self) -> str:
        for name, topic in self._topics.items():
            if name not in self._images and re.search("image|video", topic.kind, re.IGNORECASE):
                return (
                    f"has {name} as {topic.kind} ({topic.encoding}), which cannot be read; "
                    "republish it as sensor_msgs/msg/Image, and record that"
                )
        others = f" but depth or overlays: {self._list(self._images)}" if self._images else ""
        return f"holds no images{others}"

    def _depth_for(self, image: str, others: Sequence[str] = ()) -> str:
        """Aligned depth, else the nearest by name. Calibration refuses one that tf cannot place.

        Beside `others`, it must be aligned, or nearer to this image than to any of them.
        """
        depths = [name for name in self._depths if base_topic(name) != base_topic(image)]
        depths = self._in_frame_of(image, depths) + [
            name for name in depths if _nearest([*others, image], name) == image
        ]
        # Humble's `compressed` transport publishes depth as empty messages.
        depths = [name for name in depths if _decodes(decode_depth, self.first(name))] or depths
        return _nearest(self._in_frame_of(image, depths) or depths, image)

    def _info_for(self, image: str | None) -> str:
        if not image:
            return ""
        base = base_topic(image)
        for name in (f"{base}/camera_info", f"{base.rpartition('/')[0]}/camera_info"):
            if name in self._infos:
                return name
        alone = len(self._infos) == 1 and set(map(base_topic, self._images)) == {base}
        return _nearest(self._infos if alone else self._in_frame_of(image, self._infos), image)

    def _in_frame_of(self, image: str, names: Sequence[str]) -> list[str]:
        def frame(name: str) -> str:
            message = self.first(name)
            return message.header.frame_id.lstrip("/") if message else ""

        return [name for name in names if frame(name) == frame(image) != ""]

    def _list(self, names: Sequence[str]) -> str:
        return ", ".join(f"{name} ({self._topics[name].n_messages})" for name in names) or "none"


def base_topic(name: str) -> str:
    """Without the suffix of an image transport."""
    return _TRANSPORT.sub("", name)


def is_node_output(name: str) -> bool:
    return _OWN_OUTPUTS.search(base_topic(name)) is not None


def is_named_as_picture(name: str) -> bool:
    """Whether nothing in a topic's name speaks of depth, infrared or the like."""
    return _named_content(name) is None and not is_node_output(name)


def n_shared_namespaces(one: str, other: str) -> int:
    return os.path.commonpath([one, other]).rstrip("/").count("/")


def _content(name: str, message: Any) -> _Content:
    """Depth shares its encodings with confidence and infrared, so the name must tell them apart."""
    base, named = base_topic(name), _named_content(name)
    if is_node_output(name):
        return _Content.OTHER
    kind = getattr(message, "format", getattr(message, "encoding", "")).lower()
    if "compresseddepth" in kind or kind.startswith("32fc1"):
        return _Content.DEPTH if named in (None, _Content.DEPTH) else _Content.OTHER
    if named is _Content.DEPTH:
        is_deep = kind.startswith(("16uc1", "mono16")) or _decodes(decode_depth, message)
        return _Content.DEPTH if is_deep else _Content.PICTURE
    # An OAK's depth is stereo/image_raw.
    if named is None and kind.startswith("16uc1") and re.search("stereo(?!.*(left|right))", base):
        return _Content.DEPTH
    return named or _Content.PICTURE


def _named_content(name: str) -> _Content | None:
    """By the last word that tells, as in /depth_cam/ir/image, but not aligned_depth_to_infra1."""
    words = re.findall("[a-z]+", re.sub("_to_[^/]*", "", base_topic(name).lower()))
    for word in reversed(words):
        for content, pattern in _WORDS.items():
            if re.fullmatch(pattern, word):
                return content
    return None


def _is_picture(message: Any) -> bool:
    return message is not None and (bool(video_codec(message)) or _decodes(decode_image, message))


def _decodes(decode: Callable[[Any], object], message: Any) -> bool:
    try:
        return message is not None and decode(message) is not None
    except InputError:
        return False


def _nearest(names: Sequence[str], other: str) -> str:
    """By name. Of equals the first, which puts raw before compressed."""
    return max(names, key=lambda name: n_shared_namespaces(name, other), default="")
