"""Lays a network's numbers out as this processor's tiles read them."""

import weakref
from typing import NamedTuple

import numpy as np

from wiry_detector.kernels.int8 import tiles
from wiry_detector.kernels.int8.graph import PLANE, Operation
from wiry_detector.kernels.int8.instructions import LANES, PAIRS_TAPS, PIXEL_OFFSET, WORD_TAPS
from wiry_detector.kernels.int8.network import (
    PAIR_LIMIT,
    Filters,
    GateWeights,
    Int8Network,
    Parameters,
    joined,
)
from wiry_detector.kernels.jit import in_place_kernel


class Packed(NamedTuple):
    """A conv's taps are the places of its window, in each plane that it reads."""

    words: np.ndarray  # int32: an operation's border for each plane that it reads, then its filters
    tables: np.ndarray  # float32
    taps: np.ndarray  # int32: for each plane of a conv's result, the order of its taps
    starts: np.ndarray  # int64 (operations + 1, 3): of its share of each of these


_packed: weakref.WeakKeyDictionary[Int8Network, Packed] = weakref.WeakKeyDictionary()


def packed(network: Int8Network) -> Packed:
    """Made once, and shared by all of the network's runners."""
    if network not in _packed:
        layers = zip(network.graph.operations, network.parameters, strict=True)
        shares = [_pack(one, own, joined(one, network.quantisations).zero) for one, own in layers]
        starts = np.cumsum([(0, 0, 0), *([one.size for one in share] for share in shares)], axis=0)
        words, tables, taps = (np.concatenate(one, axis=None) for one in zip(*shares, strict=True))
        _packed[network] = Packed(words, tables, taps, starts)
    return _packed[network]


def _pack(operation: Operation, own: Parameters, zeros: np.ndarray) -> tuple[np.ndarray, ...]:
    borders = zeros.view(np.int32)
    table: np.ndarray = np.zeros(0, np.float32)
    taps: np.ndarray = np.zeros(0, np.int32)
    if operation.kind == "max_pool":
        return 0 * borders, table, np.arange(operation.size**2, dtype=np.int32)
    if isinstance(own, GateWeights):
        spare = np.zeros(LANES, np.float32)  # the last biases are read as a whole vector
        table = np.concatenate([zeros.astype(np.float32), *own, spare], axis=None)
    if not isinstance(own, Filters):
        return borders, table, taps
    totals = own.weights.sum(axis=(1, 2), dtype=np.int32)
    biases, offsets = own.bias.astype(np.int32), zeros.astype(np.int32) - PIXEL_OFFSET
    if operation.kind == "conv":
        words, taps = _conv_words(own.weights, (biases - totals @ offsets).reshape(-1, PLANE))
    else:
        words = _depthwise_words(own.weights, (biases - totals[:, 0] * offsets).reshape(-1, PLANE))
    return np.append(borders, words), _table(own, operation), taps


def _table(own: Filters, operation: Operation) -> np.ndarray:
    table = np.empty((tiles.N_CONSTANTS, len(own.weights)), np.float32)
    table[tiles.SCALE], table[tiles.SLOPE] = own.step / own.output.scale, own.step / np.float32(6)
    table[tiles.FLOOR] = 0 if operation.activation == "relu" else -np.inf
    table[tiles.ZERO] = own.output.zero + 0.5
    return table.reshape(tiles.N_CONSTANTS, -1, PLANE).transpose(1, 0, 2)


def _depthwise_words(weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    channels, size = weights.shape[:2]
    width = tiles.depthwise_row_words(size) * WORD_TAPS
    rows = np.zeros((channels, size, width), f"i{4 // WORD_TAPS}")
    rows[..., :size] = weights[..., 0]
    words = np.dstack([biases, rows.view(np.int32).reshape(*biases.shape, -1)])
    return words.transpose(0, 2, 1)


def _conv_words(weights: np.ndarray, biases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """And the order of each plane's taps."""
    n_planes, words = len(biases), np.ascontiguousarray(weights).view(np.int32)
    words = words.reshape(n_planes, PLANE, weights.shape[1] ** 2, -1).transpose(0, 3, 2, 1)
    words = np.ascontiguousarray(words).reshape(n_planes, -1, PLANE)
    n_paired = np.zeros((n_planes, 1), np.int32)
    order = np.tile(np.arange(words.shape[1], dtype=np.int32), (n_planes, 1))
    if PAIRS_TAPS:
        signed = words.view(np.int8)
        parts = np.dstack([np.maximum(signed, 0), np.maximum(-signed, 0)]).view(np.uint8)
        reach = parts[..., ::2] + parts[..., 1::2]
        order[:] = np.argsort(~reach.max(axis=2), kind="stable")  # the hardest to pair come first
        _pair_taps(reach, order, n_paired)
        words = words[np.arange(n_planes)[:, None], order]
    return np.hstack([biases, n_paired, words.reshape(n_planes, -1)]), order


@in_place_kernel
def _pair_taps(reach: np.ndarray, order: np.ndarray, n_paired: np.ndarray) -> None:
    """Move to the front of each plane's `order` pairs of taps whose products can be added in 16
    bits, whatever the pixels, and count them. For each tap, `reach` has the sums of the positive
    and of the negative weights in each half of a word."""
    n_planes, n_taps, n_sums = reach.shape
    for plane in range(n_planes):
        paired = 0
        for first in range(n_taps):
            for second in range(first + 1, n_taps if first >= paired else 0):
                one, other, n = order[plane, first], order[plane, second], 0
                while n < n_sums and reach[plane, one, n] + reach[plane, other, n] <= PAIR_LIMIT:
                    n += 1
                if n == n_sums:
                    order[plane, first], order[plane, paired] = order[plane, paired], one
                    order[plane, second], order[plane, paired + 1] = order[plane, paired + 1], other
                    paired += 2
                    break
        n_paired[plane, 0] = paired
