"""labelme's shapes, and how they add up to objects."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from test import drawn
from test.datasets.exports import labelme_document, shape, write
from wiry_detector.datasets import review
from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.labels.reading import read_labels


def ladder(x):
    rails = [[[x, 220], [x + 20, 20]], [[x + 90, 220], [x + 70, 20]]]
    return rails + [[[x + 22 - y // 10, y], [x + 68 + y // 10, y]] for y in (60, 120, 180)]


def lines(bars, **options):
    return [shape("line", bar, **options) for bar in bars]


@pytest.fixture
def read(tmp_path):
    def read(shapes, image=None):
        image = np.zeros((240, 320), np.uint8) if image is None else image
        cv2.imwrite(str(tmp_path / "a.jpg"), image)
        write(tmp_path / "a.json", labelme_document("a", shapes))
        return read_labels(tmp_path)[0].annotations

    return read


@pytest.mark.parametrize("thickness", [2, 6, 14])
def test_a_line_becomes_a_bar_as_wide_as_the_image_shows(read, thickness):
    random = np.random.default_rng(0)
    image, truth = drawn.clutter(random), np.zeros((240, 320), np.uint8)
    for bar in ladder(100):
        cv2.line(truth, *bar, 1, thickness)
    image[truth > 0] = 30
    by_hand = np.array(ladder(100)) + 0.5 + random.uniform(-1, 1, (5, 2, 2))
    (annotation,) = read(lines(by_hand.tolist()), image)
    mask = annotation.mask(truth.shape)
    assert (mask & truth).sum() / (mask | truth).sum() > 0.7
    assert not mask[90, 145] and drawn.overlap(annotation.box, cv2.boundingRect(truth)) > 0.9


def test_a_line_strip_is_not_closed_or_filled(read):
    (annotation,) = read([shape("linestrip", [[50, 200], [50, 40], [150, 40], [150, 200]])])
    mask = annotation.mask((240, 320))
    assert mask[120, 50] and mask[40, 100] and not mask[120, 100] and not mask[199, 100]


def test_lines_that_touch_are_one_object(read):
    found = read(lines(ladder(20) + ladder(190)))
    assert [round(annotation.box[0], -1) for annotation in found] == [20, 190]
    seat = shape("polygon", [[40, 20], [90, 20], [90, 30], [40, 30]])
    assert len(read([seat, *lines(ladder(20)[:2])])) == 1


def test_groups_and_rectangles_keep_crossing_objects_apart(read):
    assert len(read(lines(ladder(20), group=0) + lines(ladder(80), group=1))) == 2
    frames = [shape("rectangle", [[x, 15], [x + 90, 225]]) for x in (20, 80)]
    found = read(frames + lines(ladder(20) + ladder(80)))
    assert [annotation.box for annotation in found] == [(20, 15, 90, 210), (80, 15, 90, 210)]
    assert all(0 < annotation.mask((240, 320)).sum() < 4000 for annotation in found)


def test_background_shapes_cut_holes_and_ignored_ones_are_crowds(read):
    disc, hole = [[100, 100], [150, 100]], [[100, 100], [140, 100]]
    ignored = shape("rectangle", [[200, 0], [300, 50]], "__ignore__")
    ring, crowd = read([shape("circle", disc), shape("circle", hole, "_background_"), ignored])
    assert ring.mask((240, 320)).sum() == pytest.approx(np.pi * (50**2 - 40**2), rel=0.02)
    assert crowd.crowd and not ring.crowd
    image = LabelledImage(Path("a.png"), (240, 320), [ring, crowd])
    *_, note = review.describe([image], "ring")
    assert note == "Ignored regions, which count neither as objects nor as clutter: 1."
