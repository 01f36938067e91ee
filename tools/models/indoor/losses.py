"""The detector's losses: varifocal for classes, and GIoU and distribution focal for boxes.

No shape depends on a value, so that a step can be a CUDA graph.
"""

import torch
from torch.nn import functional

from tools.models.indoor.architecture import BINS, CLASSES
from tools.models.indoor.batches import Truth
from tools.models.indoor.networks import decode_boxes

TOP_CELLS = 10


def overlaps(a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """IoU and GIoU of boxes that broadcast."""
    shared = _area(a[..., :2].maximum(b[..., :2]), a[..., 2:].minimum(b[..., 2:]))
    union = sum(_area(one[..., :2], one[..., 2:]) for one in (a, b)) - shared + 1e-6
    hull = _area(a[..., :2].minimum(b[..., :2]), a[..., 2:].maximum(b[..., 2:])) + 1e-6
    return shared / union, shared / union - (hull - union) / hull


def _area(low: torch.Tensor, high: torch.Tensor) -> torch.Tensor:
    width, height = (high - low).clamp(0).unbind(-1)
    return width * height


@torch.no_grad()
def assign(truth: Truth, scores, predicted, centres, doubted):
    """Each cell's class targets, their weights, and its object's box."""
    boxes, labels, crowd = truth.boxes[:, :, None], truth.labels[..., None], truth.crowd[..., None]
    middles, halves = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]) / 2
    inside = ((centres[:, :2] - middles).abs() < halves.clamp(4.5)).all(-1)  # image, box, cell
    iou = overlaps(boxes, predicted[:, None])[0] * inside
    classes, is_thin = torch.arange(len(CLASSES), device=scores.device), labels == len(CLASSES)

    unjudged = (inside & crowd | is_thin & (iou > 0.3)).float()
    ignored = unjudged.mT @ ((labels == classes) | is_thin).float() > 0
    # Nothing else stands in a known object's own box.
    known = ((iou > 0.6) & ~crowd).any(1)[..., None]
    judged = (truth.complete[:, None] | ~doubted | known) & ~ignored

    best = scores.max(-1)
    own_scores = torch.cat([scores, best.values[..., None]], -1).mT.take_along_dim(labels, 1)
    top = (own_scores.sqrt() * iou**4 * ~crowd).topk(TOP_CELLS)
    counts = iou.topk(TOP_CELLS).values.sum(-1, keepdim=True).clamp(1).floor()
    chosen = (torch.arange(TOP_CELLS, device=scores.device) < counts) & (top.values > 0)
    quality, owner = (iou * torch.zeros_like(inside).scatter(2, top.indices, chosen)).max(1)
    label = truth.labels.gather(1, owner)
    label = label.where(label < len(CLASSES), best.indices)
    targets = quality[..., None] * (label[..., None] == classes)
    return targets, judged | (targets > 0), truth.boxes.take_along_dim(owner[..., None], 1)


def detection_loss(outputs, truth: Truth, centres, doubted) -> dict[str, torch.Tensor]:
    """Where a set does not box a class, a cell is clutter unless it is `doubted` for that class."""
    logits, box_logits, objectness = outputs
    scores, predicted = logits.sigmoid(), decode_boxes(box_logits, centres)
    targets, weights, boxes = assign(truth, scores, predicted, centres, doubted)
    quality = targets.amax(-1)
    focus = torch.where(targets > 0, targets, 0.75 * scores**2) * weights
    errors = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")

    _, giou = overlaps(predicted, boxes)
    points, strides = centres[:, :2], centres[:, 2:]
    sides = torch.cat([points - boxes[..., :2], boxes[..., 2:] - points], -1) / strides
    bins = torch.arange(BINS, device=logits.device)
    shares = (1 - (sides.clamp(0, BINS - 1)[..., None] - bins).abs()).clamp(0)
    spread = -(shares * box_logits.log_softmax(-1)).sum(-1).mean(-1)

    # The first phase learns where the second will find anything.
    found = (scores.amax(-1).maximum(quality) > 0.25).float()
    return {
        "classes": (focus * errors).sum() / (quality > 0).sum().clamp(4 * len(logits)),
        "boxes": (quality * (2 * (1 - giou) + 0.25 * spread)).sum() / quality.sum().clamp(1),
        "objectness": functional.binary_cross_entropy_with_logits(objectness, found),
    }


def seat_loss(outputs, taught, real: torch.Tensor) -> torch.Tensor:
    """Keeps what the starting weights know of real seats, from far more photos than we have."""
    seat = CLASSES.index("seat")
    logits, wanted = outputs[0][..., seat], taught[0][..., seat]
    weights = logits.detach().maximum(wanted).sigmoid() ** 2 * real[:, None]
    classes = functional.smooth_l1_loss(logits, wanted, reduction="none")
    own, its = outputs[1].log_softmax(-1), taught[1].log_softmax(-1)
    sides = (its.exp() * (its - own)).sum(-1).mean(-1) * (wanted > -1)
    return (weights * (classes + sides)).sum() / weights.sum().clamp(len(real))


def score_loss(logits: torch.Tensor, taught: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    """Things that are only somewhat like a ladder are the sole real ladders that there are to learn
    from, so each class's scores in photos should follow the teacher's."""
    weights = logits.detach().maximum(taught).sigmoid() ** 2 * real[:, None, None]
    errors = weights * functional.smooth_l1_loss(logits, taught, reduction="none")
    return (errors.sum((0, 1)) / weights.sum((0, 1)).clamp(len(real))).mean()


def feature_loss(own: torch.Tensor, taught: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The share of a teacher's variance that is not explained. Each image has a weight."""
    errors = (own.float() - taught.float()).square().mean((1, 2, 3))
    variance = taught.float().var((0, 2, 3)).mean()
    return (weights * errors).sum() / (weights.sum().clamp(1) * variance)
