"""Choosing what to learn from the label files, and what to hold out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from wiry_detector.datasets import review
from wiry_detector.datasets.backgrounds import read_backgrounds
from wiry_detector.datasets.labels.annotation import EVERY_CLASS, UNNAMED, LabelledImage
from wiry_detector.datasets.labels.classes import (
    choose_class,
    count_classes,
    ignore_misspelled,
    keep_only,
)
from wiry_detector.datasets.labels.reading import check_images, read_labels
from wiry_detector.datasets.labels.stretching import in_camera_proportions
from wiry_detector.datasets.labels.subsets import without_tests
from wiry_detector.datasets.split import Split
from wiry_detector.errors import Faults

MIN_IMAGES = 2  # one to learn from and one to hold out
USUAL_HELD_OUT = 0.15


@dataclass(frozen=True)
class TrainingSet:
    labels: tuple[str, ...]
    images: list[LabelledImage]
    notes: list[str]  # what was read, then what looks wrong

    @property
    def label(self) -> str:
        return ", ".join(self.labels)

    @property
    def n_objects(self) -> int:
        return sum(len(image.objects) for image in self.images)

    def split(
        self, share: float, random: np.random.Generator
    ) -> tuple[list[LabelledImage], list[LabelledImage]]:
        """The images to learn from and those held out. Both get images that show an object."""
        split = Split.draw(self.images, share, random)
        train = split.train
        for label in self.labels:  # a rare class must not be held out whole
            shows = np.array([_shows(image, label) for image in self.images])
            if not (shows & train).any():
                train[np.flatnonzero(shows)[::2]] = True
        return list(compress(self.images, train)), list(compress(self.images, split.val & ~train))


def read_training_set(
    data: Sequence[Path],
    label: str | None = None,
    backgrounds: Sequence[Path] = (),
    faults: Faults | None = None,
    *,
    topic: str | None = None,
    min_images: int = MIN_IMAGES,
) -> TrainingSet:
    """`read_training_sets` for one class."""
    labels = [label] if label else []
    return read_training_sets(
        data, labels, backgrounds, faults, topic=topic, min_images=min_images
    )[0]


def read_training_sets(
    data: Sequence[Path],
    labels: Sequence[str] = (),
    backgrounds: Sequence[Path] = (),
    faults: Faults | None = None,
    *,
    topic: str | None = None,
    min_images: int = MIN_IMAGES,
    optional: Collection[str] = (),
    together: bool = False,
) -> list[TrainingSet]:
    """One for each of `labels`, or for the only class. With `together`, one for all of `labels`,
    or for all classes. Raises the faults of all inputs at once, with any that `faults` holds.

    With no `data`, a set is only the backgrounds. `min_images` may be 0 where a mesh shows the
    object too, and the `optional` labels need not occur at all. `topic` chooses among the image
    topics of a bag of backgrounds.
    """
    faults, source = faults or Faults(), ", ".join(map(str, data))
    notes: list[str] = []
    n_earlier = len(faults.found)
    sets, labelled = _read_sets(data, faults, notes)
    images = [image for one in sets for image in one]
    is_whole = len(faults.found) == n_earlier
    if together and not labels and len(counts := count_classes(images)) > 1:
        labels = list(counts)
    chosen = [] if data else list(labels or [UNNAMED])
    # Where some labels could not be read, a lack of objects may be only a result of that.
    if data and (is_whole or (count_classes(images) and not labels)):
        for wanted in labels if labels else [None]:
            with faults.noting():
                chosen.append(
                    wanted
                    if wanted and wanted in optional
                    else choose_class(images, wanted, source)
                )
    for one in sets if (kept := chosen or labels) else ():
        if len(labels) > 1 and list(count_classes(one)) == [UNNAMED]:
            faults.add(f"{one[0].path}: its set names no class; name it in a classes.txt")
        ignore_misspelled(one, kept, notes)
        keep_only(one, kept, notes)
    for one in sets if together else ():
        if (own := count_classes(one)) and (lacking := count_classes(images).keys() - own.keys()):
            notes.append(f"The set of {one[0].path} need not label: {', '.join(sorted(lacking))}.")
            for image in one:
                image.unlabelled = frozenset(lacking)
    photographed = [label for label in chosen if data and min_images and label not in optional]
    for label in photographed if is_whole else ():
        if (n := sum(_shows(image, label) for image in images)) < min_images:
            faults.add(f"{source}: needs {min_images} images with a {label}, and has {n}")
    images += read_backgrounds(backgrounds, labelled, kept, topic, faults, notes)
    check_images(images, faults)
    faults.raise_any()
    images = list(in_camera_proportions(images, notes))
    groups = [chosen] if together else [[label] for label in chosen]
    return [_reviewed(group, images, notes, photographed) for group in groups]


def _shows(image: LabelledImage, label: str) -> bool:
    return any(one.label == label for one in image.objects)


def _with_only(images: list[LabelledImage], labels: Sequence[str]) -> list[LabelledImage]:
    kept = {*labels, EVERY_CLASS}
    return [replace(i, annotations=[a for a in i.annotations if a.label in kept]) for i in images]


def _reviewed(
    labels: list[str], images: list[LabelledImage], notes: list[str], photographed: Collection[str]
) -> TrainingSet:
    """The set of some classes, in which the others are clutter."""
    images = _with_only(images, labels)
    split = Split.draw(images, USUAL_HELD_OUT, np.random.default_rng(0))
    warnings = list(review.duplicate_warnings(split))
    if suspects := review.unlabelled_copies(images, split):
        warnings.append(
            f"Images with no label that seem to show the object: {len(suspects)}, such as "
            f"{images[suspects[0]].path}. They are left out."
        )
        images = [image for number, image in enumerate(images) if number not in suspects]
    notes = list(notes)
    for label in labels:
        own = _with_only(images, [label])
        notes += [*review.describe(own, label), *review.label_warnings(own)]
        if label in photographed:
            notes += review.size_warnings(own)
    return TrainingSet(tuple(labels), images, notes + warnings)


def _read_sets(
    data: Sequence[Path], faults: Faults, notes: list[str]
) -> tuple[list[list[LabelledImage]], set[Path]]:
    """The images of each set, and the resolved paths of all, even those that are not learned."""
    sets, seen = [], dict[Path, tuple[Path, LabelledImage]]()
    for path in dict.fromkeys(data):
        with faults.noting():
            images = read_labels(path, faults, notes=notes)
            new = [image for image in images if image.path.resolve() not in seen]
            for image in images:
                other, same = seen.setdefault(image.path.resolve(), (path, image))
                if other != path and _boxes(same) != _boxes(image):
                    faults.add(f"{image.path}: has different labels in {other} and in {path}")
            sets.append(without_tests(new, notes))
    return sets, set(seen)


def _boxes(image: LabelledImage) -> list[tuple[float, ...]]:
    return [annotation.box for annotation in image.annotations]
