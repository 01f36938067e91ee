"""Finding the recordings among a command's inputs, and opening them.

The readers are imported late: they take a third of a second, which a run on photos need not spend.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from wiry_detector.errors import InputError
from wiry_detector.io.images import SUFFIXES
from wiry_detector.io.recordings.recording import Recording, Topics
from wiry_detector.io.recordings.splits import BAG_ENDING, is_bag_folder
from wiry_detector.util.walk import files_below

VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm"}


def is_recording(path: Path) -> bool:
    """Whether this is a rosbag2 folder, or is named like a bag or a video file."""
    return is_bag_folder(path) if path.is_dir() else is_video(path) or _is_bag_file(path)


def open_recording(path: Path, topics: Topics | Mapping[str, Topics] | None = None) -> Recording:
    """Use it in a `with`. `topics` are one camera's, or several's by name. A video ignores them."""
    from wiry_detector.io.recordings.bag import Bag
    from wiry_detector.io.recordings.video_file import VideoFile

    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not is_recording(path):
        raise InputError(f"{path}: is neither a bag nor a video")
    name = recording_name(path)
    return VideoFile(path, name) if is_video(path) else Bag(path, name, topics or Topics())


def load_readers() -> None:
    """Now, so that processes which are forked later need not each do it."""
    from wiry_detector.io.recordings import bag, video_file  # noqa: F401
    from wiry_detector.io.recordings.message_types import ros2_types

    ros2_types()


def recording_name(path: Path) -> str:
    if path.is_dir():
        return Path(os.path.abspath(path)).name
    return BAG_ENDING.sub("", path.name) or path.name if _is_bag_file(path) else path.stem


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def _is_bag_file(path: Path) -> bool:
    return BAG_ENDING.search(path.name) is not None


def find_recordings(inputs: Sequence[Path]) -> list[Path]:
    """Those given and those below the given folders, each once. Empty if the inputs are images.

    A folder stands for its recordings, unless it holds images and no bag.
    """
    found: list[Path] = []
    others = []
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.suffix.lower() in (".svo", ".svo2"):
            raise InputError(
                f"{path}: only the ZED SDK reads SVO; play it through the ZED's ROS wrapper, "
                "and record that with `ros2 bag record`"
            )
        if path.name == "metadata.yaml" and is_bag_folder(path.parent):
            path = path.parent
        below = [path] if is_recording(path) else _recordings_below(path)
        found += below
        others += [] if below else [path]
    if found and others:
        raise InputError(f"{others[0]}: holds no bag or video; images need a run of their own")
    unique: dict[Path, Path] = {}
    for path in found:
        unique.setdefault(path.resolve(), path)
    return list(unique.values())


def is_own_output(path: Path) -> bool:
    """Whether this is an MCAP or an overlay video that a replay wrote."""
    from wiry_detector.io.recordings.mcap_writer import MCAP_MARK
    from wiry_detector.io.recordings.video_file import open_video
    from wiry_detector.io.video import VIDEO_MARK

    try:
        if path.suffix.lower() == ".mp4":
            with open_video(path) as container:
                return container.metadata.get("comment") == VIDEO_MARK
        with open(path, "rb") as file:
            # The magic, the header record's opcode and length, and two counted strings.
            return file.read(29 + len(MCAP_MARK))[29:] == MCAP_MARK.encode()
    except (InputError, OSError):
        return False


def _recordings_below(folder: Path) -> list[Path]:
    below = files_below(folder, is_one_file=is_bag_folder)
    found = [path for path in below if is_recording(path) and not is_own_output(path)]
    has_images = any(path.suffix.lower() in SUFFIXES for path in below)
    return [] if has_images and all(map(is_video, found)) else found
