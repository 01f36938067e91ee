"""`wiry inspect` for the default cascade."""

from typing import cast

import cv2
import numpy as np

from wiry_detector.detector import Detector
from wiry_detector.inspection.base import Facts
from wiry_detector.inspection.phases.inspector import PhaseInspector
from wiry_detector.inspection.phases.text import describe_cascade
from wiry_detector.inspection.phases.trace import Headings, PhaseWalk, Probe, TreeWalk
from wiry_detector.methods.base.pyramid import OCTAVE
from wiry_detector.methods.cascade import grid
from wiry_detector.methods.cascade.level import MAX_PROPOSALS, LevelBuffers
from wiry_detector.methods.cascade.model import CascadeModel
from wiry_detector.methods.cascade.phases import SCORE_UNIT, Phase, Trees
from wiry_detector.methods.cascade.votes import BIN, WEIGHT, VoteAccumulator
from wiry_detector.training.cascade.cells import MIN_COVERAGE

NEVER = 255  # the threshold of a node that only fills out a branch which ended early
_SURVIVOR_NAMES = {
    grid.SURVIVORS: "survivors",
    grid.SOFT_SURVIVORS: "blurred survivors",
    grid.WIDE_SURVIVORS: "widely blurred survivors",
    **{
        grid.FIRST_ORIENTED_SURVIVORS + number: f"{way} survivors"
        for number, way in enumerate(("upright", "rising", "level", "falling"))
    },
}


class CascadeInspector(PhaseInspector[LevelBuffers]):
    headings = Headings("Edge cells", "Votes for a centre", "Most votes")
    span, cell, bin_side, reach = OCTAVE, grid.CELL, BIN * grid.CELL, grid.REACH * grid.CELL

    def __init__(self, detector: Detector) -> None:
        super().__init__(detector)
        self._model = cast(CascadeModel, detector.models[0])
        self.n_phases = len(self._model.cascade.phases)

    def facts(self) -> Facts:
        model, voters = self._model, self._model.cascade.voters
        return {
            "phases": [_phase_facts(phase) for phase in model.cascade.phases],
            "voters": {
                "trees": len(voters.leaves),
                "depth": voters.thresholds.shape[1].bit_length(),
                "min_votes": model.cascade.min_votes,
            },
            "weights": {
                "screen": len(model.screen.weights),
                "outliner": len(model.outliner.weights),
            },
            "calibration": model.calibration._asdict(),
        }

    def describe(self, facts: Facts) -> str:
        votes = "{trees} trees of depth {depth}".format(**facts["voters"])
        networks = "{screen:,} weights to screen, {outliner:,} to outline".format(
            **facts["weights"]
        )
        return describe_cascade(facts, [("Votes", votes), ("Networks", networks)])

    def new_level(self, image_shape: tuple[int, int]) -> LevelBuffers:
        return LevelBuffers(image_shape)

    def run_phases(self, level: LevelBuffers) -> np.ndarray:
        """Its candidates are whole cells, so each count is 0 or 1."""
        counts = []
        for n_run in range(self.n_phases + 1):
            level.filter_edges(self._model.cascade.phases[:n_run])
            counts.append(level.sharp_planes[grid.SURVIVORS] > 0)
        return np.array(counts)

    def object_cells(self, coverage: np.ndarray) -> np.ndarray:
        return _pooled(coverage) >= MIN_COVERAGE

    def clutter_cells(self, coverage: np.ndarray) -> np.ndarray:
        return _pooled(coverage) == 0

    def aggregate(self, level: LevelBuffers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cells, cascade = level.grid, self._model.cascade
        accumulator, offsets = (
            VoteAccumulator(cells),
            cells.offsets(cascade.voters.probes).astype(np.int32),
        )
        peaks = accumulator.propose(cascade.voters, offsets, cascade.min_votes, MAX_PROPOSALS)
        votes = accumulator.bins[2:-2, 2:-2, WEIGHT]  # the bins have a border
        return cells.view(cells.scores).copy(), votes, peaks

    def walk(self, level: LevelBuffers, row: int, col: int) -> list[PhaseWalk]:
        return walk_cell(level, self._model.cascade.phases, row, col)


def _phase_facts(phase: Phase) -> Facts:
    probes = np.unique(phase.trees.probes[phase.trees.thresholds != NEVER], axis=0)
    return {
        "trees": len(phase.trees.leaves),
        "probes": len(probes),
        "survivor_probes": int(np.isin(probes[:, 0], grid.SURVIVOR_PLANES).sum()),
        "reach": int(abs(probes[:, 1:]).max(initial=0)) * grid.CELL,
        "threshold": phase.threshold / SCORE_UNIT,
    }


def _pooled(coverage: np.ndarray) -> np.ndarray:
    padded = np.pad(coverage, [(0, -side % grid.CELL) for side in coverage.shape])
    return cv2.resize(
        padded, None, fx=1 / grid.CELL, fy=1 / grid.CELL, interpolation=cv2.INTER_AREA
    )


def walk_cell(
    level: LevelBuffers, phases: tuple[Phase, ...], row: int, col: int
) -> list[PhaseWalk]:
    """The phases up to the one that drops the cell. There are none if it holds no edge."""
    cells, walks, score = level.grid, [], 0.0
    cell = cells.start + row * cells.stride + col
    for number, phase in enumerate(phases):
        level.filter_edges(phases[:number])  # which leaves the planes as this phase finds them
        if not cells.planes[grid.SURVIVORS, cell]:
            break
        values = cells.planes.reshape(-1)[cell + cells.offsets(phase.trees.probes)]
        trees = [_walk_tree(phase.trees, tree, own) for tree, own in enumerate(values)]
        score += phase.bias / SCORE_UNIT + sum(tree.log_odds for tree in trees)
        walks.append(PhaseWalk(trees, score, phase.threshold / SCORE_UNIT))
    return walks


def plane_name(plane: int) -> str:
    """Angles are those of the bar, clockwise from upright."""
    if plane in _SURVIVOR_NAMES:
        return _SURVIVOR_NAMES[plane]
    if plane >= grid.FIRST_SOFT:
        return f"blurred {plane_name(plane - grid.FIRST_SOFT)}"
    if plane < grid.FIRST_RIDGE:
        return f"edges at {plane * 180 / grid.N_ORIENTATIONS:g}°"
    if plane < grid.ENERGY:
        return f"ridges at {(plane - grid.FIRST_RIDGE) * 180 / grid.N_RIDGES:g}°"
    return "edge energy" if plane == grid.ENERGY else "brightness"


def _walk_tree(trees: Trees, tree: int, values: np.ndarray) -> TreeWalk:
    node, probes = 0, []
    while node < len(values):
        plane, dy, dx = trees.probes[tree, node].tolist()
        threshold = int(trees.thresholds[tree, node])
        kind = plane_name(plane), plane in grid.SURVIVOR_PLANES
        probe = Probe(plane, dx * grid.CELL, dy * grid.CELL, int(values[node]), threshold, *kind)
        if threshold != NEVER:
            probes.append(probe)
        node = 2 * node + 1 + probe.above
    return TreeWalk(probes, int(trees.leaves[tree, node - len(values)]) / SCORE_UNIT)
