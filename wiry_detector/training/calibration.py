"""Thresholds and scores, set on scenes made of the held-out images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from wiry_detector.cascade import boxes
from wiry_detector.cascade.model import Model
from wiry_detector.cascade.search import Searcher, without_repeats
from wiry_detector.training.box_samples import NEAR_OVERLAP, SearchedScene, best_match
from wiry_detector.training.scenes import Scene
from wiry_detector.training.workshop import Workshop

EVEN_MIX = (0.5, 0.5, 0.0)
# A frame has more clutter than a scene, and a new site has clutter of new kinds.
CLUTTER_WEIGHT = 2.0
VOTED_OUT = 0.015  # the share of proposed objects that the vote threshold may lose


def vote_threshold(held_out: Sequence[SearchedScene]) -> float:
    strongest = [
        max((p[4] for p in s.proposals if boxes.overlap(p, box) > NEAR_OVERLAP), default=0)
        for s in held_out
        for box in s.wanted_boxes
    ]
    proposed = [votes for votes in strongest if votes]
    return float(np.quantile(proposed, VOTED_OUT)) if proposed else 0.0


def calibrate(shop: Workshop, model: Model, held_out: Sequence[Scene]) -> Model:
    """Fit the logistic mix of the two verdicts to whether the boxes are right."""
    searchers = [Searcher([model]) for _ in range(shop.workers.threads)]

    def judge(scene: Scene, thread: int) -> list[tuple[float, float, bool]]:
        searcher, rows = searchers[thread], []
        found = searcher.search(shop.levels[thread][scene.shape], scene.image, scene.shape)
        for candidate in without_repeats(found):
            searcher.outline(candidate)
            best, overlap = best_match(candidate.box, scene.truth)
            if overlap < 0.2 or scene.truth[best, 4]:
                rows.append((candidate.screen_odds, candidate.outliner_odds, overlap >= 0.5))
        return rows

    rows = np.reshape([row for rows in shop.workers.map(judge, held_out) for row in rows], (-1, 3))
    return replace(model, calibration=fit_mix(rows[:, :2], rows[:, 2] > 0))


def fit_mix(odds: np.ndarray, right: np.ndarray) -> tuple[float, float, float]:
    """Logistic regression, drawn towards EVEN_MIX so that few mistakes cannot make it wild."""
    signs, weights = np.where(right, 1, -1), np.where(right, 1, CLUTTER_WEIGHT)

    def loss(mix: np.ndarray) -> float:
        margins = signs * (odds @ mix[:2] + mix[2])
        return weights @ np.logaddexp(0, -margins) + [8, 8, 0.5] @ (mix - EVEN_MIX) ** 2

    fitted = minimize(loss, EVEN_MIX, bounds=[(0, None), (0, None), (None, None)]).x
    first, second, constant = fitted.round(3).tolist()
    return first, second, constant
