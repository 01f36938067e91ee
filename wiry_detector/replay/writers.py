"""What one recording's results are written as."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from wiry_detector.datasets.coco import CocoWriter, Entry, frame_entry, stamp_entry
from wiry_detector.io.recordings.mcap_writer import McapWriter, new
from wiry_detector.io.video import VideoWriter
from wiry_detector.perception.frame import FrameResult, TrackedDetection
from wiry_detector.perception.output_messages import OUTPUTS
from wiry_detector.replay.parameters import NODE
from wiry_detector.replay.player import DecodedFrame

_VIDEO_FRAME_ID = "camera"


class ResultWriter(ABC):
    outputs: Collection[str] = ()
    """Those of the node's topics that it writes."""

    @abstractmethod
    def add(self, frame: DecodedFrame, result: FrameResult) -> None: ...

    def close(self, **sections: object) -> None:  # noqa: B027
        """`sections` tell of the run, where the format has room for that."""


class TextResultWriter(ResultWriter):
    def add(self, frame: DecodedFrame, result: FrameResult) -> None:
        for one in result.tracked:
            x, y, width, height = map(round, one.detection.box)
            print(f"{frame.raw.name}: {one.caption} x={x} y={y} w={width} h={height}")
        if not result.tracked:
            print(f"{frame.raw.name}: nothing")


class CocoResultWriter(ResultWriter):
    def __init__(self, path: Path, labels: Sequence[str], recording: str) -> None:
        self._path, self._recording = path, recording
        self._coco = CocoWriter(labels)

    def add(self, frame: DecodedFrame, result: FrameResult) -> None:
        about = frame_entry(frame.raw, self._recording)
        self._coco.add(
            f"{frame.raw.name}.png", result.detections, about, map(_track_entry, result.tracked)
        )

    def close(self, **sections: object) -> None:
        with open(self._path, "w") as file:
            self._coco.write(file, **sections)


class VideoResultWriter(ResultWriter):
    def __init__(self, path: Path) -> None:
        self._video = VideoWriter(path)

    def add(self, frame: DecodedFrame, result: FrameResult) -> None:
        self._video.add(result.overlay(), frame.elapsed)

    def close(self, **sections: object) -> None:
        self._video.close()


class McapResultWriter(ResultWriter):
    """The node's topics, at the times of their frames, and the transforms that rviz needs."""

    def __init__(self, path: Path, outputs: Collection[str]) -> None:
        self._mcap, self.outputs = McapWriter(path), outputs
        self._transforms: dict[str, Any] = {}
        self._has_begun = False

    def add(self, frame: DecodedFrame, result: FrameResult) -> None:
        header, recorded = frame.raw.header, frame.raw.recorded
        if header is None:
            stamp = new("builtin_interfaces/Time", **stamp_entry(frame.raw.stamp))
            header = new("std_msgs/Header", stamp=stamp, frame_id=_VIDEO_FRAME_ID)
        if frame.transforms != self._transforms:
            self._transforms = frame.transforms
            # All in one message, as a late subscriber may be given only the last.
            message = new("tf2_msgs/TFMessage", transforms=list(self._transforms.values()))
            self._mcap.add("/tf_static", message, recorded, latched=True)
        for message in frame.moving_transforms:
            self._mcap.add("/tf", message, recorded)
        for name, topic in OUTPUTS.items():
            due = name in self.outputs and not (topic.latched and self._has_begun)
            if due and (message := topic.build(new, result, header)) is not None:
                self._mcap.add(f"/{NODE}/{name}", message, recorded, topic.latched)
        self._has_begun = True

    def close(self, **sections: object) -> None:
        self._mcap.close()


def _track_entry(one: TrackedDetection) -> Entry:
    position = None if one.position is None else one.position.tolist()
    return {
        "track_id": one.id,
        "confirmed": bool(one.confirmed),
        "distance": position and position[2],
        "position": position,
    }
