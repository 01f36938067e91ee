"""Scores and the snap, set on scenes made of the held-out images."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wiry_detector.methods.base import boxes
from wiry_detector.methods.learned.model import LearnedCascade, ScoreWeights
from wiry_detector.methods.learned.search import LearnedSearch
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.base import PresetSettings, TrainingContext
from wiry_detector.training.learned.scenes import SHAPE
from wiry_detector.training.logistic import CLUTTER_WEIGHT, FREE, NON_NEGATIVE, fit_logistic
from wiry_detector.util.stopwatch import Stopwatch

SNAPS = (0.0, 0.25, 0.5, 0.75, 1.0)
# Where mistakes are few, the weights stay near these.
USUAL_WEIGHTS, PRECISION = ScoreWeights(0.8, 0.6, 0.6, 0.3), 16


def calibrate(
    context: TrainingContext[PresetSettings],
    cascade: LearnedCascade,
    make: Callable[[np.random.Generator], TrainingScene],
    n_scenes: int,
) -> LearnedCascade:
    searches = [LearnedSearch(cascade, SHAPE, SHAPE) for _ in range(context.workers.threads)]

    def judge(number: int, thread: int) -> list[list[float]]:
        """For each proposal: its class, its terms, and how well each snap fits a free object."""
        scene, search = make(context.random("held-out scenes", number)), searches[thread]
        free, rows = list(scene.instances), []
        for proposal in search.propose(scene.image, Stopwatch()):
            label, finding = cascade.classes[proposal.label], search.look(proposal)
            box, own = (
                boxes.clip(proposal.box, SHAPE),
                (one for one in free if one.label in (label, "")),
            )
            best = max(own, key=lambda one: boxes.iou(box, one.box), default=None)
            fits = [
                boxes.iou(box + snap * finding.look.to_bars, best.box) if best else 0
                for snap in SNAPS
            ]
            if best and fits[0] >= 0.5 and best.counted:
                free.remove(best)
            elif label in scene.unlabelled or (best and not best.counted and fits[0] > 0.2):
                continue
            rows.append([proposal.label, *finding.terms, *fits])
        return rows

    rows = [row for rows in context.workers.map(judge, range(n_scenes)) for row in rows]
    labels, terms, fits = np.hsplit(np.reshape(rows, (-1, 5 + len(SNAPS))), [1, 5])
    snap = int(fits[fits.max(axis=1) >= 0.5].sum(axis=0).argmax())
    right, n_classes = fits[:, snap] >= 0.5, len(cascade.classes)
    # A shared bias, and each class's small departure from it.
    features = np.c_[terms, np.ones(len(terms)), labels == np.arange(n_classes)]
    prior, precision = (
        [*USUAL_WEIGHTS, -1] + [0] * n_classes,
        [PRECISION] * 4 + [1] + [4] * n_classes,
    )
    bounds = [NON_NEGATIVE] * 4 + [FREE] * (1 + n_classes)
    fitted = fit_logistic(
        features, right, np.where(right, 1, CLUTTER_WEIGHT), prior, precision, bounds
    )
    gains = terms[right, 2:] @ fitted[2:4]
    return replace(
        cascade,
        weights=ScoreWeights(*fitted[:4].tolist()),
        biases=fitted[4] + fitted[5:],
        snap=SNAPS[snap],
        max_gain=float(np.quantile(gains, 0.7).clip(0, 20)) if len(gains) else 0.0,
    )
