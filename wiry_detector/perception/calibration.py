"""The calibration of one stream of images, from the CameraInfo messages that come with it."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from wiry_detector.errors import InputError
from wiry_detector.perception.camera import Camera
from wiry_detector.perception.transforms import TransformBuffer

_MAX_SOURCES = 8
_SAME_PLACE = 0.01


def is_rectified(topic: str) -> bool | None:
    """By a topic's name, such as image_rect_color or image_raw. None if it does not say."""
    words = set(re.split(r"[/_]", topic.lower()))
    return True if words & {"rect", "rectified"} else False if "raw" in words else None


@dataclass(frozen=True)
class Calibration:
    """A CameraInfo message, read only when needed."""

    info: Any
    _cameras: dict[bool, Camera] = field(default_factory=dict, compare=False, repr=False)

    @property
    def frame_id(self) -> str:
        return self.info.header.frame_id.lstrip("/")

    @property
    def is_right_camera(self) -> bool:
        return self.info.p[3] != 0 and self.info.p[0] > 0

    def camera(self, shape: tuple[int, ...], rectified: bool) -> Camera:
        if rectified not in self._cameras:
            self._cameras[rectified] = Camera.from_info(self.info, rectified)
        return self._cameras[rectified].fitted(shape)

    def metres_from(self, frame_id: str, transforms: TransformBuffer, stamp: float) -> float:
        """How far its camera is from an image's: 0 for the same, NaN if tf does not tell."""
        # Simulators name a link here, and stereo drivers the left camera.
        if "optical" not in self.frame_id or self.is_right_camera:
            return 0.0
        if self.frame_id == frame_id.lstrip("/"):
            return 0.0
        try:
            apart = math.hypot(*transforms.lookup(self.frame_id, frame_id, stamp)[:3, 3])
        except InputError:
            return math.nan
        return apart if apart > _SAME_PLACE else 0.0

    def baseline(self, frame_id: str) -> float:
        """Metres from a frame to the lens: a right image may name the left camera's frame."""
        shared = self.is_right_camera and re.search("left|infra1", frame_id)
        return float(-self.info.p[3] / self.info.p[0]) if shared else 0.0


class CalibrationTopic:
    """The latest message of each camera on a topic, which a simulator's sensors may share."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, int, int], Calibration] = {}

    def __bool__(self) -> bool:
        return bool(self._latest)

    def add(self, info: Any) -> None:
        new = Calibration(info)
        key = new.frame_id, info.width, info.height
        others = [item for item in self._latest.items() if item[0] != key]
        # A new dictionary, so that another thread sees no half-done update.
        self._latest = dict([(key, new), *others][:_MAX_SOURCES])

    def of(self, frame_id: str, shape: tuple[int, ...]) -> Calibration | None:
        """The newest that fits an image best."""
        latest, name = self._latest, frame_id.lstrip("/")
        size = shape[1], shape[0]
        best = max(latest, key=lambda key: (key[0] == name, key[1:] == size), default=None)
        return latest[best] if best else None
