"""`wiry inspect` for a cascade."""

from typing import cast

import numpy as np

from wiry_detector.cascade.model import CascadeModel
from wiry_detector.detector import Detector
from wiry_detector.evaluation.inspection.cascade import text
from wiry_detector.evaluation.inspection.cascade.facts import look_facts, model_facts
from wiry_detector.evaluation.inspection.cascade.look import look_at
from wiry_detector.evaluation.inspection.inspector import Facts, Pixel


class CascadeInspector:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def facts(self) -> Facts:
        return model_facts(cast(CascadeModel, self._detector.models[0]))

    def describe(self, facts: Facts) -> str:
        return text.describe_cascade(facts)

    def look(
        self, frame: np.ndarray, pixel: Pixel | None, level: int | None
    ) -> tuple[Facts, np.ndarray]:
        # Only here, because matplotlib is slow to import.
        from wiry_detector.evaluation.inspection.cascade.picture import draw_look

        look = look_at(self._detector, frame, pixel, level)
        return look_facts(look), draw_look(look)

    def describe_look(self, facts: Facts) -> str:
        return text.describe_look(facts)
