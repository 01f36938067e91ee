"""The C allocator's settings, for a process that goes through image after image."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_KEPT_BYTES = 2**29


def reuse_freed_memory() -> None:
    """glibc hands each large block back to the system, and the next image's page faults then
    cost as much as its decoding. Other C libraries lack the setting."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
