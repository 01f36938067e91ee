"""What the trainers of the tree cascades share: all but the fit to the scenes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar, NamedTuple, TypeVar

from wiry_detector.errors import InputError
from wiry_detector.methods.base.engine import Model
from wiry_detector.methods.base.pyramid import DEFAULT_SHARES
from wiry_detector.training import validation
from wiry_detector.training.augmentation.assets import ObjectAssets
from wiry_detector.training.augmentation.examples import Example
from wiry_detector.training.augmentation.generator import SceneGenerator, make_scenes
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.base import (
    OnProgress,
    SceneSettings,
    Trainer,
    TrainingContext,
    TrainingInputs,
    TrainingResult,
)
from wiry_detector.training.examples import load_examples
from wiry_detector.training.inputs import ObjectDataset, read_object_datasets, with_preset_advice

MIN_SHARE = 1 / 12  # searching down to this costs six times as much as down to a fifth

SceneSettingsT = TypeVar("SceneSettingsT", bound=SceneSettings, covariant=True)


class SceneSplit(NamedTuple):
    """The training or the validation side of a data set."""

    examples: Sequence[Example]
    generator: SceneGenerator
    scenes: list[TrainingScene]


@dataclass(frozen=True)
class SurvivalRates:
    """The shares of the held-out edge cells that are left after a phase."""

    objects: float
    clutter: float


class SceneTrainer(Trainer[SceneSettingsT, ObjectDataset]):
    step_shares: ClassVar[dict[str, int]]
    scenes_per_val_scene: ClassVar[int]
    advice: ClassVar[tuple[str, ...]] = ()  # follows the figures

    def prepare(self, inputs: TrainingInputs) -> ObjectDataset:
        return self.prepare_each(inputs, [inputs.label] if inputs.label else [])[0]

    def prepare_each(self, inputs: TrainingInputs, labels: Sequence[str]) -> list[ObjectDataset]:
        try:
            return read_object_datasets(inputs, labels)
        except InputError as error:
            raise with_preset_advice(error, inputs, needs_labels=True) from error

    def steps(self, data: ObjectDataset) -> dict[str, int]:
        return self.step_shares | ({"images": 20} if data.has_boxes else {})

    def fit(
        self, data: ObjectDataset, report: OnProgress = lambda *_: None
    ) -> TrainingResult[Model, validation.Figures]:
        with self._context(report) as context:
            examples, n_scenes = load_examples(context, data.training_set), self.settings.scenes

            def split(purpose: str, own: Sequence[Example], count: int) -> SceneSplit:
                generator = self._generator(own, data.assets.get(data.label))
                return SceneSplit(
                    own, generator, make_scenes(context, purpose, generator.make, count)
                )

            report("scenes", 0)
            train = split("scenes", examples.train, n_scenes)
            n_val = max(n_scenes // self.scenes_per_val_scene, 50)
            val = split("held-out scenes", examples.held_out, n_val)
            model, survivals = self._fit_scenes(context, data, train, val)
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
        return TrainingResult(model, figures, [*summary, *self.advice])

    @abstractmethod
    def _generator(
        self, examples: Sequence[Example], assets: ObjectAssets | None
    ) -> SceneGenerator: ...

    @abstractmethod
    def _fit_scenes(
        self,
        context: TrainingContext[SceneSettingsT],
        data: ObjectDataset,
        train: SceneSplit,
        val: SceneSplit,
    ) -> tuple[Model, list[SurvivalRates]]:
        """A calibrated model, and what each of its phases leaves."""


def smallest_share(examples: Sequence[Example]) -> float:
    shares = [
        float(cutout.size[1] / len(example.photo.pixels))
        for example in examples
        for cutout in example.cutouts
        if cutout.whole and not cutout.crowd
    ]
    return max(min(shares, default=DEFAULT_SHARES[0]), MIN_SHARE)
