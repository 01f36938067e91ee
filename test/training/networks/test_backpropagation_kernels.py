import numpy as np
import pytest

from test.kernels.int8.plain import kernel_outputs, random_network
from wiry_detector.kernels.int8.graph import Graph, Operation
from wiry_detector.training.networks.float_network import Batch
from wiry_detector.training.networks.optimiser import LayerOptimiser
from wiry_detector.training.networks.quantisation import dequantise, quantise, statistics

EVERY_KIND = Graph(
    4,
    (
        Operation("conv", (0,), 8, 3, 1, "relu"),
        Operation("conv", (1,), 12, 3, 2, "hardswish"),
        Operation("depthwise", (2,), 0, 5, 1, "relu"),
        Operation("depthwise", (3,), 0, 3, 1, "hardswish"),
        Operation("conv", (4,), 4),
        Operation("upsample", (4,)),
        Operation("conv", (6, 1), 8, 3),
    ),
    (7, 5),
)
START = random_network(EVERY_KIND, np.random.default_rng(0))


def plain_tensors(layers, image):
    """Each as (rows, columns, channels)."""
    tensors = [image]
    for number, (kind, sources, _, size, stride, activation, _) in enumerate(
        EVERY_KIND.operations, 1
    ):
        x = np.dstack([tensors[source] for source in sources])
        if kind == "upsample":
            tensors.append(x.repeat(2, 0).repeat(2, 1)[: image.shape[0], : image.shape[1]])
            continue
        padded = np.pad(x, ((size // 2,) * 2, (size // 2,) * 2, (0, 0)))
        windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (0, 1))
        weights = layers[number][:, :-1].reshape(len(layers[number]), size, size, -1)
        sums = "yxcij,oijc->yxo" if kind == "conv" else "yxcij,cijk->yxc"
        x = np.einsum(sums, windows[::stride, ::stride], weights) + layers[number][:, -1]
        factor = {"none": 1, "relu": x > 0, "hardswish": (x / 6 + 0.5).clip(0, 1)}[activation]
        tensors.append(x * factor)
    return tensors


def loaded(count, rows, cols):
    """A batch that has run, its images' bytes, and their values."""
    images = np.random.default_rng(1).integers(0, 256, (count, rows, cols, 4), np.uint8)
    batch = Batch(dequantise(START), count, rows, cols)
    for number, image in enumerate(images):
        batch.load(number, image[None], START.input)
    batch.forward()
    return batch, images, (images - START.input.zero.astype(float)) * START.input.scale


@pytest.mark.parametrize("size", [(1, 1, 1), (3, 7, 10), (2, 26, 23)])
def test_both_passes_match_a_twin_and_its_finite_differences(size):
    (batch, _, images), random = loaded(*size), np.random.default_rng(2)
    layers = {number: layer.astype(float) for number, layer in batch.network.layers.items()}
    wanted = {n: random.normal(size=batch.value(n).shape) for n in EVERY_KIND.outputs}
    for _ in range(2):  # the second must not meet anything that the first left
        batch.forward()
        for number, gradient in wanted.items():
            batch.gradient(number)[:] = gradient
        batch.backward()
    for place, image in enumerate(images):
        for own, tensor in zip(batch.tensors(), plain_tensors(layers, image), strict=True):
            np.testing.assert_allclose(own[place].transpose(1, 2, 0), tensor, atol=1e-3)

    def loss(changed):
        tensors = [plain_tensors(layers | changed, image) for image in images]
        outputs = {n: np.array([own[n] for own in tensors]).transpose(0, 3, 1, 2) for n in wanted}
        return sum((outputs[n] * gradient).sum() for n, gradient in wanted.items())

    for number, layer in layers.items():
        for part in (slice(0, -1), -1):  # the weights, then the biases
            step = np.zeros_like(layer)
            step[:, part] = random.normal(0, 1e-8, step[:, part].shape)
            change = loss({number: layer + step}) - loss({number: layer - step})
            assert (batch.layer_gradients[number] * step).sum() == pytest.approx(change, 2e-3, 0)


def test_8_bits_give_nearly_what_the_floats_do():
    batch, images, _ = loaded(8, 12, 16)
    network = quantise(batch.network, START.input, [statistics(batch.tensors())])
    for number, output in zip(EVERY_KIND.outputs, kernel_outputs(network, images[0]), strict=True):
        scale, zero = network.quantisations[number]
        exact = batch.value(number)[0].transpose(1, 2, 0).clip(-12, 12)
        assert abs((output - zero.astype(float)) * scale - exact).mean() < 0.03 * exact.std()


def test_a_channel_that_is_never_active_is_quantised():
    batch, *_ = loaded(2, 8, 8)
    batch.network.layers[1][0] *= 1000
    batch.network.layers[1][0, -1] = -1e5
    batch.forward()
    assert quantise(batch.network, START.input, [statistics(batch.tensors())]).graph == EVERY_KIND


def test_a_step_follows_the_sum_of_the_shards_with_even_singular_values():
    random = np.random.default_rng(3)
    first, second = random.normal(size=(2, 41, 16)).astype(np.float32) * np.float32(range(4, 20))
    left, _, right = np.linalg.svd(first + second, full_matrices=False)
    layer = np.zeros((41, 16), np.float32)
    LayerOptimiser(layer, [first, second], np.ones_like(layer)).step(1 / (0.2 * 41**0.5))
    np.testing.assert_allclose(-left.T @ layer @ right.T, np.eye(16), atol=0.35)
    assert not first.any() and not second.any()
