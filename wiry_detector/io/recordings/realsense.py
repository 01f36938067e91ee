"""The .bag and .db3 files of the RealSense Viewer and SDK, as a ROS driver would have recorded.

They give every stream the same frame_id, keep calibration, extrinsics and the depth unit on topics
of their own (as text, in a .db3), and since 2021 append that unit to each image of a .bag.
"""

import re
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from wiry_detector.errors import InputError
from wiry_detector.io.messages import decode_depth
from wiry_detector.io.recordings.mcap_writer import new
from wiry_detector.io.recordings.message_kinds import CAMERA_INFO, IMAGE, TRANSFORMS
from wiry_detector.io.recordings.message_types import deserialise, ros2_types
from wiry_detector.io.recordings.storage import OnWarning, Storage, Stored, Topic

_STREAM = r"(/device_\d+/sensor_\d+/\w+)"
_IMAGE = re.compile(rf"{_STREAM}/image/data")
_INFO = re.compile(rf"{_STREAM}(?:/info)?/camera_info")
_EXTRINSICS = re.compile(rf"{_STREAM}/tf/(?:ref_)?(\d+)")
_UNIT = re.compile(r"(/device_\d+/sensor_\d+)/option/Depth[ _]Units/value")
_TF_STATIC = "/tf_static"
_MILLIMETRE = 0.001


def is_realsense(storage: Storage) -> bool:
    topics = storage.topics
    return _TF_STATIC not in topics and any(map(_IMAGE.fullmatch, topics))


class RealSenseFile:
    def __init__(self, storage: Storage, warn: OnWarning) -> None:
        self._storage, self._warn = storage, warn
        self.topics = {
            name: Topic(kind, topic.n_messages)
            for name, topic in storage.topics.items()
            for kind, pattern in ((IMAGE, _IMAGE), (CAMERA_INFO, _INFO))
            if pattern.fullmatch(name)
        }
        self._transforms, self._frame_ids = [], {}
        calibrations: dict[object, str] = {}
        has_extrinsics = any(map(_EXTRINSICS.fullmatch, storage.topics))
        for stored in storage.messages(self._matching(_EXTRINSICS if has_extrinsics else _INFO)):
            with self._noting_damage(stored):
                if found := _EXTRINSICS.fullmatch(stored.topic):
                    self._transforms.append(_transform(self._message(stored), *found.groups()))
                else:
                    # A program that aligns streams writes no extrinsics, and equal calibrations.
                    key, stream = _camera_info(self._message(stored)).k.tobytes(), _stream(stored)
                    self._frame_ids[stream] = calibrations.setdefault(key, _frame_id(stream))
        if self._transforms:
            self.topics[_TF_STATIC] = Topic(TRANSFORMS, 1)

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        if _TF_STATIC in topics and self._transforms:
            yield Stored(_TF_STATIC, 0, _bytes(new(TRANSFORMS, transforms=self._transforms)))
        if not (wanted := set(topics) & set(self.topics) - {_TF_STATIC}):
            return
        units: dict[str, float] = {}
        for stored in self._storage.messages(wanted | self._matching(_UNIT)):
            if sensor := _UNIT.fullmatch(stored.topic):
                with self._noting_damage(stored):
                    units[sensor[1]] = float(self._message(stored).data)
                continue
            data: bytes | memoryview = b""  # which is then a bad frame, in its place
            with self._noting_damage(stored):
                stream = _stream(stored)
                if _IMAGE.fullmatch(stored.topic):
                    message = self._image(stored, units.get(stream.rpartition("/")[0], 0.0))
                else:
                    message = _camera_info(self._message(stored))
                message.header.frame_id = self._frame_ids.get(stream) or _frame_id(stream)
                data = _bytes(message)
            yield stored._replace(data=data)

    def _image(self, stored: Stored, unit: float) -> Any:
        try:
            image = self._message(stored)
        except InputError:
            image = self._message(stored._replace(data=stored.data[:-4]))
            unit = struct.unpack("<f", stored.data[-4:])[0] or unit
        if "/Depth_" not in stored.topic or not unit or abs(unit / _MILLIMETRE - 1) < 1e-4:
            return image
        if not 0 < unit < 1:
            raise ValueError("no camera has this depth unit")
        metres = decode_depth(image, unit).astype("<f4")
        layout = {"encoding": "32FC1", "step": metres.strides[0], "is_bigendian": 0}
        return replace(image, data=metres.view(np.uint8).ravel(), **layout)

    def _message(self, stored: Stored) -> Any:
        return deserialise(stored.data, self._storage.topics[stored.topic])

    def _matching(self, pattern: re.Pattern) -> set[str]:
        return set(filter(pattern.fullmatch, self._storage.topics))

    @contextmanager
    def _noting_damage(self, stored: Stored) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, AttributeError, struct.error):
            self._warn(f"has damaged messages on {stored.topic}")


def _stream(stored: Stored) -> str:
    return "/".join(stored.topic.split("/")[:4])


def _frame_id(stream: str) -> str:
    _, device, _, name = stream.split("/")
    return f"{device}_{name.lower()}_optical_frame"


def _fields(text: str) -> dict[str, str]:
    return dict(field.split("=") for field in text.split(";") if field)


def _camera_info(message: Any) -> Any:
    if hasattr(message, "data"):
        given = _fields(message.data)
        fx, fy, cx, cy = (float(given[name]) for name in ("fx", "fy", "ppx", "ppy"))
        message = new(
            CAMERA_INFO,
            width=int(given["width"]),
            height=int(given["height"]),
            distortion_model=given["model"],
            d=np.array(given["coeffs"].split(","), float),
            k=np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1]),
        )
    # As RealSense's own driver names them.
    model = message.distortion_model
    model = "plumb_bob" if "Brown" in model else "equidistant" if "Kannala" in model else model
    return replace(message, distortion_model=model)


def _transform(message: Any, stream: str, group: str) -> Any:
    """The message takes points from its group's reference to the stream, and tf the other way."""
    if hasattr(message, "data"):
        given = {
            key: np.array(text.split(","), float) for key, text in _fields(message.data).items()
        }
        if not np.abs(given["rotation"]).max() < 1.01:
            raise ValueError("not a rotation")
        # Its matrix is stored column by column.
        turn, shift = Rotation.from_matrix(given["rotation"].reshape(3, 3)), given["translation"]
    else:
        q, t = message.rotation, message.translation
        turn, shift = Rotation.from_quat([q.x, q.y, q.z, q.w]).inv(), np.array([t.x, t.y, t.z])
    stamped = new("geometry_msgs/TransformStamped", child_frame_id=_frame_id(stream))
    stamped.header.frame_id = f"{stream.split('/')[1]}_reference_{group}"
    t, q = stamped.transform.translation, stamped.transform.rotation
    (t.x, t.y, t.z), (q.x, q.y, q.z, q.w) = -turn.apply(shift), turn.as_quat()
    return stamped


def _bytes(message: Any) -> memoryview:
    return ros2_types().serialize_cdr(message, message.__msgtype__)
