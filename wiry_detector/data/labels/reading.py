"""Reading a labelled set."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wiry_detector.data.images import read_shape
from wiry_detector.data.labels.annotation import Annotation, LabelledImage
from wiry_detector.errors import InputError

MAX_BYTES = 2 * 10**9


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
