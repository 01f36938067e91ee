"""Bags as ROS records them, written by rosbags: the built-in clip, or any messages."""

from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from wiry_detector.io.clip import Clip
from wiry_detector.io.recordings.mcap_writer import new

CLIP = Clip()
START = 1_700_000_000 * 10**9 + 345
PERIOD = round(1e9 / CLIP.rate)
DELAY = 20_000_000  # from an image's stamp until it is recorded
OPTICAL = "camera_optical_frame"
IMAGE, INFO, DEPTH = "/camera/color/image_raw", "/camera/color/camera_info", "/camera/depth/image"
HUMBLE, NOETIC = get_typestore(Stores.ROS2_HUMBLE), get_typestore(Stores.ROS1_NOETIC)


class Message(NamedTuple):
    topic: str
    recorded: int
    message: Any
    data: bytes | None = None
    """What to store in place of the serialised message."""


@cache
def clip_frames(count):
    return list(islice(CLIP.frames(), count))


def header(stamp, frame_id=OPTICAL):
    time = new("builtin_interfaces/Time", sec=stamp // 10**9, nanosec=stamp % 10**9)
    return new("std_msgs/Header", stamp=time, frame_id=frame_id)


def image(pixels, stamp, frame_id=OPTICAL, encoding=None):
    usual = "16UC1" if pixels.dtype == np.uint16 else "bgr8" if pixels.ndim == 3 else "mono8"
    return new(
        "sensor_msgs/Image",
        header=header(stamp, frame_id),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding or usual,
        step=pixels.nbytes // pixels.shape[0],
        data=np.frombuffer(pixels.tobytes(), np.uint8),
    )


def compressed(pixels, stamp, codec="png"):
    data = cv2.imencode(f".{codec}", pixels)[1].ravel()
    return new("sensor_msgs/CompressedImage", header=header(stamp), format=codec, data=data)


def camera_info(stamp, frame_id=OPTICAL):
    c = CLIP.intrinsics
    matrix = np.array([c["fx"], 0, c["cx"], 0, c["fy"], c["cy"], 0, 0, 1], float)
    size = {"width": c["width"], "height": c["height"]}
    return new("sensor_msgs/CameraInfo", header=header(stamp, frame_id), k=matrix, **size)


def mounting():
    pose = new("geometry_msgs/TransformStamped", header=header(0, "base_footprint"))
    pose.child_frame_id, pose.transform.translation.z = OPTICAL, CLIP.camera_height
    pose.transform.rotation = new("geometry_msgs/Quaternion", x=-0.5, y=0.5, z=-0.5, w=0.5)
    return new("tf2_msgs/TFMessage", transforms=[pose])


def odometry(stamp, x):
    pose = new("geometry_msgs/TransformStamped", header=header(stamp, "odom"))
    pose.child_frame_id, pose.transform.translation.x = "base_footprint", x
    return new("tf2_msgs/TFMessage", transforms=[pose])


def pictures(images, start=START, topic=IMAGE, codec=None):
    """One camera topic and nothing else."""
    for index, pixels in enumerate(images):
        stamp = start + index * PERIOD
        message = compressed(pixels, stamp, codec) if codec else image(pixels, stamp)
        yield Message(topic, stamp + DELAY, message)


def clip_messages(count, start=START, depth=True):
    """The clip, again from its start if need be. Depth and calibration follow their image."""
    frames = clip_frames(min(count, len(CLIP)))
    for index, picture in enumerate(
        pictures((frames[n % len(frames)].image for n in range(count)), start)
    ):
        stamp = picture.recorded - DELAY
        yield picture
        yield Message(INFO, picture.recorded + 1, camera_info(stamp))
        if depth:
            millimetres = frames[index % len(frames)].millimetres
            yield Message(DEPTH, picture.recorded + 2, image(millimetres, stamp))
        if index == 0:
            yield Message("/tf_static", picture.recorded + 3, mounting())


def write_bag(path, messages, storage="mcap", compression=None):
    """`storage` is mcap or sqlite3 (compression: file, message, storage), or ros1 (bz2, lz4)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, recorded, message, data in messages:
            kind = message.__msgtype__
            if topic not in connections:
                store = NOETIC if storage == "ros1" and kind in NOETIC.types else HUMBLE
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            if data is None:
                data = HUMBLE.serialize_cdr(message, kind)
                data = HUMBLE.cdr_to_ros1(data, kind) if storage == "ros1" else data
            writer.write(connections[topic], recorded, data)
    return path
