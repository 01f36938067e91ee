"""Writing COCO data sets, of detections or of labels."""

import io
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO

import numpy as np
from pycocotools import mask as coco_mask

from wiry_detector.datasets.labels.annotation import Annotation
from wiry_detector.datasets.labels.attributes import marks_of
from wiry_detector.detections import Detection, Detections
from wiry_detector.io.recordings.recording import Frame

Entry = dict[str, Any]  # a JSON object
_DETECTIONS = "Detections by wiry_detector"


def annotation_entry(found: Detection) -> Entry:
    return {
        "bbox": list(found.box),
        "area": int(np.count_nonzero(found.patch)),
        "iscrowd": 0,
        "segmentation": {"size": list(found.frame_shape), "counts": _run_lengths(found)},
    }


def label_entry(annotation: Annotation, shape: tuple[int, int]) -> Entry:
    entry = {
        "bbox": list(annotation.box),
        "area": int(coco_mask.area(annotation.runs(shape))),
        "iscrowd": int(annotation.crowd),
        "segmentation": annotation.segmentation or [],
    }
    if annotation.score is not None:
        entry["score"] = annotation.score
    if marks := marks_of(annotation):  # CVAT can keep attributes, but not `iscrowd`
        entry["attributes"] = marks
    return entry


def frame_entry(frame: Frame, recording: str) -> Entry:
    """The fields that a COCO image has for being a frame."""
    entry = {"recording": recording, "frame": frame.index, "stamp": stamp_entry(frame.stamp)}
    return entry | {"camera": frame.camera} if frame.camera else entry


def stamp_entry(nanoseconds: int) -> Entry:
    # In two parts, as JavaScript and jq would round one number of 19 digits.
    return dict(zip(("sec", "nanosec"), divmod(nanoseconds, 10**9), strict=True))


def _run_lengths(found: Detection) -> str:
    """Worked out from the patch alone, as the whole frame's mask would take far longer."""
    (left, top), (height, width) = found.origin, found.frame_shape
    n_rows, n_columns = found.patch.shape
    # Runs go down the columns. Sorting their ends is quicker than transposing the patch.
    padded = np.zeros((n_rows + 2, n_columns), bool)
    padded[1:-1] = found.patch
    rows, columns = np.divmod((padded[1:] != padded[:-1]).ravel().nonzero()[0], n_columns)
    changes = np.sort(columns * height + rows) + (left * height + top)
    if n_rows == height:
        # A run that leaves one column at the bottom may go on at the top of the next.
        values, counts = np.unique(changes, return_counts=True)
        changes = values[counts == 1]
    bounds = np.concatenate(([0], changes[changes < height * width], [height * width]))
    runs = bounds[1:] - bounds[:-1]
    plain = {"size": [height, width], "counts": runs.tolist()}
    return coco_mask.frPyObjects(plain, height, width)["counts"].decode()


class _Entries:
    """A JSON list with a numbered entry on each line, kept on the disk."""

    def __init__(self) -> None:
        self.count = 0
        self._lines = TemporaryFile("w+")  # noqa: SIM115

    def add(self, entry: Entry) -> None:
        separator, self.count = ",\n" if self.count else "", self.count + 1
        self._lines.write(separator + json.dumps({"id": self.count} | entry))

    def move_to(self, file: TextIO) -> None:
        with self._lines as lines:
            lines.seek(0)
            shutil.copyfileobj(lines, file)


class CocoWriter:
    """Collects images and their annotations, with little memory. It can be written once."""

    def __init__(self, labels: Iterable[str], description: str = _DETECTIONS) -> None:
        self._description = description
        self._categories = {label: n for n, label in enumerate(dict.fromkeys(labels), 1)}
        self._images, self._annotations = _Entries(), _Entries()

    @property
    def n_annotations(self) -> int:
        return self._annotations.count

    def add_image(self, file_name: str, shape: tuple[int, int], about: Entry | None = None) -> None:
        image = {"file_name": file_name, "width": shape[1], "height": shape[0]}
        self._images.add(image | (about or {}))

    def add_annotation(self, label: str, entry: Entry) -> None:
        """To the image that was added last."""
        ids = {"image_id": self._images.count, "category_id": self._categories[label]}
        self._annotations.add(ids | entry)

    def add(
        self,
        file_name: str,
        detections: Detections,
        about_frame: Entry | None = None,
        about_each: Iterable[Entry] | None = None,
    ) -> None:
        """`about_frame` and `about_each` are more fields for the image and for its annotations."""
        self.add_image(file_name, detections.frame_shape, about_frame)
        for found, more in zip(detections, about_each or [{}] * len(detections), strict=True):
            self.add_annotation(
                found.label, {"score": found.score} | more | annotation_entry(found)
            )

    def add_file(self, path: Path) -> None:
        """Appends what another writer with the same labels wrote."""
        n_before = self._images.count
        with open(path) as lines:
            for line in lines:
                if line.startswith('{"id"'):
                    entry = json.loads(line.rstrip(",\n"))
                    del entry["id"]
                    if "image_id" in entry:
                        self._annotations.add(entry | {"image_id": entry["image_id"] + n_before})
                    else:
                        self._images.add(entry)

    def write(self, file: TextIO, **sections: object) -> None:
        file.write(f'{{"info": {json.dumps({"description": self._description})}')
        sections.setdefault("categories", self._category_entries())
        for name, section in sections.items():
            file.write(f',\n"{name}": {json.dumps(section)}')
        for name, entries in (("images", self._images), ("annotations", self._annotations)):
            file.write(f',\n"{name}": [\n')
            entries.move_to(file)
            file.write("\n]")
        file.write("}\n")

    def write_labels(self, path: Path) -> None:
        """For labelling tools, with the optional fields that they write themselves."""
        with open(path, "w") as file:
            self.write(file, licenses=[], categories=self._category_entries(supercategory=""))

    def _category_entries(self, **more: str) -> list[Entry]:
        return [{"id": n, "name": label, **more} for label, n in self._categories.items()]

    def text(self) -> str:
        self.write(file := io.StringIO())
        return file.getvalue()
