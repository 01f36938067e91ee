"""Emits the innermost code of the 8-bit kernels: what is done to one or a few vectors.

A tensor is a run of planes. A plane holds rows x columns pixels of PLANE channels, a byte each, so
a pixel is a word and a vector is some neighbouring pixels, whatever its length. Sums are exact, and
no float product is fused with a sum, so all processors give the same bytes.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from wiry_detector.kernels.emitting import Array, Index, broadcast, either_way, loop
from wiry_detector.kernels.int8.graph import PLANE
from wiry_detector.kernels.int8.instructions import (
    FLOATS,
    LANES,
    PAIRS_TAPS,
    WORD_TAPS,
    WORDS,
    add_products,
    add_tap_products,
    at_least,
    at_most,
    filled,
    in_order,
    load_pixels,
    pick,
    pick_in_blocks,
    saturate,
)

DEPTHWISE_ROWS = 2
# The rows of a plane's table of float32 constants, each with a column for each channel.
SCALE, SLOPE, FLOOR, ZERO, N_CONSTANTS = range(5)
# A conv's words for one plane: each channel's bias, how many taps are paired, then the weights.
N_PAIRED, CONV_HEADER = PLANE, PLANE + 1


class PlaneFilters(NamedTuple):
    """What makes one plane of a result."""

    words: Array
    table: Array
    hardswish: Index


def conv(
    builder: Any,
    sources: list[Array],
    targets: list[Array],
    taps: Array,
    n_taps: Index,
    filters: PlaneFilters,
) -> None:
    """A vector for each target. It reads at each tap's distance from its source."""
    vectors, channels = range(len(targets)), range(PLANE)

    def word(*indices: Index | int) -> Any:
        return broadcast(builder, WORDS, filters.words.item(*indices))

    sums = [[cgutils.alloca_once_value(builder, word(c)) for c in channels] for _ in vectors]

    def add_taps(start: Index | int, stop: Index, together: int) -> None:
        for tap in loop(builder, start, stop, together):
            own = [taps.index(tap, n) for n in range(together)]
            pixels = [[load_pixels(builder, source, one) for one in own] for source in sources]
            for channel in channels:
                weights = [word((tap + n) * PLANE, CONV_HEADER + channel) for n in range(together)]
                for n in vectors:
                    total, factors = sums[n][channel], zip(pixels[n], weights, strict=True)
                    added = add_products(builder, builder.load(total), *factors)
                    builder.store(in_order(builder, added), total)

    if PAIRS_TAPS:
        add_taps(0, filters.words.index(N_PAIRED), 2)
    add_taps(filters.words.index(N_PAIRED) if PAIRS_TAPS else 0, n_taps, 1)

    for hardswish in either_way(filters.hardswish):
        results: list[list[Any]] = [[] for _ in vectors]
        for channel in channels:
            constants = (filters.table.item(n * PLANE + channel) for n in range(N_CONSTANTS))
            constant = [broadcast(builder, FLOATS, one) for one in constants].__getitem__
            for n in vectors:
                total = builder.load(sums[n][channel])
                results[n].append(_requantise(builder, total, hardswish, constant))
        for target, own in zip(targets, results, strict=True):
            target.store(_spread(builder, saturate(builder, own), 0, PLANE))


def depthwise_row_words(size: int) -> int:
    return -(-size // WORD_TAPS)


def depthwise(
    builder: Any,
    source: Array,
    pitch: Index,
    targets: list[Array],
    size: int,
    stride: int,
    filters: PlaneFilters,
) -> None:
    """A vector for each target, one below the other, from windows whose corner is at `source`. The
    words are the biases, then each row's weights."""
    # Four vectors of sums make a vector of bytes. Their blocks lie four source pixels apart.
    firsts = [0, 1, 2, 3] if stride == 1 else [0, 1, LANES // 2, LANES // 2 + 1]
    columns = [block // stride + first for block in range(0, LANES, 4) for first in firsts]
    row_words = depthwise_row_words(size)
    sums = [[per_channel(builder, WORDS, filters.words)] * 4 for _ in targets]
    for y in range(size + stride * (len(targets) - 1)):
        load = functools.cache(functools.partial(load_pixels, builder, source.after(pitch * y)))
        seen_by = [n for n in range(len(targets)) if 0 <= y - stride * n < size]
        for part in range(row_words):
            places = ((1 + (y - stride * n) * row_words + part) * PLANE for n in seen_by)
            weights = [per_channel(builder, WORDS, filters.words.after(at)) for at in places]
            for k, column in enumerate(firsts):
                x = stride * column + part * WORD_TAPS
                inside = x % (PLANE + 1 - WORD_TAPS)  # so that neighbours share a load
                pixels = _spread(builder, load((x - inside) * PLANE), inside, WORD_TAPS)
                for n, own in zip(seen_by, weights, strict=True):
                    total = add_tap_products(builder, sums[n][k], pixels, own)
                    sums[n][k] = in_order(builder, total)

    for hardswish in either_way(filters.hardswish):
        rows = (filters.table.after(n * PLANE) for n in range(N_CONSTANTS))
        constant = [per_channel(builder, FLOATS, row) for row in rows].__getitem__
        for target, totals in zip(targets, sums, strict=True):
            results = [_requantise(builder, total, hardswish, constant) for total in totals]
            pixels = builder.bitcast(saturate(builder, results), WORDS)
            target.store(pick(builder, pixels, pixels, map(columns.index, range(LANES))))


def scaled(builder: Any, pixels: Any, zero: Any, factor: Any) -> Any:
    """Bytes, multiplied about their channels' zero points by factors of at most 1."""
    rounding, results = builder.fadd(zero, filled(FLOATS, 0.5)), []
    for n in range(4):
        centred = builder.fsub(builder.sitofp(_spread(builder, pixels, n, 1), FLOATS), zero)
        results.append(builder.fptosi(builder.fadd(builder.fmul(centred, factor), rounding), WORDS))
    return saturate(builder, results)


def per_channel(builder: Any, kind: Any, array: Array) -> Any:
    """PLANE numbers, in every block."""
    block = array.load(ir.VectorType(kind.element, PLANE))
    return pick(builder, block, block, list(range(PLANE)) * (LANES // PLANE))


def _spread(builder: Any, pixels: Any, first: int, count: int) -> Any:
    """In each block, a word for each channel, filled by `count` pixels from the `first` on."""
    size = 4 // count
    order = [
        None if n % size else PLANE * (first + n // size) + channel
        for channel in range(PLANE)
        for n in range(4)
    ]
    return pick_in_blocks(builder, pixels, order)


def _requantise(builder: Any, sums: Any, hardswish: bool, constant: Callable[[int], Any]) -> Any:
    """From sums to words that still have to saturate. `constant` gives a row of the table."""
    total = builder.sitofp(sums, FLOATS)
    value = builder.fmul(total, constant(SCALE))
    if hardswish:
        ramp = builder.fadd(builder.fmul(total, constant(SLOPE)), filled(FLOATS, 0.5))
        ramp = at_most(builder, at_least(builder, ramp, filled(FLOATS, 0)), filled(FLOATS, 1))
        value = builder.fmul(value, ramp)
    else:
        value = at_least(builder, value, constant(FLOOR))
    return builder.fptosi(builder.fadd(value, constant(ZERO)), WORDS)
