"""Resizes a BGR image straight into a plane, with the arithmetic of OpenCV's linear resizing."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from wiry_detector.kernels.emitting import Array, Index, broadcast, emitted, loop
from wiry_detector.kernels.int8.graph import PLANE
from wiry_detector.kernels.int8.instructions import (
    I32,
    LANES,
    WORDS,
    call,
    filled,
    pick,
    pick_in_blocks,
    saturate,
    short_products,
)
from wiry_detector.kernels.jit import in_place_kernel

ONE = 2048  # the sum of two neighbours' weights
_PAIRS = ir.VectorType(ir.IntType(64), LANES // 2)  # each holds two neighbouring pixels


class Resizer:
    """For images of one shape, and a plane whose width is a multiple of a vector. The fourth
    channel becomes 255."""

    def __init__(self, shape: tuple[int, int], plane: np.ndarray) -> None:
        rows, cols, depth = plane.shape
        if cols % LANES or depth != PLANE or not plane.flags.c_contiguous:
            raise ValueError(f"cannot resize into a plane of shape {plane.shape}")
        self._shape, self._plane = (*shape, 3), plane
        top, down = _neighbours(shape[0], rows)
        left, across = _neighbours(shape[1], cols)
        across[(left < 0) | (left >= shape[1] - 1)] = ONE, 0
        sources = np.stack([top, top + 1], axis=1).clip(0, shape[0] - 1)
        self._tables = (
            np.hstack([sources, down]).astype(np.int32),
            3 * left.clip(0, shape[1] - 1),
            across.view(np.int32),
            np.zeros((2, 3 * shape[1] + 8), np.uint8),
        )

    def load(self, image: np.ndarray) -> None:
        if image.shape != self._shape or image.dtype != np.uint8:
            raise ValueError(f"an image of shape {image.shape} is not of {self._shape} bytes")
        image = np.require(image, requirements=["C", "W", "E"])  # the kernel's one type
        _resize((image, self._plane, *self._tables), (self._shape[1], *self._plane.shape[:2]))


def _neighbours(n_source: int, n_target: int) -> tuple[np.ndarray, np.ndarray]:
    """The first of each target pixel's two sources, and the weights of both."""
    places = ((np.arange(n_target) + 0.5) * (1 / (n_target / n_source)) - 0.5).astype(np.float32)
    first = np.floor(places)
    weights = np.stack([1 - (places - first), places - first], axis=1) * ONE
    return first.astype(np.int32), weights.round().astype(np.int16)


@emitted
def _emit_resize(
    builder: Any,
    image: Array,
    plane: Array,
    down: Array,
    left: Array,
    across: Array,
    copies: Array,
    image_cols: Index,
    rows: Index,
    cols: Index,
) -> None:
    """For each row, `down` has two source rows and their weights. For each column, `left` has the
    first of two source pixels, in bytes, and `across` their weights."""

    def shifted(words: Any, bits: int) -> Any:
        return builder.lshr(words, filled(WORDS, bits))

    def sources(y: Index) -> list[Array]:
        return [image.after(down.index(y * 4, n) * length) for n in range(2)]

    length = image_cols * 3
    lines = copies, copies.after(length + 8)  # which, unlike the image, may be read past their end
    for y in loop(builder, 0, rows):
        for line, source in zip(lines, sources(y), strict=True):
            cgutils.raw_memcpy(builder, line.data, source.data, length.value, 1)
        shares = [broadcast(builder, WORDS, down.item(y * 4, 2 + n)) for n in range(2)]
        coming = sources((y + 1).at_most(rows - 1))
        for x in loop(builder, 0, cols, LANES):
            for line in coming:  # a new frame is in no near cache
                _prefetch(builder, line.after(left.index(x)))
            weights, results = across.load(WORDS, x), []
            for first in (0, 2):
                starts = [left.index(x, n) for n in range(LANES) if n % 4 - first in (0, 1)]
                pairs = [_gather(builder, line, starts) for line in lines]
                for half in range(2):
                    own = pick(builder, weights, weights, _in_every_block(first + half))
                    total = filled(WORDS, 2)
                    for pair, share in zip(pairs, shares, strict=True):
                        level = short_products(builder, _channels(builder, pair, half), own)
                        part = short_products(builder, shifted(level, 4), share)
                        total = builder.add(total, shifted(part, 16))
                    results.append(shifted(total, 2))
            pixels = builder.bitcast(saturate(builder, results), WORDS)
            plane.store(builder.or_(pixels, filled(WORDS, -1 << 24)), (y * cols + x) * PLANE)


def _prefetch(builder: Any, pixels: Array) -> None:
    options = map(I32, (0, 3, 1))  # to read, into the nearest cache, data
    call(builder, "llvm.prefetch.p0i8", ir.VoidType(), pixels.data, *options)


def _in_every_block(word: int) -> list[int]:
    return [n - n % 4 + word for n in range(LANES)]


def _gather(builder: Any, line: Array, starts: list[Index]) -> Any:
    pairs = _PAIRS(ir.Undefined)
    for n, start in enumerate(starts):
        pairs = builder.insert_element(pairs, line.load(_PAIRS.element, start), I32(n))
    return pairs


def _channels(builder: Any, pairs: Any, half: int) -> Any:
    """From one half of each block, a word for each colour, with both neighbours' values."""
    colours = (n for first in range(8 * half, 8 * half + 3) for n in (first, None, first + 3, None))
    return pick_in_blocks(builder, pairs, [*colours, None, None, None, None])


@in_place_kernel
def _resize(arrays: tuple[np.ndarray, ...], sizes: tuple[int, ...]) -> None:
    _emit_resize(arrays, sizes)
