import numpy as np
import pytest

from test import plain
from wiry_detector.kernels.simd import CELL_LANES, TREE_DEPTH
from wiry_detector.methods.base import boxes
from wiry_detector.methods.cascade.crop import crop
from wiry_detector.methods.cascade.grid import (
    FIRST_SOFT,
    IMAGE_PLANES,
    N_PLANES,
    N_SOFT,
    REACH,
    SURVIVORS,
)
from wiry_detector.methods.cascade.level import LevelBuffers
from wiry_detector.methods.cascade.phases import Phase, Trees
from wiry_detector.methods.cascade.votes import VoteAccumulator

SHAPES = [(1, 1), (3, 70), (37, 61), (48, 64), (22, 301)]


def textured(shape, random):
    """Noise of every contrast, with a flat part that holds no edge."""
    image = (random.integers(0, 256, (*shape, 3)) * random.random((*shape, 1)) ** 3).astype(
        np.uint8
    )
    image[shape[0] // 2 :, shape[1] // 3 : shape[1] * 2 // 3] = 200
    return image


def random_trees(random, planes, depth, leaves):
    shape = (len(leaves), 2**depth - 1)
    steps = random.choice([-REACH, -3, -1, 0, 1, 2, REACH], (*shape, 2))
    probes = np.dstack([random.choice(planes, shape), steps]).astype(np.int8)
    return Trees(probes, random.integers(0, 90, shape).astype(np.uint8), leaves)


def random_phase(random, planes):
    leaves = random.integers(-127, 128, (5, 2**TREE_DEPTH)).astype(np.int8)
    return Phase(random_trees(random, planes, TREE_DEPTH, leaves), bias=20, threshold=-80)


def loaded_level(shape, random):
    level = LevelBuffers(shape)
    level.load(textured(shape, random))
    return level


@pytest.mark.parametrize("shape", SHAPES)
def test_channels_match_their_twin(shape):
    random = np.random.default_rng(1)
    level, image = loaded_level(shape, random), textured(shape, random)
    level.load(image)  # a second frame, so that nothing of the first may linger
    planes, expected = level.grid.view(level.grid.planes), plain.image_planes(image)
    np.testing.assert_array_equal(planes[:SURVIVORS], expected)
    soft = [plain.blur(plane) for plane in expected[:N_SOFT]]
    np.testing.assert_array_equal(planes[FIRST_SOFT : FIRST_SOFT + N_SOFT], soft)


def test_an_upright_bar_shows_as_upright_edges_and_a_ridge():
    image = np.full((32, 32, 3), 100, np.uint8)
    image[:, 13:15, 2] = 220  # in one colour only
    level = LevelBuffers((32, 32))
    level.load(image)
    on_bar = level.sharp_planes[:, 4, 3]
    assert on_bar[0] > 100 and not on_bar[1:8].any()
    assert on_bar[8] > 100 and on_bar[10] == 0


@pytest.mark.parametrize("shape", SHAPES)
def test_phases_match_their_twin_and_leave_the_padding_empty(shape):
    random = np.random.default_rng(2)
    level = loaded_level(shape, random)
    grid = level.grid
    phases = tuple(
        random_phase(random, p) for p in (IMAGE_PLANES, range(N_PLANES), [14, 15, 29, 31])
    )
    expected, scores = plain.run_phases(grid.view(grid.planes), phases)
    level.filter_edges(phases)
    np.testing.assert_array_equal(grid.view(grid.planes), expected)
    assert {cell: grid.view(grid.scores)[cell] for cell in scores} == scores
    assert grid.planes.sum() == expected.sum()
    assert scores or shape == (1, 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_furthest_probe_of_the_last_block_stays_inside_the_planes(shape):
    grid = LevelBuffers(shape).grid
    corners = grid.offsets(np.array([[0, -REACH, -REACH], [N_PLANES - 1, REACH, REACH]]))
    assert grid.start + corners[0] >= 0
    assert grid.end + CELL_LANES - 1 + corners[1] < grid.planes.size


def test_votes_and_peaks_match_their_twins():
    random = np.random.default_rng(3)
    level = loaded_level((90, 130), random)
    level.filter_edges((random_phase(random, IMAGE_PLANES),))
    leaves = random.uniform((-9, -9, 1, 2, 0), (9, 9, 2, 3, 1), (3, 32, 5)).astype(np.float32)
    voters, grid = random_trees(random, range(N_PLANES), 5, leaves), level.grid
    accumulator = VoteAccumulator(grid)
    peaks = accumulator.propose(voters, grid.offsets(voters.probes), 0.5, 6)
    bins = plain.cast_votes(voters, grid.view(grid.planes))
    np.testing.assert_allclose(accumulator.bins, bins, rtol=1e-4, atol=1e-4)
    assert len(peaks) == 6
    np.testing.assert_allclose(peaks, plain.find_peaks(bins, 0.5, 6), rtol=1e-4, atol=1e-3)
    assert len(accumulator.propose(voters, grid.offsets(voters.probes), peaks[2, 4] - 1e-3, 6)) == 3


@pytest.mark.parametrize(
    "box",
    [(1.3, 0.6, 7.9, 5.2), (-4.5, -3, 13, 9.5), (3, 3, 4, 4), (20, 2, 30, 4), (-9, -9, -2, 3)],
)
def test_crop_matches_its_twin(box):
    source = np.random.default_rng(4).integers(0, 256, (3, 7, 9)).astype(np.uint8)
    offsets, out = np.array([0, 50, 200], np.float32), np.ones((6, 5, 3), np.float32)
    crop(source, np.array(box, float), offsets, 0.1, out)
    np.testing.assert_allclose(out, plain.crop(source, box, offsets, 0.1, 6, 5), atol=1e-4)


def test_overlap_matches_its_twin():
    corners = np.random.default_rng(5).integers(0, 12, (40, 2, 2))
    some = np.c_[corners[:, 0], corners.sum(axis=1) + 1].astype(float)
    for one, other in zip(some[::2], some[1::2], strict=True):
        assert boxes.iou(one, other) == pytest.approx(plain.iou(one, other))


def test_boxes_move_and_stay_in_the_image():
    box, shape = np.array([10.0, 20, 30, 60]), (62, 100)
    np.testing.assert_allclose(boxes.widen(box, 0.1), [8, 16, 32, 64])
    np.testing.assert_allclose(boxes.shift(box, np.array([1, -1, 0, 1.0]), shape), [14, 12, 30, 62])
    for wild in ([np.nan] * 4, [np.inf] * 4, [-np.inf] * 4, [50, 50, 10, 10]):
        x0, y0, x1, y1 = boxes.clip(np.array(wild, float), shape)
        assert 0 <= x0 < x1 <= 100 and 0 <= y0 < y1 <= 62
