"""Training the screen and the outliner on the cascade's own proposals."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from wiry_detector.cascade import boxes, outline
from wiry_detector.cascade.crop import crop
from wiry_detector.cascade.grid import N_SHARP, SURVIVORS
from wiry_detector.cascade.network import Architecture, Layer, Network
from wiry_detector.cascade.screen import load_planes
from wiry_detector.jit import kernel
from wiry_detector.training.box_samples import (
    BoxPool,
    Entry,
    SearchedScene,
    best_match,
    jitter,
    judge_verdict,
)
from wiry_detector.training.descent import Shard, fit
from wiry_detector.training.mining import Miner
from wiry_detector.training.workshop import Workshop

SCREEN_LAYERS = (
    Layer("halve", 0, 32),
    Layer("halve", 1, 32),
    Layer("keep", 2, 32, skip=2),
    Layer("halve", 3, 64),
    Layer("dense", 4, 64),
    Layer("dense", 5, 16, rectified=False),
)
OUTLINER_LAYERS = (
    Layer("halve4", 0, 16),
    Layer("halve", 1, 32),
    Layer("keep", 2, 32, skip=2),
    Layer("halve", 3, 48),
    Layer("keep", 4, 48, skip=4),
    Layer("halve", 5, 48),
    Layer("keep", 6, 48, skip=6),
    Layer("dense", 7, 64),
    Layer("double", 7, 48, skip=5),
    Layer("double", 9, 32, skip=3),
    Layer("keep", 10, 16),
    Layer("double", 11, 16, skip=1),
    Layer("halve4", 12, outline.BLOCK**2, rectified=False),
    Layer("dense", 8, 16, rectified=False),
)
LEARNING_RATE = 7e-3
MINING_TIMES = (0.15, 0.35, 0.6)  # shares of the screen's training


def train_screen(
    shop: Workshop, scenes: Sequence[SearchedScene], aspect: float, miner: Miner
) -> Network:
    def show(shard: Shard, searched: SearchedScene, box: np.ndarray) -> float:
        load_planes(searched.planes, box, shard.tensor(0)[0])
        shard.forward()
        verdict, errors = shard.tensor(-1)
        return judge_verdict(verdict[0, 0], box, searched.truth, 1.0, errors[0, 0])

    architecture = Architecture((*_input_size(aspect, 1024, 8), N_SHARP), SCREEN_LAYERS)
    proposed = [(s, proposal[:4]) for s in scenes for proposal in s.proposals]
    course = Course(_true_boxes(scenes), proposed, true_share=0.45, true_jitter=0.16, show=show)
    mining_times = list(MINING_TIMES)

    def after_step(network: Network, done: float) -> None:
        course.review()
        if mining_times and done >= mining_times[0]:
            mining_times.pop(0)
            course.proposed.extend(miner.mine(network))

    n_samples = shop.settings.screen_samples
    return fit(shop, "screen", architecture, course.teach, n_samples, 96, LEARNING_RATE, after_step)


def train_outliner(
    shop: Workshop, scenes: Sequence[SearchedScene], aspect: float, wrong: Sequence[Entry]
) -> Network:
    def show(shard: Shard, searched: SearchedScene, box: np.ndarray) -> float:
        pixels = shard.tensor(0)[0]
        outline.load_pixels(searched.scene.image, searched.planes[SURVIVORS], box, pixels)
        shard.forward()
        best, overlap = best_match(box, searched.truth)
        coverage = np.zeros((*pixels.shape[:2], 1), np.float32)
        if overlap > 0.45 and searched.truth[best, 4]:
            instance = searched.scene.instances[best]
            rows, cols = instance.window
            view = boxes.widen(box, outline.MARGIN) - [cols.start, rows.start] * 2
            crop(instance.coverage[None], view, outline.NO_OFFSET, 1 / 255, coverage)
        if coverage.any() or not overlap:  # between the two, it is unclear whose bars to mark
            judge_bars(*shard.tensor(outline.MASK_TENSOR), coverage)
        verdict, errors = shard.tensor(outline.VERDICT_TENSOR)
        return judge_verdict(verdict[0, 0], box, searched.truth, 0.5, errors[0, 0])

    size = _input_size(aspect, 96**2, 16)
    architecture = Architecture((*size, outline.N_INPUTS), OUTLINER_LAYERS)
    course = Course(_true_boxes(scenes), wrong, true_share=0.65, true_jitter=0.07, show=show)
    n_samples = shop.settings.outliner_samples
    return fit(
        shop,
        "outliner",
        architecture,
        course.teach,
        n_samples,
        16,
        LEARNING_RATE,
        lambda *_: course.review(),
    )


class Course:
    """Shows a network a mix of true boxes and proposed ones, each moved a little."""

    def __init__(
        self,
        true: Sequence[Entry],
        proposed: Sequence[Entry],
        true_share: float,
        true_jitter: float,
        show: Callable[[Shard, SearchedScene, np.ndarray], float],
    ) -> None:
        self._true, self.proposed = BoxPool(true), BoxPool(proposed or true)
        self._true_share, self._true_jitter, self._show = true_share, true_jitter, show
        self._losses: list[tuple[bool, int, float]] = []

    def teach(self, shard: Shard, n_samples: int, random: np.random.Generator) -> None:
        for _ in range(n_samples):
            is_true = random.random() < self._true_share
            pool = self._true if is_true else self.proposed
            entry = pool.draw(random)
            searched, box = pool.entries[entry]
            spread = self._true_jitter * (0.15 + random.random()) if is_true else 0.06
            box = jitter(box, random.normal(0, spread, 4), searched.scene.shape)
            self._losses.append((is_true, entry, self._show(shard, searched, box)))
            shard.backward()

    def review(self) -> None:
        if len(self._losses) >= 2000:
            for is_true, entry, loss in sorted(self._losses):  # threads append in any order
                (self._true if is_true else self.proposed).note(entry, loss)
            self._losses.clear()
            self.proposed.reweigh()


def _true_boxes(scenes: Sequence[SearchedScene]) -> list[Entry]:
    """Only objects that the cascade proposes: the rest can hardly be seen, and teach guessing."""
    return [(searched, box) for searched in scenes for box, _ in searched.proposed_objects]


def _input_size(aspect: float, area: int, multiple: int) -> tuple[int, int]:
    """The height and width of about that area whose ratio suits objects `aspect` wide to 1 tall."""
    ratio = math.sqrt(min(max(aspect, 1 / 4), 4))
    width = multiple * round(math.sqrt(area) * ratio / multiple)
    return multiple * round(area / width / multiple), width


@kernel
def judge_bars(blocks: np.ndarray, errors: np.ndarray, coverage: np.ndarray) -> None:
    """Set the slopes of the cross-entropy of every pixel."""
    height, width, _ = coverage.shape
    weight = np.float32(25 / (height * width))
    for y in range(height):
        for x in range(width):
            at = (
                y // outline.BLOCK,
                x // outline.BLOCK,
                y % outline.BLOCK * outline.BLOCK + x % outline.BLOCK,
            )
            # A bar thinner than a pixel covers less than half of any, and must still be marked.
            wanted = min(max((coverage[y, x, 0] - 0.15) / 0.5, 0.0), 1.0)
            chance = 1 / (1 + np.exp(-max(blocks[at], np.float32(-20))))
            errors[at] = weight * (chance - wanted) * (1 + wanted)
