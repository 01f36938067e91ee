"""Cells as training rows: their truth, and what probes read there."""

from collections.abc import Sequence

import cv2
import numpy as np

from wiry_detector.kernels.jit import kernel
from wiry_detector.methods.cascade.grid import CELL, FIRST_SOFT, N_SOFT, SURVIVORS, Grid
from wiry_detector.methods.cascade.phases import Trees
from wiry_detector.training.augmentation.scene import TrainingScene

CLUTTER, UNSURE = -1, -2
MIN_COVERAGE = 28  # of 255


def cell_owners(scene: TrainingScene) -> np.ndarray:
    """For each cell, the number of the instance that it shows, CLUTTER or UNSURE."""
    rows, cols = (side // CELL for side in scene.shape)
    owners = np.full((rows, cols), CLUTTER, np.int8)
    most = np.zeros((rows, cols), np.uint8)
    for number, instance in enumerate(scene.instances):
        coverage = np.zeros(scene.shape, np.uint8)
        coverage[instance.window] = instance.coverage
        pooled = cv2.resize(coverage, (cols, rows), interpolation=cv2.INTER_AREA)
        owners[pooled > most] = UNSURE
        if instance.wanted and number < np.iinfo(np.int8).max:
            owners[(pooled > most) & (pooled >= MIN_COVERAGE)] = number
        most = np.maximum(most, pooled)
    return owners


def surviving_cells(grid: Grid, chosen: np.ndarray) -> np.ndarray:
    """The flat positions of the survivors among the chosen (rows, cols) cells."""
    rows, cols = np.nonzero(chosen & (grid.view(grid.planes[SURVIVORS]) > 0))
    return grid.start + rows * grid.stride + cols


def draw_probes(
    planes: Sequence[int], aperture: int, count: int, random: np.random.Generator
) -> np.ndarray:
    """Every plane at the cell itself, and more probes that thin out towards the aperture's rim."""
    reach = aperture // CELL
    radius = reach * random.random(4 * count) ** 1.2
    angle = random.uniform(0, 2 * np.pi, len(radius))
    plane = random.choice(planes, len(radius))
    # Far from the cell, a part's place varies too much for a sharp plane.
    plane = np.where((plane < N_SOFT) & (radius > 3), plane + FIRST_SOFT, plane)
    around = np.c_[plane, np.rint(radius * np.sin(angle)), np.rint(radius * np.cos(angle))]
    probes = np.r_[[(plane, 0, 0) for plane in planes], around].astype(np.int8)
    return probes[np.sort(np.unique(probes, axis=0, return_index=True)[1])[:count]]


@kernel
def read_probes(planes: np.ndarray, cells: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    flat = planes.reshape(-1)
    values = np.empty((len(cells), len(offsets)), np.uint8)
    for row in range(len(cells)):
        for col in range(len(offsets)):
            values[row, col] = flat[cells[row] + offsets[col]]
    return values


def empty_trees(n_trees: int, depth: int, leaf_shape: tuple[int, ...], leaf_type: type) -> Trees:
    """Complete trees whose every node sends every cell left, as a branch that ends early must."""
    n_nodes = 2**depth - 1
    return Trees(
        np.zeros((n_trees, n_nodes, 3), np.int8),
        np.full((n_trees, n_nodes), 255, np.uint8),
        np.zeros((n_trees, n_nodes + 1, *leaf_shape), leaf_type),
    )


def leftmost_leaf(node: int, n_nodes: int) -> int:
    while node < n_nodes:
        node = 2 * node + 1
    return node - n_nodes
