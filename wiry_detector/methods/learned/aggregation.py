"""The aggregation filter: votes for much the same box become one proposal with one class."""

import math

import numpy as np

from wiry_detector.kernels.jit import in_place_kernel
from wiry_detector.methods.base.boxes import iou

MAX_OBJECTS = 300
# The IoU at which a vote is for the same object. A chair may stand right before a table.
SAME_CLASS, OTHER_CLASS = 0.5, 0.7
AGREEING = 0.6  # the IoU at which a vote also moves the box
CLASS, PEAK, VOTES, N_COLUMNS = range(4, 8)  # a proposal's columns, after its box


def aggregate(votes: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Proposals from rows of a box and class chances, which `order` sorts by their best chance."""
    proposals = np.zeros((min(len(votes), MAX_OBJECTS), N_COLUMNS))
    best, taken = votes[:, 4:].argmax(axis=1), np.zeros(len(votes), bool)
    return proposals[: _aggregate(votes, order, best, taken, proposals)]


@in_place_kernel
def _aggregate(
    votes: np.ndarray, order: np.ndarray, best: np.ndarray, taken: np.ndarray, proposals: np.ndarray
) -> int:
    n_classes, count = votes.shape[1] - 4, 0
    for place in range(len(order)):
        leader = order[place]
        if taken[leader] or count == len(proposals):
            continue
        proposal, box, total, weights = proposals[count], votes[leader, :4], 0.0, 0.0
        for n in order[place:]:
            if taken[n]:
                continue
            overlap = 1.0 if n == leader else iou(box, votes[n, :4])
            taken[n] = overlap > (SAME_CLASS if best[n] == best[leader] else OTHER_CLASS)
            if taken[n] and overlap > AGREEING:
                weight = votes[n, 4 + best[n]] ** 2
                weights += weight
                for side in range(4):
                    proposal[side] += weight * votes[n, side]
                for label in range(n_classes):
                    total += votes[n, 4 + label]
        for side in range(4):
            proposal[side] /= weights
        chance = min(votes[leader, 4 + best[leader]], 0.999)
        proposal[CLASS], proposal[PEAK] = best[leader], math.log(chance / (1 - chance))
        proposal[VOTES] = math.log(total)
        count += 1
    return count
