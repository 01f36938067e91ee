"""Writes videos that a browser plays. OpenCV's wheels have no H.264 encoder, so PyAV does it."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.util.atomic import replacing

VIDEO_MARK = "wiry_detector overlay"
_TICK = Fraction(1, 90_000)
_USUAL_RATE = 30
# A clock that is set while recording must not freeze the picture for hours.
_LONGEST_SECONDS = 10.0
_BT601 = 6


class VideoWriter:
    """H.264 in MP4, in which each frame has its own time. All frames take the first one's size."""

    def __init__(self, path: Path) -> None:
        options = {"movflags": "faststart"}
        self._container = av.open(str(path.absolute()), "w", format="mp4", options=options)
        self._container.metadata["comment"] = VIDEO_MARK
        self._stream: Any = None
        self._latest, self._ticks = 0.0, 0

    def add(self, image: np.ndarray, seconds: float) -> None:
        if self._stream is None:
            self._stream = self._new_stream(*image.shape[:2])
        else:
            step = min(seconds - self._latest, _LONGEST_SECONDS)
            self._ticks += round((step if step >= 0.001 else 1 / _USUAL_RATE) / _TICK)
        self._latest = seconds
        whole = fitted(image, self._stream.height, self._stream.width)
        planes = np.asarray(cv2.cvtColor(whole, cv2.COLOR_BGR2YUV_I420), np.uint8)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts, frame.time_base = self._ticks, _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._stream is not None:
                self._container.mux(self._stream.encode())

    def _new_stream(self, height: int, width: int) -> Any:
        # B-frames would spoil the durations of frames that come at uneven times.
        options = {"preset": "ultrafast", "crf": "21", "bf": "0", "g": "60"}
        # With these two, the files are as small and sharp as veryfast's, in a third of the time.
        options["x264-params"] = "cabac=1:deblock=0,0"
        stream = self._container.add_stream("libx264", rate=_USUAL_RATE, options=options)
        # Browsers play only 4:2:0, which needs an even size.
        stream.width, stream.height = width + width % 2, height + height % 2
        stream.pix_fmt = "yuv420p"
        codec = stream.codec_context
        codec.time_base, codec.colorspace, codec.thread_count = _TICK, _BT601, 1
        return stream


def write_video(path: Path, frames: Iterable[np.ndarray], rate: float) -> None:
    """`path` changes only if all goes well."""
    with replacing(path) as temporary:
        writer, n_frames = VideoWriter(temporary), 0
        try:
            for n_frames, frame in enumerate(frames, 1):
                writer.add(frame, n_frames / rate)
        finally:
            writer.close()
        if not n_frames:
            raise InputError(f"{path}: there are no frames to write")


def fitted(image: np.ndarray, height: int, width: int) -> np.ndarray:
    if image.shape[:2] == (height, width):
        return image
    if (scale := min(height / image.shape[0], width / image.shape[1])) < 1 or scale > 1.01:
        size = max(int(image.shape[1] * scale), 1), max(int(image.shape[0] * scale), 1)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return np.pad(image, ((0, height - image.shape[0]), (0, width - image.shape[1]), (0, 0)))
