"""One camera of a ROS 1 or ROS 2 bag."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from wiry_detector.errors import InputError
from wiry_detector.io.messages import decode_image, video_codec
from wiry_detector.io.recordings import message_types
from wiry_detector.io.recordings.message_kinds import CAMERA_INFO, ENCODINGS
from wiry_detector.io.recordings.recording import AuxiliaryMessage, Frame, Recording, Topics
from wiry_detector.io.recordings.split_bag import SplitBag
from wiry_detector.io.recordings.storage import Stored
from wiry_detector.io.recordings.topic_choice import TopicChoice
from wiry_detector.io.recordings.video_stream import Picture, VideoStream, refuse

# A recorder subscribes to its topics one by one, so a latched message can follow the first frames.
_START_UP = 5 * 10**9
# In either ROS, only these first bytes change while a camera repeats its calibration.
_STAMP_BYTES = 12


class Bag(Recording):
    def __init__(self, path: Path, name: str, asked: Topics | None) -> None:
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

    def select(self, asked: Topics) -> None:
        """Chooses the camera of the readings to come."""
        self.topics = self.choice.choose(asked)
        self._image = str(self.topics.image)
        self._camera = self._image if len(self.choice.cameras) > 1 else ""
        self.n_frames = self._known[self._image].n_messages
        self._robot_topics = self.choice.robot_topics(self._image)
        self.has_moving_frames = "tf" in self._robot_topics

    def frames(self) -> Iterator[Frame]:
        return (item for item in self._read([self._image]) if isinstance(item, Frame))

    def messages(self) -> Iterator[Frame | AuxiliaryMessage]:
        inputs = [(name, topic) for name, topic in asdict(self.topics).items() if topic]
        inputs += self._robot_topics.items()
        inputs.remove(("image", self._image))
        yield from self._early_calibration(inputs)
        calibrations: dict[str, bytes] = {}
        for stored in self._read({self._image, *(topic for _, topic in inputs)}):
            if isinstance(stored, Frame):
                yield stored
                continue
            if self._known[stored.topic].kind == CAMERA_INFO:
                calibration = bytes(stored.data[_STAMP_BYTES:])
                if calibrations.get(stored.topic) == calibration:
                    continue
                calibrations[stored.topic] = calibration
            yield from self._companions(stored, inputs)

    def close(self) -> None:
        self._parts.close()

    def _early_calibration(self, inputs: list[tuple[str, str]]) -> Iterator[AuxiliaryMessage]:
        """What a running node would have had before the first frame."""
        for name, topic in inputs:
            if self._known[topic].kind == CAMERA_INFO and (message := self._first(topic)):
                yield AuxiliaryMessage(name, message)
        fixed = [topic for name, topic in inputs if name.endswith("tf_static")]
        n_left, start = sum(self._known[topic].n_messages for topic in fixed), None
        for stored in self._parts.messages(fixed):
            start = stored.recorded if start is None else start
            if stored.recorded > start + _START_UP:
                break
            yield from self._companions(stored, inputs)
            if not (n_left := n_left - 1):
                break

    def _companions(self, stored: Stored, inputs: list[tuple[str, str]]) -> list[AuxiliaryMessage]:
        try:
            message = message_types.deserialise(stored.data, self._known[stored.topic])
        except InputError:
            self.warn(f"has damaged messages on {stored.topic}")
            return []
        return [AuxiliaryMessage(name, message) for name, topic in inputs if topic == stored.topic]

    def _read(self, topics: Collection[str]) -> Iterator[Frame | Stored]:
        index = count()
        for item in self._pictures(topics):
            if isinstance(item, Stored):
                yield item
                continue
            stamp = message_types.nanoseconds(item.header) if item.header else 0
            name = self._name_frame(number := next(index), stamp if stamp > 0 else item.recorded)
            yield Frame(number, name, *item)

    def _pictures(self, topics: Collection[str]) -> Iterator[Picture | Stored]:
        """The image topic's messages as pictures, and the others as they are."""
        video = VideoStream()
        for stored in self._parts.messages(topics):
            if stored.topic != self._image:
                yield stored
                continue
            try:
                message = message_types.deserialise(stored.data, self._known[self._image])
            except InputError as error:
                yield Picture(stored.recorded, None, partial(refuse, str(error)))
                continue
            if video_codec(message):
                yield from video.add(stored.recorded, message)
            else:
                yield Picture(stored.recorded, message.header, partial(decode_image, message))
        yield from video.drain()
        if video.n_leading and video.started:
            self.notes = [
                f"its video starts at the first keyframe, after {video.n_leading} packets"
            ]
        elif video.n_leading:
            self.warn(
                f"has no keyframe that decodes on {self._image}; record from before the camera "
                "starts, or have its encoder repeat keyframes and their headers"
            )

    def _first(self, topic: str) -> Any:
        if topic not in self._firsts:
            self._firsts[topic] = None
            for stored in self._parts.messages([topic]):
                with suppress(InputError):
                    self._firsts[topic] = message_types.deserialise(stored.data, self._known[topic])
                    break
        return self._firsts[topic]
