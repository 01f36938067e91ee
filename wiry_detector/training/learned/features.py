"""Scenes with what the frozen filters make of them, which is computed once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from wiry_detector.datasets.labels.annotation import EVERY_CLASS
from wiry_detector.methods.learned.model import LearnedCascade
from wiry_detector.methods.learned.trunk import Trunk
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.base import PresetSettings, TrainingContext
from wiry_detector.training.learned.scenes import SHAPE
from wiry_detector.util.stopwatch import Stopwatch


class EncodedScene(NamedTuple):
    scene: TrainingScene
    features: dict[int, np.ndarray]  # by level: (planes, rows, columns, PLANE) bytes
    objectness: dict[int, np.ndarray]  # by level: logits


def encode_scenes(
    context: TrainingContext[PresetSettings],
    cascade: LearnedCascade,
    levels: Sequence[int],
    make: Callable[[np.random.Generator], TrainingScene],
    count: int,
    step: str,
) -> list[EncodedScene]:
    trunks = [Trunk(cascade, SHAPE, SHAPE) for _ in range(context.workers.threads)]

    def encode(number: int, thread: int) -> EncodedScene:
        if not thread:
            context.report(step, number / count)
        scene, trunk = make(context.random(step, number)), trunks[thread]
        trunk.encode(scene.image, Stopwatch())
        features = {level: trunk.features[level].copy() for level in levels}
        return EncodedScene(scene, features, {level: trunk.objectness(level) for level in levels})

    return context.workers.map(encode, range(count))


def truth_of(scene: TrainingScene, classes: Sequence[str]) -> np.ndarray:
    """(n, 6), of these classes: each box, whether it is counted, and its class, or -1 for all."""
    numbers = {label: n for n, label in enumerate(classes)} | {EVERY_CLASS: -1}
    own = [[*i.box, i.counted, numbers[i.label]] for i in scene.instances if i.label in numbers]
    return np.reshape(own, (-1, 6)).astype(float)
