"""Detections as a COCO data set."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from wiry_detector.detections import Detections


def holds_labels(path: Path) -> bool:
    """Whether a COCO file is there whose annotations have no scores, and so are someone's work."""
    try:
        return any("score" not in entry for entry in json.loads(path.read_bytes())["annotations"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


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
