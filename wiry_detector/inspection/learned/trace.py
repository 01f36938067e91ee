"""One image followed through a learned cascade."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from wiry_detector.detections import Detections
from wiry_detector.inspection.base import Facts, Pixel
from wiry_detector.methods.learned.cells import MIN_LOGIT
from wiry_detector.methods.learned.model import NEVER
from wiry_detector.methods.learned.search import Finding, LearnedSearch

FOUND = "found"


class LevelCells(NamedTuple):
    stride: int
    size: np.ndarray  # a cell's width and height, in the frame's pixels
    threshold: float
    objectness: np.ndarray  # (rows, cols) logits
    survivors: np.ndarray
    classes: np.ndarray  # (rows, cols, classes) logits, also of the cells that were dropped

    @property
    def voters(self) -> np.ndarray:
        return self.survivors & (self.classes.max(axis=2) >= MIN_LOGIT)

    def cell_at(self, pixel: Pixel) -> tuple[int, int]:
        """Its row and column."""
        col, row = (np.add(pixel, 0.5) // self.size).astype(int).tolist()
        return row, col


class JudgedProposal(NamedTuple):
    label: str
    finding: Finding
    outcome: str  # FOUND, or why not

    @property
    def score(self) -> float:
        return float(expit(self.finding.log_odds))

    def holds(self, pixel: Pixel) -> bool:
        left, top, right, bottom = self.finding.box
        return left <= pixel[0] <= right and top <= pixel[1] <= bottom


@dataclass(frozen=True)
class LearnedTrace:
    classes: tuple[str, ...]
    frame: np.ndarray
    input_shape: tuple[int, int]
    levels: list[LevelCells]
    proposals: list[JudgedProposal]  # by score, but those at a pixel that was asked for come first
    detections: Detections
    pixel: Pixel


def trace_levels(search: LearnedSearch) -> list[LevelCells]:
    survivors, cascade = search.survivors(), search.cascade
    to_frame = np.divide(search.frame_shape, search.shape)[::-1]
    levels = []
    for number, stride in enumerate(cascade.strides):
        objectness, classes = search.logits(number)
        threshold, alive = float(cascade.thresholds[number]), survivors[number]
        if threshold >= NEVER:  # its head was never trained
            classes[:] = -NEVER
        levels.append(LevelCells(stride, stride * to_frame, threshold, objectness, alive, classes))
    return levels


def trace_facts(trace: LearnedTrace) -> Facts:
    return {
        "detections": [
            {"label": one.label, "score": one.score, "box": list(one.box)}
            for one in trace.detections
        ],
        "input": list(trace.input_shape[::-1]),
        "levels": [_level_facts(level) for level in trace.levels],
        "proposals": [_proposal_facts(one) for one in trace.proposals],
        "pixel": list(trace.pixel),
        "walk": [_cell_facts(level, trace) for level in trace.levels],
    }


def _level_facts(level: LevelCells) -> Facts:
    return {
        "size": list(level.survivors.shape[::-1]),
        "cell": level.size.round(1).tolist(),
        "survivors": int(level.survivors.sum()),
        "voters": int(level.voters.sum()),
    }


def _proposal_facts(judged: JudgedProposal) -> Facts:
    proposal, look, box, _ = judged.finding
    return {
        "label": judged.label,
        "box": [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()],
        "votes": float(np.exp(proposal.votes)),
        "first_score": float(expit(proposal.log_odds)),
        "verdict": float(expit(look.verdict)),
        "clarity": float(expit(look.clarity)),
        "score": judged.score,
        "outcome": judged.outcome,
    }


def _cell_facts(level: LevelCells, trace: LearnedTrace) -> Facts:
    cell = level.cell_at(trace.pixel)
    return {
        "objectness": float(level.objectness[cell]),
        "threshold": level.threshold,
        "kept": bool(level.survivors[cell]),
        "chances": dict(zip(trace.classes, expit(level.classes[cell]).tolist(), strict=True)),
        "votes": bool(level.voters[cell]),
    }
