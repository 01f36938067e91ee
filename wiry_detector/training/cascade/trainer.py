"""The `trees` preset: a tree cascade, trained on scenes of one octave."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from wiry_detector.errors import InputError
from wiry_detector.methods.cascade.model import Cascade, CascadeCalibration, CascadeModel
from wiry_detector.training.augmentation.assets import ObjectAssets
from wiry_detector.training.augmentation.examples import Example
from wiry_detector.training.augmentation.generator import make_scenes
from wiry_detector.training.base import TrainingContext
from wiry_detector.training.cascade import networks
from wiry_detector.training.cascade.box_sampler import HardNegativeMiner
from wiry_detector.training.cascade.box_samples import search_scenes
from wiry_detector.training.cascade.calibration import calibrate, vote_threshold
from wiry_detector.training.cascade.context import CascadeContext
from wiry_detector.training.cascade.generator import OctaveGenerator
from wiry_detector.training.cascade.phases import grow_phases
from wiry_detector.training.cascade.settings import CascadeSettings
from wiry_detector.training.cascade.voters import grow_voters
from wiry_detector.training.inputs import ObjectDataset
from wiry_detector.training.scene_trainer import (
    SceneSplit,
    SceneTrainer,
    SurvivalRates,
    smallest_share,
)


class CascadeTrainer(SceneTrainer[CascadeSettings]):
    """Boosted phases, votes for boxes, a proposal classifier and a mask head."""

    settings_type = CascadeSettings
    scenes_per_val_scene = 6
    step_shares: ClassVar[dict[str, int]] = {
        "images": 1,
        "scenes": 6,
        "cascade": 14,
        "votes": 3,
        "screen": 36,
        "outliner": 38,
        "scores": 2,
    }

    def _generator(
        self, examples: Sequence[Example], assets: ObjectAssets | None
    ) -> OctaveGenerator:
        return OctaveGenerator(examples, assets)

    def _fit_scenes(
        self,
        context: TrainingContext[CascadeSettings],
        data: ObjectDataset,
        train: SceneSplit,
        val: SceneSplit,
    ) -> tuple[CascadeModel, list[SurvivalRates]]:
        context, label = CascadeContext(context), data.label
        assert isinstance(train.generator, OctaveGenerator)
        assert isinstance(val.generator, OctaveGenerator)
        phases, survivals = grow_phases(context, train.scenes, val.scenes)
        cascade = Cascade(phases, grow_voters(context, train.scenes, phases), min_votes=0.0)
        searched, val_searched = (search_scenes(context, s.scenes, cascade) for s in (train, val))
        cascade = replace(cascade, min_votes=vote_threshold(val_searched, self.settings.voted_out))
        if not any(scene.proposed_objects for scene in searched):
            raise InputError(
                f"no {label} stands out from its images; check that the labels fit them"
            )

        aspect = networks.median_aspect(train.examples, train.scenes if data.assets else [])
        miner = HardNegativeMiner(context, train.generator, cascade)
        classifier = networks.train_proposal_classifier(context, searched, aspect, miner)
        miner.mine(classifier)
        false_positives = miner.false_positives(classifier, searched)
        mask_head = networks.train_mask_head(context, searched, aspect, false_positives)

        context.report("scores", 0)
        share = smallest_share([*train.examples, *val.examples])
        model = CascadeModel(label, cascade, classifier, mask_head, CascadeCalibration(), share)
        make_empty = val.generator.make_empty
        empty = make_scenes(context, "held-out empty scenes", make_empty, 2 * len(val.scenes))
        return calibrate(context, model, val.scenes + empty), survivals
