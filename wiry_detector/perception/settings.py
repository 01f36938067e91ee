"""Typed settings that check themselves. Each is a node parameter of the same name."""

import math
from collections.abc import Iterable
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

from wiry_detector.detector import height_range
from wiry_detector.errors import InputError
from wiry_detector.methods.model_file import model_names
from wiry_detector.util.odds import expit, logit
from wiry_detector.util.resources import DEFAULT_MODEL

T = TypeVar("T")


def setting(default: T, description: str, **rules: object) -> T:
    """A dataclass field with `limits=(low, high)`, `choices=(...)` or `read_only=True`."""
    return field(default=default, metadata={"description": description, **rules})


@dataclass(frozen=True)
class PerceptionSettings:
    rotation: int = setting(
        0,
        "Clockwise rotation that makes the image upright, in degrees.",
        choices=(0, 90, 180, 270),
    )
    rectified: bool = setting(
        False, "The images are rectified, though their topic's name does not say so."
    )
    floor_frame: str = setting(
        "", "TF frame on the floor, z up. Empty takes base_footprint, or else finds the floor."
    )
    fixed_frame: str = setting("odom", "TF frame that stays still and level as the robot moves.")
    camera_height: float = setting(
        0.0, "Camera height above the floor, in metres. 0 uses TF.", limits=(0.0, 100.0)
    )
    camera_pitch: float = setting(
        0.0, "Downward pitch, in radians. Used only with camera_height.", limits=(-1.5, 1.5)
    )
    depth_scale: float = setting(
        0.0, "Metres per depth unit. 0 takes it from the encoding.", limits=(0.0, 1000.0)
    )
    depth_max_skew: float = setting(
        0.05, "Maximum offset between image and depth stamps, in seconds.", limits=(0.0, 1.0)
    )
    track_timeout: float = setting(
        1.0, "Time that a track keeps its id with no detection, in seconds.", limits=(0.0, 60.0)
    )

    def __post_init__(self) -> None:
        for spec in fields(self):
            object.__setattr__(self, spec.name, _checked(spec, getattr(self, spec.name)))


@dataclass(frozen=True)
class NodeSettings(PerceptionSettings):
    model: str | list[str] = setting(
        DEFAULT_MODEL, "A shipped model's name or a file's path, or a list of them."
    )
    min_score: float = setting(0.5, "Minimum score of a published detection.", limits=(0.0, 1.0))
    heights: tuple[float, float] = setting(
        (0.0, 0.0), "Minimum and maximum object height, in pixels. [0, 0] follows the image size."
    )
    threads: int = setting(1, "Number of detection threads.", limits=(1, 64))
    reliability: str = setting(
        "auto",
        "Reliability QoS of image and depth; auto matches the publishers.",
        choices=("auto", "reliable", "best_effort"),
    )
    marker_lifetime: float = setting(
        1.0, "Marker lifetime, in seconds. 0 never expires.", limits=(0.0, 3600.0)
    )
    autostart: bool = setting(True, "Configure and activate at start-up.", read_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.model if isinstance(self.model, list) else [self.model]
        if not (given and all(isinstance(name, str) for name in given) and all(self.models)):
            raise InputError(f"model must be a name, a path or a list of them, not {self.model!r}")
        pair = list(self.heights) if isinstance(self.heights, Iterable) else self.heights
        follows_frame = pair == [0, 0] and all(map(is_number, pair))
        object.__setattr__(self, "heights", (0.0, 0.0) if follows_frame else height_range(pair))

    @property
    def models(self) -> list[str]:
        return model_names(self.model if isinstance(self.model, list) else [self.model])

    @property
    def search_heights(self) -> tuple[float, float] | None:
        return self.heights if any(self.heights) else None

    @property
    def neutral_score(self) -> float:
        """A detection counts for an obstacle above this score: 0.4 by default."""
        return expit(log_odds(min(max(self.min_score, 0.2), 0.95)) - 0.4)

    @property
    def search_score(self) -> float:
        """Down to this score, a detection still shows that a place is taken: 0.25 by default."""
        return min(expit(log_odds(self.neutral_score) - 0.7), self.min_score)


def log_odds(chance: float) -> float:
    return logit(min(max(chance, 1e-6), 1 - 1e-6))


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _checked(spec: Field, value: Any) -> object:
    """`value` comes from YAML or from a ROS parameter."""
    kinds = {float: "a number", int: "a whole number", bool: "true or false", str: "text"}
    if spec.type not in kinds:
        return value
    if spec.type is float and is_number(value):
        value = float(value)
    if type(value) is not spec.type:
        raise InputError(f"{spec.name} must be {kinds[spec.type]}, not {value!r}")
    if (limits := spec.metadata.get("limits")) and not limits[0] <= value <= limits[1]:
        raise InputError(f"{spec.name} must be from {limits[0]} to {limits[1]}, not {value}")
    if (choices := spec.metadata.get("choices")) and value not in choices:
        raise InputError(f"{spec.name} must be one of {choices}, not {value!r}")
    return value
