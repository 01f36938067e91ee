"""Reading a labelled set, whichever tool wrote it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_mask

from wiry_detector.datasets.labels import coco, label_studio, labelme, masks, voc, yolo
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.labels.class_lists import YAML
from wiry_detector.datasets.labels.folders import ImageFinder, label_files
from wiry_detector.datasets.labels.listing import Listing, read_listing
from wiry_detector.datasets.labels.segmentation import mask_box
from wiry_detector.datasets.labels.source import Source
from wiry_detector.datasets.labels.stretching import mark_stretched
from wiry_detector.datasets.labels.subsets import name_subsets
from wiry_detector.datasets.labels.text import read_json
from wiry_detector.datasets.similarity import THUMBNAIL, thumbnail
from wiry_detector.errors import Faults, InputError
from wiry_detector.io.images import read_image
from wiry_detector.util.checksums import is_untouched

FORMATS = "COCO, labelme, Label Studio, YOLO, Pascal VOC, or images/ beside masks/"
# Other exports of Roboflow, CVAT and Label Studio, whose images must not pass for unlabelled ones.
UNREAD = re.compile(
    r"/(_annotations\..*|_classes\.csv|labelmap\.txt|label_colors\.txt|project-\d+-at-[^/]*\.[ct]sv"
    r"|annotations/[^/]*\.json)$"
)
FormatReader = Callable[[Source], list[LabelledImage]]


class NoLabels(InputError):
    """There are no label files at all, as opposed to faulty ones."""


def read_labels(
    data: Path,
    faults: Faults | None = None,
    *,
    images: Path | None = None,
    frame_shape: tuple[int, int] | None = None,
    notes: list[str] | None = None,
    without: Path | None = None,
) -> list[LabelledImage]:
    """Read a label file or a folder of them, and check that their images exist.

    Given `faults`, it adds to them and returns what could be read; else it raises them together.
    `images` is one more folder to look in. With `frame_shape` the labels are of a recording, and no
    image is looked for: each has the name that its labels give, and that shape if they state none.
    What the user should know of the reading is added to `notes`. `without` is an earlier output.
    """
    if not data.exists():
        raise InputError(f"{data}: no such file or folder")
    listing = read_listing(data)
    files = _files(data, listing)
    if without and without.exists():
        files = [path for path in files if path.name != without.name or not path.samefile(without)]
    blank = Source(data, files, ImageFinder(images), frame_shape, listing)
    name, source, found = _first_format(blank)
    name_subsets(source, found)
    mark_stretched(found, source.notes)
    if notes is not None:
        name = name if any(image.annotations for image in found) else name.removesuffix(" guesses")
        notes += [f"{data}: {name}, {len(found)} images.", *dict.fromkeys(source.notes)]
    if faults is None:
        source.faults.raise_any()
    else:
        faults.found += source.faults.found
    return found


def _files(data: Path, listing: Listing | None) -> list[Path]:
    if data.is_dir():
        return label_files(data)
    if listing:
        return listing.files
    return label_files(data.parent) if data.suffix.lower() in YAML else [data]


def _first_format(blank: Source) -> tuple[str, Source, list[LabelledImage]]:
    """The first format that labels an object, or else the first that has any file."""
    readers, broken = _json_readers(blank)
    predictions = readers.pop("guesses", None)
    if blank.data.is_dir():
        readers["mask images"] = masks.read
    readers |= {"Pascal VOC": voc.read, "YOLO": yolo.read}
    if predictions:  # last, because corrections may lie beside them
        readers["COCO guesses"] = predictions
    tried = []
    for name, read in readers.items():
        source = replace(blank, faults=Faults(), notes=[])
        found = read(source)
        if name.startswith(("COCO", "labelme", "Label Studio")):
            source.faults.found += broken
        if any(image.annotations for image in found):
            return name, source, found
        if source.faults.found and name != "Pascal VOC":  # other programs keep XML files too
            return name, source, found
        if found or source.faults.found:
            tried.append((name, source, found))
    if tried:
        return tried[0]
    blank.faults.found += broken
    blank.faults.raise_any()
    if other := next((path for path in blank.files if UNREAD.search(f"/{path.as_posix()}")), None):
        raise InputError(f"{other}: is of a format that is not read; export the set as COCO")
    raise NoLabels(f"{blank.data}: {_advice(blank.data)}")


def _json_readers(source: Source) -> tuple[dict[str, FormatReader], list[str]]:
    """Readers for the JSON files that hold labels, and the faults of those that are not JSON."""
    usual = source.data / "annotations.json"
    labels: dict[Path, Any] = {}
    predictions: dict[Path, Any] = {}
    tasks: dict[Path, Any] = {}
    drawings, broken = [], Faults()
    for path in sorted(source.ending_in(".json"), key=lambda path: path != usual):
        with broken.noting():
            if path != source.data and _is_second_copy(path, path == usual):
                continue
            document = read_json(path)
            if labelme.is_labelme(document):
                drawings.append(path)
            elif label_studio.is_label_studio(document):
                tasks[path] = document
            elif coco.is_coco(document) and coco.holds_predictions(document):
                predictions[path] = document
            elif coco.is_coco(document) or path in (usual, source.data):
                labels[path] = document
        if path == usual and (labels or broken.found):
            return {"COCO": partial(coco.read, documents=labels)}, broken.found
    readers: dict[str, FormatReader] = {}
    if labels:  # a part with no object is a part all the same
        others = {path.parent for path in labels if not path.name.startswith("instances")}
        empty = {p: d for p, d in predictions.items() if not d.get("annotations")}
        labels |= {path: document for path, document in empty.items() if path.parent not in others}
        readers["COCO"] = partial(coco.read, documents=dict(sorted(labels.items())))
    if drawings:
        readers["labelme"] = partial(labelme.read, paths=drawings)
    if tasks:
        readers["Label Studio"] = partial(label_studio.read, documents=tasks)
    if predictions:
        readers["guesses"] = partial(_read_predictions, usual=usual, documents=predictions)
    return readers, broken.found


def _is_second_copy(path: Path, is_alone: bool) -> bool:
    """`wiry label` writes COCO beside labelme's files, which are those that get corrected.

    Among other sets the COCO file counts until they are, as only one format is read.
    """
    if path.name != "annotations.json" or not is_untouched(path, "carried"):
        return False
    drawings = (path.parent / "images").glob("*.json")
    return any(is_alone or not is_untouched(drawing, "carried") for drawing in drawings)


def _read_predictions(
    source: Source, usual: Path, documents: dict[Path, Any]
) -> list[LabelledImage]:
    # A corrected copy may keep its scores, and then cannot be told from the original.
    siblings = [path.name for path in documents if path != usual and path.parent == usual.parent]
    if usual in documents and siblings:
        raise InputError(
            f"{usual}: holds a detector's guesses, as {siblings[0]} does; name one file"
        )
    return coco.read(
        source, documents={usual: documents[usual]} if usual in documents else documents
    )


def _advice(data: Path) -> str:
    if data.suffix.lower() in (".zip", ".tar", ".gz", ".tgz", ".7z"):
        return "is an archive; unpack it, and name the folder"
    return f"holds no labels ({FORMATS}){look_above(data)}"


def look_above(data: Path) -> str:
    return "; if they lie beside it, name the folder above" * (data.name.lower() == "images")


def check_images(images: Sequence[LabelledImage], faults: Faults) -> None:
    """Decode everything once, ahead of long work. Each image gets its thumbnail on the way."""
    for image in images:
        if image.thumbnail is None:
            with faults.noting():
                image.thumbnail = thumbnail(
                    image.pixels()
                    if image.pixels
                    else read_image(image.path, None, 2 * THUMBNAIL[0])
                )
        for annotation in image.annotations:
            with faults.noting():
                _check(annotation, image)


def _check(annotation: Annotation, image: LabelledImage) -> None:
    runs = annotation.runs(image.shape)
    if annotation.crowd:
        return
    x, y, width, height = annotation.box
    if not (0 <= x + width / 2 <= image.shape[1] and 0 <= y + height / 2 <= image.shape[0]):
        raise InputError(f"{annotation.name} lies mostly outside {image.path.name}")
    if not coco_mask.area(runs):
        what = "an empty mask" if annotation.segmentation else "a box of less than a pixel"
        raise InputError(f"{annotation.name} has {what} in {image.path.name}")
    if not coco_mask.iou([list(mask_box(runs))], [list(annotation.box)], [0]).item():
        raise InputError(f"{annotation.name} has a mask outside its box in {image.path.name}")
