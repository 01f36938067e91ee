"""The settings of the thesis's presets. Their files in config/presets explain each."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from wiry_detector.methods.thesis import edges, operators
from wiry_detector.methods.thesis.state import CELL, MAX_REACH
from wiry_detector.training.base import SceneSettings

Balance = Literal["balanced", "natural"]


class ThesisSettings(SceneSettings):
    scenes: int = Field(ge=50, le=10_000)
    composites: float = Field(ge=0, le=1)
    sigma: float = Field(ge=edges.MIN_SIGMA, le=edges.MAX_SIGMA)
    rings: int = Field(ge=1, le=40)
    rings_a_step: int = Field(ge=1, le=40)
    probe_centres: Literal["rings", "climbed"]
    probes: Annotated[int, Field(ge=1, le=5000)] | Literal["all"]
    phases_an_aperture: int = Field(ge=1, le=20)
    min_gain: float = Field(ge=0, lt=1)
    cells: int = Field(ge=1000, le=10**6)
    nodes: int = Field(ge=3, le=8191)
    growing_balance: Balance
    holdout_balance: Balance
    pruning: Literal["pixels", "boxes"]
    criterion: Literal["fixed_rate", "cost", "area"]
    keep: float = Field(ge=0.5, le=1)
    miss_cost: float = Field(gt=0, lt=1)
    aggregator: Literal["box", "mask"]
    box_criterion: Literal["fixed_rate", "cost", "f1"]

    @property
    def reach(self) -> int:
        """Of the widest aperture, in cells."""
        return round(self.rings * self.sigma / CELL) + 1

    @model_validator(mode="after")
    def _within_reach(self) -> "ThesisSettings":
        if self.rings * self.sigma > (most := CELL * (MAX_REACH - 1)):
            raise ValueError(f"rings times sigma must be at most {most}")
        return self


class EdgeProbeSettings(ThesisSettings):
    edge_contrast: int = Field(ge=1, le=128)
    edge_prominence: float = Field(ge=0, le=edges.MAX_PROMINENCE)
    recompute: bool


class OperatorSettings(ThesisSettings):
    operator_scales: list[
        Annotated[float, Field(ge=operators.MIN_SCALE, le=operators.MAX_SCALE)]
    ] = Field(min_length=1, max_length=12)
    operator_ratios: list[Annotated[float, Field(gt=0, le=1)]] = Field(min_length=1, max_length=8)
    operator_angles: int = Field(ge=1, le=16)
    redundancy: float = Field(gt=0, le=1)
    signed: bool
