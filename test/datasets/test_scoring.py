from pathlib import Path

import pytest

from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.scoring import ScoredBox, score_classes


def test_each_class_is_scored_on_its_own_boxes_labels_and_crowds():
    left, middle, right = ((x, 0, 10, 10) for x in (0, 20, 40))
    shapes = ("Seat", left, False), ("seat", middle, False), ("cart", right, True)
    labels = [Annotation("", name, box, None, crowd) for name, box, crowd in shapes]
    guesses = ("seat", 0.6, left), ("seat", 0.9, right), ("cart", 0.9, right), ("cart", 0.8, left)
    image = list(map(ScoredBox._make, guesses)), LabelledImage(Path("a"), (10, 50), labels)
    seat, cart = score_classes([image], ["seat", "cart"]).values()
    ap = 0.5 * 51 / 101
    expected = {"ap50": ap, "ap": ap, "recall": 0.5, "precision": 0.5, "false_boxes": 1}
    assert seat.figures(0.5) == pytest.approx(expected) and seat.n_objects == 2
    assert cart.figures(0.5) == {"false_boxes": 1}
