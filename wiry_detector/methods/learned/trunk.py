"""The first phase: a frame's features at every level, which cascades with one trunk share."""

import numpy as np

from wiry_detector.kernels.int8.resizing import Resizer
from wiry_detector.kernels.int8.runner import Runner
from wiry_detector.methods.base.pyramid import Pyramid, Span
from wiry_detector.methods.learned.close_look import SIDE
from wiry_detector.methods.learned.memory_pool import MemoryPool
from wiry_detector.methods.learned.model import LearnedCascade
from wiry_detector.util.stopwatch import Stopwatch


class Trunk:
    """The memory for frames of one shape. The results last until the next frame."""

    def __init__(
        self,
        cascade: LearnedCascade,
        frame_shape: tuple[int, int],
        shape: tuple[int, int],
        pool: MemoryPool | None = None,
    ) -> None:
        self.shape, network = shape, cascade.trunk
        self.halved_frames = Pyramid(frame_shape, 1, max(*frame_shape, 2 * SIDE) / SIDE, Span(1, 1))
        usable = [n for n, size in enumerate(self.halved_frames.shapes) if size[0] >= shape[0]]
        self._halvings = max(usable, default=0)
        self._runner = (pool or MemoryPool()).get(Runner, network, *shape)
        source_shape = self.halved_frames.shapes[self._halvings]
        self._resizer = Resizer(source_shape, self._runner.tensor(0, *shape)[0])
        outputs, n_levels = network.graph.outputs, len(cascade.heads)
        self.features = [self._runner.tensor(n, *shape) for n in outputs[:n_levels]]
        self.cells = [self._runner.tensor(n, *shape)[0, :, :, 0] for n in outputs[n_levels:]]
        self._quantisations = [network.quantisations[n] for n in outputs[n_levels:]]

    def encode(self, frame: np.ndarray, stopwatch: Stopwatch) -> None:
        self.halved_frames.load(frame)
        self._resizer.load(self.halved_frames.image(self._halvings))
        stopwatch.lap("resize")
        self._runner.run(*self.shape)
        stopwatch.lap("first phase")

    def objectness(self, level: int) -> np.ndarray:
        """The logits that a level's `cells` stand for."""
        scale, zero = self._quantisations[level]
        return (self.cells[level] - float(zero[0])) * scale[0]

    def as_byte(self, level: int, objectness: float) -> float:
        scale, zero = self._quantisations[level]
        return float(objectness / scale[0] + zero[0])
