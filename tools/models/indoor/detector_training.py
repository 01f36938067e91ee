"""Fine-tuning the trunk and the heads."""

import copy
import functools
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from tools.models.indoor.architecture import CLASSES, STRIDES, WIDTH
from tools.models.indoor.batches import BATCH, Sampler, Truth
from tools.models.indoor.losses import detection_loss, feature_loss, score_loss, seat_loss
from tools.models.indoor.networks import FloatDetector, cell_centres, network_input
from tools.models.indoor.optimiser import half_precision, optimise
from tools.models.indoor.photos import Photo
from tools.models.indoor.styles import restyled
from tools.models.indoor.teacher import DINO_WIDTH, Teacher, best_scores

STEM, FIRST_STAGE, BACKBONE = 2, 24, 96  # where each ends, in operations of the trunk
DOUBT = 0.2  # the teacher's score from which an unboxed thing is not called clutter
# The share of photos, for each rare class, that the teacher finds most like it; and their repeats.
RARE, LOOK_ALIKES, REPEATS = ("ladder", "stand", "rack", "cart"), 0.025, 4


class Distillation(nn.Module):
    """The detector learns from labels, from the teacher, and from its own starting weights.

    Both of those also have their features read from the trunk's. That keeps the trunk general, for
    the classes that users add.
    """

    def __init__(self, detector: FloatDetector, teacher: Teacher) -> None:
        super().__init__()
        self.detector, self.start, self.teacher = detector, copy.deepcopy(detector), teacher
        self.to_dino = nn.Conv2d(3 * WIDTH, DINO_WIDTH, 1)
        self.to_start = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 1) for _ in STRIDES)
        nn.init.zeros_(self.to_dino.weight)
        for layer in self.to_start:
            nn.init.dirac_(layer.weight)

    def forward(self, pixels: torch.Tensor, *labels: torch.Tensor) -> dict[str, torch.Tensor]:
        images, truth = network_input(pixels), Truth(*labels)
        with torch.no_grad():
            patches = self.teacher.patches(images)
            taught = self.teacher.cells(patches)[0]
            with half_precision():
                start_levels = self.start.trunk(images)
                start_cells = self.start.cells(start_levels)
        with half_precision():
            levels = self.detector.trunk(network_input(restyled(pixels)))
            cells = self.detector.cells(levels)
            fine, middle, coarse = levels[:3]
            fine, coarse = functional.avg_pool2d(fine, 2), functional.interpolate(coarse, None, 2)
            as_dino = self.to_dino(torch.cat([fine, middle, coarse], 1))
            as_start = [layer(level) for layer, level in zip(self.to_start, levels, strict=False)]
        real, centres = truth.real.float(), cell_centres(*pixels.shape[1:3], pixels.device)
        kept = sum(feature_loss(*pair, real) for pair in zip(as_start, start_levels, strict=False))
        return detection_loss(cells, truth, centres, taught.sigmoid() > DOUBT) | {
            "scores": 0.6 * score_loss(cells[0], taught, real),
            "seats": 0.2 * seat_loss(cells, start_cells, real),
            "start": 0.25 * kept / len(STRIDES),
            "dino": 2 * feature_loss(as_dino, patches, 0.5 + real),
        }


def train_detector(
    detector: FloatDetector,
    teacher: Teacher,
    photos: list[Photo],
    steps: int,
    rate: float,
    checkpoint: Path,
) -> None:
    sampler = Sampler(photos + REPEATS * _look_alikes(teacher, photos))
    network, batch = Distillation(detector, teacher), functools.partial(sampler.batch, BATCH)
    optimise(network, _rates(network, rate), batch, steps, checkpoint)


def _look_alikes(teacher: Teacher, photos: list[Photo]) -> list[Photo]:
    plain = [photo for photo in photos if photo.masks is None and not photo.counted]
    scores = best_scores(teacher, plain)[:, [CLASSES.index(name) for name in RARE]]
    return [plain[n] for n in (-scores).argsort(0)[: round(LOOK_ALIKES * len(plain))].flat]


def _rates(network: Distillation, rate: float) -> dict[nn.Parameter, torch.Tensor]:
    """Batch norms were folded into these weights, so a filter moves in proportion to its size."""
    layers, heads = network.detector.trunk.layers, network.detector.heads
    readers = (*network.to_start.parameters(), *network.to_dino.parameters())
    rates = dict.fromkeys(readers, torch.tensor(rate / 4))
    groups = [
        (layers[STEM:FIRST_STAGE], 0.4),
        (layers[FIRST_STAGE:BACKBONE], 0.7),
        (layers[BACKBONE:], 1),
        (heads, 1.5),
    ]
    for modules, factor in groups:
        for conv in (one for one in modules.modules() if isinstance(one, nn.Conv2d)):
            size = conv.weight.detach().square().mean((1, 2, 3), keepdim=True).sqrt()
            rates[conv.weight] = rate * factor * size
            rates[conv.bias] = torch.tensor(rate * factor / 2)
    # The last layers of objectness and of the new classes have everything to learn.
    for conv in (*layers[-len(STRIDES) :], *(head.layers[-2] for head in heads)):
        own = torch.full_like(conv.bias, rate)
        own[CLASSES.index("seat")] = rate / 4
        rates[conv.weight], rates[conv.bias] = own[:, None, None, None], own
    return rates
