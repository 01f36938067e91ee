import numpy as np
import pytest

from test import plain
from wiry_detector.kernels.matmul import multiply
from wiry_detector.kernels.network import Architecture, Layer, Network
from wiry_detector.training.cascade import optimizer

EVERY_KIND = Architecture(
    (12, 8, 3),
    (
        Layer("halve4", 0, 16),
        Layer("halve", 1, 32),
        Layer("keep", 2, 32, skip=2),
        Layer("double", 3, 16, skip=1),
        Layer("halve", 3, 48),
        Layer("keep", 4, 16, rectified=False),
        Layer("dense", 5, 16, rectified=False),
    ),
)


@pytest.mark.parametrize("n_rows", [1, 7, 8, 19])
@pytest.mark.parametrize("n_cols", [16, 32, 48, 64, 112])
def test_multiply_matches_numpy(n_rows, n_cols):
    random = np.random.default_rng(0)
    a, b, c, bias = (
        random.normal(size=shape).astype(np.float32)
        for shape in ((n_rows, 5), (5, n_cols), (n_rows, n_cols), n_cols)
    )
    matrices = [
        (m.ravel(), np.arange(len(m)) * m.shape[1], np.arange(m.shape[1])) for m in (a, b, c)
    ]
    expected = a @ b + bias + c
    multiply(*matrices, bias, True, -np.inf)
    np.testing.assert_allclose(c, expected, atol=1e-5)
    multiply(*matrices, bias, False, 0.0)
    np.testing.assert_allclose(c, np.maximum(a @ b + bias, 0), atol=1e-5)


@pytest.fixture
def shard():
    random = np.random.default_rng(1)
    weights = random.normal(0, 0.1, EVERY_KIND.n_weights).astype(np.float32)
    transposed = np.zeros_like(weights)
    blocks = (optimizer.layer_blocks(EVERY_KIND, flat) for flat in (weights, transposed))
    for own in zip(*blocks, strict=True):
        optimizer.LayerOptimizer(*own)  # fills in the transpose
    shard = optimizer.BatchShard(Network(EVERY_KIND, weights), transposed)
    shard.tensor(0)[0][:] = random.normal(size=EVERY_KIND.input_shape)
    shard.forward()
    return shard


def test_forward_matches_its_twin(shard):
    shard.forward()  # again: a skip must not add to what the last run left
    expected = plain.forward(EVERY_KIND.layers, shard.network.weights, shard.tensor(0)[0])
    for number, tensor in enumerate(expected):
        np.testing.assert_allclose(shard.tensor(number)[0], tensor, atol=1e-5)


def test_backward_matches_finite_differences(shard):
    random = np.random.default_rng(2)
    gradients = {n: random.normal(size=EVERY_KIND.shapes[n]) for n in (-2, -1)}
    for number, gradient in gradients.items():
        shard.tensor(number)[1][:] = gradient
    shard.backward()
    assert not shard.gradients.any()

    def loss(weights):
        tensors = plain.forward(EVERY_KIND.layers, weights, shard.tensor(0)[0])
        return sum((tensors[number] * gradient).sum() for number, gradient in gradients.items())

    weights = shard.network.weights.astype(float)
    for layer in range(len(EVERY_KIND.layers)):
        for part in (slice(0, -1), -1):  # the matrix, then the biases
            step = np.zeros_like(weights)
            moved = optimizer.layer_blocks(EVERY_KIND, step)[layer][part]
            moved[:] = random.normal(0, 1e-8, moved.shape)
            change = (loss(weights + step) - loss(weights - step)) / 2
            assert shard.weight_gradient @ step == pytest.approx(change, rel=1e-3, abs=0)


def test_a_step_follows_the_sum_of_the_shards_with_even_singular_values():
    random = np.random.default_rng(3)
    first, second = random.normal(size=(2, 41, 16)).astype(np.float32) * np.float32(range(4, 20))
    left, _, right = np.linalg.svd(first + second, full_matrices=False)
    weights, transposed = np.zeros((2, 41, 16), np.float32)
    optimizer.LayerOptimizer(weights, transposed, first, second).step(0, rate=1 / (0.2 * 41**0.5))
    np.testing.assert_allclose(-left.T @ weights @ right.T, np.eye(16), atol=0.35)
    np.testing.assert_array_equal(transposed[:-1].reshape(16, 40), weights[:-1].T)
    assert not first.any() and not second.any()
