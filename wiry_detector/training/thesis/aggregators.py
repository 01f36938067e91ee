"""The aggregation filter's size, its mask (thesis 6.3.2), and its threshold (3.5.5)."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from sklearn.linear_model import LogisticRegression

from wiry_detector.datasets.matching import MIN_IOU
from wiry_detector.errors import InputError
from wiry_detector.methods.thesis.aggregation import MAX_SIDE, Mask, MaskFilter, find_peaks
from wiry_detector.methods.thesis.engine import box_at
from wiry_detector.methods.thesis.level import TreeLevel
from wiry_detector.methods.thesis.model import Aggregator
from wiry_detector.methods.thesis.state import CELL
from wiry_detector.training.augmentation.scene import Instance, TrainingScene
from wiry_detector.training.logistic import fit_logistic
from wiry_detector.training.thesis.roc import RocCriterion, WeightedRoc
from wiry_detector.training.thesis.scene_batch import SceneBatch, wanted_centres

BoxCells = tuple[int, int]
T = TypeVar("T")
SUB_BOXES = 6  # along each side of the box; one more lies outside it at either end
ROUNDS = 3  # of learning the mask from its own false peaks
ASIDE = ((0, 0.45), (0, -0.45), (0.45, 0), (-0.45, 0))  # boxes moved this far have missed


def mean_box_size(scenes: Sequence[TrainingScene]) -> BoxCells:
    sizes = [i.box[2:] - i.box[:2] for scene in scenes for i in scene.instances if i.wanted]
    if not sizes:
        raise InputError("no object is seen whole; label some that the frame does not cut")
    width, height = (2 * (np.mean(sizes, axis=0) // (2 * CELL)).astype(int) + 1).tolist()
    return min(height, MAX_SIDE - 1), min(width, MAX_SIDE - 1)


def learn_mask(batch: SceneBatch, size: BoxCells) -> Mask:
    """Weigh the sub-boxes by logistic regression, of true boxes against near misses and peaks."""
    rows, cols = (_sub_box_sides(side) for side in size)
    mask = Mask(rows, cols, np.pad(np.ones((len(rows) - 3, len(cols) - 3), np.int8), 1))
    last = batch.grid.rows - 1, batch.grid.cols - 1

    def samples(scene: TrainingScene, sums: np.ndarray, applied: MaskFilter) -> list[np.ndarray]:
        centres = wanted_centres(scene)
        aside = (centres[:, None] + np.multiply(ASIDE, size)).reshape(-1, 2).clip(0, last)
        others = [*aside.astype(int).tolist(), *(peak[:2] for peak in find_peaks(sums, size, 0))]
        false = [(y, x) for y, x in others if _overlap(scene, y, x, size)[1] < 0.8 * MIN_IOU]
        labelled = [(place, 1) for place in centres] + [(place, 0) for place in false]
        return [np.r_[true, applied.sub_boxes(*place).ravel()] for place, true in labelled]

    table: list[np.ndarray] = []
    for _ in range(ROUNDS):
        table += itertools.chain.from_iterable(_filter_all(batch, mask, samples))
        true, sums = np.hsplit(np.array(table), [1])
        if true.all() or not sums.any():
            break
        estimator = LogisticRegression(C=0.1, max_iter=300).fit(sums / sums.std(), true[:, 0])
        weights = estimator.coef_.reshape(mask.weights.shape)
        mask = Mask(rows, cols, np.rint(127 * weights / abs(weights).max()).astype(np.int8))
    return mask


def calibrate(batch: SceneBatch, mask: Mask, size: BoxCells, criterion: RocCriterion) -> Aggregator:
    """A peak at the threshold that the criterion takes from their ROC curve scores 0.5."""

    def labelled_peaks(
        scene: TrainingScene, sums: np.ndarray, _: MaskFilter
    ) -> list[tuple[int, bool]]:
        peaks = []
        for row, col, total in find_peaks(sums, size, 0):
            best, overlap = _overlap(scene, row, col, size)
            if overlap < 0.2 or (best and best.wanted):
                peaks.append((total, overlap >= MIN_IOU))
        return peaks

    peaks = list(itertools.chain.from_iterable(_filter_all(batch, mask, labelled_peaks)))
    sums, is_correct = np.reshape(peaks, (-1, 2)).T.astype(float)
    if not is_correct.any():
        raise InputError("no object stands out from its images; check that the labels fit them")
    return Aggregator(mask, *fit_scores(sums, is_correct, criterion))


def fit_scores(
    sums: np.ndarray, is_correct: np.ndarray, criterion: RocCriterion
) -> tuple[float, float]:
    """The threshold, halfway to the next peak below, and the likeliest slope through it."""
    roc = WeightedRoc.of(sums, is_correct, 1 - is_correct)
    point = max(criterion.point(roc), 1)  # a detector that finds nothing is of no use
    threshold = float(np.r_[roc.thresholds, 0][point : point + 2].mean())
    # The prior keeps the slope finite where no peak is on the wrong side.
    (slope,) = fit_logistic(sums[:, None] / threshold - 1, is_correct, 1, [0], 0.04, [(1, 50)])
    return threshold, float(slope / threshold)


def _sub_box_sides(side: int) -> np.ndarray:
    count = min(SUB_BOXES, side)
    sides = np.floor(np.arange(-1, count + 2) * side / count + 0.5) - side // 2
    return sides.astype(np.int16)


def _overlap(
    scene: TrainingScene, row: int, col: int, size: BoxCells
) -> tuple[Instance | None, float]:
    return scene.best_match(np.array(box_at(row, col, size), float))


def _filter_all(
    batch: SceneBatch, mask: Mask, read: Callable[[TrainingScene, np.ndarray, MaskFilter], T]
) -> list[T]:
    filters: dict[TreeLevel, MaskFilter] = {}  # each thread has its own level

    def run(number: int, level: TreeLevel) -> T:
        if level not in filters:
            filters[level] = MaskFilter(mask, level.grid)
        return read(batch.scenes[number], level.sums(filters[level]), filters[level])

    return batch.map(run)
