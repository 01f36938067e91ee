"""All that differs between processors: a vector's length, and how bytes are multiplied and packed.

A word is an int32, and a block is four of them: few instructions cross a block's border cheaply.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from wiry_detector.kernels.emitting import Array, Index
from wiry_detector.kernels.processor import CPU_FEATURES


class InstructionSet(NamedTuple):
    name: str
    needs: str  # LLVM's features
    lanes: int  # words in a vector
    conv_vectors: int  # a conv's tile has as many sums as the registers hold
    word_taps: int  # how many of a depthwise filter's taps one word multiplies


AVX512_VNNI = InstructionSet("AVX-512 VNNI", "avx2 avx512bw avx512vnni", 16, 4, 4)
AVX_VNNI = InstructionSet("AVX-VNNI", "avx2 avxvnni", 8, 3, 4)
AVX2 = InstructionSet("AVX2", "avx2", 8, 2, 2)
ARM_DOT = InstructionSet("Arm dot product", "dotprod", 4, 4, 4)
PORTABLE = InstructionSet("portable", "", 4, 2, 1)
INSTRUCTION_SETS = AVX512_VNNI, AVX_VNNI, AVX2, ARM_DOT, PORTABLE

CHOSEN = next(one for one in INSTRUCTION_SETS if set(one.needs.split()) <= CPU_FEATURES)
INSTRUCTIONS, _, LANES, CONV_VECTORS, WORD_TAPS = CHOSEN
# Arm multiplies bytes only if both are signed, so there a pixel counts as this much less.
PIXEL_OFFSET = 128 if CHOSEN is ARM_DOT else 0
# AVX2 adds products in 16 bits first, and saves work if those of two taps can share that sum.
PAIRS_TAPS = CHOSEN is AVX2

I8, I16, I32 = (ir.IntType(bits) for bits in (8, 16, 32))
BYTES, SHORTS, WORDS = (ir.VectorType(one, 32 * LANES // one.width) for one in (I8, I16, I32))
FLOATS = ir.VectorType(ir.FloatType(), LANES)


def filled(kind: Any, value: float) -> Any:
    return kind([value] * kind.count)


def pick(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(lanes))


def pick_in_blocks(builder: Any, vector: Any, order: list[int | None]) -> Any:
    """Rearrange the 16 bytes of each block, as words. None stands for a zero."""
    blocks = range(0, BYTES.count, 16)
    lanes = (BYTES.count if n is None else block + n for block in blocks for n in order)
    return builder.bitcast(pick(builder, builder.bitcast(vector, BYTES), BYTES(None), lanes), WORDS)


def at_least(builder: Any, value: Any, bound: Any) -> Any:
    compare = builder.fcmp_ordered if value.type == FLOATS else builder.icmp_signed
    return builder.select(compare(">", value, bound), value, bound)


def at_most(builder: Any, value: Any, bound: Any) -> Any:
    compare = builder.fcmp_ordered if value.type == FLOATS else builder.icmp_signed
    return builder.select(compare("<", value, bound), value, bound)


def load_pixels(builder: Any, memory: Array, index: Index | int) -> Any:
    """A vector of bytes, as the products below take them."""
    pixels = builder.xor(memory.load(BYTES, index), filled(BYTES, -PIXEL_OFFSET))
    return builder.bitcast(pixels, WORDS)


def add_products(builder: Any, sums: Any, *factors: tuple[Any, Any]) -> Any:
    """To each word, add the dot product of four pixels and four weights, all bytes. With
    PAIRS_TAPS there may be two such factors, if half a word's products together fit 16 bits."""
    as_bytes = [[builder.bitcast(one, BYTES) for one in pair] for pair in factors]
    if CHOSEN is AVX2:
        halves = [call(builder, "llvm.x86.avx2.pmadd.ub.sw", SHORTS, *pair) for pair in as_bytes]
        total, ones = halves[0], filled(SHORTS, 1)
        if len(halves) > 1:
            total, ones = builder.add(*halves), _ones_in_memory(builder)
        return builder.add(sums, short_products(builder, total, ones))
    if CHOSEN is ARM_DOT:
        return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", WORDS, sums, *as_bytes[0])
    if CHOSEN is not PORTABLE:
        return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", WORDS, sums, *factors[0])
    pixels, weights = (builder.bitcast(one, SHORTS) for one in factors[0])
    even = builder.mul(builder.and_(pixels, filled(SHORTS, 255)), _low_half(builder, weights))
    odd = builder.mul(builder.lshr(pixels, filled(SHORTS, 8)), _high_half(builder, weights))
    return builder.add(sums, short_products(builder, builder.add(even, odd), filled(SHORTS, 1)))


def add_tap_products(builder: Any, sums: Any, pixels: Any, weights: Any) -> Any:
    """To each word, add the dot product of the WORD_TAPS pixels and weights that fill a word."""
    if WORD_TAPS == 4:
        return add_products(builder, sums, (pixels, weights))
    if WORD_TAPS == 2:
        return builder.add(sums, short_products(builder, pixels, weights))
    # Told that both are small, LLVM finds a faster instruction than the 32-bit product.
    small = builder.and_(pixels, filled(WORDS, 255)), _low_half(builder, weights)
    return builder.add(sums, builder.mul(*small))


def short_products(builder: Any, left: Any, right: Any) -> Any:
    """For each word, the dot product of two pairs of int16."""
    shorts = [builder.bitcast(one, SHORTS) for one in (left, right)]
    if LANES > 4:
        name = "llvm.x86.avx2.pmadd.wd" if LANES == 8 else "llvm.x86.avx512.pmaddw.d.512"
        return call(builder, name, WORDS, *shorts)
    # LLVM knows this pattern as one instruction of SSE2, or three of NEON.
    products = builder.mul(*(builder.sext(one, ir.VectorType(I32, SHORTS.count)) for one in shorts))
    even, odd = (pick(builder, products, products, range(n, SHORTS.count, 2)) for n in (0, 1))
    return builder.add(even, odd)


def saturate(builder: Any, vectors: list[Any]) -> Any:
    """Four vectors of words as one of bytes. Each block has that block of all four, in turn."""
    if LANES > 4:
        name = "llvm.x86.avx2.{}" if LANES == 8 else "llvm.x86.avx512.{}.512"
        pairs = vectors[:2], vectors[2:]
        halves = [call(builder, name.format("packssdw"), SHORTS, *pair) for pair in pairs]
        return call(builder, name.format("packuswb"), BYTES, *halves)
    low, high = (pick(builder, vectors[n], vectors[n + 1], range(8)) for n in (0, 2))
    words = pick(builder, low, high, range(16))
    words = at_most(builder, at_least(builder, words, words.type(None)), filled(words.type, 255))
    return builder.trunc(words, BYTES)


def in_order(builder: Any, sums: Any) -> Any:
    """The same sums, by way of an empty instruction that LLVM may move nothing across. It would
    otherwise reorder a tile's terms, and share its loads, until the registers overflow."""
    if CHOSEN is PORTABLE:
        return sums
    register = "=w" if CHOSEN is ARM_DOT else "=v"
    return builder.asm(ir.FunctionType(WORDS, [WORDS]), "", register + ",0,~{memory}", [sums], True)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _ones_in_memory(builder: Any) -> Any:
    """Two taps leave no register for a constant, and LLVM would rather evict a sum."""
    if "wiry_ones" not in builder.module.globals:
        ones = ir.GlobalVariable(builder.module, SHORTS, "wiry_ones")
        ones.initializer, ones.linkage = filled(SHORTS, 1), "linkonce"
    return builder.load(builder.module.globals["wiry_ones"])


def _high_half(builder: Any, vector: Any) -> Any:
    return builder.ashr(vector, filled(vector.type, vector.type.element.width // 2))


def _low_half(builder: Any, vector: Any) -> Any:
    shift = filled(vector.type, vector.type.element.width // 2)
    return _high_half(builder, builder.shl(vector, shift))
