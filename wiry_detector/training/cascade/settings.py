"""The settings of the `trees` preset."""

from typing import Annotated

from pydantic import Field, model_validator

from wiry_detector.methods.cascade.grid import CELL, REACH
from wiry_detector.training.base import SceneSettings


class CascadeSettings(SceneSettings):
    """config/presets/trees.yaml explains each of these."""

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
    def _one_entry_a_phase(self) -> "CascadeSettings":
        if len(self.apertures) != len(self.trees):
            raise ValueError("apertures and trees need an entry for each phase")
        return self
