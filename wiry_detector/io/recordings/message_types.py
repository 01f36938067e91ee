"""Messages from bytes, by built-in definitions: the types read here are the same in every ROS."""

import struct
import zlib
from functools import cache
from typing import Any

import numpy as np
import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from wiry_detector.errors import InputError
from wiry_detector.io.recordings.message_kinds import COMPRESSED_IMAGE, IMAGE, PACKETS
from wiry_detector.io.recordings.storage import Topic
from wiry_detector.util.limits import MAX_PIXELS

_ZSTD_LAYOUT = struct.Struct("<IIBII")  # height, width, is_bigendian, step, the encoding's length
_DAMAGE = (SerdeError, TypesysError, struct.error, zstandard.ZstdError, zlib.error, AssertionError)


def deserialise(data: bytes | memoryview, topic: Topic) -> Any:
    """Every kind of image comes as an Image or a CompressedImage."""
    try:
        if topic.encoding == "ros1":
            # This also gives ROS 2's names to the fields, such as `k` for CameraInfo's `K`.
            data = ros2_types().ros1_to_cdr(data, topic.kind)
        # rosbag2 can compress each message, and a bare file does not say so. CDR starts with 0.
        if data[:4] == zstandard.FRAME_HEADER:
            data = zstandard.ZstdDecompressor().decompressobj(write_size=2**20).decompress(data)
        message: Any = ros2_types().deserialize_cdr(memoryview(data), topic.kind)
        if topic.kind in PACKETS:
            return _from_packet(message)
        is_zstd = topic.kind == COMPRESSED_IMAGE and "zstd" in message.format.lower()
        return _from_zstd(message) if is_zstd else message
    except (*_DAMAGE, TypeError, ValueError, LookupError) as error:
        raise InputError(f"the message is not a whole {topic.kind}") from error


def nanoseconds(header: Any) -> int:
    return header.stamp.sec * 10**9 + header.stamp.nanosec


@cache
def ros2_types() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    for kind, fields in PACKETS.items():
        store.register(get_types_from_msg(fields.replace(", ", "\n"), kind))
    return store


def _from_packet(packet: Any) -> Any:
    types: dict[str, Any] = ros2_types().types
    if hasattr(packet, "header"):
        return types[COMPRESSED_IMAGE](packet.header, packet.encoding, packet.data)
    header = types["std_msgs/msg/Header"](packet.timestamp, packet.frame_id)
    return types[COMPRESSED_IMAGE](header, packet.format, packet.data)


def _from_zstd(message: Any) -> Any:
    """zstd_image_transport packs an Image. In spite of its name, it has long done so with gzip."""
    height, width, is_bigendian, step, length = _ZSTD_LAYOUT.unpack_from(message.data)
    rest = bytes(message.data[_ZSTD_LAYOUT.size :])
    encoding, packed = rest[:length].decode(), rest[length:]
    # Planar encodings have up to three times the rows. One byte more reaches the checksum.
    most = min(3 * height * step, 8 * MAX_PIXELS) + 1
    if packed.startswith(zstandard.FRAME_HEADER):
        data = zstandard.ZstdDecompressor().stream_reader(packed).read(most)
    else:
        data = zlib.decompressobj(zlib.MAX_WBITS + 32).decompress(packed, most)
    image: Any = ros2_types().types[IMAGE]
    pixels = np.frombuffer(data, np.uint8)
    return image(message.header, height, width, encoding, is_bigendian, step, pixels)
