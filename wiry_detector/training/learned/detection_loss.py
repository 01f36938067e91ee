"""The gradients of the heads' loss: varifocal for classes, distribution focal and L1 for boxes.

A cell's outputs are its class logits, padded to whole planes, and then 4 x BINS for its box.
"""

import math

import numpy as np

from wiry_detector.kernels.jit import kernel
from wiry_detector.methods.base.boxes import iou
from wiry_detector.methods.learned.model import BINS

COUNTED, LABEL = 4, 5  # columns of the truth, after the box. A label of -1 is every class's.
# What a scene's labels say of a class: nothing, not all of its objects, or all.
KEPT, PARTLY_LABELLED, LABELLED = range(3)
DOUBT = 0.3  # where a class may be unlabelled, a cell that scores higher may well be right
TOP_CELLS = 10
BOX_WEIGHT, SPREAD_WEIGHT, DRIFT_WEIGHT = 2.0, 0.25, 0.1


@kernel
def detection_gradients(
    outputs: np.ndarray,
    centres: np.ndarray,
    truth: np.ndarray,
    coverage: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """For one scene, whose cells are rows. `centres` are x, y and stride. The gradients of KEPT
    classes and of boxes are set only in the cells of objects."""
    n_cells, n_classes, first_side = len(outputs), len(coverage), outputs.shape[1] - 4 * BINS
    qualities, owners = np.zeros(n_cells), np.full(n_cells, -1)
    for number in range(len(truth)):
        if truth[number, COUNTED]:
            _assign(outputs, centres, truth, number, qualities, owners)
    shares, box = np.empty((4, BINS)), np.empty(4)
    for cell in range(n_cells):
        owner, quality = owners[cell], qualities[cell]
        for label in range(n_classes):
            chance = _chance(outputs[cell, label])
            if owner >= 0 and truth[owner, LABEL] == label:
                gradients[cell, label] = quality * (chance - quality)
            elif owner < 0 and _is_excused(centres[cell], truth, label, coverage[label], chance):
                continue
            else:
                gradients[cell, label] = chance**3
        if owner < 0:
            continue
        _decode(outputs[cell, first_side:], centres[cell], shares, box)
        true, stride = truth[owner], centres[cell, 2]
        for side in range(4):
            sign, centre = 1 if side > 1 else -1, centres[cell, side % 2]
            wanted = min(max(sign * (true[side] - centre) / stride, 0.0), BINS - 1.0)
            distance = sign * (box[side] - centre) / stride
            size = max(true[side % 2 + 2] - true[side % 2], stride) / stride
            pull = BOX_WEIGHT * min(max(50 * (distance - wanted) / size, -1.0), 1.0) / size
            for n in range(BINS):
                share, target = shares[side, n], max(1 - abs(wanted - n), 0.0)
                gradient = pull * share * (n - distance) + SPREAD_WEIGHT / 4 * (share - target)
                gradients[cell, first_side + side * BINS + n] = max(quality, 0.3) * gradient


@kernel
def _assign(
    outputs: np.ndarray,
    centres: np.ndarray,
    truth: np.ndarray,
    number: int,
    qualities: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Give an object the cells that already fit it best, and more of them the better they fit."""
    true, first_side = truth[number], outputs.shape[1] - 4 * BINS
    fitness, overlaps = np.zeros(len(outputs)), np.zeros(len(outputs))
    shares, box = np.empty((4, BINS)), np.empty(4)
    for cell in range(len(outputs)):
        if _is_inside(centres[cell], true):
            _decode(outputs[cell, first_side:], centres[cell], shares, box)
            overlaps[cell] = iou(box, true[:4])
            chance = _chance(outputs[cell, int(true[LABEL])])
            fitness[cell] = math.sqrt(chance) * overlaps[cell] ** 4
    best, total = np.empty(TOP_CELLS, np.int64), 0.0
    for place in range(TOP_CELLS):
        best[place] = fitness.argmax()
        if fitness[best[place]] <= 0:
            break
        fitness[best[place]] = 0
        total += overlaps[best[place]]
    for cell in best[: max(int(total), total > 0)]:
        if overlaps[cell] > qualities[cell]:
            qualities[cell], owners[cell] = overlaps[cell], number


@kernel
def _is_excused(
    centre: np.ndarray, truth: np.ndarray, label: int, coverage: int, chance: float
) -> bool:
    for true in truth:
        is_own = true[LABEL] == label or true[LABEL] < 0
        if is_own and not true[COUNTED] and _is_inside(centre, true):
            return True
    return coverage == KEPT or (coverage == PARTLY_LABELLED and chance > DOUBT)


@kernel
def _is_inside(centre: np.ndarray, box: np.ndarray) -> bool:
    """A box narrower than the finest cells that learn still has one."""
    for axis in range(2):
        half = max((box[axis + 2] - box[axis]) / 2, 8.0)
        if abs(centre[axis] - (box[axis] + box[axis + 2]) / 2) > half:
            return False
    return True


@kernel
def _decode(logits: np.ndarray, centre: np.ndarray, shares: np.ndarray, box: np.ndarray) -> None:
    for side in range(4):
        total, moment = 0.0, 0.0
        for n in range(BINS):
            shares[side, n] = math.exp(min(max(logits[side * BINS + n], -30.0), 30.0))
            total, moment = total + shares[side, n], moment + n * shares[side, n]
        for n in range(BINS):
            shares[side, n] /= total
        box[side] = centre[side % 2] + (1 if side > 1 else -1) * centre[2] * moment / total


@kernel
def _chance(logit: float) -> float:
    return 1 / (1 + math.exp(-max(logit, -10.0)))


def keeping_gradients(outputs: np.ndarray, earlier: np.ndarray, n_classes: int) -> np.ndarray:
    """Those that draw cells back to their earlier outputs. A box counts where an object is."""
    chances, wanted = (
        1 / (1 + np.exp(-one[..., :n_classes].clip(-10))) for one in (outputs, earlier)
    )
    gradients = np.zeros_like(outputs)
    gradients[..., :n_classes] = (chances - wanted) * np.maximum(chances, wanted)
    # In an object's cells the other classes' logits are held too, long before they could win.
    best, drift = wanted.max(axis=-1), (outputs - earlier)[..., :n_classes].clip(-2, 2)
    gradients[..., :n_classes] += DRIFT_WEIGHT * best[..., None] ** 2 * drift
    likely = best > 0.1
    sides = [
        np.exp(one[likely, -4 * BINS :].reshape(-1, BINS).clip(-30, 30))
        for one in (outputs, earlier)
    ]
    now, before = ((one / one.sum(axis=1, keepdims=True)).reshape(-1, 4 * BINS) for one in sides)
    gradients[likely, -4 * BINS :] = (now - before) * best[likely][:, None]
    return gradients
