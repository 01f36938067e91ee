"""ROS 1 bags: through rosbags, or record by record where the index at the end is missing."""

import bz2
import io
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import lz4.frame
from rosbags.rosbag1 import Reader, ReaderError
from rosbags.typesys.msg import normalize_msgtype

from wiry_detector.errors import InputError
from wiry_detector.io.recordings.storage import OnWarning, Stored, Topic, add_topic, topic_name

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_MAX_CHUNK_BYTES = 2**26
_DECOMPRESSORS = {b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor}
# rosbags asserts much of what it reads, bz2 raises OSError, and lz4 RuntimeError.
_DAMAGE = (
    ReaderError,
    AssertionError,
    LookupError,
    ValueError,
    struct.error,
    OSError,
    RuntimeError,
)


class Ros1File:
    def __init__(self, path: Path, warn: OnWarning) -> None:
        self._path, self._warn = path, warn
        with open(path, "rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise InputError("is not a ROS 1 bag of version 2.0")
            if b"encryptor=" in file.read(200):
                raise InputError("is encrypted; `rosbag decrypt` makes a plain copy")
        self._indexed = True
        self._connections: dict[bytes, tuple[str, str]] = {}
        try:
            with Reader(path) as reader:
                found = [(one.topic, one.msgtype, one.msgcount) for one in reader.connections]
                for one in reader.connections:
                    key = one.id.to_bytes(4, "little")
                    self._connections[key] = topic_name(one.topic), one.msgtype
        except _DAMAGE:
            self._indexed = False
            warn("is cut off; `rosbag reindex` makes what is left whole")
            counts = Counter((message.topic, kind) for message, kind in self._scan())
            found = [(name, kind, n_messages) for (name, kind), n_messages in counts.items()]
        self.topics: dict[str, Topic] = {}
        for name, kind, n_messages in found:
            add_topic(self.topics, topic_name(name), Topic(kind, n_messages, "ros1"))

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        latest = -1
        if self._indexed:
            with suppress(*_DAMAGE), Reader(self._path) as reader:
                if wanted := [one for one in reader.connections if topic_name(one.topic) in topics]:
                    for connection, latest, data in reader.messages(wanted):
                        if topic_name(connection.topic) not in topics:
                            raise ValueError("the index points at another topic's message")
                        yield Stored(topic_name(connection.topic), latest, data)
                return
            self._warn("has damaged chunks, which were left out")
        for message, _ in self._scan():
            if message.topic in topics and message.recorded > latest:
                yield message

    def _scan(self) -> Iterator[tuple[Stored, str]]:
        """Each message with its type, up to where the file ends or makes no sense."""
        connections = dict(self._connections)
        with open(self._path, "rb") as file, suppress(*_DAMAGE):
            file.seek(len(MAGIC))
            for header, data in _records(file):
                if header[b"op"] == _CONNECTION:
                    kind = normalize_msgtype(_fields(data)[b"type"].decode())
                    connections[header[b"conn"]] = topic_name(header[b"topic"].decode()), kind
                elif header[b"op"] == _MESSAGE and header[b"conn"] in connections:
                    name, kind = connections[header[b"conn"]]
                    seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                    yield Stored(name, seconds * 10**9 + nanoseconds, data), kind


def _records(stream: BinaryIO) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    """Every whole record, with those of a chunk in the chunk's place."""
    while prefix := stream.read(4):
        header = _fields(stream.read(int.from_bytes(prefix, "little")))
        (length,) = struct.unpack("<I", stream.read(4))
        if header[b"op"] != _CHUNK:
            if len(data := stream.read(length)) == length:
                yield header, data
        elif decompressor := _DECOMPRESSORS.get(header[b"compression"]):
            # The chunk that a recorder was writing when it died still has a length of 0.
            packed = stream.read(length or _MAX_CHUNK_BYTES)
            with suppress(*_DAMAGE):
                yield from _records(io.BytesIO(decompressor().decompress(packed)))


def _fields(header: bytes) -> dict[bytes, bytes]:
    fields, stream = {}, io.BytesIO(header)
    while prefix := stream.read(4):
        name, _, fields[name] = stream.read(int.from_bytes(prefix, "little")).partition(b"=")
    return fields
