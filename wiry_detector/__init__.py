"""Finds ladders, chairs, racks and other wiry objects in camera images."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wiry_detector.detections import Detection, Detections
    from wiry_detector.detector import Detector

__all__ = ["Detection", "Detections", "Detector"]


def __getattr__(name: str) -> Any:
    # Late, because the node sets its signal handlers and thread limits before numpy loads.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "detector" if name == "Detector" else "detections"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
