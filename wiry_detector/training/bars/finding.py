"""From examples with boxes or filled outlines to examples with masks of the bars."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.training.augmentation.examples import Cutout, Example, Mipmap, masked_cutout
from wiry_detector.training.bars.estimate import MaskEstimate, harden
from wiry_detector.training.bars.filled import see_through, thick_and_closed
from wiry_detector.training.bars.patches import Patch, cut_patch
from wiry_detector.training.bars.shapes import ShapeLearner
from wiry_detector.training.bars.textures import TextureClassifier
from wiry_detector.training.base import SceneSettings, TrainingContext

# At most this many objects of each kind are learned from, which bounds the time and memory.
N_GUESSED, N_MASKED, N_CHECKED = 160, 120, 60
N_ROUNDS = 4  # of learning the shape and revising the estimates


def find_bars(
    context: TrainingContext[SceneSettings],
    images: Sequence[LabelledImage],
    examples: Sequence[Example],
    shapes: ShapeLearner,
) -> list[Example]:
    """The images' examples, with masks of the bars in place of boxes and filled outlines.

    Where there are any, `shapes` learns on the way. The effort follows the number of scenes.
    """
    boxes = {
        cutout
        for image, example in zip(images, examples, strict=True)
        for annotation, cutout in zip(image.annotations, example.cutouts, strict=True)
        if not annotation.segmentation
    }
    owners = {c: example for example in examples for c in example.cutouts if not c.crowd}
    random = context.random("bars")

    def some_patches(cutouts: Sequence[Cutout], count: int) -> list[Patch]:
        chosen = [cutouts[n] for n in random.permutation(len(cutouts))[:count]]
        return context.workers.map(lambda cutout, _: cut_patch(owners[cutout], cutout), chosen)

    masks = [cutout for cutout in owners if cutout not in boxes]
    outlines = thick_and_closed(masks) if context.settings.open_outlines else []
    filled = set(outlines if see_through(some_patches(outlines, N_CHECKED), random) else ())
    if filled:
        logging.getLogger("wiry_detector").warning(
            "The background shows through %d filled outlines, so their holes are opened. "
            "A preset with `open_outlines: false` keeps them as drawn.",
            len(filled),
        )
    unknown = [cutout for cutout in owners if cutout in boxes or cutout in filled]
    if not unknown:
        return list(examples)
    known = [cutout for cutout in masks if cutout not in filled]
    patches, masked = some_patches(unknown, N_GUESSED), some_patches(known, N_MASKED)
    quiet = replace(context, report=lambda *_: None)
    textures = TextureClassifier(quiet, patches, 3 * context.settings.scenes)
    _learn_shapes(context, shapes, textures, patches, masked)

    def open_up(number: int, thread: int) -> Cutout:
        """The cutout with only its bars left."""
        cutout = unknown[number]
        patch, photo = cut_patch(owners[cutout], cutout), owners[cutout].photo.pixels
        logits, texture = shapes.logits(patch, thread), textures.logits(patch, thread)
        estimate = MaskEstimate(patch, texture, logits, context.random("final colours", number))
        estimate.revise(logits)
        to_photo = np.linalg.inv(patch.from_photo)
        bars = Mipmap(estimate.bars).warp(to_photo, 1, photo.shape[:2], cv2.BORDER_CONSTANT)
        mask = (255 * harden(bars)).astype(np.uint8)
        return masked_cutout(photo, mask, cutout.box, False, cutout.label) if mask.any() else cutout

    opened = dict(zip(unknown, context.workers.map(open_up, range(len(unknown))), strict=True))
    return [replace(e, cutouts=[opened.get(c, c) for c in e.cutouts]) for e in examples]


def _learn_shapes(
    context: TrainingContext[SceneSettings],
    shapes: ShapeLearner,
    textures: TextureClassifier,
    patches: Sequence[Patch],
    masked: Sequence[Patch],
) -> None:
    """From `patches`, whose bars are unknown, and from `masked`, whose bars are drawn."""

    def first_estimate(number: int, thread: int) -> MaskEstimate:
        patch = patches[number]
        texture, logits = textures.logits(patch, thread), shapes.logits(patch, thread)
        return MaskEstimate(patch, texture, logits, context.random("colours", number))

    estimates = context.workers.map(first_estimate, range(len(patches)))
    for number in range(N_ROUNDS):
        context.report("images", (number + 1) / (N_ROUNDS + 2))
        if number:
            context.workers.map(
                lambda e, thread: e.revise(shapes.logits(e.patch, thread)), estimates
            )
        known = [(one.patch, one.bars) for one in estimates] + [(one, one.drawn) for one in masked]
        n_samples = 2 * context.settings.scenes // N_ROUNDS
        shapes.learn(replace(context, report=lambda *_: None), f"shapes {number}", known, n_samples)
