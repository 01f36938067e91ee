"""What the whole set says of small details: the object's own are found only inside labels.

The network sees too little at a time to know where it is in a box, so it has to go by the detail.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from wiry_detector.kernels.int8.graph import Graph, Operation
from wiry_detector.kernels.int8.network import Quantisation
from wiry_detector.training.bars.patches import Patch, PatchView, sigmoid
from wiry_detector.training.base import PresetSettings, TrainingContext
from wiry_detector.training.networks.float_network import Batch, new_network
from wiry_detector.training.networks.optimiser import N_SHARDS, optimise

GRAPH = Graph(
    4,
    (
        Operation("conv", (0,), 16, 3, 2, "relu"),
        Operation("conv", (1,), 24, 3, 2, "relu"),
        Operation("conv", (2,), 24, 3, 1, "relu"),
        Operation("conv", (3,), 4),
    ),
    (4,),
)
PIXELS = Quantisation(np.full(4, 1 / 64, np.float32), np.array([128, 128, 128, 255], np.uint8))
SIDE, SAMPLE_SIDE, SAMPLES_A_SHARD, RATE = 128, 48, 16, 7e-3
CERTAIN = 4.0  # log-odds that speak for a detail even where most of the label has as much


class TextureClassifier:
    def __init__(
        self, context: TrainingContext[PresetSettings], patches: Sequence[Patch], n_samples: int
    ) -> None:
        network = new_network(GRAPH, context.random("first textures"))
        shards = [
            Batch(network, SAMPLES_A_SHARD, SAMPLE_SIDE, SAMPLE_SIDE) for _ in range(N_SHARDS)
        ]
        self._readers = [Batch(network, 1, SIDE, SIDE) for _ in range(context.workers.threads)]

        def accumulate(shard: int, _step: int, random: np.random.Generator) -> None:
            batch, planes = shards[shard], []
            for number in range(SAMPLES_A_SHARD):
                patch = patches[int(random.integers(len(patches)))]
                view = PatchView(patch, SIDE, random)
                view.narrow(random.uniform(-0.3, 1.3, 2) * SIDE - SAMPLE_SIDE / 2, SAMPLE_SIDE)
                _load(batch, number, view, patch)
                planes.append([view.of(plane)[::4, ::4] for plane in (patch.drawn, patch.clutter)])
            batch.forward()
            inside, outside = np.swapaxes(planes, 0, 1)
            chances = sigmoid(batch.value(GRAPH.outputs[0])[:, 0])
            batch.gradient(GRAPH.outputs[0])[:, 0] = chances * (inside + outside) - inside
            batch.backward()

        n_steps = max(n_samples // (N_SHARDS * SAMPLES_A_SHARD), 1)
        optimise(context, "textures", shards, accumulate, n_steps, RATE)

    def logits(self, patch: Patch, thread: int) -> np.ndarray:
        """The log-odds that each pixel's detail is from inside a label, less the label's usual."""
        view, batch = PatchView(patch, SIDE), self._readers[thread]
        _load(batch, 0, view, patch)
        batch.forward()
        cells = np.ascontiguousarray(batch.value(GRAPH.outputs[0])[0, 0])
        zoom = np.array([[4.0, 0, 0], [0, 4, 0]])  # a cell is centred on its first pixel
        logits = view.back(
            cv2.warpAffine(cells, zoom, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
        )
        return logits - min(float(np.median(logits[patch.drawn >= patch.drawn.max() / 2])), CERTAIN)


def _load(batch: Batch, number: int, view: PatchView, patch: Patch) -> None:
    pixels = cv2.cvtColor(view.of(patch.pixels, cv2.BORDER_REPLICATE), cv2.COLOR_BGR2BGRA)
    batch.load(number, pixels[None], PIXELS)
