"""Each kind of operation's time on one thread, and its share of this processor's measured peak."""

import timeit
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils

from tools.bench import load_detector, print_title, processor
from tools.measuring import report
from wiry_detector.kernels.emitting import Array, Index, emitted, loop
from wiry_detector.kernels.int8.graph import PLANE, Graph
from wiry_detector.kernels.int8.instructions import (
    INSTRUCTIONS,
    LANES,
    PAIRS_TAPS,
    WORDS,
    add_products,
    in_order,
)
from wiry_detector.kernels.int8.network import Int8Network, joined
from wiry_detector.kernels.int8.resizing import Resizer
from wiry_detector.kernels.int8.runner import Runner
from wiry_detector.kernels.jit import in_place_kernel
from wiry_detector.kernels.network import aligned_zeros
from wiry_detector.methods.base.engine import DefaultHeights
from wiry_detector.methods.learned.close_look import SIDE
from wiry_detector.methods.learned.search import input_shape

FRAME, FILTERS = (480, 640), ("conv", "depthwise")
SUMS, TOGETHER = 10, 1 + PAIRS_TAPS
STEP = SUMS * TOGETHER * LANES  # words


def least_seconds(run: Callable[[], object]) -> float:
    """The fastest run is the one that nothing disturbed."""
    return min(timeit.repeat(run, number=1, repeat=50))


@emitted
def _emit_products(builder: Any, words: Array, repeats: Index, length: Index) -> None:
    pixels = words.load(WORDS)
    sums = [cgutils.alloca_once_value(builder, pixels) for _ in range(SUMS)]
    for _ in loop(builder, 0, repeats):
        for first in loop(builder, 0, length, STEP):
            for n, total in enumerate(sums):
                own = (words.load(WORDS, first, (n + k * SUMS) * LANES) for k in range(TOGETHER))
                added = add_products(builder, builder.load(total), *((pixels, one) for one in own))
                builder.store(in_order(builder, added), total)
    for n, total in enumerate(sums):
        words.store(builder.load(total), n * LANES)


@in_place_kernel
def _products(words: np.ndarray, repeats: int) -> None:
    _emit_products((words,), (repeats, len(words)))


@emitted
def _emit_rewrite(builder: Any, words: Array, repeats: Index, length: Index) -> None:
    for _ in loop(builder, 0, repeats):
        for first in loop(builder, 0, length, SUMS * LANES):
            for n in range(0, SUMS * LANES, LANES):
                words.store(in_order(builder, builder.not_(words.load(WORDS, first, n))), first, n)


@in_place_kernel
def _rewrite(words: np.ndarray, repeats: int) -> None:
    _emit_rewrite((words,), (repeats, len(words)))


def peaks() -> tuple[float, float]:
    """Multiply-adds a second, and bytes read and written, with nothing else to do and no cache to
    miss. The products are the fastest that are exact."""
    words, repeats = aligned_zeros(16 * STEP, np.int32), 4000
    words[:], total = np.arange(len(words)), repeats * words.nbytes
    products = total / least_seconds(lambda: _products(words, repeats))
    return products, 2 * total / least_seconds(lambda: _rewrite(words, repeats))


def seconds_of(network: Int8Network, rows: int, cols: int) -> float:
    runner = Runner(network, rows, cols)
    return least_seconds(lambda: runner.run(rows, cols))


def costs_by_kind(network: Int8Network, rows: int, cols: int) -> dict[str, np.ndarray]:
    """Seconds, multiply-adds and bytes, with each operation run as a network of its own."""
    graph, costs = network.graph, defaultdict(lambda: np.zeros(3))
    call = seconds_of(_alone(network, 0), 1, 1)  # Python's share
    for number, operation in enumerate(graph.operations):
        if operation.kind in ("slice", "upsample"):  # which cannot run alone, and cost little
            continue
        before, (channels, after) = graph.shapes[operation.sources[0]], graph.shapes[number + 1]
        size, alone = (
            (-(-rows // before.stride), -(-cols // before.stride)),
            _alone(network, number),
        )
        moved = size[0] * size[1] * graph.channels_read(operation)
        moved += -(-rows // after) * -(-cols // after) * channels
        kind = operation.kind + f" {operation.size}x{operation.size}" * (operation.kind in FILTERS)
        costs[kind] += seconds_of(alone, *size) - call, alone.graph.multiply_adds(*size), moved
    return costs


def _alone(network: Int8Network, number: int) -> Int8Network:
    operation = network.graph.operations[number]
    graph = Graph(network.graph.channels_read(operation), (operation._replace(sources=(0,)),), (1,))
    read = joined(operation, network.quantisations)
    return Int8Network(graph, read, (network.parameters[number],))


def main() -> None:
    cascade = load_detector().models[0].cascade
    shape = input_shape(FRAME, cascade.input_pixels, DefaultHeights(0, 0))
    print_title("The kernels, on one thread")
    print(f"{processor()}; {INSTRUCTIONS} kernels")
    most_products, most_bytes = peaks()
    report("peak: G multiply-adds a second", most_products / 1e9)
    report("peak: GB a second, read and written", most_bytes / 1e9)

    frame, plane = np.ones((*FRAME, 3), np.uint8), np.zeros((*shape, PLANE), np.uint8)
    resizer = Resizer(FRAME, plane)
    costs = {"resize": (least_seconds(lambda: resizer.load(frame)), 0, frame.size + plane.size)}
    networks = {
        "the trunk": (cascade.trunk, shape),
        "the finest head, at every cell": (cascade.heads[0], np.array(shape) // cascade.strides[0]),
        "one close look": (cascade.close_look, (SIDE, SIDE)),
    }
    for name, (network, size) in networks.items():
        costs[name] = seconds_of(network, *size), network.graph.multiply_adds(*size), 0
        if network is cascade.trunk:
            costs |= {f"  its {kind}": own for kind, own in costs_by_kind(network, *size).items()}
    for name, (seconds, products, moved) in costs.items():
        share = (products / most_products if products else moved / most_bytes) / seconds
        peak = "multiply-adds" if products else "bytes"
        print(f"{name:<40}{seconds * 1e3:6.2f} ms {share:5.0%} of the peak of {peak}")


if __name__ == "__main__":
    main()
