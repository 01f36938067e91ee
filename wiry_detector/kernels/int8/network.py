"""An 8-bit network's numbers, checked against its graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wiry_detector.kernels.int8.graph import Graph, Operation

# Two neighbouring weights of one sign add up to no more, so that their products fit 16 bits.
PAIR_LIMIT = 128
LARGEST_RESULT = 2.0**30  # before it saturates, a result must fit an int32


class Quantisation(NamedTuple):
    """For each channel, a byte stands for (byte - zero) * scale."""

    scale: np.ndarray  # float32
    zero: np.ndarray  # uint8


class Filters(NamedTuple):
    """A conv or a depthwise layer. Its value is (sum of (byte - zero) * weight + bias) * step."""

    weights: np.ndarray  # int8 (channels, size, size, channels read or 1)
    bias: np.ndarray  # float32, a whole number for each channel
    step: np.ndarray  # float32
    output: Quantisation


class GateWeights(NamedTuple):
    """float32, each with a row for each input and then the biases. Factors are cut to 0 to 1."""

    squeeze: np.ndarray  # reads the means of byte - zero
    excite: np.ndarray


Parameters = Filters | GateWeights | None


@dataclass(frozen=True, eq=False)
class Int8Network:
    """Making one raises ValueError unless kernels can safely run it."""

    graph: Graph
    input: Quantisation
    parameters: tuple[Parameters, ...]  # for each operation

    def __post_init__(self) -> None:
        _check_quantisation(self.input, self.graph.shapes[0].channels)
        layers = zip(self.graph.operations, self.parameters, self.graph.shapes[1:], strict=True)
        for operation, own, shape in layers:
            _check(operation, own, self.graph.channels_read(operation), shape.channels)

    @cached_property
    def quantisations(self) -> list[Quantisation]:
        known = [self.input]
        for operation, own in zip(self.graph.operations, self.parameters, strict=True):
            known.append(own.output if isinstance(own, Filters) else passed_on(operation, known))
        return known


def joined(operation: Operation, known: list[Quantisation]) -> Quantisation:
    """That of the channels which an operation reads."""
    scales, zeros = zip(*(known[source] for source in operation.sources), strict=True)
    return Quantisation(np.concatenate(scales), np.concatenate(zeros))


def passed_on(operation: Operation, known: list[Quantisation]) -> Quantisation:
    """That of an operation without filters, whose channels keep their own."""
    scale, zero = joined(operation, known)
    order = np.arange(len(zero))
    if operation.kind == "slice":
        order = order[operation.start : operation.start + operation.channels]
    elif operation.kind == "shuffle":
        order = order.reshape(2, -1).T.ravel()
    return Quantisation(scale[order], zero[order])


def pair_sums(weights: np.ndarray) -> np.ndarray:
    """For each of a conv's filters, what PAIR_LIMIT bounds."""
    pairs = weights.reshape(len(weights), -1).astype(np.float32)
    return abs(pairs[:, ::2] + pairs[:, 1::2]).max(axis=1)


def _check(operation: Operation, own: Parameters, n_read: int, channels: int) -> None:
    if operation.kind == "gate":
        hidden = operation.channels
        _require(isinstance(own, GateWeights), "gate")
        assert isinstance(own, GateWeights)
        _check_array(own.squeeze, (n_read + 1, hidden), np.float32, -1e6, 1e6)
        _check_array(own.excite, (hidden + 1, n_read), np.float32, -1e6, 1e6)
    elif operation.kind in ("conv", "depthwise"):
        _require(isinstance(own, Filters), "filters")
        assert isinstance(own, Filters)
        depth, size = n_read if operation.kind == "conv" else 1, operation.size
        _check_array(own.weights, (channels, size, size, depth), np.int8, -127, 127)
        _check_array(own.bias, (channels,), np.float32, -(2**23), 2**23)
        _check_array(own.step, (channels,), np.float32, 1e-20, 1e6)
        _check_quantisation(own.output, channels)
        _require((own.bias == own.bias.round()).all(), "bias")
        _require(depth == 1 or pair_sums(own.weights).max() <= PAIR_LIMIT, "pair of weights")
        largest = 255.0 * abs(own.weights).sum(axis=(1, 2, 3)) + abs(own.bias)
        _require((largest * own.step / own.output.scale < LARGEST_RESULT).all(), "scale")
    else:
        _require(own is None, "operation")


def _check_quantisation(quantisation: Quantisation, channels: int) -> None:
    _check_array(quantisation.scale, (channels,), np.float32, 1e-10, 1e6)
    _check_array(quantisation.zero, (channels,), np.uint8, 0, 255)


def _check_array(
    array: np.ndarray, shape: tuple[int, ...], kind: type, low: float, high: float
) -> None:
    _require(array.shape == shape and array.dtype == kind, "shape or number type")
    _require(low <= array.min() and array.max() <= high, "number")


def _require(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise ValueError(f"bad {what} in a network")
