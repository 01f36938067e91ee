"""An object's body and footprint as its views give them, and how it looks from elsewhere."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wiry_detector.perception.absence import Body
from wiry_detector.perception.object_views import KeptView, ObjectViews
from wiry_detector.perception.placement import Placement, placed
from wiry_detector.perception.polygons import hull, widened
from wiry_detector.perception.range_fusion import RangeEstimate, View, estimate_range, usual_size
from wiry_detector.perception.ranging import Sighting
from wiry_detector.perception.viewpoint import wrapped

# Metres round what a view shows.
_MARGIN = 0.03
_BEVEL = 0.15


class Span(NamedTuple):
    """An object as seen from a place."""

    bearing: float
    half_angle: float
    near: float
    far: float


@dataclass(frozen=True, eq=False)
class Shape:
    anchor: View
    """The view on whose line of sight it stands."""
    estimate: RangeEstimate
    body: Body
    placement: Placement
    polygon: np.ndarray
    """Holds the object wherever in its range it stands."""
    outline: list[list[float]]
    """The corners of all that was seen of it, if images have cut it."""
    has_top: bool
    """Whether any image has shown its top."""

    def plan(self) -> np.ndarray:
        """(n, 2): the ground that it most likely covers."""
        body, ground = self.body, self.placement.ground
        if self.placement.is_measured:
            return ground
        corners = [(u * body.thickness, v * body.width) for u in (-0.5, 0.5) for v in (-0.5, 0.5)]
        return np.concatenate([placed(self.anchor._replace(x=body.x, y=body.y), corners), ground])

    def span(self, view: View) -> Span:
        body = self.body
        middle = math.atan2(body.y - view.y, body.x - view.x)
        if not self.outline:
            # An ellipse.
            turn = middle - self.anchor.bearing
            cos, sin = math.cos(turn), math.sin(turn)
            across = math.hypot(body.width * cos, body.thickness * sin) / 2
            along = math.hypot(body.width * sin, body.thickness * cos) / 2
            near = max(math.hypot(body.x - view.x, body.y - view.y) - along, 0.1)
            return Span(middle, math.atan2(across, near + along / 2), near, near + 2 * along)
        offsets = [(x - view.x, y - view.y) for x, y in self.outline]
        angles = [wrapped(math.atan2(dy, dx) - middle) for dx, dy in offsets]
        distances = [math.hypot(dx, dy) for dx, dy in offsets]
        left, right = max(angles), min(angles)
        near = max(min(distances), 0.1)
        return Span(middle + (left + right) / 2, (left - right) / 2, near, max(distances))

    def as_partial(self, sighting: Sighting) -> View:
        """Its view, cut where the box falls short of what is known to be there.

        Boxes shrink from an image's edge before they reach it, lose thin legs, and end at what
        hides the rest.
        """
        view, span = sighting.view, self.span(sighting.view)
        offset = wrapped(span.bearing - view.bearing)
        missing = [span.half_angle - view.half_angle + side * offset for side in (1, -1)]
        top = (self.body.top - view.z) / (span.near + self.body.thickness / 3)
        # As tall as before, seen from the same side, and within its old outline: partly hidden.
        hidden = (
            view.half_angle < 0.65 * span.half_angle
            and (view.cut_top or abs(view.top - top) < 0.15 * (view.top - view.bottom))
            and abs(wrapped(span.bearing - self.anchor.bearing)) < 0.35
            and abs(min(missing)) < 0.2 * span.half_angle
        )
        left, right = (
            room < min(short, 0.8 * view.half_angle) or (hidden and short == max(missing))
            for room, short in zip(sighting.room, missing, strict=True)
        )
        feet = (self.body.floor + self.estimate.clearance - view.z) / span.near
        raised = view.bottom > 0.85 * feet + 0.02 and view.half_angle > 0.85 * span.half_angle
        lowered = sighting.headroom < min(top - view.top, 0.15 * (view.top - view.bottom))
        return view._replace(
            cut_left=view.cut_left or left,
            cut_right=view.cut_right or right,
            cut_top=view.cut_top or lowered,
            cut_bottom=view.cut_bottom or raised,
        )

    def covariance(self, is_part: bool) -> np.ndarray:
        """(2, 2), of the centre's x and y."""
        body, heading = self.body, self.anchor.bearing
        along = (self.estimate.spread**2 + (body.thickness / 4) ** 2) * (not is_part) + 1e-4
        across = (body.width / (8 if self.anchor.is_whole else 2)) ** 2
        cos, sin = math.cos(heading), math.sin(heading)
        axes = np.array([[cos, -sin], [sin, cos]])
        return axes * (along, across) @ axes.T


def fit_shape(
    views: ObjectViews, label: str, is_part: bool, before: Shape | None
) -> tuple[Shape, ObjectViews]:
    """Also returns the views, the latest with the piece that it has turned out to show."""
    latest, distinct = views.latest, views.distinct()
    if any(view.is_whole for view in distinct):
        # The nearest foot may be on the side that the image cuts off.
        distinct = [one for one in distinct if one.cut_left == one.cut_right or one.trust > 0.5]
    # Only a view of both sides gives the direction of the middle.
    anchor = next((view for view in reversed(distinct) if view.is_whole), latest.view)
    distinct.sort(key=lambda view: view is anchor)
    estimate = estimate_range(distinct, label)
    low, median, _, width, thickness, top, _, high = estimate
    has_top = not all(view.cut_top for view in distinct)
    if before and before.has_top and not has_top:
        top, has_top = max(top, before.body.top), True
    if is_part:
        low = median = high = anchor.measured
        width = thickness = 2 * median * math.tan(anchor.half_angle)
        top = anchor.z + anchor.top * median
    width = max(width, 2 * (median + thickness / 4) * math.tan(min(anchor.half_angle, 1.1)))
    middle, back = median + thickness / 2, median + thickness
    x, y = placed(anchor, [(middle, 0)])[0].tolist()
    floor = anchor.z + anchor.bottom * median if is_part else anchor.floor
    body = Body(x, y, width, thickness, floor, max(top, floor + 0.05))

    pieces = views.pieces()
    outline, seen = [], [latest.ground, *pieces]
    if not anchor.is_whole or any(map(len, pieces)):
        piece = placed(anchor, [(median, 0), (middle, width / 2), (middle, -width / 2), (back, 0)])
        if not (anchor.is_whole or len(latest.ground)) and estimate.spread < 0.2 * median:
            # Of an object that no image holds, each view shows a piece.
            views = views.with_ground(piece)
        outline = hull([piece, *seen]).tolist()
    usual = usual_size(label)
    if is_measured := usual.is_long and _fills_box(latest):
        # Seen from one end, a body as wide as the box would stand in the aisle beside it.
        ground = hull([_backed(latest, usual.least_thickness), *seen])
        polygon = widened(hull([_backed(latest, thickness), ground]), 2 * _MARGIN)
    else:
        ground = hull(seen) if usual.is_long and any(map(len, seen)) else latest.ground[:0]
        polygon = hull([_swept(anchor, body, low, median, high), *seen])
    placement = Placement(anchor, body, estimate.spread, ground, is_measured)
    return Shape(anchor, estimate, body, placement, polygon, outline, has_top), views


def _fills_box(kept: KeptView) -> bool:
    """Whether depth shows the object across its box, and not just one leg."""
    view = kept.view
    offsets = [(x - view.x, y - view.y) for x, y in kept.ground.tolist()]
    angles = [wrapped(math.atan2(dy, dx) - view.bearing) for dx, dy in offsets]
    return bool(angles) and max(angles) - min(angles) > 1.6 * view.half_angle


def _backed(kept: KeptView, thickness: float) -> np.ndarray:
    """Its ground, moved away from the camera to at least this far behind the nearest point."""
    ahead = np.array([math.cos(kept.view.bearing), math.sin(kept.view.bearing)], np.float32)
    along = kept.ground @ ahead
    return kept.ground + (along.min() + thickness - along).clip(0)[:, None] * ahead


def _swept(view: View, body: Body, low: float, median: float, high: float) -> np.ndarray:
    """The corners of the ground that a body covers at any range from `low` to `high`."""
    thickness = body.thickness
    growth = (body.width / 2) / (median + thickness / 4)
    front = low * math.cos(view.half_angle / 2) - _MARGIN
    narrow, side = (growth * (near + thickness / 4) + _MARGIN for near in (low, high))
    # The ends of the range are the least likely, so their corners are cut.
    nose, tail, back = min(median - low, narrow / 2), min(high - median, _BEVEL), high + thickness
    half = [
        (front, narrow - nose),
        (front + nose, narrow),
        (min(high + thickness / 4, back - tail), side),
        (back - tail, side),
        (back, max(side - tail, side / 2)),
    ]
    return placed(view, half + [(u, -v) for u, v in half])
