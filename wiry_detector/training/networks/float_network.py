"""An 8-bit network's graph with float weights, and a batch's passes through it and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wiry_detector.kernels.int8.graph import ACTIVATIONS, Graph, Operation
from wiry_detector.kernels.int8.network import Quantisation
from wiry_detector.kernels.network import aligned_zeros
from wiry_detector.kernels.simd import FLOAT_LANES
from wiry_detector.training.networks import planes

LEARNABLE = ("conv", "depthwise")


@dataclass(frozen=True, eq=False)
class FloatNetwork:
    """Each layer's matrix has a row for each channel: its (size, size, read) weights, then a bias.

    `layers` is keyed by the number of the tensor that a layer writes.
    """

    graph: Graph
    layers: dict[int, np.ndarray]


def new_network(graph: Graph, random: np.random.Generator) -> FloatNetwork:
    """Of convolutions, with He's random weights."""
    layers = {}
    for number, one in enumerate(graph.operations, 1):
        count, gain = one.size**2 * graph.channels_read(one), 0.1 if one.activation == "none" else 2
        weights = random.normal(0, (gain / count) ** 0.5, (one.channels, count))
        layers[number] = np.c_[weights, np.zeros(one.channels)].astype(np.float32)
    return FloatNetwork(graph, layers)


def can_learn(graph: Graph) -> bool:
    """Whether `Batch` can run it."""
    return all(
        one.kind in ("conv", "upsample") or (one.kind, one.stride) == ("depthwise", 1)
        for one in graph.operations
    )


class Grid:
    """Where a batch's pixels lie in a plane. `margin` zeros follow each row, and each image."""

    def __init__(self, count: int, rows: int, cols: int, margin: int) -> None:
        self.shape, self.pitch = (count, rows, cols), cols + margin
        self.image_size = (rows + margin) * self.pitch
        self.size = -(-count * self.image_size // planes.RUN) * planes.RUN
        image, y, x = np.indices(self.shape)
        self.pixels = image * self.image_size + y * self.pitch + x
        self.inside = np.zeros(self.size, np.float32)
        self.inside[self.pixels] = 1
        self.ramp = np.arange(self.size)
        guard_lines = -(-margin * (self.pitch + 1) // FLOAT_LANES)
        self.guard = guard_lines * FLOAT_LANES
        # An odd number of lines spreads the planes over all of the cache's sets.
        self.step = ((self.size // FLOAT_LANES + 2 * guard_lines) | 1) * FLOAT_LANES


class Batch:
    """One thread's memory. `backward` adds to `layer_gradients`, for the optimiser to take."""

    def __init__(self, network: FloatNetwork, count: int, rows: int, cols: int) -> None:
        self.network, graph, self._used = network, network.graph, 0
        margins = dict.fromkeys((shape.stride for shape in graph.shapes), 0)
        for operation, shape in zip(graph.operations, graph.shapes[1:], strict=True):
            if operation.stride == 1:
                margins[shape.stride] = max(margins[shape.stride], operation.size // 2)
        grids = {n: Grid(count, -(-rows // n), -(-cols // n), m) for n, m in margins.items()}
        self.grids = [grids[shape.stride] for shape in graph.shapes]
        self.planes = [self.allocate(shape.channels, grids[shape.stride]) for shape in graph.shapes]
        self._steps = [
            (Layer if operation.kind in LEARNABLE else Upsampling)(self, number, operation)
            for number, operation in enumerate(graph.operations, 1)
        ]
        self.values, self.gradients, self.slopes = (
            aligned_zeros(self._used, np.float32) for _ in range(3)
        )
        self.zeros = np.zeros(self.grids[0].size + planes.RUN, np.float32)
        self.layer_gradients = {n: np.zeros_like(layer) for n, layer in network.layers.items()}

    def allocate(self, channels: int, grid: Grid) -> np.ndarray:
        starts = self._used + grid.guard + grid.step * np.arange(channels)
        self._used += grid.step * channels + grid.guard
        return starts

    def load(self, image: int, tensor: np.ndarray, quantisation: Quantisation) -> None:
        """Set one image of the input from contiguous (planes, rows, columns, PLANE) bytes."""
        grid = self.grids[0]
        start = image * grid.image_size
        planes.load_bytes(tensor, *quantisation, self.values, self.planes[0], start, grid.pitch)

    def value(self, number: int) -> np.ndarray:
        """A view of a tensor: (images, channels, rows, columns)."""
        return self._view(self.values, number)

    def gradient(self, number: int) -> np.ndarray:
        return self._view(self.gradients, number)

    def tensors(self) -> list[np.ndarray]:
        return [self.value(number) for number in range(len(self.planes))]

    def outputs(self) -> np.ndarray:
        """Of a graph whose outputs are of one size: (images, cells, all their channels)."""
        joined = np.concatenate([self.value(n) for n in self.network.graph.outputs], axis=1)
        return np.ascontiguousarray(joined.reshape(*joined.shape[:2], -1).swapaxes(1, 2))

    def forward(self) -> None:
        for step in self._steps:
            step.forward(self)

    def backward(self, gradients: np.ndarray | None = None) -> None:
        """Propagate those of `outputs`, or else those that were set on tensors, and clear them."""
        for number in self.network.graph.outputs if gradients is not None else ():
            out = self.gradient(number)
            own, gradients = np.split(np.asarray(gradients), [out.shape[1]], axis=2)
            out[:] = own.swapaxes(1, 2).reshape(out.shape)
        for step in reversed(self._steps):
            step.backward(self)
            planes.clear(self.gradients, step.targets, step.grid.size)

    def _view(self, array: np.ndarray, number: int) -> np.ndarray:
        grid, starts = self.grids[number], self.planes[number]
        shape = grid.shape[0], len(starts), *grid.shape[1:]
        steps = [4 * step for step in (grid.image_size, grid.step, grid.pitch, 1)]
        return np.ndarray(shape, np.float32, array, 4 * starts[0], steps)


class Resampling:
    """Copies each of `sources`' pixels at (rows, cols) to the pixels of `targets`, in `grid`."""

    def __init__(
        self,
        source: Grid,
        sources: np.ndarray,
        grid: Grid,
        targets: np.ndarray,
        places: Sequence[np.ndarray],
    ) -> None:
        self.grid, self.targets, self._sources = grid, targets, sources
        y, x = (
            np.flatnonzero((at >= 0) & (at < source.shape[1 + n])) for n, at in enumerate(places)
        )
        self._from = source.pixels[:, places[0][y, None], places[1][x]].ravel().astype(np.uint32)
        self._to = grid.pixels[:, y[:, None], x].ravel().astype(np.uint32)

    def forward(self, batch: Batch) -> None:
        planes.move(batch.values, self._sources, self._from, self.targets, self._to, False)

    def backward(self, batch: Batch) -> None:
        planes.move(batch.gradients, self.targets, self._to, self._sources, self._from, True)


class Upsampling(Resampling):
    def __init__(self, batch: Batch, number: int, operation: Operation) -> None:
        grid, source = batch.grids[number], batch.grids[operation.sources[0]]
        places = [np.arange(side) // 2 for side in grid.shape[1:]]
        super().__init__(source, _read(batch, operation), grid, batch.planes[number], places)


class Layer:
    """A convolution. One with a stride first copies each tap to planes of its own."""

    def __init__(self, batch: Batch, number: int, operation: Operation) -> None:
        self.grid, self.targets = grid, targets = batch.grids[number], batch.planes[number]
        self._number, self._activation = number, ACTIVATIONS.index(operation.activation)
        self._is_first = operation.sources == (0,)  # the input needs no gradient
        read = _read(batch, operation)
        window = np.indices((operation.size,) * 2).reshape(2, -1).T - operation.size // 2
        offsets, self._taps_apart = window @ (grid.pitch, 1), []
        if operation.stride > 1:
            source, cells = batch.grids[operation.sources[0]], list(map(np.arange, grid.shape[1:]))
            for y, x in window:
                places = operation.stride * cells[0] + y, operation.stride * cells[1] + x
                own = batch.allocate(len(read), grid)
                self._taps_apart.append(Resampling(source, read, grid, own, places))
            read, offsets = (
                np.concatenate([one.targets for one in self._taps_apart]),
                offsets[:1] * 0,
            )
        self._weights = batch.network.layers[number]
        flat, width = self._weights.reshape(-1), self._weights.shape[1]
        rows = width * np.arange(len(targets))
        self._forward, self._read = (flat, rows, np.arange(width - 1)), read
        if operation.kind == "conv":
            self._mix, self._correlate = planes.mix, planes.correlate
            self._taps = (offsets[:, None] + read).ravel()
            self._back_taps = (targets[:, None] - offsets).ravel()
            by_tap = (rows[:, None] + len(read) * np.arange(len(offsets))).ravel()
            self._backward = flat, np.arange(len(read)), by_tap
        else:
            self._mix, self._correlate = planes.filter_each, planes.correlate_each
            self._taps, self._back_taps = read[:, None] + offsets, targets[:, None] - offsets
            self._backward = self._forward

    def forward(self, batch: Batch) -> None:
        for tap in self._taps_apart:
            tap.forward(batch)
        values, ramp, targets = batch.values, self.grid.ramp, self.targets
        taps = values, self._taps, ramp
        self._mix(self._forward, taps, (values, targets, ramp), batch.zeros, False)
        biases = self._weights[:, -1]
        planes.activate(values, batch.slopes, targets, biases, self.grid.inside, self._activation)

    def backward(self, batch: Batch) -> None:
        gradients, totals = batch.gradients, batch.layer_gradients[self._number]
        size, ramp = self.grid.size, self.grid.ramp
        planes.through_activation(gradients, batch.slopes, self.targets, size, totals)
        self._correlate(gradients, self.targets, batch.values, self._taps, size, totals)
        if not self._is_first:
            taps, read = (gradients, self._back_taps, ramp), (gradients, self._read, ramp)
            self._mix(self._backward, taps, read, batch.zeros, not self._taps_apart)
            for tap in self._taps_apart:
                tap.backward(batch)


def _read(batch: Batch, operation: Operation) -> np.ndarray:
    return np.concatenate([batch.planes[source] for source in operation.sources])
