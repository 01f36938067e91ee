"""Which of a set's classes, or of its keypoints, each model is judged on."""

from collections.abc import Sequence
from pathlib import Path

from wiry_detector.datasets.keypoints.points import KeypointImage, part_names
from wiry_detector.datasets.keypoints.reading import NoKeypoints, read_keypoints
from wiry_detector.datasets.labels.annotation import UNNAMED, LabelledImage
from wiry_detector.datasets.labels.classes import count_classes
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.datasets.labels.reading import NoLabels, read_labels
from wiry_detector.errors import InputError


def choose_classes(
    images: Sequence[LabelledImage],
    model_labels: Sequence[Sequence[str]],
    wanted: Sequence[str],
    source: str,
    notes: list[str],
) -> list[list[str]]:
    """The classes for each model."""
    present = {fold(name): name for name in count_classes(images)}
    seen = {fold(one.label) for image in images for one in image.annotations if not one.crowd}
    with_objects = {key: name for key, name in present.items() if key in seen}
    every_label, chosen = [label for labels in model_labels for label in labels], []
    for labels in model_labels:
        if len(labels) > 1:
            chosen.append(_same_named(labels, wanted, with_objects or present, every_label, source))
        elif wanted:
            chosen.append(_named(wanted, present, every_label, source))
        else:
            chosen.append([_likeliest(labels[0], present, source, notes)])
    kept = {fold(name) for own in chosen for name in own}
    of_several = [label for labels in model_labels if len(labels) > 1 for label in labels]
    if not wanted and (others := [label for label in of_several if fold(label) not in kept]):
        notes.append(
            f"Not judged, since the set labels none: {', '.join(dict.fromkeys(others))}. "
            "--label chooses the classes to judge."
        )
    if others := [name for key, name in (with_objects or present).items() if key not in kept]:
        notes.append(f"Other classes count as clutter: {', '.join(others)}.")
    if len({frozenset(map(fold, own)) for own in chosen}) > 1:
        notes.append("The models are judged on different classes, so compare them class by class.")
    return chosen


def _same_named(
    labels: Sequence[str],
    wanted: Sequence[str],
    present: dict[str, str],
    every_label: Sequence[str],
    source: str,
) -> list[str]:
    """Of a model's several labels. A set says nothing of a class that it does not label, unless it
    labels nothing at all."""
    own = {fold(label): label for label in labels}
    asked = {fold(name.strip()): name for name in wanted}
    chosen = [label for key, label in own.items() if key in (asked or present or own)]
    unknown = [name for key, name in asked.items() if key not in map(fold, every_label)]
    if unknown or not chosen:
        name = (unknown or list((asked or present).values()))[0]
        known = f"no class {name!r}, only: {', '.join(labels)}"
        if fold(name) in map(fold, every_label):
            raise InputError(f"{source}: one model has {known}. Evaluate the others without it")
        raise InputError(
            f"{source}: the model has {known}. "
            f"Rename it in the labels, or pair the two: -m CLASS --label {name!r}"
        )
    return chosen


def _named(
    wanted: Sequence[str], present: dict[str, str], model_labels: Sequence[str], source: str
) -> list[str]:
    # A model's own label is no slip of the pen: it says that the set has none of its objects.
    known = {fold(label): label for label in model_labels} | present
    if list(present) == [UNNAMED]:
        return [UNNAMED]
    for name in wanted:
        if fold(name.strip()) not in known:
            only = f", only: {', '.join(present.values())}" if present else ""
            raise InputError(f"{source}: has no object labelled {name!r}{only}")
    return list(dict.fromkeys(known[fold(name.strip())] for name in wanted))


def _likeliest(label: str, present: dict[str, str], source: str, notes: list[str]) -> str:
    if fold(label) in present or not present:
        return present.get(fold(label), label)
    if len(present) > 1:
        raise InputError(
            f"{source}: has no class {label!r}, so say with --label which to find "
            f"(it may repeat): {', '.join(present.values())}"
        )
    (only,) = present.values()
    if only != UNNAMED:
        notes.append(
            f"The model finds {label!r}, and is judged on the set's only class, {only!r}. "
            f"With --label {label!r}, boxes on those count as false."
        )
    return only


class KeypointLabels:
    """Stands in for `read_labels`, and keeps the points of the images that it returns."""

    def __init__(self) -> None:
        self._by_path: dict[Path, KeypointImage] = {}

    def read(
        self,
        data: Path,
        *,
        images: Path | None = None,
        frame_shape: tuple[int, int] | None = None,
        notes: list[str] | None = None,
    ) -> list[LabelledImage]:
        try:
            found = read_keypoints(data, images=images, frame_shape=frame_shape, notes=notes)
        except NoKeypoints as error:
            try:
                labelled = read_labels(data, images=images, frame_shape=frame_shape, notes=notes)
            except NoLabels:
                raise NoLabels(str(error)) from error
            if any(image.annotations for image in labelled):
                raise InputError(
                    f"{data}: holds boxes or masks, and a model of parts is judged on keypoints"
                ) from error
            found = [KeypointImage(image) for image in labelled]
        self._by_path = {one.image.path: one for one in found}
        return [one.image for one in found]

    def of(self, image: LabelledImage) -> KeypointImage:
        """A background has no points."""
        return self._by_path.get(image.path) or KeypointImage(image)

    def choose_parts(
        self, own: Sequence[str], wanted: Sequence[str], source: Path, notes: list[str]
    ) -> list[str]:
        """Those of a model's `own` parts that it is judged on."""
        known = {fold(part): part for part in own}
        clicked = {fold(part): part for part in part_names(self._by_path.values())}
        for name in wanted:
            if fold(name) not in known:
                raise InputError(f"--label: the model has no part {name!r}, only: {', '.join(own)}")
        if clicked and not clicked.keys() & known.keys():
            raise InputError(
                f"{source}: has the parts {', '.join(clicked.values())}, and the model has none "
                f"of them, only: {', '.join(own)}"
            )
        chosen = list(dict.fromkeys(known[fold(name)] for name in wanted)) or list(own)
        if unknown := [part for key, part in clicked.items() if key not in known]:
            notes.append(
                f"Parts that the model has not learned are left out: {', '.join(unknown)}."
            )
        if clicked and (unclicked := [part for part in chosen if fold(part) not in clicked]):
            notes.append(
                f"Parts never clicked, so that every find is false: {', '.join(unclicked)}. "
                "--label chooses the parts to judge."
            )
        return chosen
