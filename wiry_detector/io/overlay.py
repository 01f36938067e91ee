"""Detections drawn on their image."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from wiry_detector.detections import Detection

COLOURS = ((60, 255, 60), (255, 80, 255), (0, 200, 255), (255, 220, 0), (80, 80, 255))
MASK_OPACITY = 0.65
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw(
    image: np.ndarray, detections: Sequence[Detection], captions: Sequence[str] | None = None
) -> np.ndarray:
    """Return a BGR copy of the image with each object's bars, box and caption."""
    canvas = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image.copy()
    if captions is None:
        captions = [f"{found.label} {found.score:.2f}" for found in detections]
    zoom = max(1, round(canvas.shape[0] / 600))
    for found, caption, colour in zip(detections, captions, itertools.cycle(COLOURS)):
        if found.patch.size:
            _tint(canvas[found.window], found.patch, colour)
        x, y, width, height = (round(value) for value in found.box)
        cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), colour, zoom)
        _write_caption(canvas, caption, x, y, colour, zoom)
    return canvas


def _tint(region: np.ndarray, mask: np.ndarray, colour: tuple[int, int, int]) -> None:
    """Blending every pixel in OpenCV is far quicker than picking the mask's out in numpy."""
    blend = np.column_stack([(1 - MASK_OPACITY) * np.eye(3), MASK_OPACITY * np.array(colour)])
    cv2.copyTo(cv2.transform(region, blend), mask.view(np.uint8), region)


def _write_caption(
    canvas: np.ndarray, text: str, x: int, y: int, colour: tuple[int, int, int], zoom: int
) -> None:
    (width, height), below = cv2.getTextSize(text, FONT, 0.5 * zoom, zoom)
    x = max(0, min(x, canvas.shape[1] - width))
    y = max(y, height + below + 2)
    cv2.rectangle(canvas, (x, y - height - below - 2), (x + width, y), colour, cv2.FILLED)
    cv2.putText(canvas, text, (x, y - below), FONT, 0.5 * zoom, (0, 0, 0), zoom, cv2.LINE_AA)
