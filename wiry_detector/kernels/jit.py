"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from wiry_detector.kernels.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile to run without the GIL, and cache the machine code."""
    return _compile(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """For work of under a microsecond: far less than it takes to win the GIL back."""
    return _compile(function, nogil=False)


def in_place_kernel(function: Function) -> Function:
    """For a kernel that allocates nothing: its many views then cost no atomic reference counts."""
    return _compile(function, nogil=True, _nrt=False)


def summing_kernel(function: Function) -> Function:
    """An in-place kernel whose float sums may be reordered, so that they vectorise."""
    return _compile(function, nogil=True, _nrt=False, fastmath={"reassoc", "contract"})


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(error_model="numpy", **options)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a helper into its callers, so that their loops still vectorise."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
