"""Declares the node's settings as ROS parameters, and applies changes to them."""

from collections.abc import Callable
from dataclasses import Field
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
from wiry_detector.perception.settings import CAMERA_PARAMETERS, PARAMETERS, NodeSettings


class NodeParameters:
    """Declares the settings. `apply` gets new ones with the names set; InputError refuses them."""

    def __init__(self, node: Node, apply: Callable[[NodeSettings, set[str]], None]) -> None:
        self._apply = apply
        self.settings = NodeSettings(
            **{name: _declare(node, name, spec, spec.default) for name, spec in PARAMETERS.items()}
        )
        # Each is unset, and so follows the parameter for all cameras, unless the user gives it.
        self._overrides = {
            f"{camera}.{name}": PARAMETERS[name]
            for camera in filter(None, self.settings.camera_names)
            for name in CAMERA_PARAMETERS
        }
        self.settings = self.settings.changed(
            {name: _declare(node, name, spec, None) for name, spec in self._overrides.items()}
        )
        writable = [name for name, spec in PARAMETERS.items() if "read_only" not in spec.metadata]
        node.set_parameters([self._parameter(name) for name in writable])
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        ours = PARAMETERS | self._overrides
        changes = {one.name: one.value for one in parameters if one.name in ours}
        try:
            settings = self.settings.changed(changes)
            self._apply(settings, set(changes))
        except InputError as error:
            return SetParametersResult(successful=False, reason=f"{', '.join(changes)}: {error}")
        self.settings = settings
        # rclpy stores this list next, so a float that was given as 1 reads back as 1.0.
        parameters[:] = [
            self._parameter(one.name) if one.name in PARAMETERS else one for one in parameters
        ]
        return SetParametersResult(successful=True)

    def _parameter(self, name: str) -> Parameter:
        value = getattr(self.settings, name)
        return Parameter(name, value=list(value) if isinstance(value, tuple) else value)


def _declare(node: Node, name: str, spec: Field, default: object) -> Any:
    try:
        value = node.declare_parameter(name, default, _describe(spec)).value
    except ParameterException as error:
        raise InputError(str(error.args[0])) from None
    # ROS reads an empty list in a file as no value.
    return default if value is None else value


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
