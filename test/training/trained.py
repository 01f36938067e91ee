"""What every preset must make of the drawn trestles."""

import numpy as np

from test import drawn
from wiry_detector import Detector


def assert_finds_and_outlines(trestles):
    detector, hits, shared, either = Detector.load(trestles / "model.npz"), 0, 0, 0
    for image, mask, box in map(drawn.trestle_image, range(100, 120)):
        found = detector.detect(image)
        hits += len(found) == 1 and drawn.overlap(found[0].box, box) > 0.6
        shared, either = (
            shared + (mask & found.mask()).sum(),
            either + (mask | found.mask() & 1).sum(),
        )
    assert hits >= 17 and shared / either > 0.55
    assert (
        sum(len(detector.detect(drawn.clutter(np.random.default_rng(n)))) for n in range(20)) <= 2
    )
