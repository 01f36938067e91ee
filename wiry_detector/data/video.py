"""Writes frames to a video file."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from wiry_detector.data.atomic import replacing
from wiry_detector.errors import InputError


def write_video(path: Path, frames: Iterable[np.ndarray], rate: float) -> None:
    """MPEG-4, which every build of OpenCV can write. `path` changes only if all goes well."""
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        raise InputError(f"{path}: there are no frames to write")
    with replacing(path) as temporary:
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(str(temporary), codec, rate, (first.shape[1], first.shape[0]))
        try:
            if not writer.isOpened():
                raise InputError(f"{path}: cannot write a video there")
            for frame in chain([first], frames):
                writer.write(frame)
        finally:
            writer.release()
