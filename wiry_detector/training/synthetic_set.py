"""Rendered frames, written as a COCO set."""

from pathlib import Path

import cv2
import numpy as np

from wiry_detector.datasets.coco import CocoWriter
from wiry_detector.datasets.labels.segmentation import encode
from wiry_detector.training.augmentation.examples import load_example
from wiry_detector.training.augmentation.generator import SceneGenerator
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.base import OnProgress
from wiry_detector.training.inputs import ObjectDataset
from wiry_detector.util.protection import output_set

MIN_COVERAGE = 80  # of 255: less than half, so that a wire thinner than a pixel has a mask


def write_synthetic_set(
    folder: Path, data: ObjectDataset, count: int, seed: int, report: OnProgress
) -> int:
    """Write `images/` and `annotations.json`, all or nothing. Returns the number of objects."""
    backgrounds = [load_example(image) for image in data.training_set.images]
    generator = SceneGenerator(backgrounds, data.assets[data.label])
    labels = CocoWriter([data.label], "Rendered by wiry_detector")
    n_objects = 0
    with output_set(folder, "scenes") as temporary:
        for number in range(1, count + 1):
            scene = generator.make_frame(np.random.default_rng([seed, number]))
            path = temporary / "images" / f"{number:06}.jpg"
            path.write_bytes(cv2.imencode(".jpg", scene.image)[1].tobytes())
            labels.add_image(path.name, scene.shape)
            for entry in _annotations(scene):
                labels.add_annotation(data.label, entry)
                n_objects += not entry["iscrowd"]
            report("scenes", number / count)
        labels.write_labels(temporary / "annotations.json")
    return n_objects


def _annotations(scene: TrainingScene) -> list[dict[str, object]]:
    entries: list[dict[str, object]] = []
    for instance in scene.instances:
        mask = np.zeros(scene.shape, np.uint8)
        mask[instance.window] = instance.coverage >= min(MIN_COVERAGE, instance.coverage.max())
        x0, y0, x1, y1 = instance.box.round(2).tolist()
        if instance.coverage.any() and x1 > x0 and y1 > y0:
            entries.append(
                {
                    "bbox": [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)],
                    "area": int(mask.sum()),
                    "iscrowd": int(not instance.counted),
                    "segmentation": encode(mask),
                }
            )
    return entries
