"""The cascade's steps for one frame."""

from collections.abc import Sequence

import numpy as np

from wiry_detector.cascade.level import Level
from wiry_detector.cascade.model import CascadeModel
from wiry_detector.cascade.pyramid import Pyramid
from wiry_detector.cascade.repeats import share_out_bars, without_repeats
from wiry_detector.cascade.search import Candidate, Searcher
from wiry_detector.detections import Detection
from wiry_detector.engine import HEIGHT_SLACK, Heights
from wiry_detector.stopwatch import Stopwatch
from wiry_detector.workers import Workers


class CascadeEngine:
    def __init__(
        self, models: Sequence[CascadeModel], workers: Workers, stopwatch: Stopwatch
    ) -> None:
        self._workers = workers
        self._searchers = [Searcher(models) for _ in range(workers.threads)]
        self._searchers[0].stopwatch = stopwatch
        self._prepared_for: tuple[tuple[int, int], Heights] | None = None

    def detect(self, frame: np.ndarray, heights: Heights, min_score: float) -> list[Detection]:
        shape = frame.shape[0], frame.shape[1]
        self._prepare(shape, heights)
        self._pyramid.load(frame)
        searchers = self._searchers

        def search(level: int, thread: int) -> list[Candidate]:
            image = self._pyramid.image(level)
            searchers[thread].stopwatch.lap("pyramid")
            return searchers[thread].search(self._levels[level], image, shape)

        by_level = self._workers.map(search, range(len(self._levels)))
        candidates = [c for found in by_level for c in found if _in_range(c, shape, heights)]
        candidates = [c for c in without_repeats(candidates) if c.score >= min_score]
        findings = self._workers.map(lambda job, n: searchers[n].outline(job), candidates)

        accepted = [f for f in without_repeats(findings) if f.score >= min_score]
        detections = share_out_bars([f.detection(shape) for f in accepted])
        searchers[0].stopwatch.lap("masks")
        return detections

    def warm_up(self) -> None:
        self._searchers[0].exercise()

    def _prepare(self, shape: tuple[int, int], heights: Heights) -> None:
        if self._prepared_for != (shape, heights):
            self._pyramid = Pyramid(shape, *heights)
            self._levels = [Level(level_shape) for level_shape in self._pyramid.shapes]
            self._prepared_for = shape, heights


def _in_range(candidate: Candidate, shape: tuple[int, int], heights: Heights) -> bool:
    _, top, _, bottom = candidate.box.tolist()
    cut_by_frame = top < 0.01 * shape[0] or bottom > 0.99 * shape[0]
    tall_enough = cut_by_frame or bottom - top >= heights[0] / HEIGHT_SLACK
    return tall_enough and bottom - top <= heights[1] * HEIGHT_SLACK
