"""How well masks follow the labelled bars, over all pixels of all images."""

from collections import Counter

import cv2
import numpy as np

from wiry_detector.detections import Detections
from wiry_detector.evaluation.sample import GroundTruth

TOLERANCE = 3  # pixels
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * TOLERANCE + 1,) * 2)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class MaskMetrics:
    def __init__(self) -> None:
        self._pixels: Counter[str] = Counter()

    def add(self, accepted: Detections, truth: GroundTruth) -> None:
        windows = truth.windows() + [one.window for one in accepted]
        if not windows:
            return
        around = tuple(map(_around, zip(*windows, strict=True)))
        marked, bars = accepted.mask()[around] > 0, truth.painted(truth.objects)[around]
        claimed = marked & ~_near(truth.painted(truth.crowds)[around])
        rim = bars & (cv2.erode(bars.view(np.uint8), _NEIGHBOURS) == 0)
        regions = {
            "claimed": claimed,
            "claimed_near_bars": claimed & _near(bars),
            "rim": rim,
            "rim_near_marks": rim & _near(marked),
            "both": marked & bars,
            "either": claimed | bars,
        }
        self._pixels.update({name: np.count_nonzero(own) for name, own in regions.items()})

    def figures(self) -> dict[str, float]:
        """Empty if no object has a mask."""
        pixels = self._pixels
        if not pixels["rim"]:
            return {}
        precision = pixels["claimed_near_bars"] / (pixels["claimed"] or 1)
        recall = pixels["rim_near_marks"] / pixels["rim"]
        return {
            "outline_precision": precision,
            "outline_recall": recall,
            "outline_f": 2 * precision * recall / (precision + recall or 1),
            "mask_iou": pixels["both"] / pixels["either"],
        }


def _around(spans: tuple[slice, ...]) -> slice:
    """All the rows, or columns, that can matter."""
    start, stop = min(one.start for one in spans), max(one.stop for one in spans)
    return slice(max(start - TOLERANCE, 0), stop + TOLERANCE)


def _near(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _DISC) > 0 if mask.any() else mask
