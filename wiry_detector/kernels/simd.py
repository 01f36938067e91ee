"""What numba cannot be made to vectorise well, written as portable LLVM code.

Left to itself it keeps running sums in memory, and widens every integer to 64 bits. LLVM lowers
the vector types used here to whatever the processor has: AVX-512, AVX2, SSE or NEON. Nothing here
checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wiry_detector.kernels.emitting import broadcast, unpack_arguments
from wiry_detector.kernels.processor import CPU_FEATURES

_HAS_AVX512 = "avx512bw" in CPU_FEATURES
CELL_LANES = 128 if _HAS_AVX512 else 64
TREE_DEPTH = 4
FLOAT_LANES = 16
# A tile of a matrix product holds as many sums as fit the registers.
TILE_ROWS, MAX_TILE_RUNS = (8, 3) if _HAS_AVX512 else (6, 1)

_BYTES = ir.VectorType(ir.IntType(8), CELL_LANES)
_SHORTS = ir.VectorType(ir.IntType(16), CELL_LANES)
_FLOATS = ir.VectorType(ir.FloatType(), FLOAT_LANES)


def _narrow_operation(kind: Any, instruction: str) -> Any:
    @intrinsic
    def operation(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values)

        return kind(kind, kind), generate

    return operation


add16, subtract16, shift_right16 = (
    _narrow_operation(types.int16, i) for i in ("add", "sub", "ashr")
)
add8, subtract8, shift_right8 = (_narrow_operation(types.uint8, i) for i in ("add", "sub", "lshr"))


def _add_tree_scores(
    typing: Any, planes: Any, cell: Any, offsets: Any, thresholds: Any, leaves: Any, scores: Any
) -> Any:
    """Add every tree's leaf to the int16 scores of CELL_LANES cells from `cell` on.

    All nodes of a tree are tested for all lanes, and the leaf is picked by blending. That takes
    no branch and no gather, and so costs less than walking the tree for a few of the cells.
    """
    n_nodes = 2**TREE_DEPTH - 1

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        planes, cell, offsets, thresholds, leaves, scores = unpack_arguments(
            context, builder, signature, values
        )
        total = cgutils.alloca_once_value(builder, scores.load(_SHORTS, cell))
        n_trees = builder.udiv(offsets.size, cgutils.intp_t(n_nodes))
        with cgutils.for_range(builder, n_trees) as tree:
            first_node = builder.mul(tree.index, cgutils.intp_t(n_nodes))
            first_leaf = builder.add(first_node, tree.index)

            def leaf_below(node: int) -> Any:
                if node >= n_nodes:
                    return broadcast(builder, _BYTES, leaves.item(first_leaf, node - n_nodes))
                left, right = leaf_below(2 * node + 1), leaf_below(2 * node + 2)
                probe = planes.load(_BYTES, cell, offsets.item(first_node, node))
                threshold = broadcast(builder, _BYTES, thresholds.item(first_node, node))
                return builder.select(builder.icmp_unsigned(">", probe, threshold), right, left)

            leaf = builder.sext(leaf_below(0), _SHORTS)
            builder.store(builder.add(builder.load(total), leaf), total)
        scores.store(builder.load(total), cell)

    return types.void(planes, types.intp, offsets, thresholds, leaves, scores), generate


add_tree_scores: Any = intrinsic(_add_tree_scores)


def tile_multiplier(n_rows: int, n_runs: int) -> Any:
    """Build the step of `matmul.multiply` that fills n_rows by n_runs * FLOAT_LANES results."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, right, result, row, col, bias, add, floor = unpack_arguments(
            context, builder, signature, values
        )
        (a, a_rows, a_cols), (b, b_rows, b_cols), (c, c_rows, c_cols) = left, right, result
        runs = range(0, n_runs * FLOAT_LANES, FLOAT_LANES)
        a_starts = [a_rows.item(row, n) for n in range(n_rows)]
        b_starts = {run: b_cols.item(col, run) for run in runs}
        tile = [(n, run) for n in range(n_rows) for run in runs]
        targets = {(n, run): (c_rows.item(row, n), c_cols.item(col, run)) for n, run in tile}
        sums = {
            at: cgutils.alloca_once_value(builder, bias.load(_FLOATS, col, at[1])) for at in tile
        }

        def accumulate(at: tuple[int, int], term: Any) -> None:
            builder.store(builder.fadd(builder.load(sums[at]), term, flags=["contract"]), sums[at])

        with cgutils.for_range(builder, a_cols.size) as k:
            a_col, b_row = a_cols.item(k.index), b_rows.item(k.index)
            factors = {run: b.load(_FLOATS, b_starts[run], b_row) for run in runs}
            for n in range(n_rows):
                value = broadcast(builder, _FLOATS, a.item(a_starts[n], a_col))
                for run in runs:
                    accumulate((n, run), builder.fmul(value, factors[run], flags=["contract"]))
        lowest = broadcast(builder, _FLOATS, floor)

        def store(at: tuple[int, int], total: Any) -> None:
            floored = builder.select(builder.fcmp_ordered(">", total, lowest), total, lowest)
            c.store(floored, *targets[at])

        with builder.if_else(add) as (adding, replacing):
            with adding:
                for at in tile:  # one at a time, because targets may coincide, as windows overlap
                    store(at, builder.fadd(builder.load(sums[at]), c.load(_FLOATS, *targets[at])))
            with replacing:
                for at in tile:
                    store(at, builder.load(sums[at]))

    @intrinsic
    def multiply_tile(
        typing: Any, a: Any, b: Any, c: Any, row: Any, col: Any, bias: Any, add: Any, floor: Any
    ) -> Any:
        signature = types.void(a, b, c, types.intp, types.intp, bias, types.boolean, types.float32)
        return signature, generate

    return multiply_tile
