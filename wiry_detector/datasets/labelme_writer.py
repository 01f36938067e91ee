"""Writing an image's labels as labelme saves them."""

import base64
import json
from collections.abc import Iterator

import cv2
import numpy as np

from wiry_detector.datasets.coco import Entry
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.labels.attributes import marks_of
from wiry_detector.datasets.labels.labelme import IGNORED


def write_labelme(image: LabelledImage) -> None:
    """Beside the image."""
    document: Entry = {
        "version": "5.5.0",
        "flags": {},
        "shapes": [
            shape
            for number, annotation in enumerate(image.annotations, 1)
            for shape in _shapes(annotation, number, image.shape)
        ],
        "imagePath": image.path.name,
        "imageData": None,
        "imageHeight": image.shape[0],
        "imageWidth": image.shape[1],
    }
    image.path.with_suffix(".json").write_text(json.dumps(document, indent=2) + "\n")


def _shapes(annotation: Annotation, group: int, shape: tuple[int, int]) -> Iterator[Entry]:
    """Its box, grouped with its mask if it has one."""
    common = {
        "label": annotation.label or IGNORED,
        "group_id": group if annotation.segmentation else None,
        "flags": marks_of(annotation),
    }
    x, y, width, height = map(float, annotation.box)
    yield common | {"shape_type": "rectangle", "points": [[x, y], [x + width, y + height]]}
    if isinstance(annotation.segmentation, list):
        for polygon in (one for one in annotation.segmentation if len(one) >= 6):
            yield common | {
                "shape_type": "polygon",
                "points": np.reshape(polygon, (-1, 2)).tolist(),
            }
    elif annotation.segmentation:
        mask = np.ascontiguousarray(annotation.mask(shape))
        left, top, across, down = cv2.boundingRect(mask)
        if across:
            png = cv2.imencode(".png", 255 * mask[top : top + down, left : left + across])[1]
            points = [[left, top], [left + across - 1, top + down - 1]]
            patch = base64.b64encode(png.tobytes()).decode()
            yield common | {"shape_type": "mask", "points": points, "mask": patch}
