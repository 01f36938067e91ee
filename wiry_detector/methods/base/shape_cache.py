"""Keeps an engine's buffers for several frame shapes, so that cameras can take turns."""

from collections.abc import Callable
from typing import Generic, TypeVar

from wiry_detector.methods.base.engine import DefaultHeights, Heights
from wiry_detector.methods.base.pyramid import SHORTEST

MAX_SHAPES, MAX_KEPT_PIXELS = 8, 16_000_000

T = TypeVar("T")


class ShapeCache(Generic[T]):
    """Drops the least recently used, so that a folder of large photos does not fill the memory."""

    def __init__(self) -> None:
        self._kept: dict[object, tuple[float, T]] = {}

    def get(self, shape: tuple[int, int], heights: Heights, make: Callable[[], T]) -> T:
        is_default, kept = isinstance(heights, DefaultHeights), self._kept
        key = shape, heights, is_default
        if (entry := kept.pop(key, None)) is None:
            # A search for small objects enlarges the frame.
            pixels = shape[0] * shape[1] * (1 if is_default else max(SHORTEST / heights[0], 1) ** 2)
            while kept and (
                len(kept) == MAX_SHAPES
                or pixels + sum(size for size, _ in kept.values()) > MAX_KEPT_PIXELS
            ):
                del kept[next(iter(kept))]
            entry = pixels, make()
        kept[key] = entry
        return entry[1]
