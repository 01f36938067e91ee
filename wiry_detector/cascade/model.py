"""Everything that is learned about one kind of object."""

from dataclasses import dataclass, field
from typing import Any

from wiry_detector.cascade.network import Network
from wiry_detector.cascade.phases import Phase, Trees


@dataclass(frozen=True, eq=False)
class Cascade:
    """The part that proposes boxes."""

    phases: tuple[Phase, ...]
    voters: Trees  # float32 leaves, with the fields of `votes`
    min_votes: float


@dataclass(frozen=True, eq=False)
class Model:
    label: str
    cascade: Cascade
    screen: Network
    outliner: Network
    # A score's log-odds: this much of the screen's, this much of the outliner's, and a constant.
    calibration: tuple[float, float, float]
    smallest_share: float  # of the frame's height, among the objects trained on
    provenance: dict[str, Any] = field(default_factory=dict)  # settings, seed, training summary
