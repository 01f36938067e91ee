"""Gradient descent for the networks, on the same matrix kernel that runs them."""

import functools
import math
from typing import Protocol

import cv2
import numpy as np

from wiry_detector.kernels import network as net
from wiry_detector.kernels.jit import kernel
from wiry_detector.kernels.matmul import multiply
from wiry_detector.kernels.network import Architecture, Network, aligned_zeros, indices
from wiry_detector.training.base import PresetSettings, TrainingContext
from wiry_detector.training.networks.optimiser import MOMENTUM, N_SHARDS, orthogonalised

LEARNING_RATE = 7e-3
WEIGHT_DECAY = 0.1


class BatchShard:
    """One part of a batch: buffers for a sample at a time, and the sum of their gradients."""

    def __init__(self, network: Network, transposed: np.ndarray) -> None:
        self.network, self._transposed = network, transposed
        self.values = network.architecture.new_values()
        self.gradients = network.architecture.new_values()  # of the loss, at each value
        self.weight_gradient = aligned_zeros(len(network.weights), np.float32)
        self._views = [
            (
                network.architecture.tensor(self.values, n),
                network.architecture.tensor(self.gradients, n),
            )
            for n in range(len(network.architecture.shapes))
        ]

    def tensor(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """One tensor's values and gradients."""
        return self._views[number]

    def forward(self) -> None:
        self.network.run(self.values)

    def backward(self) -> None:
        """Propagate the gradients that were set on the outputs to the weights, and clear them."""
        program = self.network.architecture.program
        _backward(program, self._transposed, self.values, self.gradients, self.weight_gradient)


class BatchSource(Protocol):
    def accumulate(self, shard: BatchShard, n_samples: int, random: np.random.Generator) -> None:
        """Run that many samples forward and backward."""

    def after_step(self, network: Network, done: float) -> None:
        """Called after each step, with the share of the training that is done."""


def fit_network(
    context: TrainingContext[PresetSettings],
    name: str,
    architecture: Architecture,
    batches: BatchSource,
    n_samples: int,
    batch: int,
) -> Network:
    """Train with a short warm-up and a linear decay."""
    network = Network(architecture, initial_weights(architecture, context.random(name)))
    transposed = aligned_zeros(architecture.n_weights, np.float32)
    shards = [BatchShard(network, transposed) for _ in range(N_SHARDS)]
    jobs = [(shard, context.random(name, n + 1)) for n, shard in enumerate(shards)]
    flat = (network.weights, transposed, *(shard.weight_gradient for shard in shards))
    blocks = zip(*(layer_blocks(architecture, array) for array in flat), strict=True)
    optimizers = [LayerOptimizer(*own) for own in blocks]
    optimizers.sort(key=lambda optimizer: -optimizer.weights.size)
    n_steps = max(n_samples // batch, 1)
    for step in range(n_steps):
        if step % 50 == 0:
            context.report(name, step / n_steps)
        context.workers.map(
            lambda job, _: batches.accumulate(job[0], batch // N_SHARDS, job[1]), jobs
        )
        rate = LEARNING_RATE * min((step + 1) / (0.02 * n_steps), 1, (1 - step / n_steps) / 0.8)
        context.workers.map(functools.partial(LayerOptimizer.step, rate=rate), optimizers)
        batches.after_step(network, (step + 1) / n_steps)
    network.weights[:] = network.weights.astype(np.float16)  # as the model file holds them
    return network


class LayerOptimizer:
    """Steps along the momentum with all its singular values made equal (Jordan's Muon).

    Each array is a layer's block: its matrix, then its row of biases.
    """

    def __init__(self, weights: np.ndarray, transposed: np.ndarray, *gradients: np.ndarray) -> None:
        self.weights, self._gradients = weights, gradients
        self._transposed = transposed[:-1].reshape(weights.shape[1], -1)
        self._momentum = np.zeros_like(weights)
        cv2.transpose(self.weights[:-1], self._transposed)

    def step(self, _thread: int, rate: float) -> None:
        update = _look_ahead(self._momentum, *self._gradients)
        direction = (
            orthogonalised(update) if len(update) > update.shape[1] else orthogonalised(update.T).T
        )
        size = 0.2 * math.sqrt(max(update.shape))  # that of Adam's steps, so that its rates suit
        cv2.addWeighted(
            self.weights, 1 - rate * WEIGHT_DECAY, direction, -rate * size, 0, self.weights
        )
        cv2.transpose(self.weights[:-1], self._transposed)


def layer_blocks(architecture: Architecture, flat: np.ndarray) -> list[np.ndarray]:
    shapes = [(n_in + 1, n_out) for n_in, n_out in architecture.weight_shapes]
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def initial_weights(architecture: Architecture, random: np.random.Generator) -> np.ndarray:
    weights = aligned_zeros(architecture.n_weights, np.float32)
    for layer, block in zip(architecture.layers, layer_blocks(architecture, weights), strict=True):
        gain = 0.1 if not layer.rectified else 0.5 if layer.skip else 2
        block[:-1] = random.normal(0, math.sqrt(gain / len(block)), block[:-1].shape)
    return weights


@kernel
def _backward(
    program: net.Program,
    transposed: np.ndarray,
    values: np.ndarray,
    gradients: np.ndarray,
    weight_gradient: np.ndarray,
) -> None:
    table, lists, ramp = program
    no_bias, one = np.zeros(len(ramp), np.float32), np.ones(1, np.float32)
    for layer in range(len(table) - 1, -1, -1):
        row = table[layer]
        own = gradients[row[net.OUT_START] : row[net.OUT_END]]
        if row[net.RECTIFIED]:
            outputs = values[row[net.OUT_START] :]
            for n in range(len(own)):
                own[n] = own[n] if outputs[n] > 0 else np.float32(0)
        if row[net.SKIP_START] >= 0:
            skipped = gradients[row[net.SKIP_START] :]
            for n in range(len(own)):
                skipped[n] += own[n]
        in_rows, in_cols = indices(row, lists, net.IN_ROWS), indices(row, lists, net.IN_COLS)
        out = (gradients, indices(row, lists, net.OUT_ROWS), indices(row, lists, net.OUT_COLS))
        cols = ramp[: len(out[2])]
        weights = (weight_gradient, indices(row, lists, net.WEIGHT_ROWS), cols)
        multiply((values, in_cols, in_rows), out, weights, no_bias, True, -np.inf)
        ones = (one, ramp[:1], np.zeros(len(in_rows), np.int64))
        biases = (weight_gradient, row[net.BIAS_START : net.BIAS_START + 1], cols)
        multiply(ones, out, biases, no_bias, True, -np.inf)
        if layer:  # only the first layer reads the input, which needs no gradient
            back = (transposed, indices(row, lists, net.TRANSPOSED_ROWS), ramp)
            multiply(out, back, (gradients, in_rows, in_cols), no_bias, True, -np.inf)
        own[:] = 0


@kernel
def _look_ahead(momentum: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Move the shards' gradients into the momentum, and return Nesterov's gradient."""
    update = np.empty_like(momentum)
    for row in range(len(update)):
        for col in range(update.shape[1]):
            # Never quite zero: a dead unit's momentum would decay into slow denormal numbers.
            gradient = first[row, col] + second[row, col] + np.float32(1e-12)
            first[row, col] = second[row, col] = 0
            momentum[row, col] = np.float32(MOMENTUM) * momentum[row, col] + gradient
            update[row, col] = np.float32(MOMENTUM) * momentum[row, col] + gradient
    return update
