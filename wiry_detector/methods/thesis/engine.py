"""From one image of the pyramid to boxes, with the survivors as their masks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from wiry_detector.detections import Detection
from wiry_detector.methods.base import boxes
from wiry_detector.methods.base.pyramid_engine import PyramidEngine, PyramidSearch
from wiry_detector.methods.thesis.aggregation import MaskFilter, find_peaks
from wiry_detector.methods.thesis.level import TreeLevel
from wiry_detector.methods.thesis.model import ThesisModel, TreePhase
from wiry_detector.methods.thesis.state import CELL
from wiry_detector.methods.thesis.trees import CERTAIN
from wiry_detector.util.odds import expit
from wiry_detector.util.stopwatch import Stopwatch
from wiry_detector.util.workers import Workers

SCENE_SHAPE = 240, 320  # of the images on which scores are calibrated
MIN_LOG_ODDS = -4.0
BAR_CHANCE = 0.15  # well above the share of a frame that an object's bars have

Index = TypeVar("Index", int, np.ndarray)


@dataclass(frozen=True, eq=False)
class Peak:
    model: ThesisModel
    box: np.ndarray  # in the frame
    log_odds: float
    to_frame: np.ndarray  # x, y: the frame's pixels for each cell
    bars: np.ndarray  # uint8 (rows, cols), 0 or 255

    @property
    def score(self) -> float:
        return expit(self.log_odds)

    def detection(self, frame_shape: tuple[int, int]) -> Detection:
        left, top, right, bottom = boxes.clip(self.box, frame_shape).tolist()
        x0, y0, (step_x, step_y) = int(left), int(top), 1 / self.to_frame
        to_cells = np.array(
            [[step_x, 0, (x0 + 0.5) * step_x - 0.5], [0, step_y, (y0 + 0.5) * step_y - 0.5]]
        )
        size = math.ceil(right) - x0, math.ceil(bottom) - y0
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(self.bars, to_cells, size, flags=flags) > 100
        box = left, top, right - left, bottom - top
        return Detection(self.model.label, self.score, box, patch, (x0, y0), frame_shape)


class FilteredLevel(TreeLevel):
    """A level with a finished model's aggregation filter."""

    def __init__(self, image_shape: tuple[int, int], model: ThesisModel) -> None:
        super().__init__(image_shape, model.cascade)
        self._model, self.filter = model, MaskFilter(model.aggregator.mask, self.grid)
        # Where there are more places for a box, each is less likely to hold the object.
        prior = -math.log(max(math.prod(image_shape) / math.prod(SCENE_SHAPE), 1))
        self._even = model.aggregator.threshold - prior / model.aggregator.slope

    def propose(self) -> np.ndarray:
        """The peaks of the filter: (n, 5) of x0, y0, x1, y1 in the level's pixels, and the sum."""
        size, least = self._model.cascade.box_size, MIN_LOG_ODDS / self._model.aggregator.slope
        peaks = find_peaks(self.sums(self.filter), size, self._even + least)
        rows = [(*box_at(row, col, size), total) for row, col, total in peaks]
        return np.array(rows, float).reshape(-1, 5)

    def log_odds(self, total: float) -> float:
        return float(self._model.aggregator.slope * (total - self._even))

    def bars(self) -> np.ndarray:
        """Whole boxes survive by boxes, so there the last tree says which cells are bars."""
        least = BAR_CHANCE * CERTAIN if self._model.cascade.by_boxes else 0
        return (self.grid.view(self.evidence) > least) * np.uint8(255)


def box_at(row: Index, col: Index, size: tuple[int, int]) -> tuple[Index, Index, Index, Index]:
    """The corners, in the level's pixels, of the box that is centred on a cell or cells."""
    top, left = row - size[0] // 2, col - size[1] // 2
    return CELL * left, CELL * top, CELL * (left + size[1]), CELL * (top + size[0])


class ThesisSearcher:
    """Serves one thread."""

    def __init__(self, model: ThesisModel) -> None:
        self.stopwatch, self.span, self._model = Stopwatch(), model.span, model

    def new_level(self, image_shape: tuple[int, int]) -> FilteredLevel:
        return FilteredLevel(image_shape, self._model)

    def search(
        self, level: FilteredLevel, image: np.ndarray, frame_shape: tuple[int, int]
    ) -> list[Peak]:
        lap, shape = self.stopwatch.lap, level.grid.image_shape
        level.load(image)
        lap("channels")
        for phase in self._model.cascade.phases:
            level.run_phase(phase)
        lap("cascade")
        peaks = []
        if len(proposals := level.propose()):
            scale, bars = np.divide(frame_shape[::-1], shape[::-1]), level.bars()
            for proposal in proposals:
                box = boxes.clip(proposal[:4] * np.tile(scale, 2), frame_shape)
                peaks.append(
                    Peak(self._model, box, level.log_odds(proposal[4]), CELL * scale, bars)
                )
        lap("boxes")
        return peaks

    def refine(self, candidate: Peak) -> Peak:
        """The thesis has no second stage."""
        return candidate

    def warm_up(self) -> None:
        shape = 32, 32
        level, image = self.new_level(shape), np.zeros((*shape, 3), np.uint8)
        image[16:] = 255
        level.load(image)
        level.run_phase(TreePhase(self._model.cascade.phases[0].tree, 0))
        level.propose()
        boxes.clip(np.array([4.0, 4.0, 28.0, 28.0]), shape)


class ThesisEngine(PyramidEngine):
    """Each model has a pyramid and channels of its own."""

    def __init__(
        self, models: Sequence[ThesisModel], workers: Workers, stopwatch: Stopwatch
    ) -> None:
        searchers = ([ThesisSearcher(model) for _ in range(workers.threads)] for model in models)
        super().__init__([PyramidSearch(own, workers, stopwatch) for own in searchers])
