"""Teaching a copy of the shipped close look an object's bars, and which proposals are wrong."""

from collections.abc import Sequence

import cv2
import numpy as np

from wiry_detector.kernels.int8.network import Int8Network
from wiry_detector.methods.base import boxes
from wiry_detector.methods.learned.close_look import SIDE, SMALL_SIDE, load_view, view_of
from wiry_detector.methods.learned.model import LearnedCascade
from wiry_detector.methods.learned.search import LearnedSearch
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.base import PresetSettings, TrainingContext
from wiry_detector.training.learned.features import EncodedScene
from wiry_detector.training.learned.scenes import SHAPE
from wiry_detector.training.networks.float_network import FloatNetwork
from wiry_detector.training.networks.look_batch import RATE, VIEWS_A_SHARD, LookBatch, View
from wiry_detector.training.networks.optimiser import N_SHARDS, optimise
from wiry_detector.training.networks.quantisation import quantise, statistics
from wiry_detector.util.stopwatch import Stopwatch

WRONG_SHARE = 0.25
JITTERS, JITTER_SHARES = (0.02, 0.05, 0.16), (0.45, 0.4, 0.15)  # of a true box's sides
N_MEASURED = 24  # batches, for the ranges of the 8 bits

SceneBox = tuple[TrainingScene, np.ndarray]


def teach_close_look(
    context: TrainingContext[PresetSettings],
    network: FloatNetwork,
    cascade: LearnedCascade,
    scenes: Sequence[EncodedScene],
    n_samples: int,
) -> Int8Network:
    """`cascade` has the new heads, whose wrong proposals the verdict learns to reject."""
    true = [(scene, one.box) for scene, *_ in scenes for one in scene.instances if one.counted]
    wrong = _wrong_proposals(context, cascade, scenes)
    pools = [_by_side(true), _by_side(wrong)]
    sides = [side for side in pools[0] if pools[0][side]]
    shares = np.array([len(pools[0][side]) for side in sides]) / len(true)
    shards = [
        {side: LookBatch(network, cascade.close_look.input, VIEWS_A_SHARD, side) for side in sides}
        for _ in range(N_SHARDS)
    ]

    def any_views(side: int, random: np.random.Generator) -> list[View]:
        own = pools[0][side], pools[1][side]
        return [_view(*_any_box(*own, random), side, random) for _ in range(VIEWS_A_SHARD)]

    def accumulate(shard: int, step: int, random: np.random.Generator) -> None:
        # Both shards take the same size, so that neither waits.
        side = sides[int(np.searchsorted(shares.cumsum(), step * 0.618 % 1))]
        shards[shard][side].learn(any_views(side, random))

    batches = [one.batch for shard in shards for one in shard.values()]
    optimise(context, "masks", batches, accumulate, n_samples // (N_SHARDS * VIEWS_A_SHARD), RATE)
    random, measured = context.random("ranges"), []
    for side in random.choice(sides, N_MEASURED, p=shares).tolist():
        shards[0][side].forward([view.pixels for view in any_views(side, random)])
        measured.append(statistics(shards[0][side].batch.tensors()))
    return quantise(network, cascade.close_look.input, measured)


def _wrong_proposals(
    context: TrainingContext[PresetSettings],
    cascade: LearnedCascade,
    scenes: Sequence[EncodedScene],
) -> list[SceneBox]:
    searches = [LearnedSearch(cascade, SHAPE, SHAPE) for _ in range(context.workers.threads)]

    def search(encoded: EncodedScene, thread: int) -> list[SceneBox]:
        own, scene = searches[thread], encoded.scene
        for level, features in encoded.features.items():
            own.trunk.features[level][:] = features
        proposals = own.proposals(Stopwatch())
        found = (
            boxes.clip(one.box, SHAPE)
            for one in proposals
            if cascade.classes[one.label] not in scene.unlabelled
        )
        return [(scene, box) for box in found if scene.best_match(box)[1] < 0.5]

    return [one for found in context.workers.map(search, scenes) for one in found]


def _by_side(found: Sequence[SceneBox]) -> dict[int, list[SceneBox]]:
    """A scene is smaller than most frames, so its objects get the larger input a little sooner."""
    sides: dict[int, list[SceneBox]] = {SMALL_SIDE: [], SIDE: []}
    for scene, box in found:
        sides[view_of(boxes.widen(box, 0.1), SHAPE)[2]].append((scene, box))
    return sides


def _any_box(true: list[SceneBox], wrong: list[SceneBox], random: np.random.Generator) -> SceneBox:
    # A few wrong proposals would be learned by heart.
    if random.random() < WRONG_SHARE * min(len(wrong) / 500, 1):
        (scene, box), jitter = wrong[random.integers(len(wrong))], JITTERS[1]
    else:
        scene, box = true[random.integers(len(true))]
        jitter = JITTERS[int(np.searchsorted(np.cumsum(JITTER_SHARES), random.random()))]
        if random.random() < 0.05:
            scene = true[random.integers(len(true))][0]
    width, height = box[2:] - box[:2]
    return scene, boxes.clip(
        box + random.normal(0, jitter, 4) * [width, height, width, height], SHAPE
    )


def _view(scene: TrainingScene, box: np.ndarray, side: int, random: np.random.Generator) -> View:
    view, halvings, _ = view_of(box, SHAPE)
    image = (
        cv2.resize(scene.image, None, fx=0.5**halvings, fy=0.5**halvings)
        if halvings
        else scene.image
    )
    pixels, bars = np.empty((side, side, 4), np.uint8), None
    load_view(image, halvings, view, box, pixels)
    instance, overlap = scene.best_match(box)
    if instance and instance.counted and overlap > 0.45:
        coverage = np.zeros(SHAPE, np.uint8)
        coverage[instance.window] = instance.coverage
        bars = _reduced(coverage[view[1] : view[3], view[0] : view[2]], side)
    elif not overlap:  # between the two, it is unclear whose bars to mark
        bars = np.zeros((side, side), np.float32)
    is_judged = not instance or instance.counted or overlap < 0.2
    if random.random() < 0.5:
        cv2.flip(pixels, 1, pixels)
        bars = None if bars is None else cv2.flip(bars, 1)
    return View(pixels, bars, min(max(2.5 * overlap - 0.75, 0), 1) if is_judged else None)


# A bar thinner than a pixel covers less than half of any, and must still be marked.
_MARKED = ((np.arange(256, dtype=np.float32) / 255 - 0.15) / 0.5).clip(0, 1)


def _reduced(coverage: np.ndarray, side: int) -> np.ndarray:
    doubled = cv2.resize(coverage, (2 * side, 2 * side))  # then no pixel is skipped
    return cv2.LUT(cv2.resize(doubled, (side, side)), _MARKED)
