"""Growing the cascade, one pruned tree a phase (thesis algorithm 2)."""

from dataclasses import replace

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.methods.thesis.model import TreeCascade, TreePhase
from wiry_detector.training.base import TrainingContext
from wiry_detector.training.scene_trainer import SurvivalRates
from wiry_detector.training.thesis.probes import choose_probes
from wiry_detector.training.thesis.pruning import BoxCounter, PixelCounter, prune
from wiry_detector.training.thesis.roc import RocCriterion
from wiry_detector.training.thesis.scene_batch import SceneBatch
from wiry_detector.training.thesis.settings import ThesisSettings
from wiry_detector.training.thesis.tree_grower import grow_tree

MAX_TABLE = 2 * 10**9  # probe values that a tree is grown from


class PhaseGrower:
    """Its piles always hold the survivors of its cascade."""

    def __init__(
        self,
        context: TrainingContext[ThesisSettings],
        cascade: TreeCascade,
        train: SceneBatch,
        val: SceneBatch,
    ) -> None:
        self._context, self.cascade, self.train, self.val = context, cascade, train, val
        self._counter = BoxCounter(val, cascade.box_size) if cascade.by_boxes else PixelCounter()
        self._first_pixels, self._counts = val.count(), self._counter.count(val)
        if not (self._first_pixels.all() and train.count().all()):
            raise InputError("the images show no edges on the objects, or none elsewhere")
        self.survivals: list[SurvivalRates] = []

    def grow(self) -> None:
        settings = self._context.settings
        step = settings.rings_a_step
        for n_rings in [*range(step, settings.rings, step), settings.rings]:
            self._context.report("cascade", (n_rings / settings.rings) ** 2 * 0.95)
            for attempt in range(settings.phases_an_aperture):
                random = self._context.random(f"phase at {n_rings} rings", attempt)
                if not (self._counts.all() and self._adopt(self._learn(n_rings, random))):
                    break
        if not self.cascade.phases:
            raise InputError(
                f"no phase removes {settings.min_gain:.0%} of the clutter and keeps the object; "
                "check that the labels fit the images, or change min_gain, keep or miss_cost"
            )

    def _learn(self, n_rings: int, random: np.random.Generator) -> TreePhase:
        settings, batch = self._context.settings, self.train
        probes = choose_probes(batch, self.cascade.features.n_planes, n_rings, settings, random)
        size = min(settings.cells, MAX_TABLE // len(probes))
        sample = batch.sample(size, settings.growing_balance == "balanced", random)
        rarity = 1.0
        if self.cascade.by_boxes and settings.growing_balance == "balanced":
            # Most of a true box is clutter, whose balanced chances would outweigh the bars'.
            objects, clutter = batch.count()
            rarity = max(clutter, 1) / max(objects, 1)
        values, is_object = batch.read(sample, probes), batch.is_object(sample)
        tree = grow_tree(values, is_object, probes, settings.nodes, rarity)
        balanced = settings.holdout_balance == "balanced"
        holdout = self._counter.hold_out(self.val, tree, balanced, random)
        return prune(
            tree, holdout, RocCriterion(settings.criterion, settings.keep, settings.miss_cost)
        )

    def _adopt(self, phase: TreePhase) -> bool:
        """A phase stays if it removes enough of the held-out clutter, and not every object."""
        if len(phase.tree.scores) == 1:
            return False
        val = self.val.after(phase)
        objects, clutter = counts = self._counter.count(val)
        if not objects or clutter >= self._counts[1] * (1 - self._context.settings.min_gain):
            return False
        self.cascade = replace(self.cascade, phases=(*self.cascade.phases, phase))
        self.train, self.val, self._counts = self.train.after(phase), val, counts
        self.survivals.append(SurvivalRates(*(val.count() / self._first_pixels).round(4).tolist()))
        return True
