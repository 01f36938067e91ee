"""The detector: pixels in, boxes and masks out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wiry_detector import arguments
from wiry_detector.cascade.level import Level
from wiry_detector.cascade.model import Model
from wiry_detector.cascade.pyramid import DEFAULT_SHARES, MIN_HEIGHT, Pyramid
from wiry_detector.cascade.repeats import share_out_bars, without_repeats
from wiry_detector.cascade.search import Candidate, Searcher
from wiry_detector.data.model_file import load_model
from wiry_detector.detections import Detections
from wiry_detector.workers import Workers

Heights = tuple[float, float]
HEIGHT_SLACK = 1.2  # a found height may be this far outside the range asked for


class Detector:
    """Finds the objects of one or more models. It serves one calling thread at a time."""

    def __init__(
        self,
        models: Sequence[Model],
        threads: int = 1,
        heights: Heights | None = None,
        min_score: float = 0.5,
    ) -> None:
        self.models = arguments.some_models(models)
        self.heights, self.min_score = heights, min_score
        self._workers = Workers(arguments.thread_count(threads))
        self._searchers = [Searcher(self.models) for _ in range(threads)]
        self.stopwatch = self._searchers[0].stopwatch  # the calling thread's, for the last frame
        self._prepared_for: tuple[tuple[int, int], Heights] | None = None

    @classmethod
    def load(
        cls,
        model: str | Path | Sequence[str | Path],
        threads: int = 1,
        heights: Heights | None = None,
        min_score: float = 0.5,
    ) -> "Detector":
        """`model` is a shipped name or a path, or several of them."""
        names = [model] if isinstance(model, str | Path) else dict.fromkeys(model)
        return cls([load_model(name) for name in names], threads, heights, min_score)

    def detect(self, image: np.ndarray) -> Detections:
        """Find the objects in a uint8 BGR or grey image."""
        self.stopwatch.restart()
        frame = arguments.bgr_frame(image)
        shape = frame.shape[0], frame.shape[1]
        heights = self.heights_for(shape)
        self._prepare(shape, heights)
        self._pyramid.load(frame)
        searchers = self._searchers

        def search(level: int, thread: int) -> list[Candidate]:
            image = self._pyramid.image(level)
            searchers[thread].stopwatch.lap("pyramid")
            return searchers[thread].search(self._levels[level], image, shape)

        by_level = self._workers.map(search, range(len(self._levels)))
        candidates = [c for found in by_level for c in found if _in_range(c, shape, heights)]
        candidates = [c for c in without_repeats(candidates) if c.score >= self.min_score]
        findings = self._workers.map(lambda job, n: searchers[n].outline(job), candidates)

        accepted = [f for f in without_repeats(findings) if f.score >= self.min_score]
        detections = Detections(share_out_bars([f.detection(shape) for f in accepted]), shape)
        self.stopwatch.lap("masks")
        return detections

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frame is as quick as the rest."""
        self._searchers[0].exercise()

    def close(self) -> None:
        """Stop the extra threads."""
        self._workers.close()

    @property
    def labels(self) -> list[str]:
        return [model.label for model in self.models]

    @property
    def heights(self) -> Heights | None:
        """The object heights to search, in pixels, or None to follow the frame's size."""
        return self._heights

    @heights.setter
    def heights(self, heights: Heights | None) -> None:
        self._heights = None if heights is None else arguments.height_range(heights)

    @property
    def min_score(self) -> float:
        return self._min_score

    @min_score.setter
    def min_score(self, min_score: float) -> None:
        self._min_score = arguments.score(min_score)

    def heights_for(self, shape: tuple[int, int]) -> Heights:
        if self._heights:
            return self._heights
        lowest = min(DEFAULT_SHARES[0], *(model.smallest_share for model in self.models))
        return max(lowest * shape[0], MIN_HEIGHT), max(DEFAULT_SHARES[1] * shape[0], MIN_HEIGHT)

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
