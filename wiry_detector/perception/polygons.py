"""Convex polygons on the floor, as (n, 2) float32 corners."""

import math

import cv2
import numpy as np

from wiry_detector.perception.obstacles import SPACING

_DIRECTIONS = np.array([f(np.arange(8) * math.pi / 4) for f in (np.cos, np.sin)], np.float32)


def hull(point_sets: list[np.ndarray]) -> np.ndarray:
    return cv2.convexHull(np.concatenate(point_sets))[:, 0]


def widened(polygon: np.ndarray, metres: float) -> np.ndarray:
    return hull([polygon + metres * direction for direction in _DIRECTIONS.T])


def holds(polygon: np.ndarray, points: np.ndarray) -> bool:
    """To within two steps of the lattice."""
    return all(cv2.pointPolygonTest(polygon, one, True) > -2 * SPACING for one in points.tolist())


def overlap_area(polygon: np.ndarray, other: np.ndarray) -> float:
    return cv2.intersectConvexConvex(polygon, other)[0]


def differ(polygon: np.ndarray, other: np.ndarray) -> bool:
    """Whether it reaches a step of the lattice farther in some direction, or two steps less far."""
    change = ((polygon @ _DIRECTIONS).max(axis=0) - (other @ _DIRECTIONS).max(axis=0)).tolist()
    return max(change) > SPACING or min(change) < -2 * SPACING
