"""The cameras of a ROS 1 or ROS 2 bag."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from wiry_detector.errors import InputError
from wiry_detector.io.messages import STAMP_BYTES, decode_image, video_codec
from wiry_detector.io.recordings import message_types
from wiry_detector.io.recordings.message_kinds import CAMERA_INFO, ENCODINGS
from wiry_detector.io.recordings.recording import AuxiliaryMessage, Frame, Recording, Topics
from wiry_detector.io.recordings.split_bag import SplitBag
from wiry_detector.io.recordings.storage import Stored
from wiry_detector.io.recordings.topic_choice import TopicChoice
from wiry_detector.io.recordings.video_stream import Picture, VideoStream, refuse
from wiry_detector.io.transform_topics import common_name

# A recorder subscribes to its topics one by one, so a latched message can follow the first frames.
_START_UP = 5 * 10**9


class _Input(NamedTuple):
    name: str
    topic: str
    camera: str


class Bag(Recording):
    def __init__(self, path: Path, name: str, asked: Topics | Mapping[str, Topics] | None) -> None:
        """With None, no camera is read before `select`."""
        super().__init__(path, name)
        self._parts = SplitBag(path, self.warn)
        self._known = {
            name: topic
            for name, topic in self._parts.topics.items()
            if topic.n_messages and topic.encoding in ENCODINGS
        }
        self._firsts: dict[str, Any] = {}
        try:
            self.choice = TopicChoice(self._parts.topics, self._first)
            if asked is not None:
                self.select(asked)
        except InputError as error:
            self.close()
            raise InputError(f"{path}: {'; it '.join([*self.faults, str(error)])}") from error

    def select(self, asked: Topics | Mapping[str, Topics]) -> None:
        """Chooses the camera, or the named cameras, of the readings to come."""
        if isinstance(asked, Topics):
            self._cameras = {"": self.choice.choose(asked)}
        else:
            self._cameras = self.choice.choose_each(asked, self.warn)
        self.topics = next(iter(self._cameras.values()))
        self._images = {str(topics.image): name for name, topics in self._cameras.items()}
        self.n_frames = sum(self._known[topic].n_messages for topic in self._images)
        self._robot_topics = self.choice.robot_topics(common_name(list(self._images)))
        self.has_moving_frames = "tf" in self._robot_topics

    @property
    def cameras(self) -> dict[str, Topics]:
        return self._cameras

    def frames(self) -> Iterator[Frame]:
        return (item for item in self._read(self._images) if isinstance(item, Frame))

    def messages(self) -> Iterator[Frame | AuxiliaryMessage]:
        inputs = [
            _Input(name, topic, camera)
            for camera, topics in self._cameras.items()
            for name, topic in asdict(topics).items()
            if topic and name != "image"
        ]
        inputs += [_Input(*one, next(iter(self._cameras))) for one in self._robot_topics.items()]
        yield from self._early_calibration(inputs)
        calibrations: dict[str, bytes] = {}
        for stored in self._read({*self._images, *(one.topic for one in inputs)}):
            if isinstance(stored, Frame):
                yield stored
                continue
            if self._known[stored.topic].kind == CAMERA_INFO:
                calibration = bytes(stored.data[STAMP_BYTES:])
                if calibrations.get(stored.topic) == calibration:
                    continue
                calibrations[stored.topic] = calibration
            yield from self._companions(stored, inputs)

    def close(self) -> None:
        self._parts.close()

    def _early_calibration(self, inputs: list[_Input]) -> Iterator[AuxiliaryMessage]:
        """What a running node would have had before the first frame."""
        for name, topic, camera in inputs:
            if self._known[topic].kind == CAMERA_INFO and (message := self._first(topic)):
                yield AuxiliaryMessage(name, message, camera)
        fixed = [one.topic for one in inputs if one.name.endswith("tf_static")]
        n_left, start = sum(self._known[topic].n_messages for topic in fixed), None
        for stored in self._parts.messages(fixed):
            start = stored.recorded if start is None else start
            if stored.recorded > start + _START_UP:
                break
            yield from self._companions(stored, inputs)
            if not (n_left := n_left - 1):
                break

    def _companions(self, stored: Stored, inputs: list[_Input]) -> list[AuxiliaryMessage]:
        try:
            message = message_types.deserialise(stored.data, self._known[stored.topic])
        except InputError:
            self.warn(f"has damaged messages on {stored.topic}")
            return []
        return [
            AuxiliaryMessage(one.name, message, one.camera, stored.recorded)
            for one in inputs
            if one.topic == stored.topic
        ]

    def _read(self, topics: Collection[str]) -> Iterator[Frame | Stored]:
        """The image topics' messages as frames, and the others as they are."""
        videos = {topic: VideoStream() for topic in self._images}
        indices = {topic: count() for topic in self._images}
        for stored in self._parts.messages(topics):
            if (topic := stored.topic) in videos:
                for picture in self._pictures(stored, videos[topic]):
                    yield self._frame(picture, topic, next(indices[topic]))
            else:
                yield stored
        self.notes = []
        for topic, video in videos.items():
            yield from (self._frame(one, topic, next(indices[topic])) for one in video.drain())
            if video.n_leading and video.started:
                self.notes.append(
                    f"its video starts at the first keyframe, after {video.n_leading} packets"
                )
            elif video.n_leading:
                self.warn(
                    f"has no keyframe that decodes on {topic}; record from before the camera "
                    "starts, or have its encoder repeat keyframes and their headers"
                )

    def _pictures(self, stored: Stored, video: VideoStream) -> Iterable[Picture]:
        try:
            message = message_types.deserialise(stored.data, self._known[stored.topic])
        except InputError as error:
            return [Picture(stored.recorded, None, partial(refuse, str(error)))]
        if video_codec(message):
            return video.add(stored.recorded, message)
        return [Picture(stored.recorded, message.header, partial(decode_image, message))]

    def _frame(self, picture: Picture, topic: str, index: int) -> Frame:
        stamp = message_types.nanoseconds(picture.header) if picture.header else 0
        named = topic if len(self.choice.cameras) > 1 else ""
        name = self._name_frame(index, stamp if stamp > 0 else picture.recorded, named)
        return Frame(index, name, *picture, self._images[topic])

    def _first(self, topic: str) -> Any:
        if topic not in self._firsts:
            self._firsts[topic] = None
            for stored in self._parts.messages([topic]):
                with suppress(InputError):
                    self._firsts[topic] = message_types.deserialise(stored.data, self._known[topic])
                    break
        return self._firsts[topic]
