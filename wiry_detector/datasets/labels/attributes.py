"""What tools store beside a shape: whether to ignore it, and how it is turned."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from wiry_detector.datasets.labels.annotation import Annotation
from wiry_detector.datasets.labels.segmentation import CocoBox, box_polygon, points_box

IGNORING = ("difficult", "ignore", "ignored")
MODEL_LABELLED = "model_labelled"


def attributes_of(entry: Mapping[str, Any]) -> dict[str, Any]:
    """A shape's own fields, with labelme's flags and the attributes of CVAT and X-AnyLabeling."""
    found: dict[str, Any] = {}
    for fields in entry, entry.get("flags"), entry.get("attributes"):
        for name, value in fields.items() if isinstance(fields, Mapping) else ():
            if not _is_set(found.get(name := name.lower().strip("_ "))):
                found[name] = value
    return found


def is_ignored(attributes: Mapping[str, Any]) -> bool:
    return any(_is_set(attributes.get(name)) for name in IGNORING)


def is_model_labelled(attributes: Mapping[str, Any]) -> bool:
    return _is_set(attributes.get(MODEL_LABELLED))


def marks_of(annotation: Annotation) -> dict[str, bool]:
    """The attributes to write, for the two functions above to read."""
    marks = {"ignore": annotation.crowd, MODEL_LABELLED: annotation.model_labelled}
    return {name: True for name, is_set in marks.items() if is_set}


def _is_set(value: object) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "true", "yes")


def rotation_of(attributes: Mapping[str, Any]) -> float:
    """In degrees, clockwise. A user's own attribute of this name may hold words."""
    try:
        return float(attributes.get("rotation") or 0)
    except ValueError:
        return 0


def turned(points: np.ndarray, degrees: float, pivot: np.ndarray) -> np.ndarray:
    """(n, 2) points, turned clockwise as the image shows it."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return (points - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot


def turned_box(
    box: CocoBox, degrees: float, about_corner: bool = False
) -> tuple[CocoBox, list[list[float]] | None]:
    """Its extent, and its outline if that differs. It turns about its centre or top left corner."""
    if not degrees:
        return box, None
    corners = np.reshape(box_polygon(box), (4, 2))
    corners = turned(corners, degrees, corners[0] if about_corner else corners.mean(axis=0))
    return points_box(corners), [corners.ravel().tolist()] if degrees % 90 else None


def ellipse(centre: np.ndarray, radii: np.ndarray | float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])
