"""Choosing among the classes of a labelled set."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from wiry_detector.datasets.labels.annotation import EVERY_CLASS, UNNAMED, Annotation, LabelledImage
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.errors import InputError


def count_classes(images: Sequence[LabelledImage]) -> dict[str, int]:
    """In name order. Names that differ only in letter case are one class, as first spelled."""
    spellings: dict[str, str] = {}
    labels = (a.label for image in images for a in image.annotations if a.label != EVERY_CLASS)
    counts = Counter(spellings.setdefault(fold(label), label) for label in labels)
    return dict(sorted(counts.items()))


def annotations_of(
    image: LabelledImage, classes: Iterable[str]
) -> tuple[list[Annotation], list[Annotation]]:
    """The objects of these classes, and the regions in which they count neither way."""
    wanted = {EVERY_CLASS, *map(fold, classes)}
    own = [one for one in image.annotations if fold(one.label) in wanted]
    return [one for one in own if not one.crowd], [one for one in own if one.crowd]


def choose_class(images: Sequence[LabelledImage], wanted: str | None, source: str) -> str:
    """Where a set names no classes, `wanted` names its one class."""
    counts = count_classes(images)
    if not counts:
        raise InputError(f"{source}: no object is labelled")
    listed = ", ".join(counts)
    if wanted is None and len(counts) > 1:
        raise InputError(f"{source}: has several classes, so choose with --label: {listed}")
    if wanted is None:
        return listed
    if chosen := [label for label in counts if fold(label) == fold(wanted.strip())]:
        return chosen[0]
    if listed != UNNAMED:
        raise InputError(f"{source}: has no object labelled {wanted!r}, only: {listed}")
    return wanted


def keep_class(
    images: Sequence[LabelledImage], wanted: str | None, source: str, notes: list[str]
) -> str:
    """Drop the annotations of all other classes, and return the name of the one that is kept."""
    label = choose_class(images, wanted, source)
    keep_only(images, [label], notes)
    return label


def keep_only(images: Sequence[LabelledImage], labels: Sequence[str], notes: list[str]) -> None:
    """Those that stay are spelled as `labels` spell them. The first names a nameless class."""
    counts = count_classes(images)
    kept = {fold(label): label for label in [*labels, EVERY_CLASS]}
    if list(counts) == [UNNAMED]:
        kept.setdefault(UNNAMED, labels[0])
    for image in images:
        image.annotations = [
            replace(a, label=kept[fold(a.label)])
            for a in image.annotations
            if fold(a.label) in kept
        ]
    if others := [f"{name} ({n})" for name, n in counts.items() if fold(name) not in kept]:
        notes.append(f"Other classes count as clutter: {', '.join(others)}.")


def ignore_misspelled(
    images: Sequence[LabelledImage], labels: Sequence[str], notes: list[str]
) -> None:
    """A class whose name is nearly a chosen one may be the same, and must not be clutter."""
    chosen = {fold(label): label for label in labels}
    doubtful = set()
    for name in count_classes(images):
        if fold(name) not in chosen and (like := get_close_matches(fold(name), chosen, 1, 0.81)):
            doubtful.add(fold(name))
            notes.append(
                f"Is {name!r} a misspelling of {chosen[like[0]]!r}? "
                "It counts neither as that nor as clutter."
            )
    for image in images:
        image.annotations = [
            replace(a, label=EVERY_CLASS, crowd=True) if fold(a.label) in doubtful else a
            for a in image.annotations
        ]


def in_every_class(annotations: Sequence[Annotation], labels: Sequence[str]) -> list[Annotation]:
    """COCO has one spelling for a class, and no region that is ignored in all classes."""
    return [
        replace(annotation, label=label)
        for annotation in annotations
        for label in labels
        if fold(annotation.label) in (fold(label), EVERY_CLASS)
    ]
