"""Gradient descent for the networks, on the same matrix kernel that runs them."""

import math
from collections.abc import Callable

import numpy as np

from wiry_detector.cascade import network as net
from wiry_detector.cascade.matmul import multiply
from wiry_detector.cascade.network import Architecture, Network, aligned_zeros, indices
from wiry_detector.jit import kernel
from wiry_detector.training.workshop import Workshop

N_SHARDS = 2  # fixed, so that sums are taken in the same order on any number of threads
WEIGHT_DECAY = 0.05


class Shard:
    """One part of a batch: buffers for a sample at a time, and the sum of their gradients."""

    def __init__(self, network: Network, transposed: np.ndarray) -> None:
        self.network, self._transposed = network, transposed
        self.values = network.architecture.new_values()
        self.errors = network.architecture.new_values()  # the loss's slope at each value
        self.gradient = aligned_zeros(len(network.weights), np.float32)
        self._views = [
            (
                network.architecture.tensor(self.values, n),
                network.architecture.tensor(self.errors, n),
            )
            for n in range(len(network.architecture.shapes))
        ]

    def tensor(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """One tensor's values and errors."""
        return self._views[number]

    def forward(self) -> None:
        self.network.run(self.values)

    def backward(self) -> None:
        """Add the gradient of the errors that were set on the outputs, and clear them."""
        program = self.network.architecture.program
        _backward(*program, self._transposed, self.values, self.errors, self.gradient)


Lesson = Callable[[Shard, int, np.random.Generator], None]  # shows a shard that many samples


def fit(
    shop: Workshop,
    name: str,
    architecture: Architecture,
    lesson: Lesson,
    n_samples: int,
    batch: int,
    rate: float,
    after_step: Callable[[], None] = lambda: None,
) -> Network:
    """Train by AdamW, with a short warm-up and a linear decay."""
    network = Network(architecture, initial_weights(architecture, shop.random(name)))
    transposed, mean, square = (aligned_zeros(architecture.n_weights, np.float32) for _ in range(3))
    shards = [Shard(network, transposed) for _ in range(N_SHARDS)]
    jobs = [(shard, shop.random(name, n + 1)) for n, shard in enumerate(shards)]
    n_steps = max(n_samples // batch, 1)
    for step in range(n_steps):
        if step % 50 == 0:
            shop.report(name, step / n_steps)
        transpose(architecture, network.weights, transposed)
        shop.workers.map(lambda job, _: lesson(job[0], batch // N_SHARDS, job[1]), jobs)
        schedule = min((step + 1) / (0.03 * n_steps), 1, (1 - step / n_steps) / 0.7)
        unbiased = math.sqrt(1 - 0.99 ** (step + 1)) / (1 - 0.9 ** (step + 1))
        gradients = shards[0].gradient, shards[1].gradient
        _adam_step(network.weights, *gradients, mean, square, rate * schedule, unbiased)
        after_step()
    network.weights[:] = network.weights.astype(np.float16)  # as the model file holds them
    return network


def _matrices(architecture: Architecture, weights: np.ndarray) -> list[np.ndarray]:
    matrices, start = [], 0
    for n_in, n_out in architecture.weight_shapes:
        matrices.append(weights[start : start + n_in * n_out].reshape(n_in, n_out))
        start += (n_in + 1) * n_out
    return matrices


def initial_weights(architecture: Architecture, random: np.random.Generator) -> np.ndarray:
    weights = aligned_zeros(architecture.n_weights, np.float32)
    for layer, matrix in zip(architecture.layers, _matrices(architecture, weights), strict=True):
        gain = 0.1 if not layer.rectified else 0.5 if layer.skip else 2
        matrix[:] = random.normal(0, math.sqrt(gain / len(matrix)), matrix.shape)
    return weights


def transpose(architecture: Architecture, weights: np.ndarray, transposed: np.ndarray) -> None:
    for matrix, target in zip(
        _matrices(architecture, weights), _matrices(architecture, transposed), strict=True
    ):
        target.reshape(matrix.shape[::-1])[:] = matrix.T


@kernel
def _backward(
    table: np.ndarray,
    index: np.ndarray,
    count: np.ndarray,
    transposed: np.ndarray,
    values: np.ndarray,
    errors: np.ndarray,
    gradient: np.ndarray,
) -> None:
    no_bias, one = np.zeros(len(count), np.float32), np.ones(1, np.float32)
    for layer in range(len(table) - 1, -1, -1):
        row = table[layer]
        own = errors[row[net.OUT_START] : row[net.OUT_END]]
        if row[net.RECTIFIED]:
            outputs = values[row[net.OUT_START] :]
            for n in range(len(own)):
                own[n] = own[n] if outputs[n] > 0 else np.float32(0)
        if row[net.SKIP_START] >= 0:
            skipped = errors[row[net.SKIP_START] :]
            for n in range(len(own)):
                skipped[n] += own[n]
        in_rows, in_cols = indices(row, index, net.IN_ROWS), indices(row, index, net.IN_COLS)
        out = (errors, indices(row, index, net.OUT_ROWS), indices(row, index, net.OUT_COLS))
        cols = count[: len(out[2])]
        weights = (gradient, indices(row, index, net.WEIGHT_ROWS), cols)
        multiply((values, in_cols, in_rows), out, weights, no_bias, True, -np.inf)
        ones = (one, count[:1], np.zeros(len(in_rows), np.int64))
        biases = (gradient, row[net.BIAS_START : net.BIAS_START + 1], cols)
        multiply(ones, out, biases, no_bias, True, -np.inf)
        if layer:  # only the first layer reads the input, which needs no gradient
            back = (transposed, indices(row, index, net.TRANSPOSED_ROWS), count)
            multiply(out, back, (errors, in_rows, in_cols), no_bias, True, -np.inf)
        own[:] = 0


@kernel
def _adam_step(
    weights: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: float,
    unbiased: float,
) -> None:
    f32 = np.float32
    kept, step = f32(1 - rate * WEIGHT_DECAY), f32(rate * unbiased)
    for n in range(len(weights)):
        slope = first[n] + second[n] + f32(1e-12)  # never quite zero: denormals are slow
        first[n] = second[n] = 0
        mean[n] = f32(0.9) * mean[n] + f32(0.1) * slope
        square[n] = f32(0.99) * square[n] + f32(0.01) * slope * slope
        weights[n] = kept * weights[n] - step * mean[n] / (np.sqrt(square[n]) + f32(1e-5))
