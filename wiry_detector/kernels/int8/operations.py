"""Emits each operation of a graph, on planes that lie anywhere in one array of bytes.

Vectors are read and written a little past a plane's end, so each plane is followed by SLACK_ROWS
and SLACK bytes. What overruns a row, the next row overwrites.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from wiry_detector.kernels.emitting import Array, Index, broadcast, either_way, emitted, loop, when
from wiry_detector.kernels.int8 import tiles
from wiry_detector.kernels.int8.graph import KINDS, PLANE
from wiry_detector.kernels.int8.instructions import (
    BYTES,
    CONV_VECTORS,
    FLOATS,
    I8,
    I32,
    LANES,
    WORDS,
    at_least,
    at_most,
    filled,
    pick,
)
from wiry_detector.kernels.int8.tiles import CONV_HEADER, DEPTHWISE_ROWS, N_CONSTANTS, PlaneFilters

SLACK_ROWS, SLACK = 1, 128
VECTOR = LANES * PLANE  # bytes
CACHED_BYTES = 8192  # of a conv's input, which every plane of its result reads again


class Arrays(NamedTuple):
    """All that a network's run reads and writes."""

    steps: Any  # int64: a Step for each operation
    planes: Any  # int64: where each starts in the memory
    taps: Any  # int32: where each of the packed taps lies in the memory
    words: Any  # int32, as packed
    tables: Any  # float32, as packed
    memory: Any  # uint8
    floats: Any  # float32: a gate's means, hidden layer and factors, each with a vector to spare
    places: Any  # int64: for each tile, where it reads and where it writes
    distances: Any  # float32: from each pixel to the nearest whose result is wanted


class Step(NamedTuple):
    kind: Any
    size: Any
    stride: Any
    hardswish: Any
    channels: Any
    source_stride: Any
    target_stride: Any
    reach: Any  # how far from a wanted pixel its result is needed
    first_plane: Any
    n_sources: Any
    n_targets: Any
    copies: Any  # where planes are copied, to give windows a border
    pitch: Any  # the bytes in a row of a copy
    copy_length: Any
    first_word: Any
    first_float: Any
    first_tap: Any


def copy_pitch(cols: int) -> int:
    return (cols + cols % 2) * PLANE + 2 * VECTOR


def window_taps(pitch: int, stride: int) -> list[int]:
    """Where the first 3 x 3 window reads a copy."""
    across = (-PLANE, 0, PLANE) if stride == 1 else (pitch // 2 - PLANE, 0, pitch // 2)
    return [VECTOR + y * pitch + x for y in range(3) for x in across]


@emitted
def run_steps(builder: Any, *given: Any) -> None:
    """Takes the Arrays, the input's size, and whether the distances hold."""
    arrays, (height, width, is_sparse) = Arrays(*given[:-3]), given[-3:]
    n_fields = len(Step._fields)
    for first in loop(builder, 0, Index(builder, arrays.steps.size), n_fields):
        step = Step(*(arrays.steps.index(first, n) for n in range(n_fields)))
        emitter = _Emitter(builder, arrays, step, height, width, is_sparse)
        for number, kind in enumerate(KINDS):
            if kind != "slice":  # which only renames planes
                with when(step.kind.equals(number)):
                    getattr(emitter, kind)()


class _Emitter:
    """Has a method for each kind of operation."""

    def __init__(
        self,
        builder: Any,
        arrays: Arrays,
        step: Step,
        height: Index,
        width: Index,
        is_sparse: Index,
    ) -> None:
        self.builder, self.arrays, self.step, self.is_sparse = builder, arrays, step, is_sparse
        self.rows, self.cols, self.out_rows, self.out_cols = (
            (side + stride - 1) // stride
            for stride in (step.source_stride, step.target_stride)
            for side in (height, width)
        )
        self.borders: Array = arrays.words.after(step.first_word)
        self.table: Array = arrays.tables.after(step.first_float)
        self.taps: Array = arrays.taps.after(step.first_tap)

    def conv(self) -> None:
        step, builder, memory = self.step, self.builder, self.arrays.memory
        has_window, n_taps = step.size > 1, step.n_sources * step.size * step.size
        for plane in loop(builder, 0, step.n_sources * has_window):
            self._copy(plane, step.copies + plane * step.copy_length, step.stride > 1)
        rows = has_window.choose(self.out_rows, 1)  # with no window, a plane is one long row
        cols = has_window.choose(self.out_cols, self.rows * self.cols)
        count = self._list_tiles(rows, cols, 1, 1)
        cached = Index(builder, cgutils.intp_t(CACHED_BYTES // (CONV_VECTORS * VECTOR))) // n_taps
        block = cached.at_least(1) * CONV_VECTORS
        for start in loop(builder, 0, count, block):
            for plane in loop(builder, 0, step.n_targets):
                target, taps = self._target(plane), self.taps.after(plane * n_taps)
                filters = self._filters(plane, n_taps * PLANE + CONV_HEADER)
                for first in loop(builder, start, count.at_most(start + block), CONV_VECTORS):
                    own = [self._place((first + n).at_most(count - 1)) for n in range(CONV_VECTORS)]
                    sources = [memory.after(read) for read, _ in own]
                    targets = [target.after(written) for _, written in own]
                    tiles.conv(builder, sources, targets, taps, n_taps, filters)

    def depthwise(self) -> None:
        step, builder = self.step, self.builder
        count = self._list_tiles(self.out_rows, self.out_cols, DEPTHWISE_ROWS, step.stride)
        for plane in loop(builder, 0, step.n_targets):
            self._copy(plane, step.copies, None)
            target = self._target(plane)
            for size, stride in self._windows():
                corner = self.arrays.memory.after(step.copies, VECTOR - size // 2 * PLANE)
                filters = self._filters(plane, (1 + size * tiles.depthwise_row_words(size)) * PLANE)
                for read, written in map(self._place, loop(builder, 0, count)):
                    lines = (self.out_cols * (n * PLANE) for n in range(DEPTHWISE_ROWS))
                    source, targets = corner.after(read), [target.after(written, n) for n in lines]
                    tiles.depthwise(builder, source, step.pitch, targets, size, stride, filters)

    def max_pool(self) -> None:
        step, builder = self.step, self.builder
        count = self._list_tiles(self.out_rows, self.out_cols, 1, 1)
        taps = [self.arrays.memory.after(self.taps.index(n)) for n in range(9)]
        for plane in loop(builder, 0, step.n_targets):
            self._copy(plane, step.copies, step.stride > 1)
            target = self._target(plane)
            for read, written in map(self._place, loop(builder, 0, count)):
                best, *others = (tap.load(BYTES, read) for tap in taps)
                for other in others:
                    best = builder.select(builder.icmp_unsigned(">", other, best), other, best)
                target.store(best, written)

    def gate(self) -> None:
        """Multiply each channel by a factor that two dense layers make of all the channels' means.
        The table has the channels' zero points, then the layers."""
        builder, n_planes, n_hidden = self.builder, self.step.n_sources, self.step.channels
        n_channels, means = n_planes * PLANE, self.arrays.floats
        hidden = means.after(n_channels, LANES)
        factors, squeeze = hidden.after(n_hidden, LANES), self.table.after(n_channels)
        for plane in loop(builder, 0, n_planes):
            mean = self._mean(self._source(plane))
            means.store(
                builder.fsub(mean, self.table.load(mean.type, plane * PLANE)), plane * PLANE
            )
        self._dense(means, n_channels, squeeze, hidden, n_hidden, float("inf"))
        excite = squeeze.after((n_channels + 1) * n_hidden)
        self._dense(hidden, n_hidden, excite, factors, n_channels, 1)
        for plane in loop(builder, 0, n_planes):
            source, target = self._source(plane), self._target(plane)
            own = (one.after(plane * PLANE) for one in (self.table, factors))
            zero, factor = (tiles.per_channel(builder, FLOATS, one) for one in own)
            for x in self._vectors(self.rows * self.cols):
                target.store(tiles.scaled(builder, source.load(BYTES, x), zero, factor), x)

    def shuffle(self) -> None:
        half = self.step.n_sources // 2
        for plane in loop(self.builder, 0, half):
            sources = self._source(plane), self._source(plane + half)
            targets = self._target(plane * 2), self._target(plane * 2 + 1)
            for x in self._vectors(self.rows * self.cols):
                a, b = (source.load(BYTES, x) for source in sources)
                for start, target in zip((0, PLANE // 2), targets, strict=True):
                    order = (
                        pixel + start + n // 2 + n % 2 * VECTOR
                        for pixel in range(0, VECTOR, PLANE)
                        for n in range(PLANE)
                    )
                    target.store(pick(self.builder, a, b, order), x)

    def upsample(self) -> None:
        builder, twice = self.builder, [n // 2 for n in range(2 * LANES)]
        for plane in loop(builder, 0, self.step.n_sources):
            source, target = self._source(plane), self._target(plane)
            for y in loop(builder, 0, self.out_rows):
                for x in self._vectors(self.cols):
                    pixels = source.load(WORDS, y // 2 * self.cols * PLANE, x)
                    doubled = pick(builder, pixels, pixels, twice)
                    target.store(doubled, y * self.out_cols * PLANE, x * 2)

    def _source(self, plane: Index) -> Array:
        start = self.arrays.planes.index(self.step.first_plane, plane)
        source: Array = self.arrays.memory.after(start)
        return source

    def _target(self, plane: Index) -> Array:
        return self._source(plane + self.step.n_sources)

    def _filters(self, plane: Index, n_words: Index | int) -> PlaneFilters:
        words = self.borders.after(self.step.n_sources, plane * n_words)
        table = self.table.after(plane * (N_CONSTANTS * PLANE))
        return PlaneFilters(words, table, self.step.hardswish)

    def _vectors(self, n_pixels: Index) -> Iterator[Index]:
        return loop(self.builder, 0, n_pixels * PLANE, VECTOR)

    def _windows(self) -> Iterator[tuple[int, int]]:
        for is_large in either_way(self.step.size > 3):
            for halves in either_way(self.step.stride > 1):
                yield 5 if is_large else 3, 2 if halves else 1

    def _list_tiles(self, rows: Index, cols: Index, tile_rows: int, advance: Index | int) -> Index:
        """Fill `places` with the tiles that are needed, and count them. For each pixel that a tile
        moves to the right, its source moves by `advance`."""
        builder, step, places = self.builder, self.step, self.arrays.places
        count = cgutils.alloca_once_value(builder, cgutils.intp_t(0))
        reach = broadcast(builder, FLOATS, builder.sitofp(step.reach.value, FLOATS.element))
        for y in loop(builder, 0, rows, tile_rows):
            for x in loop(builder, 0, cols, LANES):
                if tile_rows > 1:  # its first row must not overrun the second, which is finished
                    x = x.at_most((cols - LANES).at_least(0))
                pixel, number = y * cols + x, Index(builder, builder.load(count))
                places.store(y * step.stride * step.pitch + x * advance * PLANE, number * 2)
                places.store(pixel * PLANE, number * 2 + 1)
                builder.store((number + 1).value, count)
                with when(self.is_sparse):
                    nearest = self.arrays.distances.load(FLOATS, pixel)
                    for n in range(1, tile_rows):
                        below = self.arrays.distances.load(FLOATS, pixel + cols * n)
                        nearest = at_most(builder, nearest, below)
                    needed = builder.fcmp_ordered("<=", nearest, reach)
                    lanes = builder.zext(builder.bitcast(needed, ir.IntType(LANES)), cgutils.intp_t)
                    builder.store((number + (Index(builder, lanes) > 0)).value, count)
        return Index(builder, builder.load(count))

    def _place(self, number: Index) -> tuple[Index, Index]:
        return self.arrays.places.index(number * 2), self.arrays.places.index(number * 2 + 1)

    def _copy(self, plane: Index, place: Index, splits: Index | None) -> None:
        """Copy a plane into its border: the rows that a window needs, and a vector on either side.
        To split is to put a row's odd columns half a pitch after its even ones."""
        builder, pitch, margin = self.builder, self.step.pitch, self.step.size // 2
        source, top = self._source(plane), self.arrays.memory.after(place)
        border = broadcast(builder, WORDS, self.borders.item(plane))
        for x in loop(builder, 0, margin * pitch, VECTOR):
            top.store(border, x)
        for split in either_way(splits) if splits else [False]:
            for y in loop(builder, 0, self.rows):
                own, line = source.after(y * self.cols * PLANE), top.after((y + margin) * pitch)
                if split:
                    line = line.after(pitch // 2)
                    for x in self._vectors((self.cols + 1) // 2):
                        pixels = own.load(ir.VectorType(I32, 2 * LANES), x * 2)
                        even, odd = (range(start, 2 * LANES, 2) for start in (0, 1))
                        line.store(pick(builder, pixels, pixels, even), x + VECTOR - pitch // 2)
                        line.store(pick(builder, pixels, pixels, odd), x + VECTOR)
                else:
                    for x in self._vectors(self.cols):
                        line.store(own.load(WORDS, x), x + VECTOR)
                line.store(border)
                line.store(border, self.cols // (1 + split) * PLANE + VECTOR)
        for x in loop(builder, 0, margin * pitch, VECTOR):
            top.store(border, (self.rows + margin) * pitch, x)

    def _mean(self, plane: Array) -> Any:
        """Of each channel."""
        builder, n_pixels = self.builder, self.rows * self.cols
        whole = n_pixels // LANES * VECTOR
        sums = ir.VectorType(I32, PLANE)(None)
        for start, stop, width in ((0, whole, VECTOR), (whole, n_pixels * PLANE, PLANE)):
            wide = ir.VectorType(I32, width)
            total = cgutils.alloca_once_value(builder, wide(None))
            for x in loop(builder, start, stop, width):
                pixels = builder.zext(plane.load(ir.VectorType(I8, width), x), wide)
                builder.store(builder.add(builder.load(total), pixels), total)
            totals = builder.load(total)
            for first in range(0, width, PLANE):
                sums = builder.add(sums, pick(builder, totals, totals, range(first, first + PLANE)))
        floats = ir.VectorType(FLOATS.element, PLANE)
        count = broadcast(builder, floats, builder.sitofp(n_pixels.value, FLOATS.element))
        return builder.fdiv(builder.uitofp(sums, floats), count)

    def _dense(
        self, inputs: Array, n_in: Index, weights: Array, outputs: Array, n_out: Index, most: float
    ) -> None:
        """A row of weights for each input, then the biases. Results lie between 0 and `most`."""
        builder = self.builder
        for first in loop(builder, 0, n_out, LANES):
            total = cgutils.alloca_once_value(builder, FLOATS(None))
            for row in loop(builder, 0, n_in):
                value = broadcast(builder, FLOATS, inputs.item(row))
                product = builder.fmul(value, weights.load(FLOATS, row * n_out, first))
                builder.store(builder.fadd(builder.load(total), product), total)
            result = builder.fadd(builder.load(total), weights.load(FLOATS, n_in * n_out, first))
            result = at_least(builder, result, FLOATS(None))
            outputs.store(at_most(builder, result, filled(FLOATS, most)), first)
