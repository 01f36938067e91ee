"""A cascade for new classes: the shipped trunk, with heads and a close look of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.methods.learned.model import ALWAYS, NEVER, LearnedCascade, ScoreWeights
from wiry_detector.training.augmentation.assets import ObjectAssets
from wiry_detector.training.augmentation.examples import Example
from wiry_detector.training.base import TrainingContext
from wiry_detector.training.examples import Examples
from wiry_detector.training.learned.calibration import calibrate
from wiry_detector.training.learned.close_look import teach_close_look
from wiry_detector.training.learned.features import encode_scenes
from wiry_detector.training.learned.heads import teach_heads
from wiry_detector.training.learned.rehearsal import with_rehearsal
from wiry_detector.training.learned.scenes import FrameMaker
from wiry_detector.training.learned.settings import LearnedSettings

# The trunk's objectness knows nothing of a new class, so its heads run on every cell. On the
# finest level that would cost more than all the rest.
MIN_STRIDE = 16
SCENES_A_HELD_OUT_SCENE = 6
SNAP_RANGE = 0.16  # a close look that knows the object can be followed further than the shipped one
REMEMBERED_SCENES = 600


def teach(
    context: TrainingContext[LearnedSettings],
    start: LearnedCascade,
    classes: Sequence[str],
    examples: Examples,
    assets: Mapping[str, ObjectAssets],
) -> LearnedCascade:
    settings, train = context.settings, FrameMaker(examples.train, assets)
    levels = [level for level, stride in enumerate(start.strides) if stride >= MIN_STRIDE]
    scenes = encode_scenes(context, start, levels, train.make, settings.scenes, "scenes")
    if not any(one.counted for scene, *_ in scenes for one in scene.instances):
        raise InputError("no object is large enough to learn from; check the labels' boxes")
    cascade = replace(
        start,
        classes=tuple(classes),
        heads=teach_heads(context, start, classes, scenes),
        thresholds=np.array([ALWAYS if n in levels else NEVER for n in range(len(start.heads))]),
        weights=ScoreWeights(1, 0, 0, 0),
        biases=np.zeros(len(classes)),
        snap_range=SNAP_RANGE,
    )
    features = (one.features for one in scenes[:REMEMBERED_SCENES])
    cascade = with_rehearsal(cascade, features, context.random("rehearsal"))
    look = teach_close_look(context, examples.close_look, cascade, scenes, settings.look_samples)
    context.report("scores", 0)
    held_out = FrameMaker(calibration_examples(examples, {*classes} - assets.keys()), assets)
    n_scenes = max(settings.scenes // SCENES_A_HELD_OUT_SCENE, 30)
    return calibrate(context, replace(cascade, close_look=look), held_out.make, n_scenes)


def calibration_examples(examples: Examples, photographed: set[str]) -> list[Example]:
    """A class that no held-out image shows would have only false boxes, and so never score."""

    def labels(example: Example) -> set[str]:
        return {one.label for one in example.cutouts if not one.crowd}

    lacking = photographed.difference(*map(labels, examples.held_out))
    return examples.held_out + [one for one in examples.train if labels(one) & lacking]
