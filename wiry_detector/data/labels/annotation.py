"""What every label format is read into."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from wiry_detector.data.images import read_image
from wiry_detector.errors import InputError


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

    def read(self) -> np.ndarray:
        return read_image(self.path)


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
