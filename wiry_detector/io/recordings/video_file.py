"""A video file as a recording, stamped from 0."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.io.recordings.recording import Frame, Recording
from wiry_detector.util.limits import MAX_PIXELS

# FFmpeg goes by a file's contents, and would follow a playlist to other files and hosts.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts", "protocol_whitelist": "file"}
# A container's duration may count sound that outlasts the picture.
_SECONDS_SHORT = 0.5
# Cameras write tags in any encoding. PyAV 19 takes them as they come, and dropped this option.
_LENIENT: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


def open_video(path: Path) -> av.container.InputContainer:
    try:
        return av.open(str(path.absolute()), container_options=_OPTIONS, **_LENIENT)
    except av.FFmpegError as error:
        cause = error.strerror
        raise InputError(
            f"{path}: is not a video, or is cut off before its index ({cause})"
        ) from error


class VideoFile(Recording):
    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path, name)
        with open_video(path) as container:
            if not container.streams.video or not container.streams.video[0].codec_context:
                raise InputError(f"{path}: holds no video that can be decoded")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_PIXELS:
                raise InputError(f"{path}: its frames are over {MAX_PIXELS // 10**6} megapixels")
            self._period = 1 / (stream.average_rate or stream.guessed_rate or 30)
            self._seconds = (container.duration or 0) / av.time_base
            self.n_frames = stream.frames or round(self._seconds / self._period)

    def frames(self) -> Iterator[Frame]:
        start = None
        for index, picture in enumerate(self._pictures()):
            timed = picture.pts is not None and picture.time_base is not None
            time = picture.pts * picture.time_base if timed else index * self._period  # type: ignore[operator]
            start = time if start is None else start
            stamp = max(round((time - start) * 10**9), 0)
            yield Frame(index, self._name_frame(index, stamp), stamp, None, partial(_bgr, picture))

    def _pictures(self) -> Iterator[av.VideoFrame]:
        with open_video(self.path) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            n_packets, end = 0, 0.0
            try:
                for packet in container.demux():
                    if packet.pts is not None and packet.time_base is not None:
                        end = max(
                            end, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                        )
                    if packet.stream is stream:
                        n_packets += packet.size > 0
                        yield from self._decoded(packet)
            except av.FFmpegError as error:
                self.warn(f"is damaged, and was read up to there ({error.strerror})")
            if n_packets < stream.frames if stream.frames else end < self._seconds - _SECONDS_SHORT:
                self.warn("is cut off")

    def _decoded(self, packet: av.Packet) -> list[av.VideoFrame]:
        with suppress(av.FFmpegError):
            pictures = [one for one in packet.decode() if isinstance(one, av.VideoFrame)]
            if not any(one.is_corrupt for one in pictures):
                return pictures
        self.warn("has damaged frames, which were left out")
        return []


def _bgr(picture: av.VideoFrame) -> np.ndarray:
    """Upright, as a player shows it: a phone stores its portrait videos on their side."""
    return np.ascontiguousarray(
        np.rot90(picture.to_ndarray(format="bgr24"), round(picture.rotation / 90))
    )
