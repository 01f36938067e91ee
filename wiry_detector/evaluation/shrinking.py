"""Averaging a large image down quickly."""

import cv2
import numpy as np

MOST_PIXELS = 600_000  # that are averaged in one step


def shrunk(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Halving comes first, since it is ten times quicker than any uneven factor."""
    rows, cols = pixels.shape[:2]
    while rows * cols > MOST_PIXELS and rows >= 4 * shape[0] and cols >= 4 * shape[1]:
        rows, cols = rows // 2, cols // 2
        pixels = cv2.resize(pixels[: 2 * rows, : 2 * cols], (cols, rows))
    return cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_AREA)
