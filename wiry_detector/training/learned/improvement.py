"""Fitting a cascade's classes to a site, while it keeps its answers for the cells it has stored.

Only the heads' last layers change: they read one cell each, so a stored cell is a whole example.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.kernels.int8.network import Int8Network
from wiry_detector.kernels.int8.runner import Runner
from wiry_detector.methods.learned.model import NEVER, LearnedCascade
from wiry_detector.training.augmentation.assets import ObjectAssets
from wiry_detector.training.augmentation.examples import Example
from wiry_detector.training.base import TrainingContext
from wiry_detector.training.learned import rehearsal
from wiry_detector.training.learned.detection_loss import (
    KEPT,
    LABELLED,
    detection_gradients,
    keeping_gradients,
)
from wiry_detector.training.learned.features import EncodedScene, encode_scenes, truth_of
from wiry_detector.training.learned.heads import (
    N_MEASURED,
    SCENES_A_SHARD,
    LevelBatches,
    any_scenes,
)
from wiry_detector.training.learned.scenes import FrameMaker
from wiry_detector.training.learned.settings import LearnedSettings
from wiry_detector.training.networks.float_network import Batch, FloatNetwork, can_learn
from wiry_detector.training.networks.optimiser import N_SHARDS, optimise
from wiry_detector.training.networks.quantisation import (
    Statistics,
    dequantise,
    quantise,
    statistics,
)

RATE = 8e-3
REHEARSED = 480  # cells of each level in a shard's batch
REHEARSAL_WEIGHT = 6.0  # against the site
MAX_SHIFT = 0.8  # of the difference between two cells
CHECKED_SHARE = 0.12  # of the stored cells are not rehearsed, and show what is forgotten
SCENE_SHARE = 0.3  # of the scenes that new classes would get
AS_TAKEN_SHARE = 0.5  # of those are whole frames
SURE = 0.0  # the logit from which a cell stands for an object
N_NEW_CELLS = 256  # of each level join the stored ones


class Rehearsal:
    """One level's stored cells through its changing layers."""

    def __init__(self, network: FloatNetwork, start: Int8Network, cells: np.ndarray) -> None:
        self._cells, self._input = cells[round(CHECKED_SHARE * len(cells)) :], start.input
        self.batch, self._earlier = (
            Batch(one, 1, 1, REHEARSED) for one in (network, dequantise(start))
        )

    def forward(self, random: np.random.Generator) -> list[np.ndarray]:
        """The outputs now, and before."""
        own, one, other = self._cells[random.integers(len(self._cells), size=(3, REHEARSED))]
        # Each is moved by a difference between two others, or they would be learned by heart.
        shifts = (one.astype(np.float32) - other) * random.uniform(0, MAX_SHIFT, (REHEARSED, 1))
        cells = rehearsal.as_planes((own + shifts).clip(0, 255).astype(np.uint8))
        for batch in (self.batch, self._earlier):
            batch.load(0, cells, self._input)
            batch.forward()
        return [self.batch.outputs(), self._earlier.outputs()]


def check_improvable(cascade: LearnedCascade, name: str) -> None:
    for level in _searched_levels(cascade):
        try:
            pointwise = rehearsal.split_head(cascade.heads[level])[1].graph
        except ValueError as error:
            raise InputError(f"--from {name}: its heads are of a kind that cannot learn") from error
        cells = cascade.rehearsal[level] if cascade.rehearsal else np.zeros((0, 0))
        if not (len(cells) and cells.shape[1] == pointwise.input_channels and can_learn(pointwise)):
            raise InputError(
                f"--from {name}: stores no cells to rehearse, so it would forget its classes. "
                "It can only be given new ones"
            )


def _searched_levels(cascade: LearnedCascade) -> list[int]:
    return [level for level, threshold in enumerate(cascade.thresholds) if threshold < NEVER]


def improve(
    context: TrainingContext[LearnedSettings],
    cascade: LearnedCascade,
    labels: Collection[str],
    examples: Sequence[Example],
    assets: Mapping[str, ObjectAssets],
) -> LearnedCascade:
    """`labels` are those of its classes that the examples label."""
    levels = _searched_levels(cascade)
    halves = {level: rehearsal.split_head(cascade.heads[level]) for level in levels}
    scenes = _site_scenes(context, cascade, halves, FrameMaker(examples, assets))
    starts = {level: pointwise for level, (_, pointwise) in halves.items()}
    inputs, classes = {level: one.input for level, one in starts.items()}, cascade.classes
    taught, earlier = ({n: dequantise(one) for n, one in starts.items()} for _ in range(2))
    shards, teachers = (
        [LevelBatches(own, inputs, cascade.strides) for _ in range(N_SHARDS)]
        for own in (taught, earlier)
    )
    rehearsals = [
        {n: Rehearsal(taught[n], starts[n], cascade.rehearsal[n]) for n in levels} for _ in shards
    ]

    def accumulate(shard: int, _step: int, random: np.random.Generator) -> None:
        chosen, centres = any_scenes(scenes, random), shards[shard].centres
        outputs = shards[shard].forward(chosen)
        gradients = keeping_gradients(outputs, teachers[shard].forward(chosen), len(classes))
        for (scene, *_), own, out in zip(chosen, outputs, gradients, strict=True):
            coverage = [
                LABELLED if one in {*labels} - scene.unlabelled else KEPT for one in classes
            ]
            detection_gradients(own, centres, truth_of(scene, classes), np.array(coverage), out)
        shards[shard].backward(gradients)
        for one in rehearsals[shard].values():
            now, before = one.forward(random)
            one.batch.backward(REHEARSAL_WEIGHT * keeping_gradients(now, before, len(classes)))

    batches = [batch for shard in shards for batch in shard.batches.values()]
    batches += [one.batch for shard in rehearsals for one in shard.values()]
    n_steps = context.settings.improvement_samples // (N_SHARDS * SCENES_A_SHARD)
    optimise(context, "improving", batches, accumulate, n_steps, RATE)

    random, measured = context.random("ranges"), {level: list[Statistics]() for level in levels}
    for _ in range(N_MEASURED):
        shards[0].forward(any_scenes(scenes, random))
        for level, own in rehearsals[0].items():
            own.forward(random)
            measured[level] += [
                statistics(one.tensors()) for one in (own.batch, shards[0].batches[level])
            ]
    heads, stored = list(cascade.heads), list(cascade.rehearsal)
    thresholds = cascade.thresholds.copy()
    for level, (spatial, _) in halves.items():
        pointwise = quantise(taught[level], inputs[level], measured[level])
        heads[level] = rehearsal.join_head(spatial, pointwise)
        cells = np.vstack([rehearsal.as_rows(one.features[level]) for one in scenes])
        sure = rehearsal.class_logits(pointwise, cells, len(classes)).max(axis=1) > SURE
        if sure.any():  # the first phase must let through what the second has learned
            objectness = np.concatenate([one.objectness[level].ravel() for one in scenes])
            thresholds[level] = min(thresholds[level], np.quantile(objectness[sure], 0.02))
        new = rehearsal.sample_cells(pointwise, cells, len(classes), N_NEW_CELLS, random)
        stored[level] = np.vstack([stored[level], new])
    return replace(cascade, heads=tuple(heads), thresholds=thresholds, rehearsal=tuple(stored))


def _site_scenes(
    context: TrainingContext[LearnedSettings],
    cascade: LearnedCascade,
    halves: Mapping[int, tuple[Int8Network, Int8Network]],
    maker: FrameMaker,
) -> list[EncodedScene]:
    """With the features that the changing layers read."""
    scenes = encode_scenes(
        context,
        cascade,
        list(halves),
        lambda random: maker.make(random, as_taken=random.random() < AS_TAKEN_SHARE),
        round(SCENE_SHARE * context.settings.scenes),
        "frames",
    )
    for level, (spatial, _) in halves.items():
        runner = Runner(spatial, *scenes[0].features[level].shape[1:3])
        for scene in scenes:
            scene.features[level] = rehearsal.run(runner, scene.features[level])
    return scenes


def remembered(before: LearnedCascade, after: LearnedCascade) -> dict[str, float]:
    """For each class, its chances in the stored cells that were not rehearsed, against before.

    Only the cells that were sure of it count, and none counts for more than it did.
    """
    totals = np.zeros((2, len(before.classes)))
    for level, stored in enumerate(before.rehearsal):
        if len(cells := stored[: round(CHECKED_SHARE * len(stored))]):
            old, new = (
                rehearsal.class_logits(
                    rehearsal.split_head(one.heads[level])[1], cells, totals.shape[1]
                )
                for one in (before, after)
            )
            chances = 1 / (1 + np.exp(-np.stack([old, np.minimum(old, new)])))
            totals += (chances * (old > SURE)).sum(axis=1)
    return {
        name: kept / old for name, old, kept in zip(before.classes, *totals, strict=True) if old
    }
