"""The node's settings, and their life as ROS parameters."""

from collections.abc import Callable
from dataclasses import Field, dataclass, fields, replace
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from wiry_detector.errors import InputError
from wiry_detector.scene.settings import SceneSettings, is_number, setting


@dataclass(frozen=True)
class NodeSettings(SceneSettings):
    model: Any = setting("ladder", "A shipped model's name or a file's path, or a list of them.")
    min_score: float = setting(0.5, "The lowest score to report.", limits=(0.0, 1.0))
    heights: Any = setting(
        (0.0, 0.0), "Least and most object height to search, in pixels. [0, 0] fits the frame."
    )
    threads: int = setting(1, "Threads that detection may use.", limits=(1, 64))
    reliability: str = setting(
        "auto",
        "How to subscribe to images and depth; auto follows the publishers.",
        choices=("auto", "reliable", "best_effort"),
    )
    marker_lifetime: float = setting(
        1.0, "Seconds that a marker outlives the last frame. 0 is for ever.", limits=(0.0, 3600.0)
    )
    autostart: bool = setting(True, "Configure and activate without being told.", read_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        models = self.model if isinstance(self.model, list) else [self.model]
        if not (models and all(isinstance(name, str) and name for name in models)):
            raise InputError(f"model must be a name, a path or a list of them, not {self.model!r}")
        pair = tuple(self.heights) if hasattr(self.heights, "__len__") else ()
        if len(pair) != 2 or not all(map(is_number, pair)):
            raise InputError(f"heights must be two numbers, not {self.heights!r}")
        if any(pair) and not 0 < pair[0] <= pair[1]:
            raise InputError(f"heights must be [0, 0], or positive and in order, not {list(pair)}")
        object.__setattr__(self, "heights", (float(pair[0]), float(pair[1])))

    @property
    def search_heights(self) -> tuple[float, float] | None:
        return self.heights if any(self.heights) else None


class Parameters:
    """Declares the settings. `apply` gets new ones with the names set; InputError refuses them."""

    def __init__(self, node: Node, apply: Callable[[NodeSettings, set[str]], None]) -> None:
        self._apply = apply
        try:
            values = {
                spec.name: node.declare_parameter(spec.name, spec.default, _describe(spec)).value
                for spec in fields(NodeSettings)
            }
        except ParameterException as error:
            raise InputError(str(error.args[0])) from None
        self.settings = NodeSettings(**values)
        writable = [spec.name for spec in fields(NodeSettings) if "read_only" not in spec.metadata]
        node.set_parameters([self._parameter(name) for name in writable])
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {one.name: one.value for one in parameters if hasattr(self.settings, one.name)}
        try:
            settings = replace(self.settings, **changes)
            self._apply(settings, set(changes))
        except InputError as error:
            return SetParametersResult(successful=False, reason=f"{', '.join(changes)}: {error}")
        self.settings = settings
        # rclpy stores this list next, so a float that was given as 1 reads back as 1.0.
        parameters[:] = [
            self._parameter(one.name) if one.name in changes else one for one in parameters
        ]
        return SetParametersResult(successful=True)

    def _parameter(self, name: str) -> Parameter:
        value = getattr(self.settings, name)
        return Parameter(name, value=list(value) if isinstance(value, tuple) else value)


def _describe(spec: Field) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=spec.metadata["description"],
        read_only=spec.metadata.get("read_only", False),
        # Otherwise rclpy refuses 1 for a float. NodeSettings checks the types instead.
        dynamic_typing=True,
    )
    if choices := spec.metadata.get("choices"):
        descriptor.additional_constraints = f"One of {', '.join(map(str, choices))}."
    if limits := spec.metadata.get("limits"):
        low, high = limits
        if spec.type is float:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    return descriptor
