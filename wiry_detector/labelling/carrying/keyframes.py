"""Finds the frames of a recording that labelled images show: by name, or else by content."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.labels.reading import check_images, read_labels
from wiry_detector.datasets.labels.stretching import resized
from wiry_detector.datasets.similarity import THUMBNAIL, similarity_within, thumbnail
from wiry_detector.errors import Faults, InputError
from wiry_detector.io.recordings.names import NamedFrames
from wiry_detector.io.recordings.recording import Frame, Recording

_CVAT_FRAME = re.compile(r"frame_(\d{6})")  # CVAT's name for the frame of a video, from 0
_SAME_PICTURE = 0.98  # the similarity of a frame and its resized, compressed copy exceeds this
_SAME_AS_NAMED = 0.9
_SAME_OBJECT = 0.7
Watch = Callable[[str, Iterator[Frame]], Iterable[Frame]]
"""Passes the frames on, and may show the progress under that title."""


class _Match(NamedTuple):
    similarity: float
    frame_index: int
    shape: tuple[int, int]


def read_frame_labels(path: Path, recording: Recording, notes: list[str]) -> list[LabelledImage]:
    """Each has a thumbnail if its image is at hand; an export may come without them."""
    shape, missing, own_notes = recording.first_picture()[1], Faults(), list[str]()
    images: list[LabelledImage] = []
    with missing.noting():
        images = read_labels(path, missing, notes=own_notes)
    faults = Faults()
    for image in images:
        with faults.noting():
            image.thumbnail = _thumbnail(image.read())
    check_images([image for image in images if image.thumbnail is not None], faults)
    if missing.found:
        own_notes, found = [], {image.path.stem for image in images}
        named = read_labels(path, frame_shape=shape, notes=own_notes)
        names = [str(image.path) for image in named]
        if not (images or NamedFrames(names) or _counted(names)):
            faults.add(f"{missing.found[0]}. Only the names that `wiry frames` gives need no image")
        images += [image for image in named if image.path.stem not in found]
    faults.raise_any()
    notes += own_notes
    return images


def find_keyframes(
    images: Sequence[LabelledImage], recording: Recording, notes: list[str], watch: Watch
) -> dict[int, LabelledImage]:
    """The labels by their frame's index, in that frame's pixels."""
    images = _without_unseen(images, recording.n_frames, notes)
    matches = _by_name(images, watch("Finding the labelled frames", recording.frames()))
    if rest := {n: i for n, i in enumerate(images) if n not in matches and i.thumbnail is not None}:
        matches |= _by_content(rest, watch("Comparing the images", recording.frames()))
    if unmatched := [image.path for n, image in enumerate(images) if n not in matches]:
        notes.append(
            f"Labelled images that are no frame of {recording.path} are left out: "
            f"{len(unmatched)}, such as {unmatched[0]}."
        )
    keyframes = {}
    for number, match in sorted(matches.items(), key=lambda item: item[1].similarity):
        image = images[number]
        keyframes[match.frame_index] = (
            image if image.shape == match.shape else resized(image, match.shape)
        )
    if n_twice := len(matches) - len(keyframes):
        notes.append(f"Further labelled copies of the same frame are left out: {n_twice}.")
    return {index: _as_labels(keyframes[index]) for index in sorted(keyframes)}


def _without_unseen(
    images: Sequence[LabelledImage], n_frames: int, notes: list[str]
) -> Sequence[LabelledImage]:
    """An export of a whole video lists every frame, whether or not anyone has looked at it."""
    drawn = [image for image in images if image.annotations]
    if not (drawn and 2 * len(drawn) < len(images) and n_frames < 2 * len(images)):
        return images
    notes.append(
        f"The labels list most of the recording, so its {len(images) - len(drawn)} frames with no "
        "box count as unlabelled."
    )
    return drawn


def _by_name(images: Sequence[LabelledImage], frames: Iterable[Frame]) -> dict[int, _Match]:
    numbers = {str(image.path): number for number, image in enumerate(images)}
    named = NamedFrames(numbers)
    counted = _counted(name for name, n in numbers.items() if images[n].thumbnail is None)
    matches, n_left = {}, len(named) + len(counted)
    for frame in frames if n_left else ():
        names = [*named.find(frame.name), counted.get(frame.index, "")]
        for number in (numbers[name] for name in names if name):
            n_left -= 1
            with suppress(InputError):
                pixels = frame.bgr()
                if (similarity := _named_similarity(images[number], pixels)) >= _SAME_AS_NAMED:
                    matches[number] = _Match(similarity, frame.index, pixels.shape[:2])
        if n_left <= 0:
            break
    return matches


def _counted(names: Iterable[str]) -> dict[int, str]:
    """Those that give a frame's index."""
    found = ((_CVAT_FRAME.fullmatch(Path(name).stem), name) for name in names)
    return {int(match[1]): name for match, name in found if match}


def _named_similarity(image: LabelledImage, pixels: np.ndarray) -> float:
    """A cropped, mirrored or padded copy keeps its name, but its boxes are not the frame's."""
    if image.thumbnail is not None:
        return float(_unit(image.thumbnail) @ _unit(_thumbnail(pixels)))
    height, width = np.divide(image.shape, pixels.shape[:2])
    return _SAME_AS_NAMED if abs(height / width - 1) < 0.01 else 0.0


def _by_content(images: dict[int, LabelledImage], frames: Iterable[Frame]) -> dict[int, _Match]:
    """The whole recording is searched, as the neighbours of a frame look nearly the same."""
    numbers, matches = list(images), {}
    rows = np.array([_unit(np.asarray(image.thumbnail)) for image in images.values()])
    best = np.full(len(rows), _SAME_PICTURE)
    for frame in frames:
        with suppress(InputError):
            small = _thumbnail(pixels := frame.bgr())
            similarities = rows @ _unit(small)
            for row in np.flatnonzero(similarities > best):
                if _shows_objects(small, images[numbers[row]]):
                    best[row] = similarities[row]
                    matches[numbers[row]] = _Match(best[row], frame.index, pixels.shape[:2])
    return matches


def _shows_objects(small: np.ndarray, image: LabelledImage) -> bool:
    """A fixed camera's other recordings differ only there."""
    boxes = (np.divide(one.box, image.shape[::-1] * 2) for one in image.objects)
    own = np.asarray(image.thumbnail)
    return all(similarity_within(small, own, box) > _SAME_OBJECT for box in boxes)


def _thumbnail(image: np.ndarray) -> np.ndarray:
    # OpenCV averages by a whole factor several times faster than by any other.
    return thumbnail(cv2.resize(image, [8 * side for side in THUMBNAIL]))


def _unit(small: np.ndarray) -> np.ndarray:
    """The constant makes blank images alike."""
    row = np.append(small - small.mean(), 10.0)
    return row / np.linalg.norm(row)


def _as_labels(image: LabelledImage) -> LabelledImage:
    """A detector's guess is model-labelled, and labels have no score."""
    annotations = [
        replace(one, score=None, model_labelled=one.model_labelled or one.score is not None)
        for one in image.annotations
    ]
    return LabelledImage(image.path, image.shape, annotations)
