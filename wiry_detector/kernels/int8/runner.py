"""Runs an 8-bit network on inputs of any size up to a given one, allocating nothing."""

import cv2
import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.kernels.int8 import operations
from wiry_detector.kernels.int8.graph import KINDS, PLANE, Graph
from wiry_detector.kernels.int8.instructions import LANES
from wiry_detector.kernels.int8.network import Int8Network
from wiry_detector.kernels.int8.operations import SLACK, SLACK_ROWS, Arrays, Step, run_steps
from wiry_detector.kernels.int8.packing import packed
from wiry_detector.kernels.jit import in_place_kernel
from wiry_detector.kernels.network import aligned_zeros

CACHE_LINE = 64
MAX_MEMORY = 2**30


class Runner:
    """One thread's memory for one network. Tensors share it, so only outputs outlast a run."""

    def __init__(self, network: Int8Network, rows: int, cols: int) -> None:
        self.network, self.largest = network, (rows, cols)
        graph, (words, tables, tap_numbers, starts) = network.graph, packed(network)
        self._planes, size = _allocate(graph, rows, cols)
        planes: list[int] = []
        taps: list[int] = []
        steps, first_taps, reach, copied, floats = [], [], graph.radius, 0, 0
        for number, operation in enumerate(graph.operations, 1):
            kind, sources, channels, window, stride, activation, _ = operation
            read = [plane for source in sources for plane in self._planes[source]]
            before, after = graph.shapes[sources[0]].stride, graph.shapes[number].stride
            pitch = operations.copy_pitch(-(-cols // before))
            length, reach = (-(-rows // before) + window + 2) * pitch, reach - window // 2
            steps.append(Step(
                KINDS.index(kind), window, stride, activation == "hardswish", channels,
                before, after, reach, len(planes), len(read), len(self._planes[number]),
                size, pitch, length, *starts[number - 1].tolist(),
            ))  # fmt: skip
            planes += read + self._planes[number]
            first_taps.append(len(taps))
            if window == 1:
                taps += read
            else:  # only a conv needs the copies of all its planes at once
                copies = [size + n * length for n in range(len(read) if kind == "conv" else 1)]
                window_taps = operations.window_taps(pitch, stride)
                taps += [copy + tap for copy in copies for tap in window_taps]
                copied = max(copied, len(copies) * length)
            floats = max(floats, 2 * len(read) * PLANE + channels + 3 * LANES)
        if size + copied > MAX_MEMORY:
            raise InputError(
                f"the model needs more than 1 GB to search {cols}x{rows} pixels; "
                "raise the lowest height, or use a smaller model"
            )
        self._arrays = Arrays(
            np.array(steps, np.int64),
            np.array(planes, np.int64),
            np.array(taps, np.int32)[tap_numbers + np.repeat(first_taps, np.diff(starts[:, 2]))],
            words,
            tables,
            aligned_zeros(size + copied + 2 * SLACK, np.uint8),
            np.zeros(floats, np.float32),
            np.zeros(2 * rows * (cols // LANES + 1), np.int64),
            np.zeros(((rows + 1) * cols + LANES) * graph.is_local, np.float32),
        )

    def tensor(self, number: int, rows: int, cols: int) -> np.ndarray:
        """A view, (planes, rows, columns, PLANE), of the input or an output at that input size."""
        self._check_size(rows, cols)
        planes, stride = self._planes[number], self.network.graph.shapes[number].stride
        shape = len(planes), -(-rows // stride), -(-cols // stride), PLANE
        steps = planes[1] - planes[0] if len(planes) > 1 else 0, shape[2] * PLANE, PLANE, 1
        return np.ndarray(shape, np.uint8, self._arrays.memory, planes[0], steps)

    def run(self, rows: int, cols: int, wanted: np.ndarray | None = None) -> None:
        """With a mask of `wanted` pixels, the outputs may hold anything elsewhere."""
        self._check_size(rows, cols)
        is_sparse = False
        if wanted is not None and self.network.graph.is_local:
            distances = self._arrays.distances[: rows * cols].reshape(rows, cols)
            unwanted = np.logical_not(wanted).view(np.uint8).reshape(rows, cols)
            cv2.distanceTransform(unwanted, cv2.DIST_C, 3, distances)
            is_sparse = True
        _run(self._arrays, rows, cols, is_sparse)

    def _check_size(self, rows: int, cols: int) -> None:
        if not (0 < rows <= self.largest[0] and 0 < cols <= self.largest[1]):
            raise ValueError(f"{cols} x {rows} is larger than this runner's memory")


def _allocate(graph: Graph, rows: int, cols: int) -> tuple[list[list[int]], int]:
    """Each tensor's planes, and the bytes in all. Reusing dead tensors keeps them in the cache."""
    owners, last_use = [{0}], dict.fromkeys(range(len(graph.shapes)), 0)
    for number, operation in enumerate(graph.operations, 1):
        read = set().union(*(owners[source] for source in operation.sources))
        owners.append(read if operation.kind == "slice" else {number})
        last_use |= dict.fromkeys(read, number)
    last_use |= {owner: len(owners) for output in graph.outputs for owner in owners[output]}
    planes: list[list[int]] = []
    live: list[tuple[int, int, int]] = []
    size = 0
    for number, (channels, stride) in enumerate(graph.shapes):
        operation = graph.operations[number - 1]
        if number and operation.kind == "slice":
            read_planes = [plane for source in operation.sources for plane in planes[source]]
            planes.append(read_planes[operation.start // PLANE :][: channels // PLANE])
            continue
        pixels = (-(-rows // stride) + SLACK_ROWS) * -(-cols // stride)
        # An odd number of lines spreads the planes over all of the cache's sets.
        step = (-(-(pixels * PLANE + SLACK) // CACHE_LINE) | 1) * CACHE_LINE
        live = sorted(block for block in live if last_use[block[2]] >= number)
        start, length = 0, step * channels // PLANE
        for low, high, _ in live:
            if start + length <= low:
                break
            start = high
        live.append((start, start + length, number))
        planes.append(list(range(start, start + length, step)))
        size = max(size, start + length)
    return planes, size


@in_place_kernel
def _run(arrays: Arrays, rows: int, cols: int, is_sparse: bool) -> None:
    run_steps(arrays, (rows, cols, int(is_sparse)))
