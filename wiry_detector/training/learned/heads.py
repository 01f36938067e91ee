"""Teaching copies of the shipped heads new classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wiry_detector.kernels.int8.graph import PLANE
from wiry_detector.kernels.int8.network import Int8Network, Quantisation
from wiry_detector.methods.learned.model import LearnedCascade
from wiry_detector.training.base import TrainingContext
from wiry_detector.training.learned.detection_loss import (
    LABELLED,
    PARTLY_LABELLED,
    detection_gradients,
)
from wiry_detector.training.learned.features import EncodedScene, truth_of
from wiry_detector.training.learned.scenes import SHAPE
from wiry_detector.training.learned.settings import LearnedSettings
from wiry_detector.training.networks.float_network import Batch, FloatNetwork
from wiry_detector.training.networks.optimiser import N_SHARDS, optimise
from wiry_detector.training.networks.quantisation import (
    Statistics,
    dequantise,
    quantise,
    statistics,
)

SCENES_A_SHARD = 6
RATE = 8e-3
FIRST_BIAS = -3.0  # of a new class
N_MEASURED = 30  # batches, for the ranges of the 8 bits


class LevelBatches:
    """Some scenes' passes through the heads of several levels, with all their cells as rows."""

    def __init__(
        self,
        heads: Mapping[int, FloatNetwork],
        inputs: Mapping[int, Quantisation],
        strides: Sequence[int],
    ) -> None:
        self._inputs, self.batches, centres = inputs, {}, []
        for level, head in heads.items():
            stride = strides[level]
            shape = [-(-side // stride) for side in SHAPE]
            self.batches[level] = Batch(head, SCENES_A_SHARD, *shape)
            y, x = (np.indices(shape).reshape(2, -1) + 0.5) * stride
            centres.append(np.c_[x, y, np.full(len(x), stride)])
        self.centres = np.vstack(centres)
        self._bounds = np.cumsum(list(map(len, centres)))[:-1]

    def forward(self, scenes: Sequence[EncodedScene]) -> np.ndarray:
        """(scenes, cells, outputs)."""
        levels = []
        for level, batch in self.batches.items():
            for number, scene in enumerate(scenes):
                batch.load(number, scene.features[level], self._inputs[level])
            batch.forward()
            levels.append(batch.outputs())
        return np.concatenate(levels, axis=1)

    def backward(self, gradients: np.ndarray) -> None:
        levels = np.split(gradients, self._bounds, axis=1)
        for batch, own in zip(self.batches.values(), levels, strict=True):
            batch.backward(own)


def any_scenes(scenes: Sequence[EncodedScene], random: np.random.Generator) -> list[EncodedScene]:
    return [scenes[n] for n in random.integers(len(scenes), size=SCENES_A_SHARD)]


def teach_heads(
    context: TrainingContext[LearnedSettings],
    cascade: LearnedCascade,
    classes: Sequence[str],
    scenes: Sequence[EncodedScene],
) -> tuple[Int8Network, ...]:
    """A head for every level. Only those of the scenes' features are trained."""
    heads = [_with_new_classes(dequantise(head), len(classes)) for head in cascade.heads]
    inputs = {level: cascade.heads[level].input for level in scenes[0].features}
    taught = {level: heads[level] for level in inputs}
    shards = [LevelBatches(taught, inputs, cascade.strides) for _ in range(N_SHARDS)]

    def accumulate(shard: int, _step: int, random: np.random.Generator) -> None:
        chosen = any_scenes(scenes, random)
        outputs = shards[shard].forward(chosen)
        gradients = np.zeros_like(outputs)
        for (scene, *_), own, out in zip(chosen, outputs, gradients, strict=True):
            coverage = [PARTLY_LABELLED if one in scene.unlabelled else LABELLED for one in classes]
            truth = truth_of(scene, classes)
            detection_gradients(own, shards[shard].centres, truth, np.array(coverage), out)
        shards[shard].backward(gradients)

    batches = [batch for shard in shards for batch in shard.batches.values()]
    n_steps = context.settings.head_samples // (N_SHARDS * SCENES_A_SHARD)
    optimise(context, "heads", batches, accumulate, n_steps, RATE)

    random, measured = context.random("ranges"), {level: list[Statistics]() for level in inputs}
    for _ in range(N_MEASURED):
        shards[0].forward(any_scenes(scenes, random))
        for level, batch in shards[0].batches.items():
            measured[level].append(statistics(batch.tensors()))
    quantised = {level: quantise(heads[level], inputs[level], measured[level]) for level in inputs}
    # The head of a level that is never searched only fills its place.
    return tuple(quantised.get(level, quantised[min(inputs)]) for level in range(len(heads)))


def _with_new_classes(head: FloatNetwork, n_classes: int) -> FloatNetwork:
    graph, number = head.graph, head.graph.outputs[0]
    layer = np.zeros((n_classes + -n_classes % PLANE, head.layers[number].shape[1]), np.float32)
    layer[:, -1] = FIRST_BIAS
    operations = list(graph.operations)
    operations[number - 1] = operations[number - 1]._replace(channels=len(layer))
    return FloatNetwork(replace(graph, operations=tuple(operations)), head.layers | {number: layer})
