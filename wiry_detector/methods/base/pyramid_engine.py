"""The steps of one frame that the cascades share: search each level, refine, suppress."""

from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np

from wiry_detector.detections import Detection
from wiry_detector.methods.base import boxes
from wiry_detector.methods.base.engine import Heights, in_range
from wiry_detector.methods.base.nms import ScoredBox, non_max_suppression
from wiry_detector.methods.base.pyramid import Pyramid, Span
from wiry_detector.methods.base.shape_cache import ShapeCache
from wiry_detector.util.stopwatch import Stopwatch
from wiry_detector.util.workers import Workers

LevelT = TypeVar("LevelT")
ProposalT = TypeVar("ProposalT", bound=ScoredBox)


class RefinedBox(ScoredBox, Protocol):
    def detection(self, frame_shape: tuple[int, int]) -> Detection: ...


class LevelSearcher(Protocol[LevelT, ProposalT]):
    """All that lies between a level's image and a detection. It serves one thread."""

    span: Span
    stopwatch: Stopwatch

    def new_level(self, image_shape: tuple[int, int]) -> LevelT: ...

    def search(
        self, level: LevelT, image: np.ndarray, frame_shape: tuple[int, int]
    ) -> list[ProposalT]:
        """The candidates, with their boxes in the frame."""

    def refine(self, candidate: ProposalT) -> RefinedBox: ...

    def warm_up(self) -> None: ...


class PyramidSearch(Generic[LevelT, ProposalT]):
    """One pyramid, and a searcher for each thread."""

    def __init__(
        self,
        searchers: Sequence[LevelSearcher[LevelT, ProposalT]],
        workers: Workers,
        stopwatch: Stopwatch,
    ) -> None:
        self.searchers, self._workers = searchers, workers
        searchers[0].stopwatch = stopwatch
        self._buffers: ShapeCache[tuple[Pyramid, list[LevelT]]] = ShapeCache()

    def run(self, frame: np.ndarray, heights: Heights, min_score: float) -> list[RefinedBox]:
        shape = frame.shape[0], frame.shape[1]
        pyramid, levels = self._buffers.get(shape, heights, lambda: self._prepare(shape, heights))
        pyramid.load(frame)
        searchers = self.searchers

        def search(level: int, thread: int) -> list[ProposalT]:
            image = pyramid.image(level)
            searchers[thread].stopwatch.lap("pyramid")
            return searchers[thread].search(levels[level], image, shape)

        by_level = self._workers.map(search, range(len(levels)))
        candidates = [c for found in by_level for c in found if in_range(c.box, shape, heights)]
        candidates = [c for c in non_max_suppression(candidates) if c.score >= min_score]
        return self._workers.map(lambda job, n: searchers[n].refine(job), candidates)

    def _prepare(self, shape: tuple[int, int], heights: Heights) -> tuple[Pyramid, list[LevelT]]:
        searcher = self.searchers[0]
        pyramid = Pyramid(shape, *heights, searcher.span)
        return pyramid, [searcher.new_level(level_shape) for level_shape in pyramid.shapes]


class PyramidEngine:
    def __init__(self, searches: Sequence[PyramidSearch]) -> None:
        self._searches = searches

    def detect(self, frame: np.ndarray, heights: Heights, min_score: float) -> list[Detection]:
        shape = frame.shape[0], frame.shape[1]
        found = [one for search in self._searches for one in search.run(frame, heights, min_score)]
        return [
            one.detection(shape) for one in non_max_suppression(found) if one.score >= min_score
        ]

    def warm_up(self) -> None:
        for search in self._searches:
            search.searchers[0].warm_up()
        box = np.array([4.0, 4.0, 28.0, 28.0])
        boxes.iou(box, box), boxes.intersection(box, box), boxes.area(box)
