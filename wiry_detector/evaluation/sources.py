"""What a command's DATA is: a recording, labelled images or plain ones, and its labels."""

from collections.abc import Callable
from pathlib import Path

from wiry_detector.datasets.keypoints.reading import holds_keypoints
from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.labels.reading import NoLabels, read_labels
from wiry_detector.errors import InputError
from wiry_detector.io.images import SUFFIXES
from wiry_detector.io.recordings.names import NamedFrames
from wiry_detector.io.recordings.opening import find_recordings, is_recording
from wiry_detector.io.recordings.recording import Frame, Recording
from wiry_detector.util.walk import files_below

LabelReader = Callable[..., list[LabelledImage]]  # with the arguments of `read_labels`


def recording_in(data: Path) -> Path | None:
    """A folder stands for its only recording, unless it holds images too."""
    below = files_below(data) if data.is_dir() and not is_recording(data) else ()
    if any(path.suffix.lower() in SUFFIXES for path in below):
        return None
    found = find_recordings([data])
    if len(found) > 1:
        raise InputError(f"{data}: holds {len(found)} recordings; name one, such as {found[0]}")
    return found[0] if found else None


def read_image_labels(
    data: Path, labels: Path | None, notes: list[str], read: LabelReader = read_labels
) -> list[LabelledImage] | None:
    """None if the images have no labels."""
    if labels:
        if not data.is_dir():
            raise InputError(f"{data}: --labels needs a bag, a video or a folder of images here")
        return read(labels, images=data, notes=notes)
    if data.suffix.lower() in SUFFIXES and not data.is_dir():
        return None
    try:
        images = read(data, notes=notes)
    except NoLabels as error:
        if read is read_labels and holds_keypoints(data):
            raise InputError(f"{data}: holds keypoints, which need a model of parts") from error
        if not data.is_dir():
            raise
        notes.append(f"{error}.")
        return None
    n_training = sum(image.subset == "train" for image in images)
    if 0 < n_training < len(images):
        notes.append(
            f"Training images: {n_training:,}. If the model learned from them, "
            "name the test images' folder, label file or list alone."
        )
    return images


class FrameLabels:
    def __init__(
        self, path: Path, recording: Recording, notes: list[str], read: LabelReader
    ) -> None:
        first, shape = recording.first_picture()
        self.images = read(path, frame_shape=shape, notes=notes)
        self._path, self._n_used = path, 0
        self._by_name = {str(image.path): image for image in self.images}
        self._named = NamedFrames(str(image.path) for image in self.images)
        # Reading the stamps is much quicker than detecting in vain.
        if not (self._named and any(self._named.find(one.name) for one in recording.frames())):
            broken = "".join(f", which {fault}" for fault in recording.faults[:1])
            raise InputError(
                f"{path}: labels no frame of {recording.path}{broken}; its images must be named "
                f"as `wiry frames` names them, such as {first.name}.png"
            )

    def of(self, frame: Frame, shape: tuple[int, ...]) -> LabelledImage | None:
        names = self._named.find(frame.name)
        if len(names) > 1:
            raise InputError(
                f"{self._path}: {names[0]} and {names[1]} label the same frame; "
                "export the set without augmented copies"
            )
        if not names:
            return None
        image = self._by_name[names[0]]
        if image.shape != shape:
            raise InputError(
                f"{self._path}: says that {names[0]} is {image.shape[1]}x{image.shape[0]}, but the "
                f"frame is {shape[1]}x{shape[0]}; export the set without resizing"
            )
        self._n_used += 1
        return image

    def remarks(self) -> list[str]:
        unused = len(self.images) - self._n_used
        return [f"Labelled images left out, as no frame read has their name: {unused:,}."] * (
            unused > 0
        )
