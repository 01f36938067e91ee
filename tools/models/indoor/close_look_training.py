"""Training the close look: masks from renders, and verdicts and extents from photos too."""

from pathlib import Path

import cv2
import numpy as np
import torch
from pycocotools import mask as coco_mask
from torch import nn
from torch.nn import functional

from tools.models.indoor import architecture
from tools.models.indoor.batches import Sampler
from tools.models.indoor.networks import FloatNetwork, network_input
from tools.models.indoor.optimiser import half_precision, optimise
from tools.models.indoor.photos import Photo
from tools.models.indoor.styles import restyled
from wiry_detector.methods.base import boxes
from wiry_detector.methods.learned.close_look import SIDE, SMALL_SIDE, load_view, view_of
from wiry_detector.training.augmentation.camera_effects import degrade

BATCH, USES, RENDER_SHARE = 256, 8, 0.85
BAR_GAIN = 1.6
MISS_SHARE = 0.15  # of boxes that are put anywhere


class ViewSampler:
    def __init__(self, photos: list[Photo]) -> None:
        self._renders = [photo for photo in photos if photo.masks and photo.counted]
        self._real = Sampler([photo for photo in photos if photo.masks is None])

    def batch(self, random: np.random.Generator) -> list[np.ndarray]:
        """Inputs, masks, whether each box fits, and whether its mask is exact or only its box."""
        side, views = SIDE if random.random() < 0.7 else SMALL_SIDE, []
        n_renders = round(BATCH * RENDER_SHARE)
        while len(views) < n_renders:
            views += _views(self._renders[random.integers(len(self._renders))], side, random)
        del views[n_renders:]
        for photo in self._real.photos(4 * BATCH, random):
            views += _views(photo, side, random)[:2] if len(views) < BATCH else []
        return [np.array(column) for column in zip(*views[:BATCH], strict=True)]


def _views(photo: Photo, side: int, random: np.random.Generator) -> list[tuple]:
    truths = photo.boxes.astype(float)
    sizes = np.sqrt((truths[:, 2:] - truths[:, :2]).prod(1))
    suits = (sizes > 50) if side == SIDE else (sizes > 12) & (sizes < 110)
    chosen: list[int | None] = list(random.permutation(np.flatnonzero(suits & ~photo.crowd))[:3])
    if random.random() < MISS_SHARE * (1 if photo.masks else 2 * photo.complete[1]):
        chosen.insert(0, None)
    image, views = photo.pixels if chosen else None, []
    for n in chosen:
        shape = image.shape[:2]
        box = boxes.clip(_any_box(None if n is None else truths[n], shape, random), shape)
        fit = max((boxes.iou(box, truth) for truth in truths), default=0.0)
        (x0, y0, x1, y1), halvings, _ = view_of(box, shape)
        source = cv2.resize(image, None, fx=0.5**halvings, fy=0.5**halvings) if halvings else image
        pixels, mask = np.empty((side, side, 4), np.uint8), np.zeros(shape, np.uint8)
        load_view(source, halvings, (x0, y0, x1, y1), box, pixels)
        if random.random() < 0.6:
            pixels[..., :3] = degrade(np.ascontiguousarray(pixels[..., :3]), random)
        if n is not None and photo.masks:
            mask = coco_mask.decode(photo.masks[n])
        elif n is not None:
            left, top, right, bottom = truths[n].round().clip(0).astype(int)
            mask[top:bottom, left:right] = 1
        mask = cv2.resize(mask[y0:y1, x0:x1] * 255, (side, side), interpolation=cv2.INTER_AREA)
        if random.random() < 0.5:
            pixels, mask = pixels[:, ::-1], mask[:, ::-1]
        views.append((pixels, mask, np.float32(fit), bool(photo.masks) or n is None))
    return views


def _any_box(truth: np.ndarray | None, shape, random: np.random.Generator) -> np.ndarray:
    if truth is None:
        size = np.minimum(np.exp(random.uniform(3.7, 5.6) + random.normal(0, 0.3, 2)), shape[::-1])
        corner = (shape[::-1] - size) * random.random(2)
        return np.r_[corner, corner + size]
    spread = 0.04 if random.random() < 0.85 else 0.15
    return truth + random.normal(0, spread, 4) * np.tile(truth[2:] - truth[:2], 2)


class CloseLookLosses(nn.Module):
    def __init__(self, network: FloatNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels, masks, fits, exact) -> dict[str, torch.Tensor]:
        with half_precision():
            blocks, verdicts = self.network(network_input(restyled(pixels)))
        logits, masks = functional.pixel_shuffle(blocks.float(), 2)[:, 0], masks / 255
        # A bar narrower than a pixel of the input must still be marked.
        bars, chances = (BAR_GAIN * masks).clamp(0, 1), logits.sigmoid()
        dice = (2 * (chances * bars).sum((1, 2)) + 20) / ((chances + bars).sum((1, 2)) + 20)
        # In a photo, each row and column of the box holds a bar, and no other does.
        extents = sum(_errors(logits.amax(axis), masks.amax(axis)).mean(1) for axis in (1, 2))
        verdicts = verdicts[:, 0].float().mean((1, 2))
        return {
            "pixels": 2 * (_errors(logits, bars).mean((1, 2)) * exact).mean(),
            "dice": ((1 - dice) * exact).mean(),
            "extents": 0.3 * (extents * ~exact).mean(),
            "verdict": 0.25 * _errors(verdicts, (2.5 * fits - 0.75).clamp(0, 1)).mean(),
        }


def _errors(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")


def new_close_look() -> FloatNetwork:
    network = FloatNetwork(architecture.close_look(), normalised=True)
    return network.to(memory_format=torch.channels_last)


def train_close_look(
    network: FloatNetwork, photos: list[Photo], steps: int, rate: float, checkpoint: Path
) -> None:
    rates = dict.fromkeys(network.parameters(), torch.tensor(rate))
    optimise(CloseLookLosses(network), rates, ViewSampler(photos).batch, steps, checkpoint, USES)
