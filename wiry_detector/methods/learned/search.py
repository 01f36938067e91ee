"""The phases of one learned cascade, from a frame to scored objects."""

import math
from typing import NamedTuple

import numpy as np

from wiry_detector.kernels.int8.runner import Runner
from wiry_detector.methods.base import boxes
from wiry_detector.methods.base.engine import DefaultHeights, Heights
from wiry_detector.methods.learned.aggregation import CLASS, PEAK, VOTES, aggregate
from wiry_detector.methods.learned.cells import cast_votes
from wiry_detector.methods.learned.close_look import CloseLook, Look
from wiry_detector.methods.learned.memory_pool import MemoryPool
from wiry_detector.methods.learned.model import SMALLEST_HEIGHT, LearnedCascade
from wiry_detector.methods.learned.trunk import Trunk
from wiry_detector.util.limits import check_search
from wiry_detector.util.stopwatch import Stopwatch

GRID = 32  # the trunk's input is a multiple of this, so that its levels line up
MAX_INPUT_PIXELS, MAX_ASPECT = 16_000_000, 16


class Proposal(NamedTuple):
    label: int
    box: np.ndarray  # in the frame
    peak: float
    votes: float
    log_odds: float  # before the close look


class Finding(NamedTuple):
    proposal: Proposal
    look: Look
    box: np.ndarray
    log_odds: float

    @property
    def terms(self) -> tuple[float, ...]:
        """Those that `ScoreWeights` weigh."""
        return self.proposal.peak, self.proposal.votes, self.look.verdict, self.look.clarity


def input_shape(
    frame_shape: tuple[int, int], pixels: int, heights: Heights, smallest: int = SMALLEST_HEIGHT
) -> tuple[int, int]:
    """The model's own size, or a larger one where smaller objects are asked for."""
    rows, cols = frame_shape
    scale = math.sqrt(pixels / max(rows * cols, max(frame_shape) ** 2 / MAX_ASPECT))
    if not isinstance(heights, DefaultHeights):
        scale = max(scale, smallest / heights[0])
        check_search(frame_shape, heights[0], rows * cols * scale**2, MAX_INPUT_PIXELS)
    return max(round(rows * scale / GRID), 1) * GRID, max(round(cols * scale / GRID), 1) * GRID


class LearnedSearch:
    """The memory for frames of one shape. Each step's results last until the next frame."""

    def __init__(
        self,
        cascade: LearnedCascade,
        frame_shape: tuple[int, int],
        shape: tuple[int, int],
        threads: int = 1,
        trunk: Trunk | None = None,
        pool: MemoryPool | None = None,
    ) -> None:
        pool = pool or MemoryPool()
        self.cascade, self.frame_shape, self.shape = cascade, frame_shape, shape
        self.trunk = trunk = trunk or Trunk(cascade, frame_shape, shape, pool)
        self._thresholds = [trunk.as_byte(*one) for one in enumerate(cascade.thresholds)]
        self._heads = [
            pool.get(Runner, head, *cells.shape)
            for head, cells in zip(cascade.heads, trunk.cells, strict=True)
        ]
        n_cells = sum(cells.size for cells in trunk.cells)
        self._votes = np.empty((n_cells, 4 + len(cascade.classes)))
        self._to_frame = np.tile(np.divide(frame_shape, shape)[::-1], 2)
        self._close_looks = [
            pool.get(CloseLook, cascade.close_look, thread=n) for n in range(threads)
        ]

    def propose(self, frame: np.ndarray, stopwatch: Stopwatch) -> list[Proposal]:
        self.trunk.encode(frame, stopwatch)
        return self.proposals(stopwatch)

    def proposals(self, stopwatch: Stopwatch) -> list[Proposal]:
        """In the frame that the trunk holds."""
        votes = self.second_phase(self.survivors())
        stopwatch.lap("second phase")
        proposals = self.aggregate(votes)
        stopwatch.lap("votes")
        return proposals

    def survivors(self) -> list[np.ndarray]:
        """For each level, the cells that pass the first phase."""
        levels = zip(self.trunk.cells, self._thresholds, strict=True)
        return [cells >= threshold for cells, threshold in levels]

    def second_phase(self, survivors: list[np.ndarray]) -> np.ndarray:
        """Run each head round its level's survivors. Returns their votes, in the frame."""
        count = 0
        levels = zip(self._heads, self.trunk.features, survivors, self.cascade.strides, strict=True)
        for head, features, alive, stride in levels:
            if alive.any():
                network, size = head.network, head.largest
                head.tensor(0, *size)[:] = features
                head.run(*size, alive)
                outputs = network.graph.outputs
                classes, sides = (
                    (head.tensor(n, *size), network.quantisations[n]) for n in outputs
                )
                count += cast_votes(alive, stride, *classes, *sides, self._votes[count:])
        votes = self._votes[:count]
        votes[:, :4] = (votes[:, :4] * self._to_frame).clip(0, self.frame_shape[::-1] * 2)
        return votes

    def logits(self, level: int) -> tuple[np.ndarray, np.ndarray]:
        """For inspection: the objectness and the classes of every cell, survivor or not."""
        head, cells = self._heads[level], self.trunk.cells[level]
        head.tensor(0, *cells.shape)[:] = self.trunk.features[level]
        head.run(*cells.shape)
        output = head.network.graph.outputs[0]
        scale, zero = head.network.quantisations[output]
        classes = (np.dstack(list(head.tensor(output, *cells.shape))) - zero.astype(float)) * scale
        return self.trunk.objectness(level), classes[..., : len(self.cascade.classes)]

    def aggregate(self, votes: np.ndarray) -> list[Proposal]:
        weights, biases = self.cascade.weights, self.cascade.biases
        rows = aggregate(votes, np.argsort(-votes[:, 4:].max(axis=1), kind="stable"))
        labels, peaks, totals = rows[:, CLASS].astype(int), rows[:, PEAK], rows[:, VOTES]
        log_odds = weights.peak * peaks + weights.votes * totals + biases[labels]
        columns = labels.tolist(), rows[:, :4], peaks.tolist(), totals.tolist(), log_odds.tolist()
        return list(map(Proposal._make, zip(*columns, strict=True)))

    def look(self, proposal: Proposal, thread: int = 0) -> Finding:
        weights, box = self.cascade.weights, boxes.clip(proposal.box, self.frame_shape)
        look = self._close_looks[thread].look(
            self.trunk.halved_frames, box, self.cascade.snap_range
        )
        gain = weights.verdict * look.verdict + weights.clarity * look.clarity
        box = boxes.clip(box + self.cascade.snap * look.to_bars, self.frame_shape)
        return Finding(proposal, look, box, proposal.log_odds + min(gain, self.cascade.max_gain))
