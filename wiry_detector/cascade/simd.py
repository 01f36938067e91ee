"""The two inner loops that must stay in vector registers, written as portable LLVM vector code.

numba's own vectoriser keeps running sums in memory. LLVM lowers the wide types used here to
whatever the processor has: AVX-512, AVX2, SSE or NEON. Nothing here checks bounds.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CELL_LANES = 64
TREE_DEPTH = 4
FLOAT_LANES = 16
# As many rows of sums as fit the registers.
TILE_ROWS = 8 if binding.get_host_cpu_features().get("avx512f") else 6

_INT32 = ir.IntType(32)
_BYTES = ir.VectorType(ir.IntType(8), CELL_LANES)
_SHORTS = ir.VectorType(ir.IntType(16), CELL_LANES)
_FLOATS = ir.VectorType(ir.FloatType(), FLOAT_LANES)


class _Array:
    """A contiguous numba array, addressed by flat index while code is generated."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.data, self.size = builder, array.data, array.nitems

    def address(self, *indices: Any) -> Any:
        pointer = self.data
        for index in indices:
            step = cgutils.intp_t(index) if isinstance(index, int) else index
            pointer = self.builder.gep(pointer, [step])
        return pointer

    def item(self, *indices: Any) -> Any:
        return self.builder.load(self.address(*indices))

    def load(self, vector: Any, *indices: Any) -> Any:
        pointer = self.builder.bitcast(self.address(*indices), vector.as_pointer())
        return self.builder.load(pointer, align=1)

    def store(self, value: Any, *indices: Any) -> None:
        pointer = self.builder.bitcast(self.address(*indices), value.type.as_pointer())
        self.builder.store(value, pointer, align=1)


def _unpack(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [
        _Array(context, builder, kind, value) if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _spread(builder: Any, vector: Any, scalar: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


@intrinsic
def add_tree_scores(
    typing: Any, planes: Any, cell: Any, offsets: Any, thresholds: Any, leaves: Any, scores: Any
) -> Any:
    """Add every tree's leaf to the int16 scores of CELL_LANES cells from `cell` on.

    All nodes of a tree are tested for all lanes, and the leaf is picked by blending. That takes
    no branch and no gather, and so costs less than walking the tree for a few of the cells.
    """
    n_nodes = 2**TREE_DEPTH - 1

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        planes, cell, offsets, thresholds, leaves, scores = _unpack(
            context, builder, signature, values
        )
        total = cgutils.alloca_once_value(builder, scores.load(_SHORTS, cell))
        n_trees = builder.udiv(offsets.size, cgutils.intp_t(n_nodes))
        with cgutils.for_range(builder, n_trees) as tree:
            first_node = builder.mul(tree.index, cgutils.intp_t(n_nodes))
            first_leaf = builder.add(first_node, tree.index)

            def leaf_below(node: int) -> Any:
                if node >= n_nodes:
                    return _spread(builder, _BYTES, leaves.item(first_leaf, node - n_nodes))
                left, right = leaf_below(2 * node + 1), leaf_below(2 * node + 2)
                probe = planes.load(_BYTES, cell, offsets.item(first_node, node))
                threshold = _spread(builder, _BYTES, thresholds.item(first_node, node))
                return builder.select(builder.icmp_unsigned(">", probe, threshold), right, left)

            leaf = builder.sext(leaf_below(0), _SHORTS)
            builder.store(builder.add(builder.load(total), leaf), total)
        scores.store(builder.load(total), cell)

    return types.void(planes, types.intp, offsets, thresholds, leaves, scores), generate


def _tile_multiplier(n_rows: int) -> Any:
    """Build the step of `matmul.multiply` that fills n_rows by FLOAT_LANES of the result."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        a, a_rows, a_cols, b, b_rows, b_col, c, c_rows, c_col, row, bias, col, add, floor = _unpack(
            context, builder, signature, values
        )
        starts = [a_rows.item(row, n) for n in range(n_rows)]
        targets = [c_rows.item(row, n) for n in range(n_rows)]
        offset = bias.load(_FLOATS, col)
        sums = [cgutils.alloca_once_value(builder, offset) for _ in targets]
        with builder.if_then(add):
            for total, target in zip(sums, targets, strict=True):
                builder.store(builder.fadd(offset, c.load(_FLOATS, target, c_col)), total)
        with cgutils.for_range(builder, a_cols.size) as k:
            right = b.load(_FLOATS, b_col, b_rows.item(k.index))
            a_col = a_cols.item(k.index)
            for total, start in zip(sums, starts, strict=True):
                left = _spread(builder, _FLOATS, a.item(start, a_col))
                product = builder.fmul(left, right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        lowest = _spread(builder, _FLOATS, floor)
        for total, target in zip(sums, targets, strict=True):
            value = builder.load(total)
            value = builder.select(builder.fcmp_ordered(">", value, lowest), value, lowest)
            c.store(value, target, c_col)

    @intrinsic
    def multiply_tile(
        typing: Any, a: Any, a_rows: Any, a_cols: Any, b: Any, b_rows: Any, b_col: Any, c: Any,
        c_rows: Any, c_col: Any, row: Any, bias: Any, col: Any, add: Any, floor: Any,
    ) -> Any:  # fmt: skip
        index = types.intp
        operands = (a, a_rows, a_cols, b, b_rows, index, c, c_rows, index)
        return types.void(*operands, index, bias, index, types.boolean, types.float32), generate

    return multiply_tile


multiply_tile = _tile_multiplier(TILE_ROWS)
multiply_row = _tile_multiplier(1)
