"""The thesis's steps: features, phases of one pruned tree each, and the aggregation filter."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from typing import TypeVar

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.methods.base.pyramid import DEFAULT_SHARES
from wiry_detector.methods.thesis.aggregation import Mask
from wiry_detector.methods.thesis.edges import EdgeProbes
from wiry_detector.methods.thesis.engine import SCENE_SHAPE
from wiry_detector.methods.thesis.level import TreeLevel
from wiry_detector.methods.thesis.model import Features, ThesisModel, TreeCascade
from wiry_detector.training import validation
from wiry_detector.training.augmentation.examples import Example
from wiry_detector.training.augmentation.generator import make_scenes
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.base import (
    OnProgress,
    Trainer,
    TrainingContext,
    TrainingInputs,
    TrainingResult,
)
from wiry_detector.training.examples import load_examples
from wiry_detector.training.inputs import ObjectDataset, read_object_datasets, with_preset_advice
from wiry_detector.training.logistic import CLUTTER_WEIGHT
from wiry_detector.training.thesis import aggregators
from wiry_detector.training.thesis.bank import choose_bank
from wiry_detector.training.thesis.generator import SPAN, SingleScaleGenerator
from wiry_detector.training.thesis.phases import PhaseGrower, SurvivalRates
from wiry_detector.training.thesis.roc import RocCriterion
from wiry_detector.training.thesis.scene_batch import SceneBatch
from wiry_detector.training.thesis.settings import (
    EdgeProbeSettings,
    OperatorSettings,
    ThesisSettings,
)

MAX_BYTES = 5 * 10**9  # of all scenes' planes
MIN_SHARE = 1 / 12  # searching down to this costs six times as much as down to a fifth

ThesisSettingsT = TypeVar("ThesisSettingsT", bound=ThesisSettings)


class ThesisTrainer(Trainer[ThesisSettingsT, ObjectDataset]):
    """It has a subclass for each type of feature."""

    def prepare(self, inputs: TrainingInputs) -> ObjectDataset:
        return self.prepare_each(inputs, [inputs.label] if inputs.label else [])[0]

    def prepare_each(self, inputs: TrainingInputs, labels: Sequence[str]) -> list[ObjectDataset]:
        try:
            return read_object_datasets(inputs, labels)
        except InputError as error:
            raise with_preset_advice(error, inputs, needs_labels=True) from error

    def steps(self, data: ObjectDataset) -> dict[str, int]:
        return {"images": 20 if data.has_boxes else 5, "scenes": 15, "cascade": 75, "scores": 5}

    def fit(
        self, data: ObjectDataset, report: OnProgress = lambda *_: None
    ) -> TrainingResult[ThesisModel, validation.Figures]:
        with self._context(report) as context:
            examples, settings = load_examples(context, data.training_set), self.settings
            report("scenes", 0)
            train, val = (
                SingleScaleGenerator(own, data.assets.get(data.label), settings.composites)
                for own in examples[:2]
            )
            model, survivals = self._fit_scenes(
                context,
                data.label,
                make_scenes(context, "scenes", train.make, settings.scenes),
                make_scenes(context, "held-out scenes", val.make, max(settings.scenes // 2, 50)),
                _smallest_share([*examples.train, *examples.held_out]),
            )
            images = validation.held_out_images(context, data, examples)
            figures = validation.validate([model], images, [data.label])
        model = self._with_provenance(
            model,
            **examples.counts,
            objects=data.training_set.n_objects,
            cells_left=[asdict(survival) for survival in survivals],
            held_out=figures[data.label]._asdict(),
        )
        summary = validation.summary(figures, images, examples)
        summary.append("That is over all sizes. With --heights for the object's own, it is surer.")
        return TrainingResult(model, figures, summary)

    @abstractmethod
    def _features(
        self, scenes: Sequence[TrainingScene], random: np.random.Generator
    ) -> Features: ...

    def _fit_scenes(
        self,
        context: TrainingContext[ThesisSettings],
        label: str,
        train: list[TrainingScene],
        val: list[TrainingScene],
        smallest_share: float,
    ) -> tuple[ThesisModel, list[SurvivalRates]]:
        """A calibrated model, and what each of its phases leaves."""
        settings, size = self.settings, aggregators.mean_box_size(train)
        features = self._features(train, context.random("operators"))
        cascade = TreeCascade(features, size, settings.pruning == "boxes")
        grower = PhaseGrower(context, cascade, *_batches(context, cascade, train, val))
        grower.grow()

        context.report("scores", 0)
        learned = settings.aggregator == "mask"
        mask = aggregators.learn_mask(grower.train, size) if learned else Mask.box(size)
        criterion = RocCriterion(settings.box_criterion, settings.keep, 1 / (1 + CLUTTER_WEIGHT))
        aggregator = aggregators.calibrate(grower.val, mask, size, criterion)
        return ThesisModel(
            label, SPAN, grower.cascade, aggregator, smallest_share
        ), grower.survivals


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
    context: TrainingContext[ThesisSettings], cascade: TreeCascade, *splits: list[TrainingScene]
) -> list[SceneBatch]:
    threads, features = range(context.workers.threads), cascade.features
    levels = [TreeLevel(SCENE_SHAPE, cascade, context.settings.reach) for _ in threads]
    if (size := sum(map(len, splits)) * levels[0].state.planes.nbytes) > MAX_BYTES:
        raise InputError(
            f"scenes: with {features.n_planes} planes each they need {size / 1e9:.1f} GB, over the "
            f"limit of {MAX_BYTES / 1e9:.0f}; lower scenes, rings or redundancy"
        )
    return [SceneBatch(context.workers, levels, split, features) for split in splits]


def _smallest_share(examples: Sequence[Example]) -> float:
    shares = [
        float(cutout.size[1] / len(example.photo.pixels))
        for example in examples
        for cutout in example.cutouts
        if cutout.whole and not cutout.crowd
    ]
    return max(min(shares, default=DEFAULT_SHARES[0]), MIN_SHARE)
