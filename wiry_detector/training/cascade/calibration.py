"""Thresholds and scores, set on scenes made of the held-out images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wiry_detector.methods.base.nms import non_max_suppression
from wiry_detector.methods.cascade.engine import CascadeSearcher
from wiry_detector.methods.cascade.model import CascadeCalibration, CascadeModel
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.cascade.box_samples import SearchedScene, best_match
from wiry_detector.training.cascade.context import CascadeContext
from wiry_detector.training.logistic import CLUTTER_WEIGHT, FREE, NON_NEGATIVE, fit_logistic

SNAPS = (0.0, 0.25, 0.5, 0.75, 1.0)


def vote_threshold(val_scenes: Sequence[SearchedScene], voted_out: float) -> float:
    proposed = [votes for searched in val_scenes for _, votes in searched.proposed_objects]
    return float(np.quantile(proposed, voted_out)) if proposed else 0.0


def calibrate(
    context: CascadeContext, model: CascadeModel, val_scenes: Sequence[TrainingScene]
) -> CascadeModel:
    """Fit the weights of the evidence to whether boxes are right, and the snap to how well."""
    searchers = [CascadeSearcher([model]) for _ in range(context.workers.threads)]

    def collect(scene: TrainingScene, thread: int) -> list[list[float]]:
        searcher, truth, rows = searchers[thread], scene.truth, []
        candidates = searcher.search(context.levels[thread][scene.shape], scene.image, scene.shape)
        for candidate in non_max_suppression(candidates):
            found = searcher.refine(candidate).mask
            best, overlap = best_match(candidate.box, truth)
            if overlap < 0.2 or truth[best, 4]:
                overlaps = [
                    best_match(found.box + snap * found.to_bars, truth)[1] for snap in SNAPS
                ]
                rows.append([candidate.log_odds, found.log_odds, found.clarity, *overlaps])
        return rows

    rows = [row for rows in context.workers.map(collect, val_scenes) for row in rows]
    evidence, overlaps = np.hsplit(np.reshape(rows, (-1, 3 + len(SNAPS))), [3])
    snap = int(overlaps[overlaps.max(axis=1) >= 0.5].sum(axis=0).argmax())
    weights = fit_weights(evidence, overlaps[:, snap] >= 0.5)
    return replace(model, calibration=CascadeCalibration._make([*weights, SNAPS[snap]]))


def fit_weights(evidence: np.ndarray, is_correct: np.ndarray) -> list[float]:
    """Logistic regression, drawn towards the usual weights in case mistakes are few."""
    features = np.c_[evidence, np.ones(len(evidence))]
    weights, bounds = np.where(is_correct, 1, CLUTTER_WEIGHT), [NON_NEGATIVE] * 3 + [FREE]
    prior, precision = CascadeCalibration()[:4], (16, 16, 8, 1)
    return fit_logistic(features, is_correct, weights, prior, precision, bounds).round(3).tolist()
