"""What the object memory tells of its objects."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

import numpy as np

# Metres beyond which one camera ranges too poorly to make an obstacle.
MAX_NEW_RANGE = 5.0


class ObjectState(Enum):
    """What the latest look at an object's place showed. Only MISSING counts against it."""

    IN_VIEW = "in view"
    MISSING = "not found in its place"
    OUT_OF_VIEW = "out of view"
    UNDETECTABLE = "beyond the detector's reach"
    OCCUPIED = "not detected, but its place is not empty"
    HIDDEN = "hidden"
    BAD_PICTURE = "in an unusable part of the picture"
    NO_DEPTH = "without the depth that showed it"


@dataclass(frozen=True, eq=False)
class RememberedObject:
    """Lengths are metres in the memory's frame, and times are the images' stamps."""

    id: int
    label: str
    score: float
    """The best so far."""
    centre: tuple[float, float, float]
    size: tuple[float, float, float]
    """Along `heading`, across it, and upward."""
    heading: float
    covariance: np.ndarray
    """(2, 2), of the centre's x and y."""
    footprint: np.ndarray
    """(n, 2): a convex polygon that holds the object wherever in its range it stands."""
    first_seen: float
    last_seen: float
    state: ObjectState = ObjectState.IN_VIEW
    camera: str = ""
    """Whose look has given the state."""


EventKind = Literal["appeared", "removed", "merged", "forgotten"]


@dataclass(frozen=True)
class ObjectEvent:
    stamp: float
    kind: EventKind
    reason: str
    object: RememberedObject
