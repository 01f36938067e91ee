"""What one recording's results are written as."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from wiry_detector.datasets.coco import CocoWriter, Entry, frame_entry, stamp_entry
from wiry_detector.io.recordings.mcap_writer import McapWriter, new
from wiry_detector.io.video import VideoWriter, fitted
from wiry_detector.perception.frame import FrameResult, TrackedDetection
from wiry_detector.perception.output_messages import OUTPUTS, output_name
from wiry_detector.replay.parameters import NODE
from wiry_detector.replay.player import DecodedFrame

_VIDEO_FRAME_ID = "camera"
_TILE_SHAPE, _SECONDS_BETWEEN_TILINGS = (480, 640), 0.02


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


class TiledResultWriter(VideoResultWriter):
    """The latest overlay of each camera, in a grid."""

    def __init__(self, path: Path, cameras: Sequence[str]) -> None:
        super().__init__(path)
        height, width = _TILE_SHAPE
        columns = math.ceil(math.sqrt(len(cameras)))
        rows = math.ceil(len(cameras) / columns)
        self._grid = np.zeros((rows * height, columns * width, 3), np.uint8)
        tiles = [tile for row in np.vsplit(self._grid, rows) for tile in np.hsplit(row, columns)]
        self._tiles = dict(zip(cameras, tiles, strict=False))
        self._since: float | None = None

    def add(self, frame: DecodedFrame, result: FrameResult) -> None:
        # Frames of one moment go out together.
        if self._since is None:
            self._since = frame.elapsed
        elif frame.elapsed - self._since >= _SECONDS_BETWEEN_TILINGS:
            self._video.add(self._grid, self._since)
            self._since = frame.elapsed
        tile = fitted(result.overlay(), *_TILE_SHAPE).copy()
        for colour, thickness in ((0, 4), (255, 1)):
            font = cv2.FONT_HERSHEY_SIMPLEX, 0.7, (colour,) * 3, thickness, cv2.LINE_AA
            cv2.putText(tile, frame.raw.camera, (8, len(tile) - 10), *font)
        self._tiles[frame.raw.camera][:] = tile

    def close(self, **sections: object) -> None:
        if self._since is not None:
            self._video.add(self._grid, self._since)
        super().close()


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
                self._mcap.add(
                    f"/{NODE}/{output_name(name, frame.raw.camera)}",
                    message,
                    recorded,
                    topic.latched,
                )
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
