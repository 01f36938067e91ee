"""Which parts of a frame a labelled frame also shows. Any other part may hold a new object."""

from typing import NamedTuple

import cv2
import numpy as np

_FINE_SIDE, _COARSE_SIDE = 480, 192  # px, of the longer side
_LEAST_SIDE = 32  # that dense flow needs
_NOISE = 8.0  # grey levels
_MOST_UNEXPLAINED = 0.5  # of the detail round a pixel


class View(NamedTuple):
    """A frame in grey, reduced."""

    fine: np.ndarray
    coarse: np.ndarray
    detail: np.ndarray
    """`coarse` without its lighting."""

    @classmethod
    def of(cls, image: np.ndarray, shape: tuple[int, int]) -> "View":
        """`shape` gives the proportions, which must be the same for all of a recording."""
        fine = _scaled(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), shape, _FINE_SIDE)
        coarse = _scaled(fine, shape, _COARSE_SIDE)
        grey = coarse.astype(np.float32)
        return cls(fine, coarse, cv2.GaussianBlur(grey, (0, 0), 1) - cv2.blur(grey, (21, 21)))

    def is_still(self, other: "View") -> bool:
        return bool(np.abs(self.detail - other.detail).max() < _NOISE)


def _scaled(grey: np.ndarray, shape: tuple[int, int], side: int) -> np.ndarray:
    size = [max(round(n * side / max(shape)), _LEAST_SIDE) for n in shape[::-1]]
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


class SceneFlow:
    """Chains dense optical flow from a labelled frame, one frame at a time."""

    def __init__(self, labelled: View) -> None:
        self._labelled = self._latest = labelled
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(1)
        self._grid = np.dstack([*np.indices(labelled.coarse.shape, np.float32)[::-1]])
        self._origins = self._grid  # each pixel's x and y in the labelled frame, or beyond it
        self.is_new = np.zeros(labelled.coarse.shape, bool)
        """Where the latest frame has detail that the labelled one lacks."""

    def advance(self, view: View) -> None:
        flow = self._flow.calc(view.coarse, self._latest.coarse, None)  # type: ignore[call-overload]
        shifts = _sampled(self._origins - self._grid, self._grid + flow, cv2.BORDER_REPLICATE)
        self._origins, self._latest = self._grid + flow + shifts, view
        expected = _sampled(self._labelled.detail, self._origins, cv2.BORDER_CONSTANT)
        unexplained = _energy(view.detail - expected)
        self.is_new = unexplained > _MOST_UNEXPLAINED * _energy(view.detail) + _NOISE**2

    def moved(self, box: np.ndarray) -> np.ndarray | None:
        """Roughly where the pixels of a box of the labelled frame are now, if any is in view."""
        size = self.is_new.shape[::-1]
        low, high = box.reshape(2, 2) * size
        places = self._grid[cv2.inRange(self._origins, low - 1, high) > 0]
        if not len(places):
            return None
        # Flow smears a box over a plain background.
        start, end = np.percentile(places, [5, 95], axis=0)
        return np.concatenate([start / size, (end + 1) / size])


def _sampled(image: np.ndarray, places: np.ndarray, border: int) -> np.ndarray:
    return cv2.remap(image, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=border)


def _energy(detail: np.ndarray) -> np.ndarray:
    return cv2.blur(np.square(detail), (7, 7))


def window(box: np.ndarray, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns that a box touches."""
    corners = box.clip(0, 1).reshape(2, 2) * shape[1::-1]
    (left, top), (right, bottom) = np.floor(corners[0]), np.ceil(corners[1])
    return slice(int(top), int(bottom)), slice(int(left), int(right))
