"""The inspector of each method."""

from wiry_detector.evaluation.inspection.cascade.inspector import CascadeInspector
from wiry_detector.evaluation.inspection.constellation import ConstellationInspector
from wiry_detector.evaluation.inspection.inspector import Inspector
from wiry_detector.evaluation.inspection.parts.inspector import PartsInspector

INSPECTORS: dict[str, type[Inspector]] = {
    "cascade": CascadeInspector,
    "constellation": ConstellationInspector,
    "parts": PartsInspector,
}
