"""Detection for a camera that is mounted on its side or upside down."""

from dataclasses import replace

import cv2
import numpy as np

from wiry_detector.detections import Detection, Detections
from wiry_detector.detector import Detector

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def detect_upright(detector: Detector, image: np.ndarray, rotation: int) -> Detections:
    """Detects in the image turned clockwise by so many degrees, and answers in its own pixels."""
    if not rotation:
        return detector.detect(image)
    detections = list(detector.detect(cv2.rotate(image, _TURNS[rotation])))
    for _ in range(rotation // 90):
        detections = [_turned_anticlockwise(one) for one in detections]
    return Detections(detections, (image.shape[0], image.shape[1]))


def _turned_anticlockwise(detection: Detection) -> Detection:
    frame_height, frame_width = detection.frame_shape
    x, y, width, height = detection.box
    left, top = detection.origin
    return replace(
        detection,
        box=(y, frame_width - x - width, height, width),
        patch=np.rot90(detection.patch),
        origin=(top, frame_width - left - detection.patch.shape[1]),
        frame_shape=(frame_width, frame_height),
    )
