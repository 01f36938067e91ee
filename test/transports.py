"""Messages as the image transports and the RealSense SDK write them."""

import gzip
import struct
from functools import cache

import av
import cv2
import numpy as np
from rosbags.typesys import get_types_from_msg

from tools.bags import HUMBLE, PERIOD, START, Message, header, image
from wiry_detector.io.recordings.mcap_writer import new

FFMPEG, FOXGLOVE = (
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove_msgs/msg/CompressedVideo",
)
_DEFINITIONS = {
    FFMPEG: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
    "uint8 flags\nbool is_bigendian\nuint8[] data",
    FOXGLOVE: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
}
for _kind, _text in _DEFINITIONS.items():
    HUMBLE.register(get_types_from_msg(_text, _kind))

_TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 30, 3), np.uint8), (240, 48))
PAN = [np.ascontiguousarray(_TEXTURE[:, 3 * n : 3 * n + 64]) for n in range(24)]
KEYFRAME_PERIOD = 8


def packet(name, data, stamp=START, kind="CompressedImage"):
    data, head = np.frombuffer(data, np.uint8), header(stamp)
    if kind == FFMPEG:
        return HUMBLE.types[kind](head, 64, 48, name, 0, 0, False, data)
    if kind == FOXGLOVE:
        return HUMBLE.types[kind](head.stamp, head.frame_id, data, name)
    return new("sensor_msgs/CompressedImage", header=head, format=name, data=data)


@cache
def video(encoder, n_b_frames=0, open_gop=0):
    """PAN's packets in the order of sending, each with the number of its picture."""
    settings = (
        f"keyint={KEYFRAME_PERIOD}:scenecut=0:bframes={n_b_frames}:"
        f"b-adapt=0:open-gop={open_gop}:qp=12"
    )
    coder = av.CodecContext.create(encoder, "w")
    coder.width, coder.height, coder.pix_fmt, coder.thread_count = 64, 48, "yuv420p", 1
    coder.options = {
        "libx264": {"x264-params": settings},
        "libx265": {"x265-params": f"{settings}:log-level=none:pools=none", "preset": "ultrafast"},
        "libvpx-vp9": {
            "g": str(KEYFRAME_PERIOD),
            "deadline": "realtime",
            "lag-in-frames": "0",
            "crf": "4",
        },
    }[encoder]
    packets = []
    for number, pixels in enumerate(PAN):
        frame = av.VideoFrame.from_ndarray(pixels, "bgr24").reformat(format="yuv420p")
        frame.pts = number
        packets += coder.encode(frame)
    return [(one.pts, bytes(one)) for one in packets + coder.encode()]


def video_messages(packets, name="h264", kind="CompressedImage"):
    return [
        Message("/cam/video", START + at, packet(name, data, START + number * PERIOD, kind))
        for at, (number, data) in enumerate(packets)
    ]


def zstd(pixels, stamp=START, compress=gzip.compress):
    raw = image(pixels, stamp)
    layout = struct.pack("<IIBII", raw.height, raw.width, 0, raw.step, len(raw.encoding))
    return packet("zstd", layout + raw.encoding.encode() + compress(pixels.tobytes()), stamp)


COLOUR, DEPTH = "/device_0/sensor_1/Color_0", "/device_0/sensor_0/Depth_0"
# From the depth camera to the colour camera: a quarter turn about z, and 15 mm.
DEPTH_TO_COLOUR = np.array([[0, -1, 0, 0.015], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def viewer_messages(layout, unit, extrinsics=True):
    """`layout` is bag, bag since 2021, or db3. Everything is 2 m away."""

    def text(topic, data):
        return Message(topic, 1, new("std_msgs/String", data=data))

    for stream, focal in ((COLOUR, 60), (DEPTH, 40 if extrinsics else 60)):
        pose = DEPTH_TO_COLOUR if stream == COLOUR else np.eye(4)
        if layout == "db3":
            lens = "model=Inverse Brown Conrady;coeffs=0.05,0,0,0,0"
            size = f"width=64;height=48;fx={focal};ppx=32;fy={focal};ppy=24"
            yield text(f"{stream}/camera_info", f"{size};{lens}")
            turn, shift = (",".join(map(str, part.flat)) for part in (pose[:3, :3].T, pose[:3, 3]))
            yield from [
                text(f"{stream}/tf/ref_0", f"rotation={turn};translation={shift}")
            ] * extrinsics
            continue
        k, d = np.array([focal, 0, 32, 0, focal, 24, 0, 0, 1.0]), np.array([0.05, 0, 0, 0, 0])
        lens = {"k": k, "d": d, "distortion_model": "Inverse Brown Conrady"}
        info = new("sensor_msgs/CameraInfo", width=64, height=48, **lens)
        yield Message(f"{stream}/info/camera_info", 1, info)
        transform = new("geometry_msgs/Transform")
        if stream == COLOUR:
            transform.translation.x = 0.015
            transform.rotation.z = transform.rotation.w = 0.5**0.5
        yield from [Message(f"{stream}/tf/0", 1, transform)] * extrinsics
    if layout == "db3":
        yield text("/device_0/sensor_0/option/Depth_Units/value", f"{unit:f}")
    elif layout == "bag":
        option = new("std_msgs/Float32", data=unit)
        yield Message("/device_0/sensor_0/option/Depth Units/value", 1, option)
    for number in range(3):
        stamp, deep = (number + 1) * PERIOD, np.full((48, 64), round(2 / unit), np.uint16)
        for stream, message, tail in (
            (DEPTH, image(deep, stamp, "1", "mono16"), unit),
            (COLOUR, image(PAN[number], stamp, "1"), 0.0),
            ("/device_0/sensor_0/Infrared_1", image(PAN[0][..., 0], stamp, "1", "8UC1"), 0.0),
        ):
            kind, data = message.__msgtype__, None
            if layout == "bag since 2021":
                data = bytes(HUMBLE.cdr_to_ros1(HUMBLE.serialize_cdr(message, kind), kind))
                data += struct.pack("<f", tail)
            yield Message(f"{stream}/image/data", stamp, message, data)
