"""Between float weights and 8 bits, with a scale for each channel."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wiry_detector.kernels.int8.graph import Graph
from wiry_detector.kernels.int8.network import (
    LARGEST_RESULT,
    PAIR_LIMIT,
    Filters,
    GateWeights,
    Int8Network,
    Parameters,
    Quantisation,
    joined,
    pair_sums,
    passed_on,
)
from wiry_detector.training.networks.float_network import FloatNetwork

RANGE_QUANTILE = 0.97  # of the images' extremes: a rare outlier may saturate
LOGIT_RANGE = (-12, 12)

# Each tensor's least, greatest and mean values in one batch: (3, images, channels).
Statistics = list[np.ndarray]


def dequantise(network: Int8Network) -> FloatNetwork:
    layers = {}
    for number, operation in enumerate(network.graph.operations, 1):
        if isinstance(own := network.parameters[number - 1], Filters):
            scale = joined(operation, network.quantisations).scale
            weights = own.weights / (
                scale if operation.kind == "conv" else scale.reshape(-1, 1, 1, 1)
            )
            layer = np.c_[weights.reshape(len(weights), -1), own.bias] * own.step[:, None]
            layers[number] = np.ascontiguousarray(layer, np.float32)
    return FloatNetwork(network.graph, layers)


def statistics(tensors: Iterable[np.ndarray]) -> Statistics:
    return [np.stack([one.min((2, 3)), one.max((2, 3)), one.mean((2, 3))]) for one in tensors]


def quantise(
    network: FloatNetwork,
    first: Quantisation,
    batches: Sequence[Statistics],
    gates: Mapping[int, GateWeights] | None = None,
) -> Int8Network:
    """`batches` are of typical inputs, and `gates` read real values."""
    graph, known, parameters = network.graph, [first], []
    measured = [np.concatenate(tensor, axis=1) for tensor in zip(*batches, strict=True)]
    for number, operation in enumerate(graph.operations, 1):
        scale = joined(operation, known).scale
        own: Parameters = None
        if gates and number in gates:
            squeeze, excite = gates[number]
            own = GateWeights(squeeze * np.r_[scale, 1].astype(np.float32)[:, None], excite)
        elif number in network.layers:
            means = np.concatenate([measured[source][2].mean(0) for source in operation.sources])
            if operation.kind == "depthwise":
                scale, means = scale.reshape(-1, 1, 1, 1), means.reshape(-1, 1, 1, 1)
            output = _covering(*_range(graph, number, *measured[number][:2]))
            own = _filters(network.layers[number], operation.size, scale, means, output)
        parameters.append(own)
        known.append(own.output if isinstance(own, Filters) else passed_on(operation, known))
    return Int8Network(graph, first, tuple(parameters))


def _range(graph: Graph, number: int, lows: np.ndarray, highs: np.ndarray) -> list[np.ndarray]:
    if not any(number in operation.sources for operation in graph.operations):
        return [np.clip(one, *LOGIT_RANGE) for one in (lows.min(0) - 1, highs.max(0) + 1)]
    return [np.quantile(lows, 1 - RANGE_QUANTILE, 0), np.quantile(highs, RANGE_QUANTILE, 0)]


def _covering(low: np.ndarray, high: np.ndarray) -> Quantisation:
    low, high = np.minimum(low, 0), np.maximum(high, 0)
    scale = np.maximum(high - low, 1e-3) / 255
    return Quantisation(scale.astype(np.float32), (-low / scale).round().astype(np.uint8))


def _filters(
    layer: np.ndarray, size: int, scale: np.ndarray, means: np.ndarray, output: Quantisation
) -> Filters:
    weights, bias = layer[:, :-1].reshape(len(layer), size, size, -1) * scale, layer[:, -1]
    step = abs(weights).max(axis=(1, 2, 3)) / 127
    if weights.shape[3] > 1:
        step = np.maximum(step, pair_sums(weights) / (PAIR_LIMIT - 1))
    step = np.maximum(step, abs(bias) / 2**22 + 1e-12).astype(np.float32)
    exact = weights / step[:, None, None, None]
    rounded = exact.round()
    # Rounding the weights shifts the mean result, which the bias takes back.
    bias = bias / step + ((exact - rounded) * means / scale).sum(axis=(1, 2, 3))
    # A channel that was never active has no range, and its sums must still fit 32 bits.
    largest = (255 * abs(rounded).sum(axis=(1, 2, 3)) + abs(bias)) * step
    scale = np.maximum(output.scale, 2 * largest / LARGEST_RESULT).astype(np.float32)
    output = Quantisation(scale, (output.zero * output.scale / scale).round().astype(np.uint8))
    return Filters(rounded.astype(np.int8), bias.round().astype(np.float32), step, output)
