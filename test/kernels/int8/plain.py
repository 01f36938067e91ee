"""Slow and obvious twins of the 8-bit kernels, and random networks to compare them on."""

import numpy as np

from wiry_detector.kernels.int8.graph import PLANE
from wiry_detector.kernels.int8.network import (
    Filters,
    GateWeights,
    Int8Network,
    Quantisation,
    joined,
)
from wiry_detector.kernels.int8.runner import Runner

F = np.float32


def random_network(graph, random, extreme=False):
    """With `extreme`, neighbouring weights add up to their limit, or to just about half of it."""
    parameters = []
    for operation, (channels, _) in zip(graph.operations, graph.shapes[1:], strict=True):
        read, size, own = graph.channels_read(operation), operation.size, None
        if operation.kind == "gate":
            squeeze = random.normal(0, 0.02 / read**0.5, (read + 1, operation.channels))
            excite = random.normal(0, 0.2, (operation.channels + 1, read))
            excite[-1] += 0.6
            own = GateWeights(squeeze.astype(F), excite.astype(F))
        elif operation.kind in ("conv", "depthwise"):
            shape = channels, size, size, read if operation.kind == "conv" else 1
            most = 64 if operation.kind == "conv" else 127
            weights = random.integers(-most, most + 1, shape)
            if extreme:
                weights = most * random.choice((-1, 1), shape)
            if operation.kind == "conv":  # so that some of its taps can be paired, and some cannot
                weights[PLANE:] = weights[PLANE:] // 2 + (random.random(shape) < 0.02)[PLANE:]
            spread = 60 * weights.std() * weights[0].size ** 0.5
            bias = random.normal(0, spread / 2, channels).round()
            step = random.uniform(1, 3, channels) / spread
            output = _quantisation(channels, random)
            own = Filters(weights.astype(np.int8), bias.astype(F), step.astype(F), output)
        parameters.append(own)
    return Int8Network(graph, _quantisation(graph.input_channels, random), tuple(parameters))


def _quantisation(channels, random):
    scale, zero = random.uniform(0.01, 0.04, channels), random.integers(0, 160, channels)
    return Quantisation(scale.astype(F), zero.astype(np.uint8))


def kernel_outputs(network, image, runner=None, wanted=None):
    rows, cols, _ = image.shape
    runner = runner or Runner(network, rows, cols)
    runner.tensor(0, rows, cols)[:] = image.reshape(rows, cols, -1, PLANE).transpose(2, 0, 1, 3)
    runner.run(rows, cols, wanted)
    return [np.dstack(list(runner.tensor(n, rows, cols))) for n in network.graph.outputs]


def plain_outputs(network, image):
    tensors, graph = [image], network.graph
    for operation, own in zip(graph.operations, network.parameters, strict=True):
        x = np.dstack([tensors[source] for source in operation.sources])
        zero = joined(operation, network.quantisations).zero.astype(int)
        if operation.kind == "slice":
            x = x[..., operation.start : operation.start + operation.channels]
        elif operation.kind == "shuffle":
            x = np.stack(np.split(x, 2, axis=2), axis=3).reshape(x.shape)
        elif operation.kind == "upsample":
            rows, cols = -(-np.array(image.shape[:2]) // graph.shapes[len(tensors)].stride)
            x = x.repeat(2, 0).repeat(2, 1)[:rows, :cols]
        elif operation.kind == "max_pool":
            x = _windows(x, 3, 2).max(axis=(3, 4))
        elif operation.kind == "gate":
            x = _gate(x, zero.astype(F), own)
        else:
            x = _filter(_windows(x - zero, operation.size, operation.stride), operation, own)
        tensors.append(x)
    return [tensors[output] for output in graph.outputs]


def _windows(x, size, stride):
    padded = np.pad(x, ((size // 2,) * 2, (size // 2,) * 2, (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (0, 1))
    return windows[::stride, ::stride]


def _filter(windows, operation, own):
    if operation.kind == "conv":
        sums = np.einsum("yxcij,oijc->yxo", windows, own.weights.astype(int))
    else:
        sums = np.einsum("yxcij,cij->yxc", windows, own.weights[..., 0].astype(int))
    total = (sums + own.bias.astype(int)).astype(F)
    value = total * (own.step / own.output.scale)
    if operation.activation == "relu":
        value = value.clip(0)
    elif operation.activation == "hardswish":
        value = value * (total * (own.step / F(6)) + F(0.5)).clip(0, 1)
    return _bytes(value, own.output.zero.astype(F))


def _gate(x, zero, own):
    values = x.sum(axis=(0, 1)).astype(F) / F(x.shape[0] * x.shape[1]) - zero
    for matrix, most in ((own.squeeze, np.inf), (own.excite, 1)):
        total = np.zeros(matrix.shape[1], F)
        for value, row in zip(values, matrix, strict=False):
            total += value * row
        values = (total + matrix[-1]).clip(0, most)
    return _bytes((x - zero) * values, zero)


def _bytes(value, zero):
    return (value + (zero + F(0.5))).clip(0, 255).astype(np.uint8)


def plain_resize(image, rows, cols):
    def blend(values, count, is_across):
        places = ((np.arange(count) + 0.5) * (1 / (count / len(values))) - 0.5).astype(F)
        if is_across:
            places = places.clip(0, len(values) - 1)
        first = np.floor(places)
        for index, weight in ((first, 1 - (places - first)), (first + 1, places - first)):
            own = values[index.astype(int).clip(0, len(values) - 1)]
            yield own * (2048 * weight).round().astype(int)[:, None, None]

    level = sum(blend(image.swapaxes(0, 1), cols, True)).swapaxes(0, 1) >> 4
    return (sum(part >> 16 for part in blend(level, rows, False)) + 2) >> 2
