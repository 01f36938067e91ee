"""Views of boxes through the close look in floats, and the gradients of its loss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wiry_detector.kernels.int8.network import Quantisation
from wiry_detector.training.networks.float_network import Batch, FloatNetwork

VIEWS_A_SHARD = 8
RATE = 6e-3
VERDICT_WEIGHT = 0.02


class View(NamedTuple):
    pixels: np.ndarray  # (side, side, 4) bytes
    bars: np.ndarray | None  # (side, side): each pixel's coverage, from 0 to 1, where it is known
    fit: float | None  # what the verdict should be


class LookBatch:
    """Views of one size through the close look."""

    def __init__(self, network: FloatNetwork, pixels: Quantisation, count: int, side: int) -> None:
        self.batch, self._input = Batch(network, count, side, side), pixels
        self._mask, self._verdict = network.graph.outputs

    def forward(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """The logits of bars: (views, side, side)."""
        for number, pixels in enumerate(images):
            self.batch.load(number, pixels[None], self._input)
        self.batch.forward()
        count, _, half, _ = (blocks := self.batch.value(self._mask)).shape
        pixels = blocks.reshape(count, 2, 2, half, half).transpose(0, 3, 1, 4, 2)
        return pixels.reshape(count, 2 * half, 2 * half)

    def learn(self, views: Sequence[View]) -> None:
        chances = 1 / (1 + np.exp(-self.forward([view.pixels for view in views]).clip(-15)))
        bars = [
            own if view.bars is None else view.bars
            for view, own in zip(views, chances, strict=True)
        ]
        wanted, half = np.array(bars), chances.shape[1] // 2
        gradients = (chances - wanted) * (1 + wanted) / wanted[0].size
        blocks = gradients.reshape(-1, half, 2, half, 2).transpose(0, 2, 4, 1, 3)
        self.batch.gradient(self._mask)[:] = blocks.reshape(-1, 4, half, half)
        verdicts, out = self.batch.value(self._verdict)[:, 0], self.batch.gradient(self._verdict)
        for number, chance in enumerate(1 / (1 + np.exp(-verdicts.mean((1, 2)).clip(-15)))):
            if (fit := views[number].fit) is not None:
                out[number, 0] = VERDICT_WEIGHT * (chance - fit) / verdicts[0].size
        self.batch.backward()
