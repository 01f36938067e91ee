"""The learned cascade's steps for one frame."""

from collections.abc import Sequence

import numpy as np

from wiry_detector.detections import Detection
from wiry_detector.methods.base.boxes import iou
from wiry_detector.methods.base.engine import DefaultHeights, Heights, in_range
from wiry_detector.methods.base.shape_cache import ShapeCache
from wiry_detector.methods.learned.aggregation import OTHER_CLASS, SAME_CLASS
from wiry_detector.methods.learned.memory_pool import MemoryPool
from wiry_detector.methods.learned.model import LearnedModel
from wiry_detector.methods.learned.search import (
    GRID,
    Finding,
    LearnedSearch,
    Proposal,
    input_shape,
)
from wiry_detector.methods.learned.trunk import Trunk
from wiry_detector.util.odds import expit, logit
from wiry_detector.util.stopwatch import Stopwatch
from wiry_detector.util.workers import Workers


class LearnedEngine:
    """Models that report different classes of one cascade share its pass, and cascades with one
    trunk share their first phase."""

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
        self._are_several = len(self._passes) > 1
        self._searches: ShapeCache[list[LearnedSearch]] = ShapeCache()
        self._pool = MemoryPool()
        self._last_frame: np.ndarray | None = None

    def detect(self, frame: np.ndarray, heights: Heights, min_score: float) -> list[Detection]:
        shape, least = (frame.shape[0], frame.shape[1]), logit(min_score)
        any_height, encoded = isinstance(heights, DefaultHeights), set()
        found: list[tuple[Finding, LearnedSearch]] = []
        for search in self._searches_for(shape, heights):
            if search.trunk not in encoded:
                search.trunk.encode(frame, self._stopwatch)
                encoded.add(search.trunk)
            cascade, reported = search.cascade, self._passes[search.cascade]
            proposals = [
                one
                for one in search.proposals(self._stopwatch)
                if one.log_odds + cascade.max_gain >= least
                and cascade.classes[one.label] in reported
                and (any_height or in_range(one.box, shape, heights))
            ]
            findings = self._workers.map(search.look, proposals)
            found += [(one, search) for one in findings if one.log_odds >= least]
            self._stopwatch.lap("close look")
        detections = [
            _detection(*one) for one in (_distinct(found) if self._are_several else found)
        ]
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
            search.trunk.encode(np.zeros((GRID, GRID, 3), np.uint8), Stopwatch())
            search.aggregate(search.second_phase([cells | True for cells in search.survivors()]))
            search.look(Proposal(0, np.array([4.0, 4.0, 28.0, 28.0]), 0, 0, 0))

    def _searches_for(self, shape: tuple[int, int], heights: Heights) -> list[LearnedSearch]:
        def make() -> list[LearnedSearch]:
            searches, trunks, threads = [], dict[object, Trunk](), self._workers.threads
            smallest = max(one.smallest_height for one in self._passes)
            for one in self._passes:
                size = input_shape(shape, one.input_pixels, heights, smallest)
                key = one.trunk_digest or one
                searches.append(
                    LearnedSearch(one, shape, size, threads, trunks.get(key), self._pool)
                )
                trunks[key] = searches[-1].trunk
            return searches

        return self._searches.get(shape, heights, make)


def _distinct(found: list[tuple[Finding, LearnedSearch]]) -> list[tuple[Finding, LearnedSearch]]:
    """An object that two cascades find goes to the surer. A class taught later is never lost so."""
    kept: list[tuple[Finding, LearnedSearch]] = []
    for finding, search in sorted(found, key=lambda one: -one[0].log_odds):
        for other, owner in kept:
            wins = other.log_odds >= 0 and owner.cascade.precedence >= search.cascade.precedence
            same = _label(finding, search) == _label(other, owner)
            most = SAME_CLASS if same else OTHER_CLASS if wins else 1
            if owner is not search and iou(finding.box, other.box) > most:
                break
        else:
            kept.append((finding, search))
    return kept


def _label(finding: Finding, search: LearnedSearch) -> str:
    return search.cascade.classes[finding.proposal.label]


def _detection(finding: Finding, search: LearnedSearch) -> Detection:
    x0, y0, x1, y1 = finding.box.tolist()
    label, score = _label(finding, search), expit(finding.log_odds)
    box = x0, y0, x1 - x0, y1 - y0
    return Detection(label, score, box, *finding.look.mask(finding.box), search.frame_shape)
