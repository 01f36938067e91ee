"""The boxes that the networks learn from, and the loss of their box outputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wiry_detector.kernels.jit import brief_kernel
from wiry_detector.methods.base import boxes
from wiry_detector.methods.cascade.model import Cascade
from wiry_detector.methods.cascade.proposal_classifier import FITS, NEAR, SHIFTS
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.cascade.context import CascadeContext

NEAR_OVERLAP = 0.3


@dataclass(frozen=True, eq=False)
class SearchedScene:
    """A scene after the cascade."""

    scene: TrainingScene
    planes: np.ndarray  # (N_SHARP, rows, cols)
    proposals: np.ndarray  # (n, 5)
    truth: np.ndarray  # the scene's, kept at hand

    @property
    def proposed_objects(self) -> list[tuple[np.ndarray, float]]:
        """The box of each wanted object that a proposal is near, and the most votes of those."""
        found = []
        for box in (instance.box for instance in self.scene.instances if instance.wanted):
            if votes := [p[4] for p in self.proposals if boxes.iou(p, box) > NEAR_OVERLAP]:
                found.append((box, max(votes)))
        return found


SceneBox = tuple[SearchedScene, np.ndarray]  # a box in a scene


def search_scene(
    context: CascadeContext, scene: TrainingScene, cascade: Cascade, thread: int
) -> SearchedScene:
    level = context.filtered(scene, cascade.phases, thread)
    return SearchedScene(scene, level.sharp_planes.copy(), level.propose(cascade), scene.truth)


def search_scenes(
    context: CascadeContext, scenes: Sequence[TrainingScene], cascade: Cascade
) -> list[SearchedScene]:
    return context.workers.map(
        lambda scene, thread: search_scene(context, scene, cascade, thread), scenes
    )


@brief_kernel
def jitter(box: np.ndarray, noise: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Move a box by noise[:2] of its size, and scale its sides by exp(noise[2:])."""
    moved = np.empty(4)
    for axis in range(2):
        size = box[axis + 2] - box[axis]
        centre = box[axis] + size * (0.5 + noise[axis])
        half = size / 2 * math.exp(1.3 * noise[axis + 2])
        moved[axis], moved[axis + 2] = centre - half, centre + half
    return boxes.clip(moved, shape)


@brief_kernel
def best_match(box: np.ndarray, truth: np.ndarray) -> tuple[int, float]:
    """The instance that a box overlaps most, or -1, and that overlap."""
    best, most = -1, 0.0
    for number in range(len(truth)):
        overlap = boxes.iou(box, truth[number])
        if overlap > most:
            best, most = number, overlap
    return best, most


@brief_kernel
def box_loss_gradients(
    outputs: np.ndarray, box: np.ndarray, truth: np.ndarray, weight: float, gradients: np.ndarray
) -> float:
    """Set the gradients of the box outputs, and return the error of their two probabilities."""
    best, overlap = best_match(box, truth)
    if overlap > 0.2 and not truth[best, 4]:
        return 0.0
    near = min(max((overlap - 0.2) / 0.2, 0.0), 1.0)
    fits = min(max((overlap - 0.4) / 0.25, 0.0), 1.0)
    near_error = 1 / (1 + math.exp(-outputs[NEAR])) - near
    fits_error = 1 / (1 + math.exp(-outputs[FITS])) - fits
    gradients[NEAR], gradients[FITS] = weight * 0.5 * near_error, weight * fits_error
    if overlap > NEAR_OVERLAP:
        for side in range(4):
            size = box[2 + side % 2] - box[side % 2]
            miss = (
                outputs[SHIFTS + side] - (truth[best, side] - box[side]) / size / boxes.SHIFT_UNIT
            )
            gradients[SHIFTS + side] = weight * 0.5 * overlap * min(max(miss / 0.1, -1.0), 1.0)
    return max(abs(near_error), abs(fits_error))
