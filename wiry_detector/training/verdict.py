"""The finished model, tried on whole images that it has not learned from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wiry_detector.cascade import boxes
from wiry_detector.cascade.model import CascadeModel
from wiry_detector.detector import Detector
from wiry_detector.training.examples import Example
from wiry_detector.training.scenes import SceneMaker
from wiry_detector.training.workshop import Workshop

HIT = 0.5  # the overlap of a box with an object that it has found
Trial = tuple[np.ndarray, np.ndarray]  # an image, and (n, 5): each box, and whether it is counted


@dataclass(frozen=True)
class Verdict:
    images: int
    objects: int
    recall: float
    false_boxes: float  # an image
    rendered: bool  # whether the objects were renders rather than photographed


def held_out_verdict(
    shop: Workshop, model: CascadeModel, held_out: Sequence[Example], maker: SceneMaker
) -> Verdict:
    rendered = all(cutout.crowd for example in held_out for cutout in example.cutouts)
    n_frames = max(shop.settings.scenes // 50, 10) if rendered else 0

    def trials() -> Iterator[Trial]:
        for example in held_out:
            truth = [[*cutout.box, not cutout.crowd] for cutout in example.cutouts]
            yield example.photo.pixels, np.reshape(truth, (-1, 5)).astype(float)
        for number in range(n_frames):
            scene = maker.make_frame(shop.random("held-out frames", number))
            yield scene.image, scene.truth

    n_objects, n_found, n_false = count_hits(Detector([model]), trials())
    n_images = len(held_out) + n_frames
    recall, false_boxes = round(n_found / max(n_objects, 1), 3), round(n_false / n_images, 3)
    return Verdict(n_images, n_objects, recall, false_boxes, rendered)


def count_hits(detector: Detector, trials: Iterable[Trial]) -> tuple[int, int, int]:
    """The numbers of objects, of those found, and of false boxes."""
    n_objects = n_found = n_false = 0
    for image, truth in trials:
        unfound, ignored = list(truth[truth[:, 4] > 0]), truth[truth[:, 4] == 0]
        n_objects += len(unfound)
        for found in detector.detect(image):
            x, y, width, height = found.box
            box = np.array([x, y, x + width, y + height])
            overlaps = [boxes.overlap(box, true) for true in unfound]
            if max(overlaps, default=0) >= HIT:
                del unfound[int(np.argmax(overlaps))]
                n_found += 1
            elif all(boxes.shared_area(box, crowd) < HIT * width * height for crowd in ignored):
                n_false += 1
    return n_objects, n_found, n_false
