"""A detector on DINOv2's frozen features. It is far too slow for a robot, but what it learns from
renders holds in photos, so it can say what our photos show where their labels are silent."""

import functools
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader
from transformers import AutoModel

from tools.models.indoor.architecture import BINS, CLASSES, STRIDES
from tools.models.indoor.batches import BATCH, SHAPES, Sampler, Truth
from tools.models.indoor.losses import detection_loss
from tools.models.indoor.networks import cell_centres, network_input
from tools.models.indoor.optimiser import CORES, DEVICE, half_precision, optimise
from tools.models.indoor.photos import Photo

DINO, PATCH, DINO_WIDTH = "facebook/dinov2-small", 14, 384
WIDTH = 192
# Where a set does not box a class, a cell that scores higher than this may well be right.
DOUBT = 0.45


class Teacher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.dino, self.narrow = AutoModel.from_pretrained(DINO), _layer(DINO_WIDTH, 1)
        self.blocks = nn.ModuleList(_layer(WIDTH, 3) for _ in range(3))
        self.heads = nn.ModuleList(
            nn.Sequential(_layer(WIDTH, 3), nn.Conv2d(WIDTH, len(CLASSES) + 1 + 4 * BINS, 1))
            for _ in STRIDES
        )
        for head in self.heads:
            head[-1].bias.data[: len(CLASSES) + 1] = -4

    @torch.no_grad()
    def patches(self, images: torch.Tensor) -> torch.Tensor:
        """DINOv2's features for the cells of the second level, standardised."""
        rows, cols = (side // STRIDES[1] for side in images.shape[2:])
        size = rows * PATCH, cols * PATCH
        rgb = functional.interpolate(images[:, :3].flip(1), size, mode="bilinear")
        with half_precision():
            patches = self.dino(rgb).last_hidden_state[:, 1:].float()
        patches = (patches - patches.mean((0, 1))) / patches.std((0, 1))
        return patches.mT.unflatten(2, (rows, cols))

    def cells(self, patches: torch.Tensor):
        """As `FloatDetector.cells`."""
        with half_precision():
            middle = self.narrow(patches)
            for block in self.blocks:
                middle = middle + block(middle)
            levels = [functional.interpolate(middle, None, 2.0, "bilinear"), middle]
            for _ in STRIDES[2:]:
                levels.append(functional.avg_pool2d(levels[-1], 2, ceil_mode=True))
            maps = (head(level) for head, level in zip(self.heads, levels, strict=True))
            cells = torch.cat([one.flatten(2).mT for one in maps], 1).float()
        classes, objectness, boxes = cells.split([len(CLASSES), 1, 4 * BINS], -1)
        return classes, boxes.unflatten(2, (4, BINS)), objectness[..., 0]

    def forward(self, pixels: torch.Tensor, *truth: torch.Tensor) -> dict[str, torch.Tensor]:
        cells = self.cells(functional.dropout2d(self.patches(network_input(pixels)), 0.15))
        centres = cell_centres(*pixels.shape[1:3], pixels.device)
        return detection_loss(cells, Truth(*truth), centres, cells[0].sigmoid() > DOUBT)


def trained_teacher(photos: list[Photo], steps: int, rate: float, checkpoint: Path) -> Teacher:
    teacher, batch = Teacher(), functools.partial(Sampler(photos).batch, BATCH)
    learned = (one for name, one in teacher.named_parameters() if not name.startswith("dino"))
    optimise(teacher, dict.fromkeys(learned, torch.tensor(rate)), batch, steps, checkpoint, 2)
    return teacher


@torch.no_grad()
def best_scores(teacher: Teacher, photos: list[Photo]) -> np.ndarray:
    """For each photo and class."""

    def pixels(batch: list[Photo]) -> torch.Tensor:
        resized = (cv2.resize(photo.pixels, SHAPES[0][::-1]) for photo in batch)
        return torch.from_numpy(
            np.array([cv2.cvtColor(one, cv2.COLOR_BGR2BGRA) for one in resized])
        )

    scores = []
    teacher.to(DEVICE)
    for batch in DataLoader(photos, BATCH, num_workers=CORES - 1, collate_fn=pixels):
        logits = teacher.cells(teacher.patches(network_input(batch.to(DEVICE))))[0]
        scores.append(logits.amax(1).sigmoid().cpu().numpy())
    return np.vstack(scores)


def _layer(channels: int, size: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(channels, WIDTH, size, padding=size // 2), nn.GELU())
