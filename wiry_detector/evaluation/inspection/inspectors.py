"""The inspector of each method."""

from wiry_detector.evaluation.inspection.cascade.inspector import CascadeInspector
from wiry_detector.evaluation.inspection.constellation import ConstellationInspector
from wiry_detector.evaluation.inspection.inspector import Inspector

INSPECTORS: dict[str, type[Inspector]] = {
    "cascade": CascadeInspector,
    "constellation": ConstellationInspector,
}
