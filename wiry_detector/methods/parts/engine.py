"""The steps of finding parts in one frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wiry_detector.detections import Detection
from wiry_detector.methods.base.engine import DefaultHeights, Heights
from wiry_detector.methods.base.shape_cache import ShapeCache
from wiry_detector.methods.parts import search
from wiry_detector.methods.parts.model import PartsModel
from wiry_detector.methods.parts.window import CELL, Planes, cell_shape
from wiry_detector.util.limits import check_search
from wiry_detector.util.odds import expit
from wiry_detector.util.stopwatch import Stopwatch
from wiry_detector.util.workers import Workers

APART = 0.4  # of a box's side: nearer detections of one part are the same
MASK_RADIUS = 0.18  # of a box's side
REACH = 1.17  # one search finds parts up to this many times larger or smaller than it expects
MAX_PIXELS = 16_000_000
MAX_ZOOM = 4  # a frame that is smaller still has lost the detail


class ScoredPoint(NamedTuple):
    log_odds: float  # log-odds
    part: int
    x: float  # in the frame
    y: float
    side: float


class PartsEngine:
    def __init__(
        self, models: Sequence[PartsModel], workers: Workers, stopwatch: Stopwatch
    ) -> None:
        self._models, self._workers, self._stopwatch = models, workers, stopwatch
        self._planes: ShapeCache[dict[tuple[object, ...], Planes]] = ShapeCache()

    def detect(self, frame: np.ndarray, heights: Heights, min_score: float) -> list[Detection]:
        shape = frame.shape[0], frame.shape[1]
        planes, loaded = self._planes.get(shape, heights, dict), set()
        detections = []
        for model in self._models:
            scored = []
            for scale in search_scales(model, shape, heights):
                if (key := (model.window, cell_shape(shape, scale))) not in loaded:
                    planes[key] = (planes.get(key) or Planes(*key)).load(frame)
                    loaded.add(key)
                self._stopwatch.lap("channels")
                scored += self._search(model, planes[key], shape, scale)
            accepted = [point for point in scored if expit(point.log_odds) >= min_score]
            detections += [
                _detection(model, point, shape) for point in best_points(model, accepted)
            ]
            self._stopwatch.lap("masks")
        return detections

    def warm_up(self) -> None:
        self.detect(np.zeros((48, 64, 3), np.uint8), DefaultHeights(0, 0), 0)

    def _search(
        self, model: PartsModel, planes: Planes, shape: tuple[int, int], scale: float
    ) -> list[ScoredPoint]:
        margins = search.margin_maps(model, planes, self._workers)
        self._stopwatch.lap("filters")
        found = search.candidates(model, planes, margins)
        points = found.points * np.divide(shape, planes.shape)[::-1] / CELL
        scored = scored_points(model, found._replace(points=points), scale)
        self._stopwatch.lap("peaks")
        return scored


def scored_points(
    model: PartsModel, found: search.PeakCandidates, scale: float = 1
) -> list[ScoredPoint]:
    log_odds, side = (
        model.calibration.log_odds(found.evidence, found.parts),
        model.window.box_side / scale,
    )
    rows = zip(log_odds.tolist(), found.parts.tolist(), found.points.tolist(), strict=True)
    return [ScoredPoint(one, part, x, y, side) for one, part, (x, y) in rows]


def best_points(model: PartsModel, scored: Sequence[ScoredPoint]) -> list[ScoredPoint]:
    """The best of each part, as many as it may have."""
    kept: list[list[ScoredPoint]] = [[] for _ in model.labels]
    for point in sorted(scored, reverse=True):
        own = kept[point.part]
        if len(own) < model.instances[point.part] and all(
            np.hypot(point.x - other.x, point.y - other.y) > APART * other.side for other in own
        ):
            own.append(point)
    return [point for own in kept for point in own]


def _detection(model: PartsModel, point: ScoredPoint, shape: tuple[int, int]) -> Detection:
    x, y = point.x, point.y
    # At the frame's edge the box shrinks from both sides, so that its centre is still the point.
    across, down = min(point.side / 2, x, shape[1] - x), min(point.side / 2, y, shape[0] - y)
    radius = max(MASK_RADIUS * point.side, 1)
    left, top = int(x - min(radius, across)), int(y - min(radius, down))
    columns = np.arange(left, min(x + min(radius, across), shape[1])) + 0.5 - x
    rows = np.arange(top, min(y + min(radius, down), shape[0])) + 0.5 - y
    disc = columns**2 + rows[:, None] ** 2 <= radius**2
    box = x - across, y - down, 2 * across, 2 * down
    score = expit(point.log_odds)
    return Detection(model.labels[point.part], score, box, disc, (left, top), shape, is_part=True)


def search_scales(model: PartsModel, shape: tuple[int, int], heights: Heights) -> list[float]:
    if isinstance(heights, DefaultHeights):
        # The frame shows the training images' view at another resolution, or more or less of it.
        same_view = min(model.usual_side / max(shape), MAX_ZOOM)
        as_in_training = min(model.side_limit / max(shape), 1)
        is_alike = 1 / REACH < as_in_training / same_view < REACH
        return [math.sqrt(same_view * as_in_training)] if is_alike else [same_view, as_in_training]
    low, high = heights
    n_scales = max(math.ceil(math.log(high / low, REACH**2)), 1)
    sides = low * (high / low) ** ((np.arange(n_scales) + 0.5) / n_scales)
    scales = model.window.box_side / sides
    check_search(shape, low, math.prod(shape) * scales[0] ** 2, MAX_PIXELS)
    return scales.tolist()
