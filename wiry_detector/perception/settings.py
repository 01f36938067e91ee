"""Typed settings that check themselves. Each is a node parameter of the same name."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeVar

from wiry_detector.detector import height_range
from wiry_detector.errors import InputError
from wiry_detector.methods.model_file import model_names
from wiry_detector.perception.camera_names import INPUTS, camera_topic, names_in
from wiry_detector.util.odds import expit, logit
from wiry_detector.util.resources import DEFAULT_MODEL

T = TypeVar("T")
CAMERA_PARAMETERS = (
    *(f"{name}_topic" for name in INPUTS),
    *("rotation", "rectified", "camera_height", "camera_pitch", "depth_scale", "depth_max_skew"),
    *("heights", "max_rate", "reliability"),
)
"""Those that each of `cameras` may have for itself, as NAME.rotation."""


def setting(default: T, description: str, **rules: object) -> T:
    """A dataclass field with `limits=(low, high)`, `choices=(...)` or `read_only=True`."""
    return field(default=default, metadata={"description": description, **rules})


def _topic_setting(name: str) -> str:
    description = f"The topic of the input {name}; or with commas, one for each of cameras."
    return setting("", description, read_only=True)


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
    max_rate: float = setting(
        0.0, "Maximum frames a second of each camera. 0 is unlimited.", limits=(0.0, 1000.0)
    )
    cameras: str | list[str] = setting(
        "", "Names of several cameras, each with its inputs under NAME/.", read_only=True
    )
    required_cameras: str | list[str] = setting(
        "", "Those of cameras without which no obstacles are published."
    )
    image_topic: str = _topic_setting("image")
    camera_info_topic: str = _topic_setting("camera_info")
    depth_topic: str = _topic_setting("depth")
    depth_camera_info_topic: str = _topic_setting("depth_camera_info")

    overrides: Mapping[str, Any] = field(default_factory=dict)
    """The parameters named CAMERA.PARAMETER."""
    camera: str = ""
    """The one of `cameras` to which these settings have been narrowed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.model if isinstance(self.model, list) else [self.model]
        if not (given and all(isinstance(name, str) for name in given) and all(self.models)):
            raise InputError(f"model must be a name, a path or a list of them, not {self.model!r}")
        pair = list(self.heights) if isinstance(self.heights, Iterable) else self.heights
        follows_frame = pair == [0, 0] and all(map(is_number, pair))
        object.__setattr__(self, "heights", (0.0, 0.0) if follows_frame else height_range(pair))
        if not self.camera:
            self._check_cameras()

    def changed(self, parameters: Mapping[str, Any]) -> "NodeSettings":
        """None takes an override away."""
        shared = {name: value for name, value in parameters.items() if "." not in name}
        merged = {**self.overrides, **parameters}
        own = {name: value for name, value in merged.items() if "." in name and value is not None}
        return replace(self, **shared, overrides=own)

    def of_camera(self, camera: str) -> "NodeSettings":
        """With that camera's overrides in place."""
        prefix = f"{camera}."
        own = {
            name.removeprefix(prefix): value
            for name, value in self.overrides.items()
            if name.startswith(prefix)
        }
        try:
            return replace(self, **own, camera=camera) if camera else self
        except InputError as error:
            raise InputError(f"{prefix}{error}") from None

    def given_topic(self, name: str) -> str:
        """Of one camera's input. Empty if the parameters name none."""
        key = f"{name}_topic"
        return camera_topic(key, getattr(self, key), self.camera, self.camera_names)

    def usual_topic(self, name: str) -> str:
        return f"{self.camera}/{name}".lstrip("/")

    def topic(self, name: str) -> str:
        """Before ROS resolves it."""
        return self.given_topic(name) or self.usual_topic(name)

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARAMETERS} | dict(self.overrides)

    @property
    def camera_names(self) -> list[str]:
        """A lone camera's name is empty."""
        return names_in("cameras", self.cameras) or [""]

    @property
    def required_names(self) -> list[str]:
        return names_in("required_cameras", self.required_cameras)

    @property
    def models(self) -> list[str]:
        return model_names(self.model if isinstance(self.model, list) else [self.model])

    @property
    def search_heights(self) -> tuple[float, float] | None:
        return self.heights if any(self.heights) else None

    @cached_property
    def neutral_score(self) -> float:
        """A detection counts for an obstacle above this score: 0.4 by default."""
        return expit(log_odds(min(max(self.min_score, 0.2), 0.95)) - 0.4)

    @cached_property
    def search_score(self) -> float:
        """Down to this score, a detection still shows that a place is taken: 0.25 by default."""
        return min(expit(log_odds(self.neutral_score) - 0.7), self.min_score)

    def _check_cameras(self) -> None:
        names = self.camera_names
        if unknown := set(self.required_names) - set(names):
            raise InputError(f"required_cameras names '{min(unknown)}', which is not in cameras")
        for key in self.overrides:
            camera, _, name = key.partition(".")
            if not (camera and camera in names):
                raise InputError(f"{key} is for the camera '{camera}', which is not in cameras")
            if name not in CAMERA_PARAMETERS:
                raise InputError(f"{key}: a camera has only its own {', '.join(CAMERA_PARAMETERS)}")
        topics = [{one: own.topic(one) for one in INPUTS} for own in map(self.of_camera, names)]
        images = [one["image"] for one in topics]
        if repeated := {topic for topic in images if images.count(topic) > 1}:
            raise InputError(f"cameras share the image {min(repeated)}: give each its image_topic")


PARAMETERS = {spec.name: spec for spec in fields(NodeSettings) if spec.metadata}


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
