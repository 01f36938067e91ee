"""Turns ROS image messages into arrays. Takes rclpy's and rosbags' messages alike.

cv_bridge is not used because it shears padded rows and fails on big-endian data.
"""

import re
import struct
from typing import Any

import cv2
import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.io.rvl import decode_rvl
from wiry_detector.util.limits import MAX_PIXELS

# In either ROS, only these first bytes change while a camera repeats its calibration.
STAMP_BYTES = 12
# ROS names a mosaic by its top-left 2x2 block, OpenCV by the block one pixel in.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
_LAYOUTS: dict[str, tuple[int, int | None]] = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    **{name: (1, code) for name, code in _BAYER.items()},
}
# Encoding: sample type, samples in a pixel, conversion to BGR.
_INTERLEAVED: dict[str, tuple[str, int, int | None]] = {
    **{f"{name}8": ("u1", *layout) for name, layout in _LAYOUTS.items()},
    **{f"{name}16": ("u2", *layout) for name, layout in _LAYOUTS.items()},
    **{
        f"{bits}uc{_LAYOUTS[name][0]}": (f"u{bits // 8}", *_LAYOUTS[name])
        for bits in (8, 16)
        for name in ("mono", "bgr", "bgra")
    },
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
}
_HALF_CHROMA = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
# Limited-range BT.601, as in OpenCV's own YUV conversions: (Y, U, V, 1) to (B, G, R).
_YUV_TO_BGR = np.array(
    [[1.164, 2.018, 0.0, -276.928], [1.164, -0.391, -0.813, 135.488], [1.164, 0.0, 1.596, -222.912]]
)
_DEPTH_SAMPLES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_TOO_LARGE = f"over {MAX_PIXELS // 10**6} megapixels"
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0\xc4\xdb\xdd\xe0\xe1\xfe][\0-\x02]")
START_CODES = (b"\0\0\1", b"\0\0\0\1")  # of H.264 and H.265
_VIDEO_CODECS = {
    "H.264": r"[hx]\.?264|avc",
    "H.265": r"[hx]\.?265|hevc",
    "VP8": r"vp8|libvpx(?!-)",
    "VP9": r"vp9",
    "AV1": r"av1",
}


def decode_image(message: Any) -> np.ndarray:
    """An Image or CompressedImage as uint8: (height, width, 3) BGR, or (height, width) grey."""
    if hasattr(message, "format"):
        return _compressed_image(message)
    # usb_cam's raw_mjpeg passes the camera's JPEG on under the name of a raw encoding.
    if _JPEG_START.match(bytes(message.data[:5])):
        return _converted(_decompressed(bytes(message.data), "jpeg"), None)
    encoding = message.encoding.lower()
    if encoding in _HALF_CHROMA:
        return _half_chroma_image(message, _HALF_CHROMA[encoding])
    if encoding == "nv24":
        return _full_chroma_image(message)
    if encoding not in _INTERLEAVED:
        raise InputError(f"image encoding '{message.encoding}' is not supported")
    sample, n_channels, conversion = _INTERLEAVED[encoding]
    if n_channels == 2 and message.width % 2:
        raise InputError(f"a {encoding} image needs an even width, not {message.width}")
    return _converted(_pixels(message, sample, n_channels, message.height), conversion)


def decode_depth(message: Any, scale: float = 0.0) -> np.ndarray:
    """A depth Image or CompressedImage as float32 metres, (height, width), 0 where unknown.

    `scale` is metres per stored unit; 0 takes it from the encoding, as in REP 118.
    """
    if hasattr(message, "format"):
        stored = _compressed_depth(message)
    elif sample := _DEPTH_SAMPLES.get(message.encoding.lower()):
        stored = _pixels(message, sample, 1, message.height)
    else:
        raise InputError(f"depth encoding '{message.encoding}' is neither 16UC1 nor 32FC1")
    if stored.dtype == np.uint16:
        return np.multiply(stored, scale or 0.001, dtype=np.float32)
    known = (stored > 0) & (stored < 1e9)
    return np.where(known, stored, np.float32(0)) * np.float32(scale or 1.0)


def video_codec(message: Any) -> str:
    """The codec of a CompressedImage that is a packet of video, else nothing."""
    start = bytes(message.data[:5])
    if not hasattr(message, "format") or _JPEG_START.match(start):
        return ""
    name = message.format.lower()
    named = (codec for codec, pattern in _VIDEO_CODECS.items() if re.search(pattern, name))
    return next(named, "H.264 or H.265" if start.startswith(START_CODES) else "")


def republishing(transport: str) -> str:
    """The remedy for a transport that the node does not decode."""
    return (
        "subscribe to the raw images of `ros2 run image_transport republish`, "
        f"with the input transport {transport}"
    )


def _check_transport(message: Any) -> None:
    """Replay unpacks these beforehand, with libraries that a robot need not have."""
    if "zstd" in message.format.lower():
        raise InputError(f"the node does not decode zstd images: {republishing('zstd')}")
    if codec := video_codec(message):
        raise InputError(
            f"{codec} video is decoded only as a bag's camera: subscribe to raw images from the "
            "driver, or from a republisher such as isaac_ros_h264_decoder"
        )


def _check_size(width: int, height: int) -> None:
    if width == 0 or height == 0:
        raise InputError(f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS:
        raise InputError(f"a {width}x{height} image is {_TOO_LARGE}")


def _pixels(message: Any, sample: str, n_channels: int, n_rows: int) -> np.ndarray:
    """The rows of a raw message without their padding, in this machine's byte order."""
    _check_size(message.width, message.height)
    stored = np.dtype((">" if message.is_bigendian else "<") + sample)
    row_bytes = message.width * n_channels * stored.itemsize
    name = f"a {message.width}x{message.height} {message.encoding} image"
    if message.step < row_bytes:
        raise InputError(f"{name} needs a step of {row_bytes} or more, not {message.step}")
    data = np.frombuffer(message.data, np.uint8)
    if data.size < n_rows * message.step:
        raise InputError(f"{name} needs {n_rows * message.step} bytes, not {data.size}")
    rows = data[: n_rows * message.step].reshape(n_rows, message.step)[:, :row_bytes]
    pixels = np.ascontiguousarray(rows).view(stored).astype(sample, copy=False)
    return pixels if n_channels == 1 else pixels.reshape(n_rows, message.width, n_channels)


def _half_chroma_image(message: Any, conversion: int) -> np.ndarray:
    if message.width % 2 or message.height % 2:
        size = f"{message.width}x{message.height}"
        raise InputError(f"a {message.encoding} image needs an even size, not {size}")
    return cv2.cvtColor(_pixels(message, "u1", 1, message.height * 3 // 2), conversion)


def _full_chroma_image(message: Any) -> np.ndarray:
    width, height = message.width, message.height
    luma = _pixels(message, "u1", 1, 3 * height)[:height]
    # A row of U, V pairs is two steps long.
    planes = np.frombuffer(message.data, np.uint8)[: 3 * height * message.step]
    chroma = planes[height * message.step :].reshape(height, -1)[:, : 2 * width]
    return cv2.transform(np.dstack([luma, chroma.reshape(height, width, 2)]), _YUV_TO_BGR)


def _converted(pixels: np.ndarray, conversion: int | None) -> np.ndarray:
    if conversion in _BAYER.values() and min(pixels.shape) < 3:
        raise InputError("a Bayer image needs at least 3x3 pixels")
    if pixels.dtype == np.uint16:
        pixels = to_8_bits(pixels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _compressed_image(message: Any) -> np.ndarray:
    _check_transport(message)
    # As in "rgb8; jpeg compressed bgr8": the first part is the encoding before compression.
    original, _, codec = message.format.lower().partition(";")
    if "compresseddepth" in codec:
        raise InputError(f"'{message.format}' is a depth image, not a picture")
    pixels = _decompressed(bytes(message.data), message.format)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"a '{message.format}' image of {pixels.dtype} is not supported")
    layout, stored = original.strip().rstrip("0123456789"), codec.partition("compressed")[2].strip()
    if pixels.ndim == 2:
        return _converted(pixels, None if stored.startswith("mono") else _BAYER.get(layout))
    # The transport converts to BGR for every codec but TIFF.
    order = "rgb" if (stored or layout * ("tiff" in codec)).startswith("rgb") else "bgr"
    return _converted(pixels, _LAYOUTS[order + "a" * (pixels.shape[2] == 4)][1])


def _compressed_depth(message: Any) -> np.ndarray:
    _check_transport(message)
    original, _, codec = message.format.lower().partition(";")
    data, header = bytes(message.data), b""
    if "compresseddepth" in codec:
        header, data = data[:12], data[12:]
    if header and codec.rstrip().endswith("rvl") and len(data) >= 8:
        _check_size(*(size := struct.unpack_from("<II", data)))
        stored = decode_rvl(data[8:], *size)
    else:
        stored = _decompressed(data, message.format)
    if stored.ndim != 2 or stored.dtype not in (np.uint16, np.float32):
        raise InputError(
            f"a '{message.format}' depth image must hold one 16-bit or float channel: "
            "use the compressedDepth transport"
        )
    if header and original.strip() == "32fc1":
        _, numerator, offset = struct.unpack("<iff", header)
        with np.errstate(all="ignore"):
            return np.where(stored > 0, numerator / (stored - offset), 0).astype(np.float32)
    return stored


def _decompressed(data: bytes, name: str) -> np.ndarray:
    if not data:
        raise InputError(f"the compressed image ('{name}') is empty")
    # The size is checked first because a few bytes can unpack to gigabytes.
    if data.startswith(_PNG_SIGNATURE) and len(data) >= 24:
        _check_size(*struct.unpack_from(">II", data, 16))
    elif data.startswith(b"\xff\xd8"):
        _check_jpeg(data)
    try:
        # Unchanged also means that an EXIF rotation is ignored, as CameraInfo ignores it.
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):  # see `limit_opencv`
            raise InputError(f"the compressed image ('{name}') is {_TOO_LARGE}") from error
        pixels = None
    if pixels is None:
        raise InputError(f"the compressed image ('{name}') is damaged or of an unknown kind")
    _check_size(pixels.shape[1], pixels.shape[0])
    return pixels


def _check_jpeg(data: bytes) -> None:
    # OpenCV fills the missing part of a cut-off JPEG with grey, which would read as free space.
    if data.rfind(b"\xff\xd9") <= data.rfind(b"\xff\xda"):
        raise InputError("the JPEG image is cut off")
    at = 2
    while at + 9 <= len(data) and data[at] == 0xFF:
        marker, length, _, height, width = struct.unpack_from(">BHBHH", data, at + 1)
        if marker in (0xC0, 0xC1, 0xC2):
            _check_size(width, height)
            return
        at += 2 + length


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Cameras put 10, 12 or 14 bits in a 16-bit image without saying so: scale by those in use."""
    n_bits = int(pixels.max()).bit_length()
    return (pixels >> max(n_bits + n_bits % 2 - 8, 0)).astype(np.uint8)
