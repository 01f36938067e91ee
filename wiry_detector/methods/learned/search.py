"""The phases of one learned cascade, from a frame to scored objects."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from wiry_detector.kernels.int8.runner import Runner
from wiry_detector.methods.base import boxes
from wiry_detector.methods.base.engine import DefaultHeights, Heights
from wiry_detector.methods.base.pyramid import Pyramid, Span
from wiry_detector.methods.learned.aggregation import CLASS, PEAK, VOTES, aggregate
from wiry_detector.methods.learned.cells import cast_votes, survivor_windows
from wiry_detector.methods.learned.close_look import SIDE, CloseLook, Look
from wiry_detector.methods.learned.model import SMALLEST_HEIGHT, LearnedCascade
from wiry_detector.util.limits import check_search
from wiry_detector.util.stopwatch import Stopwatch

GRID = 32  # the trunk's input is a multiple of this, so that its levels line up
MAX_INPUT_PIXELS, MAX_ASPECT = 16_000_000, 16
# The close look adds at most this to the log-odds, so a hopeless proposal needs none.
MAX_GAIN = 1.0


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


def input_shape(frame_shape: tuple[int, int], pixels: int, heights: Heights) -> tuple[int, int]:
    """The model's own size, or a larger one where smaller objects are asked for."""
    rows, cols = frame_shape
    scale = math.sqrt(pixels / max(rows * cols, max(frame_shape) ** 2 / MAX_ASPECT))
    if not isinstance(heights, DefaultHeights):
        scale = max(scale, SMALLEST_HEIGHT / heights[0])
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
    ) -> None:
        self.cascade, self.frame_shape, self.shape = cascade, frame_shape, shape
        self._halved_frames = Pyramid(
            frame_shape, 1, max(*frame_shape, 2 * SIDE) / SIDE, Span(1, 1)
        )
        usable = [n for n, size in enumerate(self._halved_frames.shapes) if size[0] >= shape[0]]
        self._halvings = max(usable, default=0)
        self.max_gain = MAX_GAIN if cascade.weights.verdict or cascade.weights.clarity else 0.0
        self._resized = np.empty((*shape, 3), np.uint8)
        self._trunk = Runner(cascade.trunk, *shape)
        self._input = self._trunk.tensor(0, *shape)[0]
        outputs, n_levels = cascade.trunk.graph.outputs, len(cascade.heads)
        self._features = [self._trunk.tensor(n, *shape) for n in outputs[:n_levels]]
        self._objectness = [self._trunk.tensor(n, *shape)[0, :, :, 0] for n in outputs[n_levels:]]
        quantisations = (cascade.trunk.quantisations[n] for n in outputs[n_levels:])
        self._thresholds = [
            float(threshold / scale[0] + zero[0])
            for threshold, (scale, zero) in zip(cascade.thresholds, quantisations, strict=True)
        ]
        self._heads = [
            Runner(head, *cells.shape)
            for head, cells in zip(cascade.heads, self._objectness, strict=True)
        ]
        n_cells = sum(cells.size for cells in self._objectness)
        self._votes = np.empty((n_cells, 4 + len(cascade.classes)))
        self._to_frame = np.tile(np.divide(frame_shape, shape)[::-1], 2)
        self._close_looks = [CloseLook(cascade.close_look) for _ in range(threads)]

    def propose(self, frame: np.ndarray, stopwatch: Stopwatch) -> list[Proposal]:
        self.load(frame)
        stopwatch.lap("resize")
        survivors = self.first_phase()
        stopwatch.lap("first phase")
        votes = self.second_phase(survivors)
        stopwatch.lap("second phase")
        proposals = self.aggregate(votes)
        stopwatch.lap("votes")
        return proposals

    def load(self, frame: np.ndarray) -> None:
        self._halved_frames.load(frame)
        cv2.resize(self._halved_frames.image(self._halvings), self.shape[::-1], self._resized)
        cv2.cvtColor(self._resized, cv2.COLOR_BGR2BGRA, self._input)

    def first_phase(self) -> list[np.ndarray]:
        """For each level, the cells that survive."""
        self._trunk.run(*self.shape)
        return self.survivors()

    def survivors(self) -> list[np.ndarray]:
        levels = zip(self._objectness, self._thresholds, strict=True)
        return [objectness >= threshold for objectness, threshold in levels]

    def second_phase(self, survivors: list[np.ndarray]) -> np.ndarray:
        """Run each head round its level's survivors. Returns their votes, in the frame."""
        count = 0
        levels = zip(self._heads, self._features, survivors, self.cascade.strides, strict=True)
        for head, features, alive, stride in levels:
            graph, quantisations = head.network.graph, head.network.quantisations
            for top, bottom, left, right in survivor_windows(alive, graph.radius).tolist():
                size = bottom - top, right - left
                head.tensor(0, *size)[:] = features[:, top:bottom, left:right]
                head.run(*size)
                classes, sides = ((head.tensor(n, *size), quantisations[n]) for n in graph.outputs)
                count += cast_votes(alive, top, left, stride, *classes, *sides, self._votes[count:])
        votes = self._votes[:count]
        votes[:, :4] = (votes[:, :4] * self._to_frame).clip(0, self.frame_shape[::-1] * 2)
        return votes

    def logits(self, level: int) -> tuple[np.ndarray, np.ndarray]:
        """For inspection: the objectness and the classes of every cell, survivor or not."""
        trunk, head, cells = self.cascade.trunk, self._heads[level], self._objectness[level]
        scale, zero = trunk.quantisations[trunk.graph.outputs[len(self._heads) + level]]
        objectness = (cells - float(zero[0])) * scale[0]
        head.tensor(0, *cells.shape)[:] = self._features[level]
        head.run(*cells.shape)
        output = head.network.graph.outputs[0]
        scale, zero = head.network.quantisations[output]
        classes = (np.dstack(list(head.tensor(output, *cells.shape))) - zero.astype(float)) * scale
        return objectness, classes[..., : len(self.cascade.classes)]

    def aggregate(self, votes: np.ndarray) -> list[Proposal]:
        weights, biases = self.cascade.weights, self.cascade.biases
        rows = aggregate(votes, np.argsort(-votes[:, 4:].max(axis=1), kind="stable"))
        labels, peaks, totals = rows[:, CLASS].astype(int), rows[:, PEAK], rows[:, VOTES]
        log_odds = weights.peak * peaks + weights.votes * totals + biases[labels]
        columns = labels.tolist(), rows[:, :4], peaks.tolist(), totals.tolist(), log_odds.tolist()
        return list(map(Proposal._make, zip(*columns, strict=True)))

    def look(self, proposal: Proposal, thread: int = 0) -> Finding:
        weights, box = self.cascade.weights, boxes.clip(proposal.box, self.frame_shape)
        look = self._close_looks[thread].look(self._halved_frames, box)
        gain = min(weights.verdict * look.verdict + weights.clarity * look.clarity, self.max_gain)
        box = boxes.clip(box + self.cascade.snap * look.to_bars, self.frame_shape)
        return Finding(proposal, look, box, proposal.log_odds + gain)
