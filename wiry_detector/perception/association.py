"""Decides which remembered object a detection shows, and which objects are one."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from wiry_detector.perception.object_model import ObjectModel
from wiry_detector.perception.polygons import overlap_area
from wiry_detector.perception.range_fusion import KNOWN_FLOOR, View, usual_size
from wiry_detector.perception.ranging import Sighting
from wiry_detector.perception.viewpoint import wrapped

# The least overlap of a detection with an object's outline: of any, and of the object's own track.
_MIN_OVERLAP, _MIN_TRACKED_OVERLAP = 0.25, 0.08
# Metres by which depth may differ from an object's range.
_RANGE_GATE = 0.45
# A track that fits its own object this well is compared with no other.
_DECISIVE = 1.5
# Metres between the middles of two pieces of one object.
_MAX_LENGTH = 4.0


def match(
    sightings: Sequence[Sighting], ids: Sequence[int], objects: Sequence[ObjectModel]
) -> dict[int, ObjectModel]:
    """The object of each sighting that has one, by index. `ids` are those of their tracks."""
    if not (sightings and objects):
        return {}
    affinity = np.zeros((len(sightings), len(objects)))
    for row, (sighting, id_) in enumerate(zip(sightings, ids, strict=True)):
        view = sighting.view
        own = next((column for column, one in enumerate(objects) if one.id == id_), None)
        if own is not None and (score := _affinity(sighting, objects[own], True)) > _DECISIVE:
            affinity[row, own] = score
            continue
        cos, sin = math.cos(view.bearing), math.sin(view.bearing)
        widening = math.tan(min(view.half_angle, 1.3) + 0.1)
        for column, one in enumerate(objects):
            dx, dy = one.body.x - view.x, one.body.y - view.y
            reach = one.body.width + one.shape.estimate.spread + 0.5
            if one.id == id_ or abs(dy * cos - dx * sin) < (dx * cos + dy * sin) * widening + reach:
                affinity[row, column] = _affinity(sighting, one, one.id == id_)
    pairs = zip(*linear_sum_assignment(affinity, maximize=True), strict=True)
    return {int(row): objects[column] for row, column in pairs if affinity[row, column] > 0}


def _affinity(sighting: Sighting, one: ObjectModel, tracked: bool) -> float:
    detection = sighting.detection
    same_label = detection.label == one.label
    if (detection.is_part or one.is_part) and not same_label:
        return 0.0
    if tracked and not sighting.viewpoint.anchored:
        return 2.0
    least = _MIN_TRACKED_OVERLAP if tracked else _MIN_OVERLAP
    if range_error(sighting.view, one):
        if not tracked:
            return 0.0
        least = 0.4
    share = overlap(sighting.view, one)
    if share < (least if same_label else max(least, 0.5)):
        return 0.0
    # A doubtful box must not take an object from a sure one.
    return (share + 0.3 * tracked + 0.3 * same_label) * (0.5 + detection.score)


def overlap(view: View, one: ObjectModel) -> float:
    """Intersection over union of their outlines, as far as the image and the drift let one tell."""
    span, body = one.shape.span(view), one.body
    unsure = one.shape.estimate.spread * abs(math.sin(span.bearing - one.record.heading))
    slack = (one.drift(view.travelled) + unsure) / max(span.near, 0.5)
    offset = wrapped(view.bearing - span.bearing)
    excused = min(abs(offset), slack)
    offset -= math.copysign(excused, offset)
    across = _shared(
        (offset - view.half_angle, offset + view.half_angle, view.cut_right, view.cut_left),
        (-span.half_angle, span.half_angle),
    )
    bottom = math.atan2(body.floor - view.z, span.near)
    top = math.atan2(body.top - view.z, span.near + body.thickness / 3)
    upward = _shared(
        (math.atan(view.bottom), math.atan(view.top), view.cut_bottom, view.cut_top), (bottom, top)
    )
    return across * upward / (1 + excused)


def _shared(seen: tuple[float, float, bool, bool], expected: tuple[float, float]) -> float:
    (start, end, cut_start, cut_end), (low, high) = seen, expected
    common = min(end, high) - max(start, low)
    union = (end if cut_end else max(end, high)) - (start if cut_start else min(start, low))
    return max(common, 0.0) / max(union, 1e-6)


def range_error(view: View, one: ObjectModel) -> float:
    """Metres by which a view's depth or feet put it beyond this object; 0 if it may be the same."""
    span = one.shape.span(view)
    gate = _RANGE_GATE + one.drift(view.travelled) + 2 * one.shape.estimate.spread
    farthest = span.near if view.is_whole else span.far
    if view.trust > 0.9:
        least = most = view.measured
    elif view.bottom < -3 * view.tilt_error and view.floor_error < KNOWN_FLOOR:
        # Its feet may be hidden, and then it is nearer than they say, but not smaller.
        most = (view.floor - view.z) / (view.bottom + 3 * view.tilt_error)
        smaller = view.half_angle < 0.7 * span.half_angle and not view.cut_bottom
        least = smaller * (view.floor - view.z) / (view.bottom - 3 * view.tilt_error)
    else:
        return 0.0
    return max(least - farthest - gate, 0.0) + min(most - span.near + gate, 0.0)


def covers(view: View, one: ObjectModel) -> bool:
    """Whether a detection lies over an object's place, and is not seen to be behind it."""
    span = one.shape.span(view)
    offset = abs(wrapped(view.bearing - span.bearing))
    foot = (one.body.floor - view.z) / (1.5 * span.far)
    behind = range_error(view, one) > 0 if view.trust > 0.9 else view.bottom > foot
    return offset < view.half_angle and not behind


def is_piece(sighting: Sighting, other: Sighting) -> bool:
    """Whether a detection is of a piece of another's object, such as a ladder's upper half."""
    view, whole = sighting.view, other.view
    by_depth, label = min(view.trust, whole.trust) > 0.9, other.detection.label
    if sighting.detection.is_part or (
        by_depth and abs(view.measured - whole.measured) > _RANGE_GATE
    ):
        return False
    # A chair's back may be called a ladder, but a seat before a table is another object.
    if sighting.detection.label != label and (usual_size(label).is_long or not by_depth):
        return False
    margin = 0.15 * (view.top - view.bottom)
    aside = abs(wrapped(view.bearing - whole.bearing)) + 0.7 * view.half_angle
    return (
        aside < whole.half_angle
        and whole.bottom - margin < view.bottom < view.top < whole.top + margin
    )


def lies_within(view: View, label: str, near: float, one: ObjectModel) -> bool:
    """Whether what a view shows at this range is a piece of an object, whatever it is called."""
    body, reach = one.body, near + 0.1
    x, y = view.x + reach * math.cos(view.bearing), view.y + reach * math.sin(view.bearing)
    if one.is_long and label == one.label:
        return cv2.pointPolygonTest(one.footprint.polygon, (x, y), True) > -0.1
    inside = math.hypot(x - body.x, y - body.y) < max(body.width, body.thickness) / 2
    span = one.shape.span(view)
    if not view.is_whole and view.trust < 0.5 and span.near < near < 2 * span.far:
        # A sliver at the image's edge has no range to speak of.
        inside |= abs(wrapped(view.bearing - span.bearing)) < span.half_angle
    # A seat may stand under a table.
    return inside and body.width < 1 and view.half_angle < span.half_angle


def coincide(one: ObjectModel, other: ObjectModel) -> bool:
    """Whether two objects stand in one place."""
    first, second = one.body, other.body
    distance = math.hypot(first.x - second.x, first.y - second.y)
    if (
        distance > (_MAX_LENGTH if one.is_long else first.width + second.width)
        or other.id in one.apart
    ):
        return False
    narrow, wide = sorted((first.width, second.width))
    if one.label != other.label:
        alike = 0.7 < (first.top - first.floor) / (second.top - second.floor) < 1.4
        return alike and wide < 1.4 * narrow and distance < narrow / 2 and not one.is_part
    if not one.is_long:
        return distance < (narrow + wide) / 4
    # Views of a long table's two ends have their middles far apart.
    polygons = one.footprint.polygon, other.footprint.polygon
    return overlap_area(*polygons) > 0.15 * min(map(cv2.contourArea, polygons))
