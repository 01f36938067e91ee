"""The detector: pixels in, boxes and masks out."""

from collections.abc import Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import TypeGuard

import cv2
import numpy as np

from wiry_detector.detections import Detection, Detections
from wiry_detector.errors import InputError
from wiry_detector.methods.base.engine import DefaultHeights, Engine, Heights, Model
from wiry_detector.methods.base.nms import suppress_by_mask
from wiry_detector.methods.base.pyramid import DEFAULT_SHARES, MIN_HEIGHT
from wiry_detector.methods.model_file import load_models
from wiry_detector.methods.registry import METHODS
from wiry_detector.util.limits import MAX_PIXELS
from wiry_detector.util.resources import DEFAULT_MODEL
from wiry_detector.util.stopwatch import Stopwatch
from wiry_detector.util.workers import Workers

MAX_HEIGHT = 100_000
MAX_THREADS = 64


class Detector:
    """Finds the objects of one or more models. It serves one calling thread at a time."""

    def __init__(
        self,
        models: Sequence[Model],
        threads: int = 1,
        heights: Heights | None = None,
        min_score: float = 0.5,
    ) -> None:
        if not models:
            raise InputError("no model was given")
        self.models = tuple(models)
        self.heights, self.min_score = heights, min_score
        self._workers = Workers(_thread_count(threads))
        self.stopwatch = Stopwatch()  # the calling thread's, for the last frame
        self._engines = [
            (method, method.engine(own, self._workers, self.stopwatch), own)
            for name, method in METHODS.items()
            if (own := [model for model in self.models if model.method == name])
        ]

    @classmethod
    def load(
        cls,
        model: str | Path | Sequence[str | Path] = DEFAULT_MODEL,
        threads: int = 1,
        heights: Heights | None = None,
        min_score: float = 0.5,
    ) -> "Detector":
        """`model` is a shipped name or a path, or several of them."""
        names = [model] if isinstance(model, str | Path) else model
        return cls(load_models(names), threads, heights, min_score)

    def detect(self, image: np.ndarray) -> Detections:
        """Find the objects in a uint8 BGR or grey image."""
        self.stopwatch.restart()
        frame = bgr_frame(image)
        shape = frame.shape[0], frame.shape[1]
        if shape == (1, 1):  # which Humble's OpenCV cannot resize
            return Detections([], shape)
        final: list[Detection] = []
        contested: list[Detection] = []
        for method, engine, own in self._engines:
            found = engine.detect(frame, self.heights_for(shape, own), self.min_score)
            (contested if method.suppress_by_mask else final).extend(found)
        final += suppress_by_mask(sorted(contested, key=lambda one: -one.score))
        self.stopwatch.lap("masks")
        return Detections(sorted(final, key=lambda one: -one.score), shape)

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that the first frame is as quick as the rest."""
        for _, engine, _ in self._engines:
            engine.warm_up()

    def engine_of(self, model: Model) -> Engine:
        return next(engine for _, engine, own in self._engines if own[0].method == model.method)

    def close(self) -> None:
        """Stop the extra threads."""
        self._workers.close()

    @property
    def labels(self) -> list[str]:
        return [label for model in self.models for label in model.labels]

    @property
    def heights(self) -> Heights | None:
        """The object heights to search, in pixels, or None to follow the frame's size."""
        return self._heights

    @heights.setter
    def heights(self, heights: Heights | None) -> None:
        self._heights = None if heights is None else height_range(heights)

    @property
    def min_score(self) -> float:
        return self._min_score

    @min_score.setter
    def min_score(self, min_score: float) -> None:
        self._min_score = _checked_score(min_score)

    def heights_for(self, shape: tuple[int, int], models: Sequence[Model] = ()) -> Heights:
        """Those that some of its models search, or by default any of them."""
        if self._heights:
            return self._heights
        lowest = min(DEFAULT_SHARES[0], *(model.smallest_share for model in models or self.models))
        shares = lowest, DEFAULT_SHARES[1]
        return DefaultHeights(*(max(share * shape[0], MIN_HEIGHT) for share in shares))


def bgr_frame(image: object) -> np.ndarray:
    """The image as the contiguous, three-channel array that the kernels take."""
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
        kind = getattr(image, "dtype", type(image).__name__)
        raise InputError(f"an image must be a uint8 array, not {kind}")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)) or not image.size:
        raise InputError(f"an image must be BGR (h, w, 3) or grey (h, w), not {image.shape}")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise InputError(f"the image is larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    if image.shape[2:] != (3,):
        return cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_GRAY2BGR)
    # numpy copies three bytes at a time from such views, which takes half as long as detecting.
    if image.strides[1:] == (3, -1):
        return cv2.cvtColor(image[..., ::-1], cv2.COLOR_RGB2BGR)
    if image.strides[1:] != (3, 1):
        return cv2.merge([np.ascontiguousarray(image[..., n]) for n in range(3)])
    # numba would compile everything a second time for a read-only array.
    return np.require(image, requirements=["C", "W", "E"])


def height_range(heights: object) -> tuple[float, float]:
    pair = list(heights) if np.iterable(heights) else []
    if not (
        len(pair) == 2
        and all(map(_is_number, pair))
        and MIN_HEIGHT <= pair[0] <= pair[1] <= MAX_HEIGHT
    ):
        raise InputError(
            f"heights must be two numbers from {MIN_HEIGHT} to {MAX_HEIGHT} px, the lower first, "
            f"not {heights!r}"
        )
    return float(pair[0]), float(pair[1])


def _checked_score(value: object) -> float:
    if not (_is_number(value) and 0 <= value <= 1):
        raise InputError(f"min_score must be a number from 0 to 1, not {value!r}")
    return float(value)


def _thread_count(value: object) -> int:
    if not (_is_number(value) and isinstance(value, Integral) and 1 <= int(value) <= MAX_THREADS):
        raise InputError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {value!r}")
    return int(value)


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)
