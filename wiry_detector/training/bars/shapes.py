"""The close look learns the object's shape from the estimates, and then corrects them.

They err differently in each photo, so what the network finds common to them is the object. Most
are shown pasted on another background, where what shows through a hole is known to be clutter.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from wiry_detector.kernels.int8.network import Int8Network
from wiry_detector.methods.learned.close_look import SIDE
from wiry_detector.training.augmentation.examples import Mipmap, scaling, translation
from wiry_detector.training.bars.estimate import harden
from wiry_detector.training.bars.patches import Patch, PatchView
from wiry_detector.training.base import PresetSettings, TrainingContext
from wiry_detector.training.networks.look_batch import RATE, VIEWS_A_SHARD, LookBatch, View
from wiry_detector.training.networks.optimiser import N_SHARDS, optimise
from wiry_detector.training.networks.quantisation import dequantise

PASTED_SHARE = 0.85


class ShapeLearner:
    def __init__(self, start: Int8Network, backgrounds: Sequence[Mipmap], threads: int) -> None:
        self.network, self._backgrounds = dequantise(start), backgrounds
        self._readers, self._shards = (
            [LookBatch(self.network, start.input, count, SIDE) for _ in range(copies)]
            for count, copies in ((2, threads), (VIEWS_A_SHARD, N_SHARDS))
        )

    def logits(self, patch: Patch, thread: int) -> np.ndarray:
        """The log-odds of a bar at each pixel: the mean for the patch and its mirror image."""
        view = PatchView(patch, SIDE)
        seen = _input(view, view.of(patch.pixels, cv2.BORDER_REPLICATE), patch)
        plain, mirrored = self._readers[thread].forward([seen, cv2.flip(seen, 1)])
        return view.back((plain + mirrored[:, ::-1]) / 2)

    def learn(
        self,
        context: TrainingContext[PresetSettings],
        name: str,
        known: Sequence[tuple[Patch, np.ndarray]],
        n_samples: int,
    ) -> None:
        """From patches and their bars."""

        def accumulate(shard: int, _step: int, random: np.random.Generator) -> None:
            chosen = random.integers(len(known), size=VIEWS_A_SHARD)
            self._shards[shard].learn([self._view(known[n], random) for n in chosen.tolist()])

        n_steps = max(n_samples // (N_SHARDS * VIEWS_A_SHARD), 1)
        optimise(context, name, [one.batch for one in self._shards], accumulate, n_steps, RATE)

    def _view(self, known: tuple[Patch, np.ndarray], random: np.random.Generator) -> View:
        patch, bars = known
        view = PatchView(patch, SIDE, random)
        pixels, bars = view.of(patch.pixels, cv2.BORDER_REPLICATE), view.of(bars)
        if random.random() < PASTED_SHARE:
            bars = harden(bars)
            pixels = cv2.blendLinear(pixels, self._background(random), bars, 1 - bars)
        if random.random() < 0.5:
            pixels = cv2.transform(pixels, np.eye(3)[random.permutation(3)])
        return View(_input(view, pixels, patch), bars, None)

    def _background(self, random: np.random.Generator) -> np.ndarray:
        picture = self._backgrounds[int(random.integers(len(self._backgrounds)))]
        size = np.array(picture.pixels.shape[1::-1])
        scale = (SIDE / size).max() * random.uniform(1, 3)
        matrix = scaling(scale) @ translation(*random.random(2) * (SIDE / scale - size))
        return picture.warp(matrix, scale, (SIDE, SIDE), cv2.BORDER_REFLECT)


def _input(view: PatchView, pixels: np.ndarray, patch: Patch) -> np.ndarray:
    """The fourth channel marks the box, as the detector does."""
    return cv2.merge([pixels, view.of(patch.in_box)])
