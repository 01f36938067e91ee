"""The structure of an 8-bit network: its operations, and the tensors between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

PLANE = 4  # channels that lie side by side in memory, as a dot-product instruction reads them
MAX_CHANNELS, MAX_OPERATIONS, MAX_STRIDE = 1024, 512, 64

Kind = Literal["conv", "depthwise", "max_pool", "upsample", "gate", "shuffle", "slice"]
Activation = Literal["none", "relu", "hardswish"]
KINDS, ACTIVATIONS = get_args(Kind), get_args(Activation)


class Operation(NamedTuple):
    """Reads its sources' channels end to end. Tensor 0 is the input, and n the nth result.

    `gate` is squeeze-and-excitation, and `shuffle` interleaves the two halves of the channels.
    """

    kind: Kind
    sources: tuple[int, ...]
    channels: int = 0  # of a conv's or a slice's result, or of a gate's hidden layer
    size: int = 1
    stride: int = 1
    activation: Activation = "none"
    start: int = 0  # a slice's first channel


class TensorShape(NamedTuple):
    channels: int
    stride: int  # each side is the input's divided by this, rounded up


@dataclass(frozen=True)
class Graph:
    input_channels: int
    operations: tuple[Operation, ...]
    outputs: tuple[int, ...]

    @cached_property
    def shapes(self) -> list[TensorShape]:
        """Of every tensor. Raises ValueError unless the operations fit together."""
        _require(len(self.operations) <= MAX_OPERATIONS, "has too many operations")
        shapes = [_checked(TensorShape(self.input_channels, 1))]
        for operation in self.operations:
            _require(_are_tensors(operation.sources, shapes), "reads a tensor not yet computed")
            sources = [shapes[source] for source in operation.sources]
            _require(len({source.stride for source in sources}) == 1, "joins unequal tensors")
            joined = TensorShape(sum(source.channels for source in sources), sources[0].stride)
            shapes.append(_checked(_result(operation, _checked(joined))))
        _require(_are_tensors(self.outputs, shapes), "has an output that is no tensor")
        kinds = [self.operations[output - 1].kind for output in self.outputs]
        _require(0 not in self.outputs and "slice" not in kinds, "has an output that is a view")
        return shapes

    def channels_read(self, operation: Operation) -> int:
        return sum(self.shapes[source].channels for source in operation.sources)

    @cached_property
    def is_local(self) -> bool:
        """Whether a result depends only on the pixels within `radius` of its own."""
        return all(one.stride == 1 and one.kind != "gate" for one in self.operations)

    @property
    def radius(self) -> int:
        """How many cells an output sees on each side, if the graph is local."""
        return sum(operation.size // 2 for operation in self.operations)

    def multiply_adds(self, rows: int, cols: int) -> int:
        total = 0
        for operation, (channels, stride) in zip(self.operations, self.shapes[1:], strict=True):
            depth = {"conv": self.channels_read(operation), "depthwise": 1}.get(operation.kind, 0)
            cells = -(-rows // stride) * -(-cols // stride)
            total += cells * channels * depth * operation.size**2
        return total


def _result(operation: Operation, source: TensorShape) -> TensorShape:
    kind, _, channels, size, stride, activation, start = operation
    _require(kind in KINDS and activation in ACTIVATIONS, "has an unknown operation")
    _require(all(type(n) is int and n >= 0 for n in (channels, size, stride, start)), "is garbled")
    windows = {
        "conv": [(1, 1), (3, 1), (3, 2)],
        "depthwise": [(3, 1), (3, 2), (5, 1), (5, 2)],
        "max_pool": [(3, 2)],
    }
    _require((size, stride) in windows.get(kind, [(1, 1)]), "has a window of another size")
    if kind == "upsample":
        return TensorShape(source.channels, source.stride // 2)
    if kind == "slice":
        _require(start % PLANE == 0 and start + channels <= source.channels, "has a bad slice")
    _require(kind != "shuffle" or source.channels % (2 * PLANE) == 0, "has a bad shuffle")
    _require(channels <= MAX_CHANNELS, "has too many channels")
    _require(kind != "gate" or channels > 0, "has a bad gate")
    own = channels if kind in ("conv", "slice") else source.channels
    return TensorShape(own, source.stride * stride)


def _checked(shape: TensorShape) -> TensorShape:
    channels, stride = shape
    fits = type(channels) is int and 0 < channels <= MAX_CHANNELS and channels % PLANE == 0
    _require(fits and 1 <= stride <= MAX_STRIDE, "has a tensor of a bad shape")
    return shape


def _are_tensors(numbers: tuple[int, ...], shapes: list[TensorShape]) -> bool:
    return bool(numbers) and all(type(n) is int and 0 <= n < len(shapes) for n in numbers)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(f"a network {fault}")
