"""Which boxes a network is shown next, and the mining of hard negatives among them."""

from collections.abc import Callable, Sequence

import numpy as np

from wiry_detector.kernels.network import Network
from wiry_detector.methods.cascade.engine import MIN_PROPOSAL_LOG_ODDS
from wiry_detector.methods.cascade.model import Cascade
from wiry_detector.methods.cascade.proposal_classifier import ProposalClassifier
from wiry_detector.training.cascade.box_samples import (
    SceneBox,
    SearchedScene,
    best_match,
    jitter,
    search_scene,
)
from wiry_detector.training.cascade.context import CascadeContext
from wiry_detector.training.cascade.generator import OctaveGenerator
from wiry_detector.training.cascade.optimizer import BatchShard

MINING_TIMES = (0.15, 0.35, 0.6)  # shares of the training
PROPOSAL_JITTER = 0.06
MOST_KEPT = 0.25  # of a round's scenes, which bounds the memory


class HardNegativeMiner:
    def __init__(
        self, context: CascadeContext, generator: OctaveGenerator, cascade: Cascade
    ) -> None:
        self._context, self._generator, self._cascade = context, generator, cascade
        self._rounds = 0
        self.scenes: list[SearchedScene] = []  # all that have been kept

    def mine(self, network: Network) -> list[SceneBox]:
        """Search one round of empty scenes, and return the proposals in those that mislead."""
        context, count = self._context, self._context.settings.empty_scenes
        classifiers = [ProposalClassifier(network) for _ in range(context.workers.threads)]
        self._rounds += 1

        def search(number: int, thread: int) -> SearchedScene | None:
            scene = self._generator.make_empty(
                context.random(f"empty scenes {self._rounds}", number)
            )
            searched = search_scene(context, scene, self._cascade, thread)
            return searched if _false_positives(classifiers[thread], searched) else None

        misleading = list(filter(None, context.workers.map(search, range(count))))
        kept = misleading[: int(MOST_KEPT * count)]
        self.scenes += kept
        return [(searched, proposal[:4]) for searched in kept for proposal in searched.proposals]

    def false_positives(self, network: Network, scenes: Sequence[SearchedScene]) -> list[SceneBox]:
        """The wrong boxes that it would hand on, in those scenes and all mined ones."""
        classifiers = [ProposalClassifier(network) for _ in range(self._context.workers.threads)]
        found = self._context.workers.map(
            lambda s, n: _false_positives(classifiers[n], s), [*scenes, *self.scenes]
        )
        return [entry for entries in found for entry in entries]


def _false_positives(classifier: ProposalClassifier, searched: SearchedScene) -> list[SceneBox]:
    passed = classifier.check(
        searched.planes, searched.proposals, searched.scene.shape, MIN_PROPOSAL_LOG_ODDS
    )
    return [(searched, box) for box, _ in passed if best_match(box, searched.truth)[1] < 0.5]


class BoxPool:
    """Boxes to draw from, those that the network last got wrong more often than the rest."""

    def __init__(self, entries: Sequence[SceneBox]) -> None:
        self.entries: list[SceneBox] = []
        self._losses = np.zeros(0)
        self.extend(entries)

    def extend(self, entries: Sequence[SceneBox]) -> None:
        self.entries += entries
        self._losses = np.r_[self._losses, np.ones(len(entries))]
        self.reweigh()

    def draw(self, random: np.random.Generator) -> int:
        return int(self._cumulative.searchsorted(random.random() * self._cumulative[-1]))

    def note(self, entry: int, loss: float) -> None:
        self._losses[entry] = (self._losses[entry] + min(loss, 1.0)) / 2

    def reweigh(self) -> None:
        self._cumulative = np.cumsum(self._losses + 0.06)


class BoxSampler:
    """A mix of true boxes and proposed ones, each moved a little.

    `forward` runs one box forward, sets the outputs' gradients, and returns their error.
    """

    def __init__(
        self,
        true: Sequence[SceneBox],
        proposed: Sequence[SceneBox],
        forward: Callable[[BatchShard, SearchedScene, np.ndarray], float],
        true_share: float,
        true_jitter: float,
        miner: HardNegativeMiner | None = None,
    ) -> None:
        self._true, self._proposed = true, BoxPool(proposed or true)
        self._forward, self._true_share, self._true_jitter = forward, true_share, true_jitter
        self._miner, self._mining_times = miner, list(MINING_TIMES)
        self._losses: list[tuple[int, float]] = []

    def accumulate(self, shard: BatchShard, n_samples: int, random: np.random.Generator) -> None:
        for _ in range(n_samples):
            if random.random() < self._true_share:
                entry = self._true[int(random.integers(len(self._true)))]
                spread = self._true_jitter * (0.15 + random.random())
                self._backpropagate(shard, entry, spread, random)
            else:
                number = self._proposed.draw(random)
                entry = self._proposed.entries[number]
                loss = self._backpropagate(shard, entry, PROPOSAL_JITTER, random)
                self._losses.append((number, loss))

    def after_step(self, network: Network, done: float) -> None:
        if len(self._losses) >= 1000:
            for number, loss in sorted(self._losses):  # threads append in any order
                self._proposed.note(number, loss)
            self._losses.clear()
            self._proposed.reweigh()
        if self._miner and self._mining_times and done >= self._mining_times[0]:
            self._mining_times.pop(0)
            self._proposed.extend(self._miner.mine(network))

    def _backpropagate(
        self, shard: BatchShard, entry: SceneBox, spread: float, random: np.random.Generator
    ) -> float:
        searched, box = entry
        moved = jitter(box, random.normal(0, spread, 4), searched.scene.shape)
        loss = self._forward(shard, searched, moved)
        shard.backward()
        return loss
