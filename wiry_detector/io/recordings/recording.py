"""A bag or a video, as a sequence of frames."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.io.recordings.names import FrameName

_Self = TypeVar("_Self", bound="Recording")


@dataclass(frozen=True, eq=False)
class Frame:
    index: int
    name: FrameName
    recorded: int
    """Nanoseconds, by the recorder's clock."""
    header: Any
    """The image message's own; None in a video."""
    pixels: Callable[[], np.ndarray]
    """Decodes it to uint8 BGR or grey, as the node would. Raises InputError."""
    camera: str = ""
    """Its name, where several are read together."""

    @property
    def stamp(self) -> int:
        """Nanoseconds: the header's, or `recorded` where that is blank."""
        return self.name.stamp

    def bgr(self) -> np.ndarray:
        image = self.pixels()
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


class AuxiliaryMessage(NamedTuple):
    """A message for another of the node's inputs."""

    input: str
    """camera_info, depth, depth_camera_info, scan, tf, tf_static or shared_tf_static."""
    message: Any
    camera: str = ""
    """Whose input it is. For those of the robot, any of the cameras."""
    recorded: int = 0
    """Nanoseconds, by the recorder's clock."""


@dataclass(frozen=True)
class Topics:
    """The topic for each of the node's inputs. None leaves the choice open; "" is no topic."""

    image: str | None = None
    camera_info: str | None = None
    depth: str | None = None
    depth_camera_info: str | None = None


class Recording(ABC):
    topics = Topics("", "", "", "")
    has_moving_frames = False
    """Whether it holds the /tf of the camera's robot."""
    n_frames = 0
    """As far as the file's index tells."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.faults: list[str] = []
        """Why the frames are not all that were recorded. Complete once they have been read."""
        self.notes: list[str] = []
        """What is worth knowing, and no fault. Complete once the frames have been read."""
        self._latest: dict[str, int] = {}

    @property
    def cameras(self) -> dict[str, Topics]:
        """Those that are read, by name. A lone one has no name."""
        return {"": self.topics}

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Every frame from the start, also those that will not decode. One reading at a time."""

    def messages(self) -> Iterator[Frame | AuxiliaryMessage]:
        """The frames among their calibration and depth, in the order of recording."""
        return self.frames()

    def first_picture(self) -> tuple[Frame, tuple[int, int]]:
        """The first frame that decodes, and its height and width."""
        for frame in self.frames():
            with suppress(InputError):
                height, width = frame.pixels().shape[:2]
                return frame, (height, width)
        raise InputError(f"{self.path}: {next(iter(self.faults), 'has no readable frame')}")

    def close(self) -> None:  # noqa: B027
        """Removes what was unpacked."""

    def warn(self, fault: str) -> None:
        if fault not in self.faults:
            self.faults.append(fault)

    def _name_frame(self, index: int, stamp: int, topic: str = "") -> FrameName:
        if is_new := index == 0 or stamp > self._latest[topic]:
            self._latest[topic] = stamp
        return FrameName(self.name, topic, stamp, None if is_new else index)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
