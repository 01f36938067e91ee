"""Choosing what to learn from the label files, and what to hold out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wiry_detector.data.images import find_images, read_shape
from wiry_detector.data.labels.annotation import LabelledImage
from wiry_detector.data.labels.reading import read_labels
from wiry_detector.errors import InputError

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
            count = max(round(share * len(group)), with_object)
            held_out.update(random.permutation(group)[:count].tolist())
        return (
            [image for n, image in enumerate(self.images) if n not in held_out],
            [image for n, image in enumerate(self.images) if n in held_out],
        )


def read_training_set(
    data: Sequence[Path], label: str | None = None, backgrounds: Sequence[Path] = ()
) -> TrainingSet:
    source, notes = ", ".join(map(str, data)), []
    images = [image for path in dict.fromkeys(data) for image in read_labels(path)]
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
    if bare := [a for a in annotations if not a.segmentation and not a.crowd]:
        count = f"{len(bare)} of {len(annotations)} have none"
        raise InputError(f"{bare[0].name} has no mask, and training needs one ({count})")
    if (n_shown := sum(map(_shows_object, images))) < MIN_IMAGES:
        raise InputError(f"{source}: needs {MIN_IMAGES} images with a {label}, and has {n_shown}")
    if n_shown < FEW_IMAGES:
        notes.append(f"Only {n_shown} images show it: expect misses, and scores that mean little.")
    labelled = {image.path.resolve() for image in images}
    empty = [path for path in find_images(backgrounds) if path.resolve() not in labelled]
    return TrainingSet(label, images + [LabelledImage(p, read_shape(p)) for p in empty], notes)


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
