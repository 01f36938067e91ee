"""A small labelled set of drawn trestles, for tests that train."""

import json

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from wiry_detector.util.protection import output_file

QUICK_PRESET = """
scenes: 150
head_samples: 900
look_samples: 1600
improvement_samples: 2400
"""


def clutter(random):
    image = np.full((240, 320, 3), random.integers(90, 200, 3), np.uint8)
    for _ in range(12):
        corner = random.integers(0, 300, 2)
        ends = corner.tolist(), (corner + random.integers(10, 70, 2)).tolist()
        cv2.rectangle(image, *ends, random.integers(90, 255, 3).tolist(), cv2.FILLED)
    return image


def trestle_image(seed):
    """An image with one dark trestle, its mask and its box."""
    random = np.random.default_rng(seed)
    image, mask = clutter(random), np.zeros((240, 320), np.uint8)
    x, y, height = random.integers((60, 10, 120), (260, 80, 150))
    for side in (-1, 1):
        cv2.line(mask, (x + side * 8, y), (x + side * 36, y + height), 1, 3)
    for share in (0, 0.35, 0.7):
        half, level = int(8 + 28 * share), int(y + share * height)
        cv2.line(mask, (x - half, level), (x + half, level), 1, 3)
    image[mask > 0] = random.integers(0, 50, 3)
    return image, mask, cv2.boundingRect(mask)


def hoop_image(seed):
    random = np.random.default_rng(seed)
    image, mask = clutter(random), np.zeros((240, 320), np.uint8)
    cv2.circle(mask, random.integers((80, 80), (240, 160)).tolist(), 64, 1, 6)
    image[mask > 0] = 20
    return image, mask, list(cv2.boundingRect(mask))


def runs(mask):
    encoded = coco_mask.encode(np.asfortranarray(mask))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def write_set(folder, count, label="trestle", draw=trestle_image):
    """Write the set, and return its COCO document."""
    (folder / "images").mkdir(parents=True)
    document = {"images": [], "annotations": [], "categories": [{"id": 1, "name": label}]}
    for n in range(count):
        image, mask, box = draw(n)
        cv2.imwrite(str(folder / "images" / f"{n}.png"), image)
        document["images"].append(
            {"id": n, "file_name": f"images/{n}.png", "width": 320, "height": 240}
        )
        document["annotations"].append(
            {
                "id": n,
                "image_id": n,
                "category_id": 1,
                "bbox": list(box),
                "segmentation": runs(mask),
            }
        )
    (folder / "annotations.json").write_text(json.dumps(document))
    return document


def overlap(one, other):
    """Of two x, y, w, h boxes."""
    return coco_mask.iou([list(one)], [list(other)], [0]).item()


def write_earlier_output(path):
    """A file that a command may replace. Gives its bytes."""
    with output_file(path) as temporary:
        temporary.write_text("an earlier output, of any format")
    return path.read_bytes()
