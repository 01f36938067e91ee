"""What the settings of every preset have in common."""

from pydantic import BaseModel, ConfigDict


class PresetSettings(BaseModel):
    """A preset's file in config/presets explains each of its settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: str
