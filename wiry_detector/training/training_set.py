"""Choosing what to learn from the label files, and what to hold out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wiry_detector.data.images import find_images, read_shape
from wiry_detector.data.labels.annotation import LabelledImage
from wiry_detector.data.labels.reading import read_labels
from wiry_detector.errors import Faults, InputError

MIN_IMAGES = 2  # one to learn from and one to hold out
FEW_IMAGES = 20


@dataclass(frozen=True)
class TrainingSet:
    label: str
    images: list[LabelledImage]
    notes: list[str]

    @property
    def n_objects(self) -> int:
        return sum(not a.crowd for image in self.images for a in image.annotations)

    def split(
        self, share: float, random: np.random.Generator
    ) -> tuple[list[LabelledImage], list[LabelledImage]]:
        """The images to learn from and those held out. Both get images that show the object."""
        held_out: set[int] = set()
        for with_object in (True, False):
            group = [
                n for n, image in enumerate(self.images) if _shows_object(image) == with_object
            ]
            count = max(round(share * len(group)), len(group) > 1)
            held_out.update(random.permutation(group)[:count].tolist())
        return (
            [image for n, image in enumerate(self.images) if n not in held_out],
            [image for n, image in enumerate(self.images) if n in held_out],
        )


def read_training_set(
    data: Sequence[Path],
    label: str | None = None,
    backgrounds: Sequence[Path] = (),
    faults: Faults | None = None,
    *,
    topic: str | None = None,
    min_images: int = MIN_IMAGES,
) -> TrainingSet:
    """Raises the faults of all inputs together, with any that `faults` already holds.

    With no `data`, the set is only the backgrounds. `min_images` may be 0 where a mesh shows the
    object too. `topic` chooses among the image topics of a bag of backgrounds.
    """
    faults, source = faults or Faults(), ", ".join(map(str, data))
    notes: list[str] = []
    images: list[LabelledImage] = []
    for path in dict.fromkeys(data):
        with faults.noting():
            images += read_labels(path)
    labelled = {image.path.resolve() for image in images}
    with faults.noting():
        empty = [path for path in find_images(backgrounds) if path.resolve() not in labelled]
        images += [LabelledImage(path, read_shape(path)) for path in empty]
    faults.raise_any()
    if not data and label:
        return TrainingSet(label, images, notes)
    label = _choose_label(images, label, source)
    for image in images:
        image.annotations = [a for a in image.annotations if a.label.casefold() == label.casefold()]
    annotations = [a for image in images for a in image.annotations]
    if all(a.crowd and isinstance(a.segmentation, dict) for a in annotations):
        notes.append("Every mask is marked as a crowd, as CVAT does; they are taken as objects.")
        for image in images:
            image.annotations = [replace(a, crowd=False) for a in image.annotations]
    elif n_crowds := sum(a.crowd for a in annotations):
        notes.append(f"{n_crowds} crowd regions count neither as objects nor as clutter.")
    if (n_shown := sum(map(_shows_object, images))) < min_images:
        raise InputError(f"{source}: needs {min_images} images with a {label}, and has {n_shown}")
    if min_images and n_shown < FEW_IMAGES:
        notes.append(f"Only {n_shown} images show it: expect misses, and scores that mean little.")
    return TrainingSet(label, images, notes)


def _shows_object(image: LabelledImage) -> bool:
    return any(not annotation.crowd for annotation in image.annotations)


def _choose_label(images: Sequence[LabelledImage], wanted: str | None, source: str) -> str:
    labels = {a.label.casefold(): a.label for image in images for a in image.annotations}
    listed = ", ".join(sorted(labels.values()))
    if not labels:
        raise InputError(f"{source}: no object is labelled")
    if wanted is None and len(labels) > 1:
        raise InputError(f"{source}: has several classes, so choose one with --label: {listed}")
    if wanted is not None and wanted.casefold() not in labels:
        raise InputError(f"{source}: has no object labelled {wanted!r}, only: {listed}")
    return labels[wanted.casefold()] if wanted else listed
