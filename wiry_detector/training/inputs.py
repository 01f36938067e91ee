"""Reading everything that a user gives to learn from, with all its faults listed together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from wiry_detector.datasets.keypoints.reading import holds_keypoints
from wiry_detector.datasets.labels.annotation import UNNAMED
from wiry_detector.datasets.labels.classes import keep_only
from wiry_detector.datasets.labels.reading import NoLabels, read_labels
from wiry_detector.datasets.training_set import MIN_IMAGES, TrainingSet, read_training_sets
from wiry_detector.errors import Faults, InputError
from wiry_detector.training.augmentation.assets import (
    MESH_SUFFIXES,
    ObjectAssets,
    read_assets,
    sort_inputs,
)
from wiry_detector.training.base import TrainingInputs, paths_by_label

MIN_BACKGROUNDS = 2  # one to learn from and one to hold out
FEW_BACKGROUNDS = 30


@dataclass(frozen=True)
class ObjectDataset:
    training_set: TrainingSet  # with assets, it may hold backgrounds alone
    assets: Mapping[str, ObjectAssets] = field(default_factory=dict)  # by label

    @property
    def label(self) -> str:
        return self.training_set.label

    @property
    def has_boxes(self) -> bool:
        """Whose bars must be found."""
        return any(not a.segmentation for i in self.training_set.images for a in i.objects)

    @property
    def notes(self) -> list[str]:
        of_assets = (note for own in self.assets.values() for note in own.notes)
        return [*of_assets, *self.training_set.notes]


def read_object_datasets(
    inputs: TrainingInputs,
    labels: Sequence[str],
    *,
    shapes_only: bool = False,
    together: bool = False,
    known: Collection[str] = (),
) -> list[ObjectDataset]:
    """Labelled images, meshes and cut-outs, and backgrounds: for each label, or `together`.

    The `known` labels have been learned before, so backgrounds alone can improve them.
    """
    backgrounds = inputs.backgrounds
    (shapes, labelled), faults = sort_inputs(inputs.data), Faults()
    for other in labelled if shapes_only else ():
        faults.add(f"{other}: is not a mesh, a cut-out or a folder of them")
    faults.raise_any()
    inputs.mesh_options.require_mesh(any(path.suffix.lower() in MESH_SUFFIXES for path in shapes))
    if shapes and not (labelled or labels):
        labels = [shapes[0].stem if len(shapes) == 1 else inputs.default_label]
    named = paths_by_label(shapes, labels) if len(labels) > 1 else {}
    own_shapes = [named.get(label, []) for label in labels] if len(labels) > 1 else [shapes]
    assets = [read_assets(own, inputs.mesh_options, faults) if own else None for own in own_shapes]
    if not labelled:
        for label, own in zip(labels, own_shapes, strict=True):
            if not own and label not in known:
                faults.add(f"--label {label}: no mesh or cut-out is named so")
        if not backgrounds:
            faults.add("a mesh or cut-out needs --backgrounds: images of places without the object")
            faults.raise_any()
    sets = read_training_sets(
        labelled,
        labels,
        backgrounds,
        faults,
        topic=inputs.topic,
        min_images=0 if all(own_shapes) else MIN_IMAGES,
        optional=[*named, *known],
        together=together,
    )
    sets = [_named(data, inputs.default_label) for data in sets]
    chosen = [label for data in sets for label in data.labels]
    if shapes and len(chosen) > len(assets):
        raise InputError(f"{shapes[0]}: could be any of {', '.join(chosen)}; choose with --label")
    by_label = {label: own for label, own in zip(chosen, assets, strict=False) if own}
    datasets = [
        ObjectDataset(data, {one: by_label[one] for one in data.labels if one in by_label})
        for data in sets
    ]
    for data in (one.training_set for one in datasets if one.assets or not labelled):
        if len(data.images) < MIN_BACKGROUNDS:
            raise InputError(f"--backgrounds: needs {MIN_BACKGROUNDS} images or more, and has one")
        if len(data.images) < FEW_BACKGROUNDS:
            data.notes.append(f"Only {len(data.images)} backgrounds: expect false boxes elsewhere.")
    return datasets


def with_preset_advice(
    error: InputError, inputs: TrainingInputs, *, needs_labels: bool
) -> InputError:
    """A refusal of the inputs, with the preset named that would learn from them."""
    if path := next(filter(holds_keypoints, inputs.data), None):
        return InputError(f"{error}\n{path}: holds keypoints; learn those with --preset parts")
    if needs_labels and inputs.backgrounds and any(map(_holds_plain_images, inputs.data)):
        advice = "To learn a solid object with no labels, add --preset constellation"
        return InputError(f"{error}\n{advice}")
    return InputError(str(error))


def _holds_plain_images(path: Path) -> bool:
    """Whether it is a folder with no labels, sound or faulty, and no shapes."""
    try:
        if path.is_dir() and not sort_inputs([path])[0]:
            read_labels(path, Faults())
    except InputError as error:
        return isinstance(error, NoLabels)
    return False


def _named(data: TrainingSet, name: str) -> TrainingSet:
    if data.labels != (UNNAMED,):
        return data
    keep_only(data.images, [name], [])
    return replace(data, labels=(name,))
