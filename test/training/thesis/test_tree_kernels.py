"""Growing, grading and pruning, on cases small enough to work out by hand."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from wiry_detector.methods.thesis.trees import BATCH, Tree, find_leaves
from wiry_detector.training.thesis.pruning import box_holdout, count_leaves, pixel_holdout, prune
from wiry_detector.training.thesis.roc import RocCriterion, WeightedRoc
from wiry_detector.training.thesis.tree_grower import Splitter, grow_tree, laplace

FIXED, COST, AREA = (RocCriterion(name, 0.9, 0.8) for name in ("fixed_rate", "cost", "area"))


def planes_as_probes(count):
    return np.array([(plane, 0, 0) for plane in range(count)], np.int16)


def leaves_of(tree, values):
    """Each row of values is a cell, with its planes side by side."""
    cells = np.arange(len(values), dtype=np.int32) * values.shape[1]
    offsets, leaves = tree.probes[:, 0].astype(np.int64), np.zeros_like(cells)
    waiting = np.zeros(BATCH, np.uint32)
    find_leaves(values.ravel(), cells, offsets, tree.thresholds, tree.children, waiting, leaves)
    return leaves


def test_information_gain_worked_by_hand():
    values = np.array([[0, 0, 0], [0, 0, 9], [9, 0, 0], [9, 9, 9]], np.uint8)
    splitter = Splitter(values, np.array([False, False, True, True]), min_leaf=1)
    gains, thresholds = splitter.splits(np.arange(4))
    # One bit before. The second probe leaves 3 of 4 samples with an entropy of 0.9183.
    assert gains == pytest.approx([1, 1 - 0.75 * 0.9183, 0], abs=1e-4)
    assert 0 <= thresholds[0] < 9


def test_leaves_hold_laplace_estimates():
    assert [laplace(0, 0), laplace(3, 3), laplace(0, 8)] == [1 / 2, 4 / 5, 1 / 10]
    values = np.repeat([[0], [200]], [18, 13], axis=0).astype(np.uint8)
    tree = grow_tree(values, np.arange(31) >= 17, planes_as_probes(1), 99)
    assert tree.children.tolist() == [1, 0, 0]
    assert tree.scores.tolist() == [round(255 * p) for p in (15 / 33, 2 / 20, 14 / 15)]


def test_a_tree_is_the_one_that_scikit_learn_grows():
    random = np.random.default_rng(0)
    values = (4 * random.integers(0, 64, (3000, 70))).astype(np.uint8)
    truth = values[:, 3] + random.normal(0, 40, 3000) > values[:, 68] * (values[:, 20] > 90)
    tree = grow_tree(values, truth, planes_as_probes(70), 23)
    twin = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=12, min_samples_leaf=10)
    pairs = np.c_[leaves_of(tree, values), twin.fit(values, truth).apply(values)]
    assert len(np.unique(pairs, axis=0)) == len(np.unique(pairs[:, 0])) == 12


@pytest.fixture
def roc():
    """Ten objects and twenty of clutter."""
    return WeightedRoc.of(
        np.array([5, 9, 1, 5, 3]), np.array([2, 5, 0, 1, 2]), np.array([1, 1, 6, 0, 12])
    )


def test_a_curve_counts_what_passes_each_threshold(roc):
    assert [part.tolist() for part in roc] == [
        [10, 9, 5, 3, 1],
        [0, 5, 8, 10, 10],
        [0, 1, 2, 14, 20],
    ]


@pytest.mark.parametrize(
    ("criterion", "merit", "threshold"),
    [
        (FIXED, -14, 3),  # 9 objects must pass
        (RocCriterion("fixed_rate", 0.8, 0.5), -2, 5),
        (COST, -2.0, 5),  # the costs are 8, 4.2, 2, 2.8 and 4
        (RocCriterion("cost", 0.9, 0.99), -0.14, 3),
        (AREA, (2.5 + 6.5 + 108 + 60) / 200, 5),
    ],
)
def test_each_criterion_worked_by_hand(roc, criterion, merit, threshold):
    assert criterion.merit(roc) == pytest.approx(merit)
    assert roc.thresholds[criterion.point(roc)] == threshold


@pytest.fixture
def tree():
    """The root parts nodes 1 and 2. Node 1 has leaves 3 and 4, and node 2 has 5 and 6."""
    probes, thresholds = planes_as_probes(7), np.arange(10, 17, dtype=np.uint8)
    scores = np.array([128, 50, 200, 10, 150, 100, 250], np.uint8)
    return Tree(probes, thresholds, np.array([1, 3, 5, 0, 0, 0, 0], np.int32), scores)


def pruned(tree, leaf_counts, criterion, balanced=False):
    counts = np.array([(0, 0)] * 3 + leaf_counts)
    phase = prune(tree, pixel_holdout(tree, counts, balanced), criterion)
    return phase.tree.scores.tolist(), phase.threshold


def test_a_split_that_the_holdout_contradicts_is_pruned_and_one_that_it_bears_out_stays(tree):
    # Leaf 4 scores high but is all clutter; leaf 5 holds only clutter, as its score says.
    counts = [(0, 10), (0, 10), (0, 10), (10, 1)]
    for criterion in (FIXED, COST, AREA):
        assert pruned(tree, counts, criterion) == ([128, 50, 200, 100, 250], 250)
    phase = prune(tree, pixel_holdout(tree, np.array([(0, 0)] * 3 + counts), False), FIXED)
    assert phase.tree.children.tolist() == [1, 0, 3, 0, 0]
    assert phase.tree.probes[:, 0].tolist() == [0, 0, 2, 0, 0]


def test_the_criteria_prune_differently(tree):
    counts = [(0, 20), (1, 5), (3, 4), (6, 0)]
    # Without node 2's split, 9 objects pass with 4 of clutter rather than with 9. Then node 1's
    # split only tells apart what is dropped anyway.
    assert pruned(tree, counts, FIXED) == ([128, 50, 200], 200)
    # The area is 266.5 of 290 for the whole tree, 265.5 without node 2's split and 267.5 without
    # node 1's. There, one miss and 4 of clutter are cheapest.
    assert pruned(tree, counts, AREA) == ([128, 50, 200, 100, 250], 100)
    # When a miss costs much, the object in leaf 4 is worth the clutter there.
    assert pruned(tree, counts, RocCriterion("cost", 0.9, 0.99)) == ([128, 50, 200, 10, 150], 150)


def test_a_tree_that_tells_nothing_is_pruned_to_its_root(tree):
    assert pruned(tree, [(5, 5)] * 4, FIXED) == ([128], 128)


def test_a_natural_holdout_makes_cost_drop_more_than_a_balanced_one(tree):
    counts = [(0, 500), (0, 0), (2, 100), (8, 10)]
    assert pruned(tree, counts, COST, balanced=False)[1] == 250  # 100 x 0.2 against 2 x 0.8
    assert pruned(tree, counts, COST, balanced=True) == ([128, 50, 200], 200)


def test_boxes_keep_a_split_that_pixels_would_prune(tree):
    # One true box, then three false ones. Leaf 4's clutter is scattered, and leaf 5's is in one.
    in_boxes = np.array([[0] * 4] * 3 + [[0, 0, 9, 9], [4, 0, 4, 4], [0, 9, 0, 0], [2, 0, 0, 0]])
    true = np.array([1.0, 0, 0, 0])
    phase = prune(tree, box_holdout(tree, in_boxes, true, 1 - true), RocCriterion("cost", 1, 0.5))
    assert phase.tree.scores.tolist() == tree.scores.tolist()
    assert phase.threshold == 4 * 150 + 2 * 250  # the false boxes sum to 900, 690 and 690
    as_pixels = [(own[0], own[1:].sum()) for own in in_boxes[3:]]
    assert pruned(tree, as_pixels, RocCriterion("cost", 1, 0.5))[0] == [128, 50, 200, 100, 250]


def test_a_box_counts_its_own_cells_inside_the_frame():
    leaves = np.array([[1, 2, -1, 2], [1, 1, 2, 2]], np.int32)
    counts = count_leaves(leaves, np.array([[0, 0], [1, 2]]), (3, 3), 3)
    assert counts.T.tolist() == [[0, 3, 1], [0, 1, 4]]
