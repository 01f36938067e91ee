"""The cascade run a phase at a time, to see where each edge is dropped."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from wiry_detector.cascade.grid import SURVIVORS
from wiry_detector.cascade.level import Level
from wiry_detector.cascade.model import CascadeModel
from wiry_detector.cascade.pyramid import Pyramid
from wiry_detector.detector import Detector


class Sieve:
    """Works on the pyramid that the detector would search, in buffers of its own."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.cascade = cast(CascadeModel, detector.models[0]).cascade
        self.phases = self.cascade.phases
        self._shape: tuple[int, int] | None = None

    def levels(self, frame: np.ndarray) -> Iterator[tuple[Level, np.ndarray]]:
        """Each level with its image loaded, and that image; the largest first."""
        shape = frame.shape[0], frame.shape[1]
        if shape != self._shape:
            self._pyramid = Pyramid(shape, *self.detector.heights_for(shape))
            self._levels = [Level(level_shape) for level_shape in self._pyramid.shapes]
            self._shape = shape
        self._pyramid.load(frame)
        for number, level in enumerate(self._levels):
            image = self._pyramid.image(number)
            level.load(image)
            yield level, image

    def survivors(self, level: Level) -> np.ndarray:
        """bool (phases + 1, rows, cols): the edge cells, then those left after each phase."""
        left = []
        for count in range(len(self.phases) + 1):
            level.filter_edges(self.phases[:count])
            left.append(level.sharp_planes[SURVIVORS] > 0)
        return np.array(left)
