"""The interface of every method's trainer, and what the steps of a training share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, Protocol, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from threadpoolctl import threadpool_limits

from wiry_detector.datasets.labels.folders import fold
from wiry_detector.errors import InputError
from wiry_detector.methods.base.engine import Model
from wiry_detector.util.sampling import random_stream
from wiry_detector.util.workers import Workers, training_threads

OnProgress = Callable[[str, float], None]  # a step's name, and the share of it that is done


class PresetSettings(BaseModel):
    """A preset's file in config/presets explains each of its settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: str


class SceneSettings(PresetSettings):
    """Of every preset that learns from scenes made of labelled images, meshes or cut-outs."""

    held_out: float = Field(gt=0, le=0.5)
    open_outlines: bool
    scenes: int = Field(ge=50, le=30_000)


@dataclass(frozen=True)
class MeshOptions:
    """How the user's meshes stand, and what sees them."""

    up: str | None = None
    object_height: float | None = None
    camera_height: float | None = None

    def __post_init__(self) -> None:
        if self.object_height and not self.camera_height:
            raise InputError("--object-height has no effect without --camera-height")

    def require_mesh(self, has_mesh: bool) -> None:
        if self != MeshOptions() and not has_mesh:
            raise InputError("--up, --camera-height and --object-height need a mesh")

    def refuse(self, preset: str) -> None:
        """For a preset that learns from no mesh."""
        if self != MeshOptions():
            raise InputError(
                f"--up, --camera-height and --object-height are not for the {preset} preset"
            )


@dataclass(frozen=True)
class TrainingInputs:
    """What the user gave to learn from."""

    data: Sequence[Path]
    backgrounds: Sequence[Path] = ()
    topic: str | None = None
    label: str | None = None
    default_label: str = "object"  # for a class that nothing else names
    mesh_options: MeshOptions = MeshOptions()
    start: str | None = None  # the model to improve or extend


def paths_by_label(paths: Sequence[Path], labels: Sequence[str]) -> dict[str, list[Path]]:
    """For inputs that name no class themselves: each is named after its label, or its folder is."""
    by_name, sorted_paths = {fold(label): label for label in labels}, dict[str, list[Path]]()
    for path in paths:
        names = map(fold, [path.stem, *reversed(path.absolute().parts)])
        if (label := next((by_name[name] for name in names if name in by_name), None)) is None:
            raise InputError(
                f"{path}: could be any of {', '.join(labels)}; name it or its folder after one"
            )
        sorted_paths.setdefault(label, []).append(path)
    return sorted_paths


class PreparedData(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def notes(self) -> Sequence[str]:
        """What was read, and what looks wrong in it."""


SettingsT = TypeVar("SettingsT", bound=PresetSettings, covariant=True)
DataT = TypeVar("DataT", bound=PreparedData)
ModelT = TypeVar("ModelT", bound=Model, covariant=True)
MetricsT = TypeVar("MetricsT", covariant=True)
FittedT = TypeVar("FittedT", bound=Model)


@dataclass(frozen=True)
class TrainingResult(Generic[ModelT, MetricsT]):
    model: ModelT
    metrics: MetricsT  # on the validation data
    summary: list[str]  # those figures in words, and what would improve them
    earlier: Sequence[Model] = ()  # those that go into its file before it


@dataclass(frozen=True)
class TrainingContext(Generic[SettingsT]):
    settings: SettingsT
    seed: int
    workers: Workers
    report: OnProgress = lambda *_: None

    def random(self, purpose: str, number: int = 0) -> np.random.Generator:
        return random_stream(self.seed, purpose, number)


class Trainer(ABC, Generic[SettingsT, DataT]):
    """The same data, settings and seed give the same model, on any number of cores."""

    settings_type: type[SettingsT]
    extends_models = False  # whether it takes `TrainingInputs.start`

    def __init__(self, settings: SettingsT, seed: int = 0) -> None:
        self.settings, self.seed = settings, seed

    @abstractmethod
    def prepare(self, inputs: TrainingInputs) -> DataT:
        """Read and check the inputs, so that their faults show before the long work starts."""

    def prepare_each(self, inputs: TrainingInputs, labels: Sequence[str]) -> list[DataT]:
        """`prepare` for each of several labels, which get a model each."""
        own = paths_by_label(inputs.data, labels)
        if missing := [label for label in labels if label not in own]:
            raise InputError(f"--label {missing[0]}: no input is named so, and each needs its own")
        return [self.prepare(replace(inputs, data=own[label], label=label)) for label in labels]

    @abstractmethod
    def steps(self, data: DataT) -> dict[str, int]:
        """Those that `fit` will report, each with roughly its share of the time."""

    @abstractmethod
    def fit(
        self, data: DataT, report: OnProgress = lambda *_: None
    ) -> TrainingResult[Model, object]: ...

    @contextmanager
    def _context(self, report: OnProgress) -> Iterator[TrainingContext[SettingsT]]:
        # The libraries' own threads would fight ours, and sum in any order.
        with closing(Workers(training_threads())) as workers, threadpool_limits(1):
            yield TrainingContext(self.settings, self.seed, workers, report)

    def _with_provenance(self, model: FittedT, **summary: object) -> FittedT:
        """A copy that records how it was made. Every model is a frozen dataclass."""
        record = {"settings": self.settings.model_dump(), "seed": self.seed, "summary": summary}
        return replace(model, provenance=record)  # type: ignore[type-var]
