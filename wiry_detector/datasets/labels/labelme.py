"""labelme and X-AnyLabeling: a JSON file of drawn shapes for each image."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from wiry_detector.datasets.labels.annotation import EVERY_CLASS, Annotation, LabelledImage
from wiry_detector.datasets.labels.attributes import (
    attributes_of,
    ellipse,
    is_ignored,
    is_model_labelled,
)
from wiry_detector.datasets.labels.bars import bar_polygon
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.datasets.labels.segmentation import (
    box_polygon,
    encode,
    mask_box,
    number_objects,
    points_box,
    to_runs,
)
from wiry_detector.datasets.labels.source import Source
from wiry_detector.datasets.labels.text import class_name, read_json
from wiry_detector.errors import InputError
from wiry_detector.io.images import read_image, read_mask, read_shape

IGNORED, HOLE = "__ignore__", "_background_"
LINES, POINTS = ("line", "linestrip"), ("point", "points")
FEWEST_POINTS = {"polygon": 3, "cuboid": 8}
FEWEST_POINTS |= dict.fromkeys(("rectangle", "circle", "mask", *LINES), 2)
FEWEST_POINTS |= dict.fromkeys(("oriented_rectangle", "rotation", "quadrilateral"), 4)
SKETCH_SIDE = 600  # of the drawing in which touching lines are found


@dataclass(frozen=True, eq=False)
class LabelmeShape:
    number: int
    label: str
    kind: str
    points: np.ndarray  # (n, 2): along a line, or round anything else
    group: str | None
    patch: np.ndarray | None  # the pixels of a shape of kind "mask"
    ignored: bool
    model_labelled: bool

    def encloses(self, other: "LabelmeShape") -> bool:
        low, high = self.points.min(0), self.points.max(0)
        slack = 0.05 * (high - low).max()
        inside = ((low - slack <= other.points) & (other.points <= high + slack)).all()
        return self.kind == "rectangle" and bool(inside)


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(source: Source, paths: Sequence[Path]) -> list[LabelledImage]:
    images = []
    for path in paths:
        with source.entry(path):
            images.append(_read_file(source, path, read_json(path)))
    source.leave_out(source.unlabelled(images))
    return images


def _read_file(source: Source, path: Path, document: Any) -> LabelledImage:
    image, shapes = image_of(source, path, document), []
    for number, entry in enumerate(document["shapes"], 1):
        with source.entry(name := f"{path}: shape {number}"):
            if entry.get("shape_type") in POINTS:
                source.notes.append("Single points mark no object, and are passed over.")
            else:
                shapes.append(_shape(name, number, entry, image, path))
    has_lines = any(shape.kind in LINES for shape in shapes)
    pixels = image.read() if has_lines and not source.frame_shape else None
    holes = [shape for shape in shapes if shape.label == HOLE]
    for parts in _objects([shape for shape in shapes if shape.label != HOLE]):
        with source.entry(name := f"{path}: shape {parts[0].number}"):
            drawn = _annotation(name, parts, holes, image.shape, pixels)
            image.add(replace(drawn, model_labelled=any(part.model_labelled for part in parts)))
    return image


def image_of(source: Source, path: Path, document: Any) -> LabelledImage:
    names = [document.get("imagePath") or path.stem, path.stem]
    size = document.get("imageWidth"), document.get("imageHeight")
    if source.frame_shape or not document.get("imageData") or source.locate(path, names):
        return source.image(path, names, size)

    def embedded() -> np.ndarray:
        return read_image(path, base64.b64decode(read_json(path)["imageData"]))

    shape = read_shape(path, base64.b64decode(document["imageData"]))
    return source.sized(LabelledImage(path, shape, pixels=embedded), path, size)


def _shape(name: str, number: int, entry: Any, image: LabelledImage, path: Path) -> LabelmeShape:
    kind, points = entry.get("shape_type") or "polygon", np.array(entry["points"], float)
    if kind not in FEWEST_POINTS:
        raise InputError(f"{name} is of the unknown type {kind!r}")
    if len(points) < FEWEST_POINTS[kind] or points.shape[1:] != (2,):
        raise InputError(f"{name} needs {FEWEST_POINTS[kind]} points, each an x and a y")
    if kind == "circle":
        points = ellipse(points[0], float(np.linalg.norm(points[1] - points[0])))
    overlaps = (points.max(0) >= 0).all() and (points.min(0) <= image.shape[::-1]).all()
    if not (overlaps and (abs(points) < 3 * max(image.shape)).all()):
        raise InputError(f"{name} lies outside {image.path.name}")
    patch = read_mask(path, base64.b64decode(entry["mask"])) > 0 if kind == "mask" else None
    kind = "rectangle" if kind == "cuboid" else kind
    if kind in ("rectangle", "mask"):
        points = np.reshape(box_polygon(points_box(points)), (4, 2))
    group = None if entry.get("group_id") is None else str(entry["group_id"])
    attributes = attributes_of(entry)
    marks = is_ignored(attributes), is_model_labelled(attributes)
    return LabelmeShape(number, class_name(entry["label"]), kind, points, group, patch, *marks)


def _objects(shapes: Sequence[LabelmeShape]) -> list[list[LabelmeShape]]:
    """A group is one object. So are a rectangle and the lines in it, and lines that touch."""
    objects: dict[object, list[LabelmeShape]] = defaultdict(list)
    loose: dict[str, list[LabelmeShape]] = defaultdict(list)

    def key(shape: LabelmeShape) -> object:
        return shape if shape.group is None else (fold(shape.label), shape.group)

    frames = sorted((s for s in shapes if s.kind == "rectangle"), key=lambda s: np.ptp(s.points))
    for shape in shapes:
        around = (f for f in frames if fold(f.label) == fold(shape.label) and f.encloses(shape))
        if shape.group is not None or shape.kind == "rectangle":
            objects[key(shape)].append(shape)
        elif shape.kind in LINES and (frame := next(around, None)):
            objects[key(frame)].append(shape)
        else:
            loose[fold(shape.label)].append(shape)
    joined = [parts for same_class in loose.values() for parts in _join_lines(same_class)]
    return sorted([*objects.values(), *joined], key=lambda parts: min(s.number for s in parts))


def _join_lines(shapes: list[LabelmeShape]) -> list[list[LabelmeShape]]:
    if not any(shape.kind in LINES for shape in shapes):
        return [[shape] for shape in shapes]
    points = np.vstack([shape.points for shape in shapes])
    scale = (SKETCH_SIDE - 1) / max(np.ptp(points, axis=0).max(), 1)
    strokes = [((shape.points - points.min(0)) * scale).astype(np.int32) for shape in shapes]
    sketch = np.zeros((SKETCH_SIDE, SKETCH_SIDE), np.uint8)
    for shape, stroke in zip(shapes, strokes, strict=True):
        cv2.polylines(sketch, [stroke], shape.kind not in LINES, (1,))
    numbers, touching = number_objects(sketch), defaultdict(list)
    for shape, stroke in zip(shapes, strokes, strict=True):
        touching[numbers[stroke[0, 1], stroke[0, 0]]].append(shape)
    joined = []
    for parts in touching.values():
        joined += [parts] if any(s.kind in LINES for s in parts) else [[s] for s in parts]
    return joined


def _annotation(
    name: str,
    parts: Sequence[LabelmeShape],
    holes: Sequence[LabelmeShape],
    shape: tuple[int, int],
    pixels: np.ndarray | None,
) -> Annotation:
    label = EVERY_CLASS if parts[0].label == IGNORED else parts[0].label
    crowd = label == EVERY_CLASS or any(part.ignored for part in parts)
    # A rectangle round all the rest is the object's box. Any other is a bar.
    frame = next((part for part in parts if all(map(part.encloses, parts))), None)
    drawn = [part for part in parts if part is not frame]
    box = points_box(frame.points if frame else np.vstack([part.points for part in parts]))
    if not drawn:
        return Annotation(name, label, box, None, crowd)
    holes = [hole for hole in holes if hole.number > drawn[0].number]  # later shapes paint over
    if not holes and all(part.kind not in (*LINES, "mask") for part in drawn):
        return Annotation(name, label, box, [part.points.ravel().tolist() for part in drawn], crowd)
    runs = encode(np.zeros(shape, np.uint8))
    for part in sorted([*drawn, *holes], key=lambda part: part.number):
        painted = _runs(part, max(box[2:]), shape, pixels)
        if part.label == HOLE:
            runs = encode(coco_mask.decode(runs) > coco_mask.decode(painted))
        else:
            runs = coco_mask.merge([runs, painted])
    runs = encode(coco_mask.decode(runs))
    return Annotation(name, label, box if frame else mask_box(runs), runs, crowd)


def _runs(
    part: LabelmeShape, object_size: float, shape: tuple[int, int], pixels: np.ndarray | None
) -> dict[str, Any]:
    if part.patch is not None:
        rows, columns = np.nonzero(part.patch) + part.points[0, ::-1, None].astype(int)
        inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
        mask = np.zeros(shape, np.uint8, order="F")
        mask[rows[inside], columns[inside]] = 1
        return encode(mask)
    if part.kind in LINES:
        bars = [bar_polygon(a, b, object_size, pixels) for a, b in pairwise(part.points)]
        return to_runs(bars, shape)
    return to_runs([part.points.ravel()], shape)
