"""Growing the trees with which survivors vote for their object's box."""

from collections.abc import Sequence

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from wiry_detector.errors import InputError
from wiry_detector.methods.cascade.grid import CELL, N_PLANES, REACH
from wiry_detector.methods.cascade.level import LevelBuffers
from wiry_detector.methods.cascade.phases import Phase, Trees
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.cascade import cells
from wiry_detector.training.cascade.context import CascadeContext

# The error in a vote's x, y, log width and log height that matters as much as any other.
TOLERANCE = np.array([2.0, 3.0, 0.3, 0.2])


def grow_voters(
    context: CascadeContext, scenes: Sequence[TrainingScene], phases: Sequence[Phase]
) -> Trees:
    settings = context.settings
    context.report("votes", 0)
    probes = cells.draw_probes(
        range(N_PLANES), CELL * REACH, settings.probes, context.random("votes")
    )
    per_scene = -(-settings.cells // len(scenes))

    def read(number: int, level: LevelBuffers) -> tuple[np.ndarray, np.ndarray]:
        grid, scene = level.grid, scenes[number]
        owners = cells.cell_owners(scene)
        chosen = cells.surviving_cells(grid, owners >= 0)
        chosen = context.random("voters", number).permutation(chosen)[:per_scene]
        rows, cols = np.divmod(chosen - grid.start, grid.stride)
        boxes = np.reshape([i.box for i in scene.instances], (-1, 4))[owners[rows, cols]] / CELL
        to_centre = (boxes[:, :2] + boxes[:, 2:]) / 2 - np.c_[cols, rows] - 0.5
        votes = np.c_[to_centre, np.log(boxes[:, 2:] - boxes[:, :2])]
        return cells.read_probes(grid.planes, chosen, grid.offsets(probes)), votes

    values, votes = context.gather(scenes, phases, read)
    if not len(values):
        raise InputError("the training images show no edges on the objects")
    values = np.asfortranarray(values, np.float32)
    trees = cells.empty_trees(settings.voter_trees, settings.voter_depth, (5,), np.float32)

    def grow(number: int, _: int) -> None:
        estimator = DecisionTreeRegressor(
            max_depth=settings.voter_depth,
            min_samples_leaf=12,
            max_features=0.05,
            random_state=context.random("voter", number).integers(2**31),
        )
        export_voter(estimator.fit(values, votes / TOLERANCE), probes, trees, number)

    context.workers.map(grow, range(settings.voter_trees))
    return trees


def export_voter(
    estimator: DecisionTreeRegressor, probes: np.ndarray, trees: Trees, number: int
) -> None:
    grown = estimator.tree_

    def copy(node: int, source: int) -> None:
        if grown.children_left[source] < 0:
            leaf = cells.leftmost_leaf(node, trees.thresholds.shape[1])
            # A leaf whose cells disagree has little say.
            weight = 1 / (1 + grown.impurity[source]) / len(trees.leaves)
            vote = np.r_[grown.value[source, :, 0] * TOLERANCE, weight]
            trees.leaves[number, leaf] = vote.astype(np.float16)  # so that the file packs smaller
        else:
            trees.probes[number, node] = probes[grown.feature[source]]
            trees.thresholds[number, node] = int(grown.threshold[source])
            copy(2 * node + 1, grown.children_left[source])
            copy(2 * node + 2, grown.children_right[source])

    copy(0, 0)
