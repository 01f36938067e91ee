"""`wiry inspect` and the evaluation's phases, for a cascade of learned filters."""

from typing import cast

import cv2
import numpy as np
from scipy.special import expit

from wiry_detector.detections import Detections
from wiry_detector.detector import Detector
from wiry_detector.inspection.base import Facts, LevelSurvivors, Pixel, check_level, check_pixel
from wiry_detector.inspection.learned import text
from wiry_detector.inspection.learned.trace import (
    FOUND,
    JudgedProposal,
    LearnedTrace,
    LevelCells,
    trace_facts,
    trace_levels,
)
from wiry_detector.kernels.int8.instructions import INSTRUCTIONS
from wiry_detector.kernels.int8.network import Filters, Int8Network
from wiry_detector.methods.base.engine import in_range
from wiry_detector.methods.base.pyramid import OCTAVE
from wiry_detector.methods.learned.close_look import SIDE
from wiry_detector.methods.learned.engine import LearnedEngine
from wiry_detector.methods.learned.model import LearnedModel
from wiry_detector.methods.learned.search import Finding, LearnedSearch, input_shape

USUAL_FRAME = 480, 640  # for which the model's cost is given


class LearnedInspector:
    span, n_phases = OCTAVE, 2  # `survivors` gives one level, so any span would do

    def __init__(self, detector: Detector) -> None:
        self._detector, self._model = detector, cast(LearnedModel, detector.models[0])

    def facts(self) -> Facts:
        cascade, (rows, cols) = self._model.cascade, self._input_shape(USUAL_FRAME)
        cells = [(-(-rows // stride), -(-cols // stride)) for stride in cascade.strides]
        return {
            "classes": list(cascade.classes),
            "labels": list(self._model.labels),
            "input": [cols, rows],
            "instructions": INSTRUCTIONS,
            "strides": cascade.strides,
            "thresholds": cascade.thresholds.tolist(),
            "phases": [
                _phase_facts("first phase", [cascade.trunk], [(rows, cols)]),
                _phase_facts("second phase", list(cascade.heads), cells),
                _phase_facts("close look", [cascade.close_look], [(SIDE, SIDE)]),
            ],
        }

    def describe(self, facts: Facts) -> str:
        return text.describe_cascade(facts, USUAL_FRAME)

    def inspect_image(
        self, frame: np.ndarray, pixel: Pixel | None, level: int | None
    ) -> tuple[Facts, np.ndarray]:
        # Only here, because matplotlib is slow to import.
        from wiry_detector.inspection.learned.picture import draw_trace

        trace = self.trace(frame, pixel, level)
        return trace_facts(trace), draw_trace(trace, level)

    def describe_image(self, facts: Facts) -> str:
        return text.describe_image(facts)

    def trace(
        self, frame: np.ndarray, pixel: Pixel | None = None, level: int | None = None
    ) -> LearnedTrace:
        """By default, follow the cell that is surest of a reported class, on `level` or on any."""
        classes = self._model.cascade.classes
        check_pixel(pixel, frame)
        check_level(level, len(self._model.cascade.heads))
        detections, search = self._detector.detect(frame), self._search_for(frame)
        levels = trace_levels(search)
        votes = search.second_phase([one.survivors for one in levels])
        findings = sorted(map(search.look, search.aggregate(votes)), key=lambda one: -one.log_odds)
        proposals = [self._judged(one, detections) for one in findings]
        if pixel:
            proposals.sort(key=lambda one: not one.holds(pixel))
        followed = pixel or self._surest_pixel(levels if level is None else [levels[level]], frame)
        return LearnedTrace(classes, frame, search.shape, levels, proposals, detections, followed)

    def survivors(self, frame: np.ndarray) -> list[LevelSurvivors]:
        """Any level may find an object, so all are laid over the finest. The second phase keeps
        the cells that vote for a reported class."""
        levels = trace_levels(self._search_for(frame))
        finest = min(levels, key=lambda level: level.stride)
        rows, cols = finest.survivors.shape
        left = np.zeros((3, rows, cols), bool)
        left[0] = True
        for level in levels:
            zoom = level.stride // finest.stride
            voters = level.voters & np.isin(level.classes.argmax(axis=2), self._reported())
            own = np.stack([level.survivors, voters]).repeat(zoom, 1).repeat(zoom, 2)
            left[1:] |= own[:, :rows, :cols]
        return [LevelSurvivors((rows, cols), left)]

    def object_cells(self, coverage: np.ndarray) -> np.ndarray:
        """The middle third of its box: a cell stands for a whole object, not for a bar."""
        x, y, width, height = cv2.boundingRect(coverage)
        cells = np.zeros(coverage.shape, bool)
        cells[
            y + height // 3 : y + height - height // 3, x + width // 3 : x + width - width // 3
        ] = 1
        return cells

    def clutter_cells(self, coverage: np.ndarray) -> np.ndarray:
        cells = np.ones(coverage.shape, bool)
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(coverage)[2][1:]:
            cells[y : y + height, x : x + width] = False
        return cells

    def _input_shape(self, frame_shape: tuple[int, int]) -> tuple[int, int]:
        heights = self._detector.heights_for(frame_shape)
        cascade = self._model.cascade
        return input_shape(frame_shape, cascade.input_pixels, heights, cascade.smallest_height)

    def _search_for(self, frame: np.ndarray) -> LearnedSearch:
        engine = cast(LearnedEngine, self._detector.engine_of(self._model))
        return engine.search_of(frame, self._detector.heights_for((frame.shape[0], frame.shape[1])))

    def _reported(self) -> list[int]:
        return list(map(self._model.cascade.classes.index, self._model.labels))

    def _judged(self, finding: Finding, detections: Detections) -> JudgedProposal:
        label, score = self._model.cascade.classes[finding.proposal.label], expit(finding.log_odds)
        heights, shape = self._detector.heights, detections.frame_shape
        if any((one.label, one.score) == (label, score) for one in detections):
            outcome = FOUND
        elif label not in self._model.labels:
            outcome = "class not reported"
        elif heights and not in_range(finding.proposal.box, shape, heights):
            outcome = "outside the heights"
        elif score < self._detector.min_score:
            outcome = "score too low"
        else:
            outcome = "another's bars"
        return JudgedProposal(label, finding, outcome)

    def _surest_pixel(self, levels: list[LevelCells], frame: np.ndarray) -> Pixel:
        def logits(level: LevelCells) -> np.ndarray:
            return level.classes[..., self._reported()].max(axis=2)

        level = max(levels, key=lambda level: logits(level).max())
        row, col = divmod(int(logits(level).argmax()), level.survivors.shape[1])
        x, y = np.minimum(np.add((col, row), 0.5) * level.size, np.subtract(frame.shape[1::-1], 1))
        return int(x), int(y)


def _phase_facts(name: str, networks: list[Int8Network], sizes: list[tuple[int, int]]) -> Facts:
    filters = [own for one in networks for own in one.parameters if isinstance(own, Filters)]
    costs = (one.graph.multiply_adds(*size) for one, size in zip(networks, sizes, strict=True))
    return {
        "name": name,
        "layers": len(filters) // len(networks),
        "weights": sum(own.weights.size for own in filters),
        "multiply_adds": sum(costs),
    }
