"""COCO data sets: labels in, detections out."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from wiry_detector.data.images import read_shape
from wiry_detector.detections import Detections
from wiry_detector.errors import InputError

MAX_BYTES = 2 * 10**9


@dataclass(frozen=True)
class Annotation:
    name: str  # the file and the annotation's id, for messages
    label: str
    box: tuple[float, ...]  # x, y, w, h
    segmentation: Any
    crowd: bool  # too small or hidden to count either way

    def mask(self, shape: tuple[int, int]) -> np.ndarray:
        """Decode to uint8 0 or 1. A crowd with no segmentation is its box."""
        x, y, width, height = self.box
        drawn = self.segmentation or [[x, y, x + width, y, x + width, y + height, x, y + height]]
        try:
            if isinstance(drawn, dict):
                return _decode_runs(drawn, shape)
            return _decode_polygons(drawn, shape)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise InputError(f"{self.name} has a broken mask ({error})") from error


@dataclass
class LabelledImage:
    path: Path
    shape: tuple[int, int]
    annotations: list[Annotation] = field(default_factory=list)


def read_labels(data: Path) -> list[LabelledImage]:
    """Read a COCO file, or a folder with `annotations.json`, and check that its images exist."""
    path = data / "annotations.json" if data.is_dir() else data
    if data.is_dir() and not path.exists():
        raise InputError(f"{data}: has no annotations.json; name the COCO file itself")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is larger than the limit of 2 GB for a label file")
        return _parse(json.loads(path.read_bytes()), path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except KeyError as error:
        raise InputError(f"{path}: is not a COCO data set ({error} is missing)") from error
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: is not a COCO data set ({error})") from error


def holds_labels(path: Path) -> bool:
    """Whether a COCO file is there whose annotations have no scores, and so are someone's work."""
    try:
        return any("score" not in entry for entry in json.loads(path.read_bytes())["annotations"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _parse(document: dict[str, Any], path: Path) -> list[LabelledImage]:
    images: dict[str, LabelledImage] = {}
    labels: dict[str, str] = {}
    for number, entry in enumerate(document["images"], 1):
        with _naming(f"{path}: image entry {number}"):
            images[str(entry["id"])] = _locate(entry, path)
    if len(images) < len(document["images"]):
        raise InputError(f"{path}: two images have the same id")
    for number, entry in enumerate(document["categories"], 1):
        with _naming(f"{path}: category entry {number}"):
            if entry["name"] is None or not str(entry["name"]).strip():
                raise KeyError("name")
            labels[str(entry["id"])] = str(entry["name"]).strip()
    for number, entry in enumerate(document["annotations"], 1):
        with _naming(name := f"{path}: annotation {entry.get('id', number)}"):
            image, label = images.get(str(entry["image_id"])), labels.get(str(entry["category_id"]))
            if image is None or label is None:
                raise InputError(f"{name} names an image or category that the file does not list")
            x, y, width, height = box = tuple(map(float, entry["bbox"]))
            inside = -width < x < image.shape[1] and -height < y < image.shape[0]
            if not (inside and width > 0 and height > 0 and math.isfinite(width + height)):
                raise InputError(f"{name} has a box that is empty or outside {image.path.name}")
            crowd = bool(int(entry.get("iscrowd") or 0))
            image.annotations.append(Annotation(name, label, box, entry.get("segmentation"), crowd))
    return list(images.values())


@contextmanager
def _naming(entry: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{entry} has no {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{entry} has a bad value ({error})") from error


def _locate(entry: dict[str, Any], labels: Path) -> LabelledImage:
    name, above = entry["file_name"].replace("\\", "/"), labels.absolute().parent.parent
    places = [labels.parent / name, labels.parent / "images" / name]
    if labels.absolute().parent.name == "annotations":  # CVAT's: instances_val.json, images/val/
        places += [above / "images" / labels.stem.partition("_")[2] / name, above / "images" / name]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise InputError(f"{labels}: names the image {places[0]}, which does not exist")
    height, width = read_shape(path)
    stated = int(entry.get("width") or width), int(entry.get("height") or height)
    if stated != (width, height):
        raise InputError(f"{path}: is {width}x{height}, but {labels} says {stated[0]}x{stated[1]}")
    return LabelledImage(path, (height, width))


def _decode_runs(runs: dict[str, Any], shape: tuple[int, int]) -> np.ndarray:
    if tuple(runs["size"]) != shape:
        raise ValueError(f"its height and width are {list(runs['size'])}, not {list(shape)}")
    counts = runs["counts"] if isinstance(runs["counts"], list) else _unpack(runs["counts"])
    if sum(counts) != math.prod(shape) or min(counts) < 0:
        raise ValueError("its runs do not add up to the image's area")
    flat = np.repeat((np.arange(len(counts)) % 2).astype(np.uint8), counts)
    return flat.reshape(shape[::-1]).T


def _unpack(text: str) -> list[int]:
    """COCO's string form of run lengths. pycocotools reads it too, but does not give the runs to
    check, and leaves pixels unset where they stop short."""
    counts: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        value, shift = value | (bits & 31) << shift, shift + 5
        if not 0 <= bits < 64 or shift > 35:
            raise ValueError("its counts are not COCO run lengths")
        if not bits & 32:  # the last five bits of a number, the highest of them its sign
            value -= (bits & 16) << (shift - 4)
            counts.append(value + counts[-2] if len(counts) > 2 else value)
            value = shift = 0
    return counts


def _decode_polygons(polygons: list[Any], shape: tuple[int, int]) -> np.ndarray:
    points = [np.array(polygon, float) for polygon in polygons if len(polygon) >= 6]
    if not points or not all(p.ndim == 1 and (abs(p) < 4 * max(shape)).all() for p in points):
        raise ValueError("it needs three or more points, near the image")
    return coco_mask.decode(
        coco_mask.merge(coco_mask.frPyObjects([p.tolist() for p in points], *shape))
    )


class CocoWriter:
    """Collects the detections of frames, found or not, as a COCO data set."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._categories = {label: n for n, label in enumerate(dict.fromkeys(labels), 1)}
        self._images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    def add(self, file_name: str, detections: Detections) -> None:
        height, width = detections.frame_shape
        image_id = len(self._images) + 1
        self._images.append(
            {"id": image_id, "file_name": file_name, "width": width, "height": height}
        )
        for found in detections:
            mask = np.zeros((height, width), np.uint8, order="F")
            mask[found.window] = found.patch
            counts = coco_mask.encode(mask)["counts"].decode()
            self._annotations.append(
                {
                    "id": len(self._annotations) + 1,
                    "image_id": image_id,
                    "category_id": self._categories[found.label],
                    "score": found.score,
                    "bbox": list(found.box),
                    "area": int(found.patch.sum()),
                    "iscrowd": 0,
                    "segmentation": {"size": [height, width], "counts": counts},
                }
            )

    def text(self) -> str:
        categories = [{"id": n, "name": label} for label, n in self._categories.items()]
        return json.dumps(
            {"images": self._images, "categories": categories, "annotations": self._annotations}
        )
