import numpy as np
import pytest

from test import plain
from wiry_detector.kernels.matmul import multiply
from wiry_detector.kernels.network import Architecture, Layer, Network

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


def test_forward_matches_its_twin():
    random = np.random.default_rng(1)
    network = Network(EVERY_KIND, random.normal(0, 0.1, EVERY_KIND.n_weights).astype(np.float32))
    values, image = EVERY_KIND.new_values(), random.normal(size=EVERY_KIND.input_shape)
    EVERY_KIND.tensor(values, 0)[:] = image
    for _ in range(2):  # a skip must not add to what the last run left
        network.run(values)
    for number, tensor in enumerate(plain.forward(EVERY_KIND.layers, network.weights, image)):
        np.testing.assert_allclose(EVERY_KIND.tensor(values, number), tensor, atol=1e-5)
