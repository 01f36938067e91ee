"""A cascade of learned filters: its networks, thresholds and calibration."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np

from wiry_detector.kernels.int8.network import Int8Network
from wiry_detector.methods.base.engine import Header

BINS = 8  # of the distribution of each side's distance from a cell, in cells
SMALLEST_HEIGHT = 20  # px of the trunk's input
ALWAYS, NEVER = -100.0, 100.0  # thresholds that every cell passes, and that none does


class ScoreWeights(NamedTuple):
    """A detection's log-odds are linear in these terms, plus its class's bias."""

    peak: float  # the best cell's logit
    votes: float  # the logarithm of the sum of its voters' chances
    verdict: float  # the close look's
    clarity: float  # of the mask


@dataclass(frozen=True, eq=False)
class LearnedCascade:
    """The trunk gives features, then objectness, for each level. A level's head gives class logits
    and box logits. The close look gives a mask, and a map whose mean is its verdict."""

    classes: tuple[str, ...]
    input_pixels: int  # to which a frame is resized
    trunk: Int8Network
    heads: tuple[Int8Network, ...]
    close_look: Int8Network
    thresholds: np.ndarray  # for each level, the logit of objectness that a cell needs to survive
    weights: ScoreWeights
    biases: np.ndarray  # for each class
    snap: float  # how far a box's sides move towards the outermost bars
    max_gain: float = 1.0  # of log-odds from the close look, so a hopeless proposal needs none
    precedence: int = 0  # a cascade with a lower one cannot take an object from this one
    # For each level, typical cells as its head's last depthwise layer wrote them: (n, channels)
    # bytes. Later training keeps its answers for them, and so what was learned.
    rehearsal: tuple[np.ndarray, ...] = ()
    snap_range: float = 0.08  # a side is drawn only to a bar within this share of the box
    trunk_digest: str = ""  # cascades with the same one share the first phase

    @property
    def smallest_height(self) -> int:
        """Of an object in the trunk's input: two cells of the finest level that is searched."""
        levels = zip(self.strides, self.thresholds, strict=True)
        finest = min((stride for stride, threshold in levels if threshold < NEVER), default=0)
        return max(2 * finest, SMALLEST_HEIGHT)

    @property
    def strides(self) -> list[int]:
        graph = self.trunk.graph
        return [graph.shapes[output].stride for output in graph.outputs[: len(self.heads)]]


@dataclass(frozen=True, eq=False)
class LearnedModel:
    method: ClassVar[str] = "learned"

    label: str
    labels: tuple[str, ...]  # the classes that it reports
    cascade: LearnedCascade
    digest: str = ""  # of the stored cascade: models with the same one share a pass
    provenance: Header = field(default_factory=dict)

    @property
    def smallest_share(self) -> float:
        return self.cascade.smallest_height / (0.75 * self.cascade.input_pixels) ** 0.5

    def reporting(self, label: str) -> "LearnedModel":
        return replace(self, label=label, labels=(label,))
