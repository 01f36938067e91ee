"""Slow and obvious twins of the learned cascade's kernels, and a small random cascade."""

import numpy as np
from scipy.special import expit, logit, softmax

from test.drawn import overlap
from test.kernels.int8.plain import random_network
from wiry_detector.kernels.int8.graph import Graph, Operation
from wiry_detector.methods.learned import aggregation
from wiry_detector.methods.learned.cells import MIN_LOGIT
from wiry_detector.methods.learned.close_look import LOGIT_STEPS
from wiry_detector.methods.learned.model import BINS, LearnedCascade, ScoreWeights

TRUNK = Graph(
    4,
    (
        Operation("conv", (0,), 8, 3, 2, "hardswish"),
        Operation("max_pool", (1,), 0, 3, 2),
        Operation("depthwise", (2,), 0, 3, 2),
        Operation("slice", (3,), 4, start=4),
        Operation("gate", (4,), 3),
        Operation("shuffle", (4, 5)),
        Operation("depthwise", (6,), 0, 5, 2, "relu"),
        Operation("upsample", (7,)),
        Operation("conv", (8, 3), 8),
        Operation("conv", (9,), 4),
        Operation("conv", (7,), 4),
    ),
    (9, 7, 10, 11),
)
HEAD = Graph(
    8,
    (
        Operation("depthwise", (0,), 0, 3, 1, "hardswish"),
        Operation("conv", (1,), 8, 3, 1),
        Operation("conv", (2,), 8),
        Operation("conv", (2,), 4 * BINS),
    ),
    (3, 4),
)
CLOSE_LOOK = Graph(4, (Operation("conv", (0,), 4, 3, 2), Operation("conv", (1,), 4, 3, 2)), (1, 2))


def random_cascade(random):
    trunk, *heads, look = (random_network(one, random) for one in (TRUNK, HEAD, HEAD, CLOSE_LOOK))
    weights, classes = ScoreWeights(1, 0.5, 0.05, 0.05), ("a", "b", "c", "d", "e")
    return LearnedCascade(
        classes, 64 * 96, trunk, tuple(heads), look, np.zeros(2), weights, np.zeros(5), 0.1
    )


def values(tensor, quantisation):
    """(rows, columns, channels), from planes of bytes."""
    return (np.dstack(list(tensor)) - quantisation.zero.astype(float)) * quantisation.scale


def cast_votes(alive, stride, logits, side_logits):
    votes = []
    for y, x in np.ndindex(logits.shape[:2]):
        if alive[y, x] and logits[y, x].max() >= MIN_LOGIT:
            distances = softmax(side_logits[y, x].reshape(4, BINS), axis=1) @ np.arange(BINS)
            box = np.tile([x + 0.5, y + 0.5], 2) + distances * [-1, -1, 1, 1]
            votes.append([*(stride * box), *expit(logits[y, x])])
    return votes


def aggregate(votes):
    def iou(one, other):
        return overlap(*([*vote[:2], *(vote[2:4] - vote[:2])] for vote in (one, other)))

    def joins(vote, leader):
        same = vote[4:].argmax() == leader[4:].argmax()
        return iou(vote, leader) > (aggregation.SAME_CLASS if same else aggregation.OTHER_CLASS)

    left, proposals = sorted(votes, key=lambda vote: -vote[4:].max()), []
    while left:
        leader = left[0]
        agreeing = np.array(
            [one for one in left if joins(one, leader) and iou(one, leader) > aggregation.AGREEING]
        )
        box = np.average(agreeing[:, :4], axis=0, weights=agreeing[:, 4:].max(axis=1) ** 2)
        peak, total = logit(min(leader[4:].max(), 0.999)), np.log(agreeing[:, 4:].sum())
        proposals.append([*box, leader[4:].argmax(), peak, total])
        left = [one for one in left if not joins(one, leader)]
    return proposals


def read_outputs(blocks, verdicts, view, box, snap_range):
    """From logits to the bars, the distances to them, the verdict and the clarity."""
    side = 2 * len(blocks)
    logits = blocks.reshape(side // 2, side // 2, 2, 2).transpose(0, 2, 1, 3).reshape(side, side)
    bars = (logits * LOGIT_STEPS + 128.5).clip(0, 255).astype(np.uint8)
    ys, xs = np.nonzero(bars > 128)
    extent = np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])
    corner, size = np.tile(view[:2], 2), np.tile(np.subtract(view[2:], view[:2]), 2)
    shifts = corner + extent * size / side - box
    to_bars = np.where(abs(shifts) < snap_range * np.tile(box[2:] - box[:2], 2), shifts, 0)
    rows, cols = np.indices(bars.shape)
    sampled = (bars[(cols - rows) % 4 == 0] - 128.0) / LOGIT_STEPS
    chances = expit(sampled[sampled >= -2]).clip(0, 0.99)
    clarity = logit((0.5 + (chances**2).sum()) / (1 + chances.sum()))
    return bars, to_bars, verdicts[..., 0].mean(), clarity
