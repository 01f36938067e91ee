import numpy as np
import pytest

from test.methods.learned import plain
from wiry_detector.kernels.int8.network import Quantisation
from wiry_detector.methods.learned.aggregation import MAX_OBJECTS, aggregate
from wiry_detector.methods.learned.cells import cast_votes
from wiry_detector.methods.learned.close_look import output_values, read_outputs
from wiry_detector.methods.learned.model import BINS
from wiry_detector.methods.learned.search import LearnedSearch
from wiry_detector.util.stopwatch import Stopwatch


@pytest.fixture
def random():
    return np.random.default_rng(0)


def random_tensor(random, channels, rows, cols, zeros=(200, 256)):
    """With gaps between its planes, as in a runner's memory."""
    tensor = random.integers(0, 256, (channels // 4, rows + 1, cols, 4), np.uint8)[:, :rows]
    scale = random.uniform(0.02, 0.06, channels).astype(np.float32)
    return tensor, Quantisation(scale, random.integers(*zeros, channels).astype(np.uint8))


def test_cast_votes_equals_its_twin(random):
    alive, votes = random.random((9, 14)) < 0.5, np.empty((9 * 14, 4 + 5))
    classes, sides = (random_tensor(random, channels, 9, 14) for channels in (8, 4 * BINS))
    count = cast_votes(alive, 8, *classes, *sides, votes)
    logits = plain.values(*classes)[..., :5], plain.values(*sides)
    assert 10 < count < alive.sum()
    np.testing.assert_allclose(votes[:count], plain.cast_votes(alive, 8, *logits), 0, 1e-9)


@pytest.mark.parametrize(("count", "spread"), [(1, 9), (120, 25), (60, 150)])
def test_aggregate_equals_its_twin(random, count, spread):
    corners = random.uniform(0, spread, (count, 2))
    votes = np.c_[corners, corners + random.uniform(30, 45, (count, 2)), random.random((count, 3))]
    votes[0, 5] = 1
    found = aggregate(votes, np.argsort(-votes[:, 4:].max(axis=1)))
    np.testing.assert_allclose(found, plain.aggregate(votes))


def test_only_the_strongest_proposals_of_very_many_are_kept():
    lefts = np.arange(MAX_OBJECTS + 10.0)
    votes = np.c_[lefts, 0 * lefts, lefts + 1, 0 * lefts + 1, 0.9 - lefts / 1000]
    found = aggregate(votes, np.arange(len(votes)))
    np.testing.assert_allclose(found[:, :4], votes[:MAX_OBJECTS, :4])


@pytest.mark.parametrize("side", [64, 96])
def test_read_outputs_equals_its_twin(random, side):
    blocks, of_blocks = random_tensor(random, 4, side // 2, side // 2, (100, 150))
    verdicts, of_verdicts = random_tensor(random, 4, 3, 3)
    blocks[:, :3] = blocks[:, :, -12:] = blocks[:, :, :2] = 0  # the right side is out of reach
    view, box = (10, 20, 210, 320), np.array([24.0, 41, 196, 299])
    values = output_values(of_blocks, of_verdicts)
    _, bars, *scores, to_bars = read_outputs(blocks[0], verdicts[0], values, view, box, 0.08)
    logits = plain.values(blocks, of_blocks), plain.values(verdicts, of_verdicts)
    for found, wanted in zip(
        (bars, to_bars, *scores), plain.read_outputs(*logits, view, box, 0.08), strict=True
    ):
        np.testing.assert_allclose(found, wanted)
    assert to_bars[0] and not to_bars[2]


def test_survivors_vote_as_in_a_pass_over_every_cell(random):
    shape = 96, 480
    search = LearnedSearch(plain.random_cascade(random), shape, shape)
    search.trunk.encode(random.integers(0, 256, (*shape, 3), np.uint8), Stopwatch())
    every = [np.ones_like(cells) for cells in search.survivors()]
    dense = search.second_phase(every).copy()
    assert len(dense) == sum(cells.size for cells in every)
    for share in (0.01, 0.03, 0.3):
        alive = [random.random(cells.shape) < share for cells in every]
        expected = dense[np.concatenate([cells.ravel() for cells in alive])].tolist()
        assert sorted(search.second_phase(alive).tolist()) == sorted(expected) != []
