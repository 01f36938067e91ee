"""The settings of the default preset."""

from pydantic import Field

from wiry_detector.training.base import SceneSettings


class LearnedSettings(SceneSettings):
    """config/presets/default.yaml explains each of these."""

    head_samples: int = Field(ge=100)
    look_samples: int = Field(ge=100)
    improvement_samples: int = Field(ge=100)
