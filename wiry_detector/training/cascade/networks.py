"""Training the proposal classifier and the mask head on the cascade's own proposals."""

import math
from collections.abc import Sequence

import numpy as np

from wiry_detector.kernels.jit import kernel
from wiry_detector.kernels.network import Architecture, Layer, Network
from wiry_detector.methods.base import boxes
from wiry_detector.methods.cascade import mask_head
from wiry_detector.methods.cascade.crop import crop
from wiry_detector.methods.cascade.grid import N_SHARP, SURVIVORS
from wiry_detector.methods.cascade.proposal_classifier import load_planes
from wiry_detector.training.augmentation.examples import Example
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.cascade.box_sampler import BoxSampler, HardNegativeMiner
from wiry_detector.training.cascade.box_samples import (
    SceneBox,
    SearchedScene,
    best_match,
    box_loss_gradients,
)
from wiry_detector.training.cascade.context import CascadeContext
from wiry_detector.training.cascade.generator import SHAPES
from wiry_detector.training.cascade.optimizer import BatchShard, fit_network

CLASSIFIER_LAYERS = (
    Layer("halve", 0, 32),
    Layer("halve", 1, 32),
    Layer("keep", 2, 32, skip=2),
    Layer("halve", 3, 64),
    Layer("dense", 4, 64),
    Layer("dense", 5, 16, rectified=False),
)
MASK_HEAD_LAYERS = (
    Layer("halve4", 0, 16),
    Layer("halve", 1, 32),
    Layer("keep", 2, 32, skip=2),
    Layer("halve", 3, 48),
    Layer("keep", 4, 48, skip=4),
    Layer("halve", 5, 48),
    Layer("keep", 6, 48, skip=6),
    Layer("dense", 7, 64),
    Layer("double", 7, 48, skip=5),
    Layer("double", 9, 32, skip=3),
    Layer("keep", 10, 16),
    Layer("double", 11, 16, skip=1),
    Layer("halve4", 12, mask_head.BLOCK**2, rectified=False),
    Layer("dense", 8, 16, rectified=False),
)


def train_proposal_classifier(
    context: CascadeContext,
    scenes: Sequence[SearchedScene],
    aspect: float,
    miner: HardNegativeMiner,
) -> Network:
    def forward(shard: BatchShard, searched: SearchedScene, box: np.ndarray) -> float:
        load_planes(searched.planes, box, shard.tensor(0)[0])
        shard.forward()
        outputs, gradients = shard.tensor(-1)
        return box_loss_gradients(outputs[0, 0], box, searched.truth, 1.0, gradients[0, 0])

    architecture = Architecture((*_input_size(aspect, 1024, 8), N_SHARP), CLASSIFIER_LAYERS)
    proposed = [(s, proposal[:4]) for s in scenes for proposal in s.proposals]
    sampler = BoxSampler(
        _true_boxes(scenes), proposed, forward, true_share=0.45, true_jitter=0.16, miner=miner
    )
    return fit_network(
        context, "screen", architecture, sampler, context.settings.screen_samples, batch=96
    )


def train_mask_head(
    context: CascadeContext,
    scenes: Sequence[SearchedScene],
    aspect: float,
    wrong: Sequence[SceneBox],
) -> Network:
    def forward(shard: BatchShard, searched: SearchedScene, box: np.ndarray) -> float:
        pixels = shard.tensor(0)[0]
        mask_head.load_pixels(searched.scene.image, searched.planes[SURVIVORS], box, pixels)
        shard.forward()
        best, overlap = best_match(box, searched.truth)
        coverage = np.zeros((*pixels.shape[:2], 1), np.float32)
        if overlap > 0.45 and searched.truth[best, 4]:
            instance = searched.scene.instances[best]
            rows, cols = instance.window
            view = boxes.widen(box, mask_head.MARGIN) - [cols.start, rows.start] * 2
            crop(instance.coverage[None], view, mask_head.NO_OFFSET, 1 / 255, coverage)
        if coverage.any() or not overlap:  # between the two, it is unclear whose bars to mark
            mask_loss_gradients(*shard.tensor(mask_head.MASK_TENSOR), coverage)
        outputs, gradients = shard.tensor(mask_head.OUTPUT_TENSOR)
        return box_loss_gradients(outputs[0, 0], box, searched.truth, 0.5, gradients[0, 0])

    size = _input_size(aspect, context.settings.outliner_side**2, 16)
    architecture = Architecture((*size, mask_head.N_INPUTS), MASK_HEAD_LAYERS)
    sampler = BoxSampler(_true_boxes(scenes), wrong, forward, true_share=0.65, true_jitter=0.07)
    return fit_network(
        context, "outliner", architecture, sampler, context.settings.outliner_samples, batch=16
    )


def median_aspect(examples: Sequence[Example], rendered: Sequence[TrainingScene]) -> float:
    """The objects' width against their height."""
    sizes = [c.size for example in examples for c in example.cutouts if not c.crowd]
    largest = (scene for scene in rendered if scene.shape == SHAPES[0])
    sizes += [i.box[2:] - i.box[:2] for scene in largest for i in scene.instances if i.wanted]
    return float(np.median([width / height for width, height in sizes]))


def _true_boxes(scenes: Sequence[SearchedScene]) -> list[SceneBox]:
    """Only objects that the cascade proposes: the rest can hardly be seen, and teach guessing."""
    return [(searched, box) for searched in scenes for box, _ in searched.proposed_objects]


def _input_size(aspect: float, area: int, multiple: int) -> tuple[int, int]:
    """The height and width of about that area whose ratio suits objects `aspect` wide to 1 tall."""
    ratio = math.sqrt(min(max(aspect, 1 / 4), 4))
    width = multiple * round(math.sqrt(area) * ratio / multiple)
    return multiple * round(area / width / multiple), width


@kernel
def mask_loss_gradients(blocks: np.ndarray, gradients: np.ndarray, coverage: np.ndarray) -> None:
    """Set the gradients of the cross-entropy of every pixel."""
    height, width, _ = coverage.shape
    block, weight = mask_head.BLOCK, np.float32(25 / (height * width))
    for y in range(height):
        for x in range(width):
            at = y // block, x // block, y % block * block + x % block
            # A bar thinner than a pixel covers less than half of any, and must still be marked.
            wanted = min(max((coverage[y, x, 0] - 0.15) / 0.5, 0.0), 1.0)
            probability = 1 / (1 + np.exp(-max(blocks[at], np.float32(-20))))
            gradients[at] = weight * (probability - wanted) * (1 + wanted)
