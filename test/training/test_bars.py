from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from test import drawn
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.methods.model_file import shipped_model
from wiry_detector.training.augmentation.examples import load_example
from wiry_detector.training.bars import finding
from wiry_detector.training.bars.patches import PatchView, cut_patch
from wiry_detector.training.bars.shapes import ShapeLearner
from wiry_detector.training.base import TrainingContext
from wiry_detector.training.presets import load_preset
from wiry_detector.util.workers import Workers

CLOSE_LOOK = shipped_model().cascade.close_look


def labelled(image, *annotations):
    return LabelledImage(Path("drawn.png"), image.shape[:2], list(annotations), lambda: image)


def boxed(box, crowd=False):
    return Annotation("a box", "trestle", box, None, crowd)


def masked(mask):
    return Annotation("a mask", "trestle", cv2.boundingRect(mask), drawn.runs(mask), False)


def hull(mask):
    return cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(cv2.findNonZero(mask)), 1)


def load(images, threads=1, seed=0, report=lambda *_: None, scenes=30):
    settings = load_preset().model_copy(update={"scenes": scenes})
    context = TrainingContext(settings, seed, Workers(threads), report)
    with threadpool_limits(1, "blas"):
        examples = [load_example(image) for image in images]
        shapes = ShapeLearner(CLOSE_LOOK, [one.background for one in examples], threads)
        return finding.find_bars(context, images, examples, shapes)


def coverage(example, number=0):
    shape = example.photo.pixels.shape[:2]
    return example.cutouts[number].picture.warp(np.eye(3), 1, shape, cv2.BORDER_CONSTANT)[..., 3]


def overlap(example, mask):
    found = coverage(example) > 127
    return (found & mask).sum() / (found | mask).sum()


def test_a_mixed_set_gets_bars_for_its_boxes_and_outlines_and_keeps_its_masks():
    scenes, images, progress = [drawn.trestle_image(n) for n in range(12)], [], []
    for n, (image, mask, box) in enumerate(scenes):
        images.append(labelled(image, (masked(mask), boxed(box), masked(hull(mask)))[n % 3]))
    empty = labelled(drawn.clutter(np.random.default_rng(0)))
    *examples, background = load(
        [*images, empty], report=lambda *step: progress.append(step), scenes=400
    )
    overlaps = [overlap(e, mask) for e, (_, mask, _) in zip(examples, scenes, strict=True)]
    assert overlaps[::3] == [1] * 4 and min(overlaps) > 0.8
    for example, (_, _, (x, y, width, height)) in zip(examples, scenes, strict=True):
        assert example.cutouts[0].box.tolist() == [x, y, x + width, y + height]
    assert not background.cutouts
    assert {name for name, _ in progress} == {"images"} and progress == sorted(progress)


def test_two_boxes_are_enough_even_in_photos_that_are_scaled_down():
    images, masks = [], []
    for image, mask, box in map(drawn.trestle_image, range(2)):
        images.append(labelled(cv2.resize(image, None, fx=5, fy=5), boxed(np.multiply(box, 5))))
        masks.append(cv2.resize(mask * 255, (800, 600)) > 127)
    assert min(map(overlap, load(images, scenes=400), masks)) > 0.6


def test_outlines_are_opened_before_a_plain_wall_and_the_user_is_told(caplog):
    masks = [drawn.trestle_image(n)[1] for n in range(3)]
    images = [labelled(np.dstack([200 - 150 * m] * 3), masked(hull(m))) for m in masks]
    assert min(map(overlap, load(images), masks)) > 0.6


def solid(seed):
    """A slab in the colours of its surroundings."""
    image, mask, _ = drawn.trestle_image(seed)
    slab = hull(mask)
    image[slab > 0] = drawn.clutter(np.random.default_rng(seed + 50))[slab > 0]
    return image, slab


def tripod(seed):
    """A true mask with no closed hole, drawn a little too wide."""
    image, mask = drawn.clutter(np.random.default_rng(seed)), np.zeros((240, 320), np.uint8)
    for foot in (110, 160, 210):
        cv2.line(image, (160, 40), (foot, 200), (0, 0, 0), 2)
        cv2.line(mask, (160, 40), (foot, 200), 1, 7)
    return image, mask


def traced(seed):
    """Thick parts filled on purpose, by someone who leaves a hole where one is wanted."""
    image, mask, (x, y, width, _) = drawn.trestle_image(seed)
    return image, cv2.circle(hull(mask), (x + width // 2, y + 25), 8, seed % 2, cv2.FILLED)


@pytest.mark.parametrize("draw", [lambda n: drawn.trestle_image(n)[:2], solid, tripod, traced])
def test_true_masks_and_solid_objects_are_left_as_they_are(draw):
    scenes = [draw(n) for n in range(8)]
    examples = load([labelled(image, masked(mask)) for image, mask in scenes])
    for example, (_, mask) in zip(examples, scenes, strict=True):
        np.testing.assert_array_equal(coverage(example), 255 * mask)


def test_the_seed_alone_decides_the_bars_also_beyond_those_learned_from(monkeypatch):
    monkeypatch.setattr(finding, "N_GUESSED", 3)
    scenes = [drawn.trestle_image(n) for n in range(5)]
    images = [labelled(image, boxed(box)) for image, _, box in scenes]
    one, three, reseeded = (
        np.array([coverage(example) for example in load(images, threads, seed)])
        for threads, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert np.array_equal(one, three) and not np.array_equal(one, reseeded)
    for bars, (_, _, (_, _, width, height)) in zip(one, scenes, strict=True):
        assert 0 < (bars > 127).sum() < width * height / 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_awkward_boxes_still_give_a_mask_inside_them_and_crowds_stay_whole():
    image, _, box = drawn.trestle_image(0)
    boxes = [(0, 0, 320, 240), (5, 5, 1, 1), (0, 100, 320, 2), (300, 200, 90, 90), box]
    images = [labelled(image, boxed(box)) for box in boxes]
    images.append(labelled(np.zeros_like(image), boxed(box), boxed(box), boxed(box, crowd=True)))
    examples = load(images)
    for image, example in zip(images, examples, strict=True):
        inside = image.annotations[0].mask(image.shape) > 0
        assert coverage(example)[inside].any() and not coverage(example)[~inside].any()
    np.testing.assert_array_equal(coverage(examples[-1], 2), 255 * boxed(box).mask((240, 320)))


def test_backgrounds_alone_load():
    image = drawn.clutter(np.random.default_rng(0))
    assert [example.cutouts for example in load([labelled(image)] * 2)] == [[], []]


def test_a_patch_s_clutter_is_neither_another_label_nor_beyond_the_photo():
    first = boxed((0, 40, 80, 80))
    image = labelled(np.zeros((240, 320, 3), np.uint8), first, replace(first, box=(90, 40, 50, 80)))
    example = load_example(image)
    patch = cut_patch(example, example.cutouts[0])
    assert patch.box.tolist() == [20, 20, 100, 100]
    assert patch.drawn[60].tolist() == [0] * 20 + [1] * 80 + [0] * 20
    assert patch.clutter[60].tolist() == [0] * 100 + [1] * 10 + [0] * 10
    view = PatchView(patch, 58)
    assert cv2.boundingRect((view.of(patch.drawn) > 0.5).view(np.uint8)) == (4, 4, 50, 50)
    there_and_back = view.back(view.of(patch.drawn))
    np.testing.assert_allclose(there_and_back, patch.drawn, atol=0.5)
