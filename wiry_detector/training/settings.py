"""Training settings, and the preset files that hold them."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from wiry_detector.cascade.grid import CELL, REACH
from wiry_detector.errors import InputError
from wiry_detector.resources import resource


class Settings(BaseModel):
    """config/presets/default.yaml explains each of these."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    held_out: float = Field(gt=0, le=0.5)
    open_outlines: bool
    scenes: int = Field(ge=50, le=30_000)
    apertures: list[Annotated[int, Field(ge=CELL, le=CELL * REACH)]] = Field(min_length=1)
    trees: list[Annotated[int, Field(ge=1, le=1000)]]
    keep: float = Field(ge=0.5, le=1)
    cells: int = Field(ge=1000, le=10**6)
    probes: int = Field(ge=40, le=2000)
    voter_trees: int = Field(ge=1, le=64)
    voter_depth: int = Field(ge=1, le=14)
    voted_out: float = Field(ge=0, le=0.5)
    empty_scenes: int = Field(ge=0, le=10_000)
    screen_samples: int = Field(ge=100)
    outliner_samples: int = Field(ge=100)
    outliner_side: int = Field(ge=48, le=160)

    @model_validator(mode="after")
    def _one_entry_a_phase(self) -> "Settings":
        if len(self.apertures) != len(self.trees):
            raise ValueError("apertures and trees need an entry for each phase")
        return self


def load_preset(name: str = "default") -> Settings:
    """A shipped preset, or a YAML file laid over the default one."""
    shipped = {path.stem: path for path in resource("config", "presets").glob("*.yaml")}
    path = shipped.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: no such preset (the shipped ones are: {', '.join(shipped)})")
    try:
        return Settings.model_validate(_read(shipped["default"]) | _read(path))
    except ValidationError as error:
        faults = (": ".join([*map(str, f["loc"][:1]), f["msg"]]) for f in error.errors())
        raise InputError(f"{path}: {'; '.join(faults)}") from error


def _read(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path}: is not YAML ({' '.join(str(error).split())})") from error
    if not isinstance(values, dict):
        raise InputError(f"{path}: must hold `name: value` lines")
    return values
