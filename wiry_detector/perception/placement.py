"""Where an object was once found to be, and how far later views may correct that."""

import math
from typing import NamedTuple

import numpy as np

from wiry_detector.perception.absence import Body
from wiry_detector.perception.range_fusion import View

# What is surely the object's, in shares of a body's width and, from its middle, of its thickness.
_CORE_WIDTH, _CORE_THICKNESS = 0.8, (-0.4, 0.3)
# A view supersedes one from this many times as far, or from this many metres back along the path.
_NEARER, _MAX_TRAVEL = 1.3, 2.0


class Placement(NamedTuple):
    """A body on a view's line of sight. Its direction is known far better than its range."""

    view: View
    body: Body
    spread: float
    """Of its range."""
    ground: np.ndarray
    """(n, 2): more of it than the body holds, as depth shows of a long table."""
    is_measured: bool = False
    """Whether `ground` is all that its view showed, so that the body adds only a guess."""

    @property
    def distance(self) -> float:
        return max(math.hypot(self.body.x - self.view.x, self.body.y - self.view.y), 0.1)

    def corrected(self, towards: Body, drift: float, at_most: bool = False) -> Body:
        """The body, moved towards a later one by as much as its range and odometry may be wrong.

        One that is off the line of sight says little of the range, and counts only `at_most`.
        """
        view, body, distance = self.view, self.body, self.distance
        cos, sin = math.cos(view.bearing), math.sin(view.bearing)
        dx, dy = towards.x - body.x, towards.y - body.y
        off_line = dy * cos - dx * sin
        nearer = farther = self.spread + drift
        if view.trust < 0.9 and (at_most or abs(off_line) < drift + 0.2 * body.width):
            # A box may take in a shadow or miss the feet. If it showed the later body, it was at
            # the range where it has that size; a neighbour's box would have been of another.
            rises = max(towards.top - view.z, 0.1), max(body.top - view.z, 0.1)
            scales = towards.width / body.width, rises[0] / rises[1]
            nearer += 2 * self.spread + distance * max(1 - max(scales), 0)
            farther += 2 * self.spread + distance * max(min(scales) - 1, 0)
        receded = dx * cos + dy * sin - (towards.thickness - body.thickness) / 2
        along = min(max(receded, -nearer, -0.8 * distance), farther)
        aside = min(max(off_line, -drift), drift)
        return body._replace(
            x=body.x + along * cos - aside * sin,
            y=body.y + along * sin + aside * cos,
            width=body.width * (1 + along / distance),
        )

    def core(self, body: Body) -> np.ndarray:
        """(n, 2): the ground that the corrected body surely covers."""
        if self.is_measured:
            return self.ground
        half, line = _CORE_WIDTH * body.width / 2, self.view._replace(x=body.x, y=body.y)
        corners = [(u * body.thickness, v) for u in _CORE_THICKNESS for v in (-half, half)]
        return np.concatenate([placed(line, corners), self.ground])

    def supersedes(self, other: "Placement") -> bool:
        return (
            _NEARER * self.distance < other.distance
            or 2 * self.spread < other.spread
            or self.view.travelled - other.view.travelled > _MAX_TRAVEL
        )


def placed(view: View, points: list[tuple[float, float]]) -> np.ndarray:
    """Points along a view's line of sight and to its left, in the memory's frame."""
    cos, sin = math.cos(view.bearing), math.sin(view.bearing)
    turned = [(view.x + u * cos - v * sin, view.y + u * sin + v * cos) for u, v in points]
    return np.array(turned, np.float32)
