"""The default preset: new classes on the shipped filters, and `--from` for those a model has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from statistics import median
from typing import NamedTuple

from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.labels.classes import keep_only
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.errors import InputError
from wiry_detector.methods.learned.model import LearnedModel
from wiry_detector.methods.learned.storage import MAX_CLASSES
from wiry_detector.methods.model_file import load_models, shipped_model
from wiry_detector.training import validation
from wiry_detector.training.base import (
    OnProgress,
    Trainer,
    TrainingContext,
    TrainingInputs,
    TrainingResult,
)
from wiry_detector.training.examples import Examples, load_examples
from wiry_detector.training.inputs import ObjectDataset, read_object_datasets, with_preset_advice
from wiry_detector.training.learned.improvement import check_improvable, improve, remembered
from wiry_detector.training.learned.scenes import HEIGHTS, input_scale
from wiry_detector.training.learned.settings import LearnedSettings
from wiry_detector.training.learned.teaching import teach


@dataclass(frozen=True)
class LearnedDataset(ObjectDataset):
    name: str = ""  # for a model of several classes
    start: Sequence[LearnedModel] = ()

    @property
    def new_labels(self) -> tuple[str, ...]:
        known = {label for model in self.start for label in model.labels}
        return tuple(label for label in self.training_set.labels if label not in known)

    @property
    def notes(self) -> list[str]:
        notes, known = super().notes, [label for model in self.start for label in model.labels]
        for label in self.new_labels:
            if like := get_close_matches(fold(label), known, 1, 0.8):
                notes.append(f"{label!r} is learned as a new class, and not as {like[0]!r}.")
            pairs = [
                (a, i) for i in self.training_set.images for a in i.objects if a.label == label
            ]
            if pairs and median(a.box[3] * input_scale(i.shape) for a, i in pairs) < HEIGHTS[0]:
                lowest = min(a.box[3] for a, _ in pairs)
                notes.append(
                    f"Most of {label} are too small to be found by default. "
                    f"Detect with `heights` from {lowest:.0f}, which is slower."
                )
        return notes

    def labels_of(self, model: LearnedModel) -> list[str]:
        return [label for label in self.training_set.labels if label in model.labels]


class LearnedValidation(NamedTuple):
    before: validation.Figures  # of the classes that the model had
    after: validation.Figures
    remembered: dict[str, float]


class LearnedTrainer(Trainer[LearnedSettings, LearnedDataset]):
    settings_type = LearnedSettings
    extends_models = True

    def prepare(self, inputs: TrainingInputs) -> LearnedDataset:
        return self.prepare_each(inputs, [inputs.label] if inputs.label else [])[0]

    def prepare_each(self, inputs: TrainingInputs, labels: Sequence[str]) -> list[LearnedDataset]:
        """One for all of them."""
        start = _starting_models(inputs.start) if inputs.start else []
        known = {fold(label): label for model in start for label in model.labels}
        labels = [known.get(fold(label), label) for label in labels]
        if not inputs.data and not (
            inputs.backgrounds and labels and {*labels} <= {*known.values()}
        ):
            raise InputError(
                "no DATA is given. Without any, give --from, --backgrounds, and a --label for "
                "each of the model's classes that those do not show"
            )
        try:
            (data,) = read_object_datasets(inputs, labels, together=True, known=known.values())
        except InputError as error:
            raise with_preset_advice(error, inputs, needs_labels=True) from error
        spelled = {one: known.get(fold(one), one) for one in data.training_set.labels}
        if len(spelled) > MAX_CLASSES:
            raise InputError(
                f"{len(spelled)} classes are over the limit of {MAX_CLASSES}; choose with --label"
            )
        keep_only(data.training_set.images, list(spelled.values()), [])
        for image in data.training_set.images:
            image.unlabelled = frozenset(spelled[one] for one in image.unlabelled)
        training_set = replace(data.training_set, labels=tuple(spelled.values()))
        assets = {spelled[label]: own for label, own in data.assets.items()}
        dataset = LearnedDataset(training_set, assets, inputs.default_label, start)
        for model in filter(dataset.labels_of, start):
            check_improvable(model.cascade, str(inputs.start))
        return [dataset]

    def steps(self, data: LearnedDataset) -> dict[str, int]:
        steps = {"images": 15 if data.has_boxes and data.new_labels else 2}
        if any(map(data.labels_of, data.start)):
            steps |= {"frames": 5, "improving": 15}
        if data.new_labels:
            steps |= {"scenes": 15, "heads": 17, "masks": 60}
        return steps | {"scores": 5}

    def fit(
        self, data: LearnedDataset, report: OnProgress = lambda *_: None
    ) -> TrainingResult[LearnedModel, LearnedValidation]:
        with self._context(report) as context:
            examples = load_examples(context, data.training_set, bool(data.new_labels))
            models = [self._improved(context, data, examples, model) for model in data.start]
            if data.new_labels:
                models.append(self._new_model(context, data, examples))
            report("scores", 0.5)
            images = validation.held_out_images(context, data, examples)
            metrics = _compare(data, models, images)
        summary = validation.summary(
            metrics.after, images, examples, metrics.before, metrics.remembered
        )
        if reasons := list(validation.regressions(*metrics)):
            refusal = f"it would be worse, so no model is written: {'; '.join(reasons)}"
            raise InputError("\n".join([f"{refusal}. Check the labels, or add images.", *summary]))
        for number, model in enumerate(models):
            if model not in data.start:
                own = {k: v._asdict() for k, v in metrics.after.items() if k in model.labels}
                models[number] = self._with_provenance(
                    model, **examples.counts, objects=data.training_set.n_objects, held_out=own
                )
        return TrainingResult(models[-1], metrics, summary, models[:-1])

    def _improved(
        self,
        context: TrainingContext[LearnedSettings],
        data: LearnedDataset,
        examples: Examples,
        model: LearnedModel,
    ) -> LearnedModel:
        if not (labels := data.labels_of(model)):
            return model
        assets = {label: own for label, own in data.assets.items() if label in labels}
        cascade = improve(context, model.cascade, labels, examples.train, assets)
        return LearnedModel(model.label, model.labels, cascade)

    def _new_model(
        self, context: TrainingContext[LearnedSettings], data: LearnedDataset, examples: Examples
    ) -> LearnedModel:
        labels, shipped = data.new_labels, shipped_model()
        precedence = 1 + max(model.cascade.precedence for model in [shipped, *data.start])
        start = replace(shipped.cascade, precedence=precedence)
        cascade = teach(context, start, labels, examples, data.assets)
        return LearnedModel(labels[0] if len(labels) == 1 else data.name, labels, cascade)


def _starting_models(name: str) -> list[LearnedModel]:
    models = load_models([name])
    for model in models:
        if not isinstance(model, LearnedModel):
            raise InputError(
                f"--from {name}: is a {model.method} model, which cannot be extended. "
                "Train on its data again, without --from"
            )
    return [model for model in models if isinstance(model, LearnedModel)]


def _compare(
    data: LearnedDataset, models: Sequence[LearnedModel], images: Sequence[LabelledImage]
) -> LearnedValidation:
    labels, shares = data.training_set.labels, dict[str, float]()
    for old, new in zip(data.start, models, strict=False):
        measured = {} if new is old else remembered(old.cascade, new.cascade)
        shares |= {label: measured.get(label, 1.0) for label in old.labels}
    known = [label for label in labels if label in shares]
    before = validation.validate(data.start, images, known) if known else {}
    return LearnedValidation(before, validation.validate(models, images, labels), shares)
