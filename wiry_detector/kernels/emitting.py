"""For kernels written as Python functions that emit LLVM code. Nothing here checks bounds.

Such a function runs once, when the kernel is compiled. Its own loops are so unrolled, while a
`loop`, a `when` and the arithmetic of an `Index` become part of the kernel.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _raw(value: Any) -> Any:
    if isinstance(value, Index):
        return value.value
    return cgutils.intp_t(value) if isinstance(value, int) else value


@dataclass(frozen=True, eq=False)
class Index:
    """An integer that is known only when the kernel runs. A comparison gives 0 or 1."""

    builder: Any
    value: Any

    def _apply(self, instruction: str, other: "Index | int") -> "Index":
        return Index(self.builder, getattr(self.builder, instruction)(self.value, _raw(other)))

    def _compare(self, relation: str, other: "Index | int") -> "Index":
        holds = self.builder.icmp_signed(relation, self.value, _raw(other))
        return Index(self.builder, self.builder.zext(holds, cgutils.intp_t))

    def __add__(self, other: "Index | int") -> "Index":
        return self._apply("add", other)

    def __sub__(self, other: "Index | int") -> "Index":
        return self._apply("sub", other)

    def __mul__(self, other: "Index | int") -> "Index":
        return self._apply("mul", other)

    def __floordiv__(self, other: "Index | int") -> "Index":
        """Of numbers that are not negative."""
        return self._apply("udiv", other)

    def __lt__(self, other: "Index | int") -> "Index":
        return self._compare("<", other)

    def __gt__(self, other: "Index | int") -> "Index":
        return self._compare(">", other)

    def equals(self, other: "Index | int") -> "Index":
        return self._compare("==", other)

    def choose(self, if_so: "Index | int", if_not: "Index | int") -> "Index":
        return Index(self.builder, self.builder.select(self.holds, _raw(if_so), _raw(if_not)))

    def at_most(self, other: "Index | int") -> "Index":
        return (self < other).choose(self, other)

    def at_least(self, other: "Index | int") -> "Index":
        return (self > other).choose(self, other)

    @property
    def holds(self) -> Any:
        return self.builder.icmp_signed("!=", self.value, cgutils.intp_t(0))


@dataclass(frozen=True, eq=False)
class Array:
    """A contiguous array. Where several indices are given, their sum is the flat index."""

    builder: Any
    data: Any
    size: Any = None

    def after(self, *indices: Any) -> "Array":
        pointer = self.data
        for index in indices:
            pointer = self.builder.gep(pointer, [_raw(index)])
        return Array(self.builder, pointer)

    def item(self, *indices: Any) -> Any:
        return self.builder.load(self.after(*indices).data)

    def index(self, *indices: Any) -> Index:
        return Index(self.builder, self.builder.sext(self.item(*indices), cgutils.intp_t))

    def load(self, kind: Any, *indices: Any) -> Any:
        pointer = self.builder.bitcast(self.after(*indices).data, kind.as_pointer())
        return self.builder.load(pointer, align=1)

    def store(self, value: Any, *indices: Any) -> None:
        pointer = self.builder.bitcast(self.after(*indices).data, _raw(value).type.as_pointer())
        self.builder.store(_raw(value), pointer, align=1)


def loop(builder: Any, start: Index | int, stop: Index, step: Index | int = 1) -> Iterator[Index]:
    with cgutils.for_range_slice(builder, _raw(start), stop.value, _raw(step)) as (index, _):
        yield Index(builder, index)


def when(condition: Index) -> Any:
    return condition.builder.if_then(condition.holds)


def either_way(condition: Index) -> Iterator[bool]:
    """Emits the body of a `for` once for each case."""
    with condition.builder.if_else(condition.holds) as branches:
        for case, branch in zip((True, False), branches, strict=True):
            with branch:
                yield case


def broadcast(builder: Any, vector: Any, scalar: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))


def _unpack(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Tuple | types.UniTuple | types.NamedTuple):
        parts = zip(kind.types, cgutils.unpack_tuple(builder, value), strict=True)
        return [_unpack(context, builder, *part) for part in parts]
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        return Array(builder, array.data, array.nitems)
    return value


def unpack_arguments(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [_unpack(context, builder, *pair) for pair in zip(signature.args, values, strict=True)]


def emitted(emit: Callable[..., None]) -> Any:
    """What a kernel calls with a tuple of arrays and a tuple of integers. `emit` gets the builder,
    each Array, and each Index."""

    def define(typing: Any, arrays: Any, numbers: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            arrays, numbers = unpack_arguments(context, builder, signature, values)
            emit(builder, *arrays, *(Index(builder, number) for number in numbers))

        return types.void(arrays, types.UniTuple(types.intp, len(numbers))), generate

    return intrinsic(define)
