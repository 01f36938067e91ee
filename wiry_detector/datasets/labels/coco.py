"""COCO: one JSON file for many images."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.labels.attributes import (
    attributes_of,
    is_ignored,
    is_model_labelled,
    rotation_of,
    turned_box,
)
from wiry_detector.datasets.labels.segmentation import mask_box, to_runs
from wiry_detector.datasets.labels.source import Source
from wiry_detector.datasets.labels.text import class_name
from wiry_detector.errors import InputError

LISTS = ("images", "categories", "annotations")

Image = TypeVar("Image")
Category = TypeVar("Category")


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and sum(key in document for key in LISTS) >= 2


def holds_predictions(document: dict[str, Any]) -> bool:
    """Whether a detector wrote every annotation that there is."""
    entries = document.get("annotations") or []
    return isinstance(entries, list) and all(
        isinstance(entry, dict) and ("score" in entry or "model_score" in entry)
        for entry in entries
    )


def read(source: Source, documents: dict[Path, Any]) -> list[LabelledImage]:
    # Captions and key points come in files of their own, beside those of the instances.
    with_instances = {path.parent for path in documents if path.name.startswith("instances")}
    images = []
    for path, document in documents.items():
        if path.parent not in with_instances or path.name.startswith("instances"):
            with source.entry(path):
                images += _read_file(source, path, document)
    return images


def _read_file(source: Source, path: Path, document: Any) -> list[LabelledImage]:
    for key in LISTS:
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            raise InputError(f"{path}: is not a COCO data set (it has no list of {key})")
    images, labels = images_by_id(source, path, document), _labels(source, path, document)

    if painted := _classes_of_painted_masks(path, document["annotations"]):
        source.notes.append("Masks that are marked as crowds, as CVAT does, are taken as objects.")

    def add(image: LabelledImage, label: str, entry: Any, name: str) -> None:
        is_mask = str(entry["category_id"]) in painted and _is_painted_crowd(entry)
        image.add(_annotation(name, label, entry, image.shape, is_mask))
        if entry.get("keypoints"):
            source.notes.append("Keypoints are passed over; --preset parts learns them.")

    add_annotations(source, path, document, images, labels, add)
    return [image for image in images.values() if image]


def add_annotations(
    source: Source,
    path: Path,
    document: Any,
    images: Mapping[str, Image | None],
    categories: Mapping[str, Category | None],
    add: Callable[[Image, Category, Any, str], None],
) -> None:
    """Call `add(image, category, entry, name for messages)` for each, and note the faults."""
    for number, entry in enumerate(document["annotations"], 1):
        identity = entry.get("id", number) if isinstance(entry, dict) else number
        with source.entry(name := f"{path}: annotation {identity}"):
            image_id, category_id = str(entry["image_id"]), str(entry["category_id"])
            if image_id not in images or category_id not in categories:
                raise InputError(f"{name} names an image or category that the file does not list")
            image, category = images[image_id], categories[category_id]
            if image is not None and category is not None:
                add(image, category, entry, name)


def images_by_id(source: Source, path: Path, document: Any) -> dict[str, LabelledImage | None]:
    """By id. A faulty one is None, so that its annotations are not blamed as well."""
    images: dict[str, LabelledImage | None] = {}
    subset = path.stem.partition("_")[2]  # CVAT pairs instances_val.json with images/val/
    for number, entry in enumerate(document["images"], 1):
        with source.entry(f"{path}: image entry {number}"):
            if (identity := str(entry["id"])) in images:
                raise InputError(f"{path}: two images have the same id, {identity}")
            images[identity] = None
            size = entry.get("width"), entry.get("height")
            images[identity] = source.image(path, [entry["file_name"]], size, subset)
    return images


def _labels(source: Source, path: Path, document: Any) -> dict[str, str | None]:
    labels: dict[str, str | None] = {}
    for number, entry in enumerate(document["categories"], 1):
        with source.entry(f"{path}: category entry {number}"):
            labels[str(entry["id"])] = None
            labels[str(entry["id"])] = class_name(entry["name"])
    return labels


def _classes_of_painted_masks(path: Path, annotations: list[Any]) -> set[str]:
    """CVAT sets `iscrowd` on every painted mask. It is known by its file's name or its attributes,
    and where a script has dropped those, by crowds that are most of a class. Gives their ids."""
    entries = [entry for entry in annotations if isinstance(entry, dict)]
    crowds, others = Counter[str](), Counter[str]()
    for entry in entries:
        if isinstance(entry.get("segmentation"), dict) and not entry.get("iscrowd"):
            return set()  # so the file's writer tells masks from crowds
        (crowds if _is_painted_crowd(entry) else others)[str(entry.get("category_id"))] += 1
    by_cvat = path.stem == "instances_default" or any(
        isinstance(own := entry.get("attributes"), dict) and "occluded" in own for entry in entries
    )
    return set(crowds if by_cvat else crowds - others)


def _is_painted_crowd(entry: dict[str, Any]) -> bool:
    return entry.get("iscrowd") in (1, "1") and isinstance(entry.get("segmentation"), dict)


def _annotation(
    name: str, label: str, entry: Any, shape: tuple[int, int], is_mask: bool
) -> Annotation:
    segmentation, attributes = entry.get("segmentation"), attributes_of(entry)
    if segmentation == [[]]:
        segmentation = None
    rotation = rotation_of(attributes)
    if segmentation and (rotation or not entry.get("bbox")):
        box = mask_box(to_runs(segmentation, shape))
    elif len(box := tuple(map(float, entry["bbox"]))) != 4:
        raise InputError(f"{name} needs a bbox of four numbers: x, y, width and height")
    elif rotation:
        box, segmentation = turned_box(box, rotation)
    crowd = (bool(int(entry.get("iscrowd") or 0)) and not is_mask) or is_ignored(attributes)
    score = entry.get("score", entry.get("model_score"))  # the second is `wiry frames`'s
    score = None if score is None else float(score)
    return Annotation(name, label, box, segmentation, crowd, score, is_model_labelled(attributes))
