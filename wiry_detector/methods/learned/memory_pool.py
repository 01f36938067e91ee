"""Lets the searches for different frame shapes share the memory of their networks."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class MemoryPool:
    """Photos of many shapes are resized to a few, and planning a network's memory takes as long as
    running it. What no search holds any more is freed."""

    def __init__(self) -> None:
        self._held: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()

    def get(self, make: Callable[..., T], *arguments: Hashable, thread: int = 0) -> T:
        key = make, arguments, thread
        if (made := self._held.get(key)) is None:
            made = self._held[key] = make(*arguments)
        return made
