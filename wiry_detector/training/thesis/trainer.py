"""The thesis's steps: features, phases of one pruned tree each, and the aggregation filter."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypeVar

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.methods.thesis.aggregation import Mask
from wiry_detector.methods.thesis.edges import EdgeProbes
from wiry_detector.methods.thesis.engine import SCENE_SHAPE
from wiry_detector.methods.thesis.level import TreeLevel
from wiry_detector.methods.thesis.model import Features, ThesisModel, TreeCascade
from wiry_detector.training.augmentation.assets import ObjectAssets
from wiry_detector.training.augmentation.examples import Example
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.base import TrainingContext
from wiry_detector.training.inputs import ObjectDataset
from wiry_detector.training.logistic import CLUTTER_WEIGHT
from wiry_detector.training.scene_trainer import (
    SceneSplit,
    SceneTrainer,
    SurvivalRates,
    smallest_share,
)
from wiry_detector.training.thesis import aggregators
from wiry_detector.training.thesis.bank import choose_bank
from wiry_detector.training.thesis.generator import SPAN, SingleScaleGenerator
from wiry_detector.training.thesis.phases import PhaseGrower
from wiry_detector.training.thesis.roc import RocCriterion
from wiry_detector.training.thesis.scene_batch import SceneBatch
from wiry_detector.training.thesis.settings import (
    EdgeProbeSettings,
    OperatorSettings,
    ThesisSettings,
)

MAX_BYTES = 5 * 10**9  # of all scenes' planes

ThesisSettingsT = TypeVar("ThesisSettingsT", bound=ThesisSettings)


class ThesisTrainer(SceneTrainer[ThesisSettingsT]):
    """It has a subclass for each type of feature."""

    step_shares: ClassVar[dict[str, int]] = {"images": 5, "scenes": 15, "cascade": 75, "scores": 5}
    scenes_per_val_scene = 2
    advice = ("That is over all sizes. With --heights for the object's own, it is surer.",)

    @abstractmethod
    def _features(
        self, scenes: Sequence[TrainingScene], random: np.random.Generator
    ) -> Features: ...

    def _generator(
        self, examples: Sequence[Example], assets: ObjectAssets | None
    ) -> SingleScaleGenerator:
        return SingleScaleGenerator(examples, assets, self.settings.composites)

    def _fit_scenes(
        self,
        context: TrainingContext[ThesisSettings],
        data: ObjectDataset,
        train: SceneSplit,
        val: SceneSplit,
    ) -> tuple[ThesisModel, list[SurvivalRates]]:
        settings, size = self.settings, aggregators.mean_box_size(train.scenes)
        features = self._features(train.scenes, context.random("operators"))
        cascade = TreeCascade(features, size, settings.pruning == "boxes")
        grower = PhaseGrower(context, cascade, *_batches(context, cascade, train, val))
        grower.grow()

        context.report("scores", 0)
        learned = settings.aggregator == "mask"
        mask = aggregators.learn_mask(grower.train, size) if learned else Mask.box(size)
        criterion = RocCriterion(settings.box_criterion, settings.keep, 1 / (1 + CLUTTER_WEIGHT))
        aggregator = aggregators.calibrate(grower.val, mask, size, criterion)
        share = smallest_share([*train.examples, *val.examples])
        return ThesisModel(data.label, SPAN, grower.cascade, aggregator, share), grower.survivals


class EdgeProbeTrainer(ThesisTrainer[EdgeProbeSettings]):
    settings_type = EdgeProbeSettings

    def _features(self, scenes: Sequence[TrainingScene], random: np.random.Generator) -> Features:
        own = self.settings
        return EdgeProbes(own.sigma, own.edge_contrast, own.edge_prominence, own.recompute)


class EdgeOperatorTrainer(ThesisTrainer[OperatorSettings]):
    settings_type = OperatorSettings

    def _features(self, scenes: Sequence[TrainingScene], random: np.random.Generator) -> Features:
        return choose_bank(self.settings, scenes, random)


def _batches(
    context: TrainingContext[ThesisSettings], cascade: TreeCascade, *splits: SceneSplit
) -> list[SceneBatch]:
    threads, features = range(context.workers.threads), cascade.features
    levels = [TreeLevel(SCENE_SHAPE, cascade, context.settings.reach) for _ in threads]
    if (size := sum(len(s.scenes) for s in splits) * levels[0].state.planes.nbytes) > MAX_BYTES:
        raise InputError(
            f"scenes: with {features.n_planes} planes each they need {size / 1e9:.1f} GB, over the "
            f"limit of {MAX_BYTES / 1e9:.0f}; lower scenes, rings or redundancy"
        )
    return [SceneBatch(context.workers, levels, split.scenes, features) for split in splits]
