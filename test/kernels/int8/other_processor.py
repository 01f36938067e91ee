"""Checks the kernels against their twins, as compiled for the processor that the environment names.

`python -m test.kernels.int8.other_processor [FEATURE...]` prints the instruction set. With features
that this processor lacks, their instructions are replaced by what Intel's manual says they do.
"""

import sys

from llvmlite import ir

from wiry_detector.kernels import processor


def defined(builder, name, result, *arguments):
    from wiry_detector.kernels.int8.instructions import I8, filled, pick

    def dot_products(left, right, extend_left):
        wide, group = (
            ir.VectorType(result.element, left.type.count),
            left.type.count // result.count,
        )
        terms = builder.mul(extend_left(left, wide), builder.sext(right, wide))
        total = result(None)
        for first in range(group):
            total = builder.add(total, pick(builder, terms, terms, range(first, wide.count, group)))
        return total

    if "vpdpbusd" in name:
        as_bytes = ir.VectorType(I8, 4 * result.count)
        unsigned, signed = (builder.bitcast(one, as_bytes) for one in arguments[1:])
        return builder.add(arguments[0], dot_products(unsigned, signed, builder.zext))
    if "pmadd" in name:
        return dot_products(*arguments, builder.sext)
    count, in_block = arguments[0].type.count, 64 // result.element.width
    blocks = range(0, count, in_block)
    order = (block + which + n for block in blocks for which in (0, count) for n in range(in_block))
    values = pick(builder, *arguments, order)
    bounds = (0, 255) if "packuswb" in name else (-(2**15), 2**15 - 1)
    for relation, bound in zip("<>", (filled(values.type, one) for one in bounds), strict=True):
        values = builder.select(builder.icmp_signed(relation, values, bound), bound, values)
    return builder.trunc(values, result)


def main(lacking):
    processor.CPU_FEATURES |= set(lacking)
    from test.kernels.int8 import test_int8_kernels as twins
    from test.kernels.int8 import test_runner_memory as memory
    from wiry_detector.kernels.int8 import instructions, tiles
    from wiry_detector.kernels.kernel_cache import KernelCache

    if lacking:
        instructions.call, tiles.in_order = defined, lambda _, sums: sums  # it names a register
        KernelCache._paths = lambda *_: []  # these are not the real processor's kernels
    for operation in twins.SINGLES:
        twins.assert_equals_its_twin(twins.Graph(16, (operation,), (1,)), extreme=True)
    twins.assert_equals_its_twin(twins.EVERYTHING)
    memory.run_random_graphs(60), memory.resize_random_images(6)
    print(instructions.INSTRUCTIONS)


if __name__ == "__main__":
    main(sys.argv[1:])
