"""Fitting float networks with Muon (Jordan et al.), which needs few steps."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from wiry_detector.training.base import PresetSettings, TrainingContext
from wiry_detector.training.networks.float_network import Batch, FloatNetwork

N_SHARDS = 2  # fixed, so that sums are taken in the same order on any number of threads
MOMENTUM = 0.9
WARM_UP, DECAY = 0.03, 0.8  # shares of the steps

# Runs a shard's batches forward and backward, given its number and the step's.
Accumulate = Callable[[int, int, np.random.Generator], None]


class LayerOptimiser:
    """Steps along the momentum with all its singular values made equal.

    `units` are each weight's: its channel's spread over that of the channel which it reads.
    """

    def __init__(self, layer: np.ndarray, gradients: list[np.ndarray], units: np.ndarray) -> None:
        self.layer, self._gradients, self._units = layer, gradients, units.astype(np.float32)
        self._momentum = np.zeros_like(layer)

    def step(self, rate: float) -> None:
        # Never quite zero: a dead unit's momentum would decay into slow denormal numbers.
        gradient = sum(self._gradients) * self._units + np.float32(1e-12)
        for own in self._gradients:
            own.fill(0)
        self._momentum = MOMENTUM * self._momentum + gradient
        update = MOMENTUM * self._momentum + gradient
        is_tall = len(update) > update.shape[1]
        direction = orthogonalised(update) if is_tall else orthogonalised(update.T).T
        size = 0.2 * math.sqrt(max(update.shape))  # that of Adam's steps, so that its rates suit
        self.layer -= rate * size * self._units * direction


def orthogonalised(tall: np.ndarray) -> np.ndarray:
    """The matrix with its singular values near 1, by Newton-Schulz steps on its Gram matrix."""
    gram = tall.T @ tall
    identity = np.eye(len(gram), dtype=np.float32)
    energy = gram.trace() + np.float32(1e-12)
    gram, whitener = gram / energy + np.float32(1e-6) * identity, identity / np.sqrt(energy)
    for _ in range(4):
        factor = 3.4445 * identity + gram @ (2.0315 * gram - 4.775 * identity)
        gram, whitener = factor @ gram @ factor, whitener @ factor
    return tall @ whitener


def optimise(
    context: TrainingContext[PresetSettings],
    name: str,
    batches: Sequence[Batch],
    accumulate: Accumulate,
    n_steps: int,
    rate: float,
) -> None:
    """Change the networks of `batches` in place, with a short warm-up and a linear decay."""
    randoms = [context.random(name, shard) for shard in range(N_SHARDS)]
    optimisers: list[LayerOptimiser] = []

    def run_shard(step: int, shard: int, _thread: int) -> None:
        accumulate(shard, step, randoms[shard])

    def update(pace: float, optimiser: LayerOptimiser, _thread: int) -> None:
        optimiser.step(pace)

    for step in range(n_steps):
        done = step / n_steps
        if step % 20 == 0:
            context.report(name, done)
        context.workers.map(partial(run_shard, step), range(N_SHARDS))
        optimisers = optimisers or _optimisers(batches)
        pace = rate * min((step + 1) / (WARM_UP * n_steps), 1, (1 - done) / DECAY)
        context.workers.map(partial(update, pace), optimisers)


def _optimisers(batches: Sequence[Batch]) -> list[LayerOptimiser]:
    """The batches that have run show each channel's spread."""
    by_network: dict[FloatNetwork, list[Batch]] = {}
    for batch in (one for one in batches if one.value(0).any()):
        by_network.setdefault(batch.network, []).append(batch)
    optimisers = []
    for network, own in by_network.items():
        graph = network.graph
        spreads = [_spreads(own, number) for number in range(len(graph.shapes))]
        for number, layer in network.layers.items():
            operation = graph.operations[number - 1]
            read = np.concatenate([spreads[source] for source in operation.sources])
            written = np.ones(len(layer)) if number in graph.outputs else spreads[number]
            taps = np.tile(read if operation.kind == "conv" else read[:, None], operation.size**2)
            units = np.c_[written[:, None] / taps, written]
            gradients = [one.layer_gradients[number] for one in batches if one.network is network]
            optimisers.append(LayerOptimiser(layer, gradients, units))
    return sorted(optimisers, key=lambda one: -one.layer.size)


def _spreads(batches: Sequence[Batch], number: int) -> np.ndarray:
    """A channel that is silent in these few images may not be in others, hence the floor."""
    squares = np.mean([np.square(one.value(number)).mean((0, 2, 3)) for one in batches], axis=0)
    return np.sqrt(squares + 0.3 * np.median(squares) + 1e-6)
