"""The learned cascade's steps for one frame."""

from collections.abc import Sequence

import numpy as np

from wiry_detector.detections import Detection
from wiry_detector.methods.base.engine import DefaultHeights, Heights, in_range
from wiry_detector.methods.base.shape_cache import ShapeCache
from wiry_detector.methods.learned.model import LearnedModel
from wiry_detector.methods.learned.search import (
    GRID,
    Finding,
    LearnedSearch,
    Proposal,
    input_shape,
)
from wiry_detector.util.odds import expit, logit
from wiry_detector.util.stopwatch import Stopwatch
from wiry_detector.util.workers import Workers


class LearnedEngine:
    """Models that report different classes of one cascade share its pass."""

    def __init__(
        self, models: Sequence[LearnedModel], workers: Workers, stopwatch: Stopwatch
    ) -> None:
        self._workers, self._stopwatch = workers, stopwatch
        groups: dict[object, list[LearnedModel]] = {}
        for model in models:
            groups.setdefault(model.digest or model.cascade, []).append(model)
        self._passes = {
            group[0].cascade: {label for model in group for label in model.labels}
            for group in groups.values()
        }
        self._searches: ShapeCache[list[LearnedSearch]] = ShapeCache()
        self._last_frame: np.ndarray | None = None

    def detect(self, frame: np.ndarray, heights: Heights, min_score: float) -> list[Detection]:
        shape, least = (frame.shape[0], frame.shape[1]), logit(min_score)
        any_height, detections = isinstance(heights, DefaultHeights), []
        for search in self._searches_for(shape, heights):
            classes, reported = search.cascade.classes, self._passes[search.cascade]
            proposals = [
                one
                for one in search.propose(frame, self._stopwatch)
                if one.log_odds + search.max_gain >= least
                and classes[one.label] in reported
                and (any_height or in_range(one.box, shape, heights))
            ]
            findings = sorted(self._workers.map(search.look, proposals), key=lambda f: -f.log_odds)
            self._stopwatch.lap("close look")
            detections += [_detection(one, search) for one in findings if one.log_odds >= least]
            self._stopwatch.lap("masks")
        self._last_frame = frame
        return detections

    def search_of(self, frame: np.ndarray, heights: Heights) -> LearnedSearch:
        """For inspection: the first model's results. The last frame is not searched again."""
        if frame is not self._last_frame:
            self.detect(frame, heights, 1)
        return self._searches_for((frame.shape[0], frame.shape[1]), heights)[0]

    def warm_up(self) -> None:
        for cascade in self._passes:
            search = LearnedSearch(cascade, (GRID, GRID), (GRID, GRID))
            search.load(np.zeros((GRID, GRID, 3), np.uint8))
            search.aggregate(search.second_phase([cells | True for cells in search.first_phase()]))
            search.look(Proposal(0, np.array([4.0, 4.0, 28.0, 28.0]), 0, 0, 0))

    def _searches_for(self, shape: tuple[int, int], heights: Heights) -> list[LearnedSearch]:
        def make() -> list[LearnedSearch]:
            threads = self._workers.threads
            return [
                LearnedSearch(one, shape, input_shape(shape, one.input_pixels, heights), threads)
                for one in self._passes
            ]

        return self._searches.get(shape, heights, make)


def _detection(finding: Finding, search: LearnedSearch) -> Detection:
    x0, y0, x1, y1 = finding.box.tolist()
    label, score = search.cascade.classes[finding.proposal.label], expit(finding.log_odds)
    box = x0, y0, x1 - x0, y1 - y0
    return Detection(label, score, box, *finding.look.mask(finding.box), search.frame_shape)
