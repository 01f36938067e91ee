"""One remembered object: its identity, the ground that it holds, and the evidence against it."""

import math
from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import replace

import cv2
import numpy as np

from wiry_detector.perception.absence import Appearance, Body, Look
from wiry_detector.perception.object_shape import Shape, fit_shape
from wiry_detector.perception.object_views import KeptView, ObjectViews
from wiry_detector.perception.objects import ObjectState, RememberedObject
from wiry_detector.perception.obstacles import Footprint, marking_height
from wiry_detector.perception.polygons import differ, holds, hull, overlap_area
from wiry_detector.perception.range_fusion import usual_size
from wiry_detector.perception.ranging import Sighting
from wiry_detector.perception.verdicts import Verdicts
from wiry_detector.perception.viewpoint import DRIFT, wrapped

_MAX_EARLIER = 8
# Metres. Farther off, a detection may be a neighbour, and a double is safer than a loss.
_MAX_DRIFT = 0.35
# Frames that follow faster tell nothing new of where it is. The second is for a steady footprint.
_SECONDS_BETWEEN_FITS = 0.09, 0.19
# The second is for a place that the last look could not judge.
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_RETRIES = 0.19, 0.49
# The seconds and the number of good looks that remove an object.
_ABSENCE, _MAX_ABSENCE, _MIN_LOOKS = 2.0, 6.0, 5
# Detected for less than this many seconds, it may be a mistake: a place that looks the same then
# only delays its removal.
_ESTABLISHED = 1.5


class ObjectModel:
    record: RememberedObject
    footprint: Footprint
    shape: Shape
    label: str

    def __init__(self, id_: int, sighting: Sighting, stamp: float, now: float) -> None:
        self.id, self.is_part = id_, sighting.detection.is_part
        self.first_seen, self.seen_at = stamp, now
        self.apart: set[int] = set()
        """The objects that were detected beside it, and so are others."""
        self.n_misses = self._n_outliers = 0
        self._usual_score = sighting.detection.score
        self._scores: defaultdict[str, float] = defaultdict(float)
        self._best_score = self._seen_for = self._absent_for = self._longest_absence = 0.0
        self._views = ObjectViews(KeptView(sighting.view, sighting.ground()))
        self._appearance: Appearance | None = None
        self._is_steady = self.well_seen = False
        """Whether a usable part of a picture has shown it."""
        self._earlier: list[ObjectModel] = []
        """Itself as it was. Their ground stays in the footprint, or becomes another object."""
        self._looked_at, self._sampled_at, self._n_looks = now, -math.inf, 0
        self.verdicts = Verdicts()

    @property
    def body(self) -> Body:
        return self.shape.body

    @property
    def is_long(self) -> bool:
        return usual_size(self.label).is_long

    @property
    def by_depth(self) -> bool:
        return self._views.by_depth

    @property
    def travelled(self) -> float:
        """The odometer's reading when it was last placed."""
        return self._views.latest.view.travelled

    @property
    def is_gone(self) -> bool:
        # One that the detector has overlooked for long before may be overlooked again.
        needed = min(max(_ABSENCE, 2 * self._longest_absence), _MAX_ABSENCE)
        return self._absent_for >= needed and self._n_looks >= _MIN_LOOKS

    def drift(self, travelled: float) -> float:
        return min(DRIFT * (travelled - self.travelled), _MAX_DRIFT)

    def doubts(self, score: float, fits: bool) -> bool:
        """Whether a detection is too unlike earlier ones to move it, unless more such follow."""
        self._n_outliers = 0 if fits else self._n_outliers + 1
        self._usual_score += 0.05 * (score - self._usual_score)
        return score < 0.7 * self._usual_score or 0 < self._n_outliers <= 2

    def see(self, sighting: Sighting, look: Look, stamp: float, now: float) -> list["ObjectModel"]:
        """Takes a detection of it. `footprint` is replaced only if it has changed.

        Returns itself as it was in the places that it has left, where something may still stand.
        """
        detection = sighting.detection
        is_new = not self._scores
        self._scores[detection.label] += detection.score
        self.label = max(self._scores, key=self._scores.__getitem__)
        self._best_score = max(self._best_score, detection.score)
        anchored = sighting.viewpoint.anchored
        view = self.shape.as_partial(sighting) if anchored and not is_new else sighting.view
        views = self._views.with_view(KeptView(view, sighting.ground()), anchored)
        before = None if is_new else self.shape
        self.shape, self._views = fit_shape(views, self.label, self.is_part, before)
        self._earlier = self._earlier if anchored else []
        polygon, left, is_news = self._hold_ground()
        self._is_steady = not (is_new or differ(polygon, self.footprint.polygon))
        if not self._is_steady:
            bars = sighting.bars(self.shape.span(sighting.view).near + self.body.thickness / 4)
            self.footprint = Footprint(polygon, marking_height(sighting.view), bars)
        if anchored and now - self._sampled_at >= _SECONDS_BETWEEN_LOOKS:
            self._appearance = look.appearance(self.body, detection, self._appearance)
            self._sampled_at = now
        self._seen_for += min(now - self.seen_at, 0.5)
        self._longest_absence = max(self._longest_absence, self._absent_for)
        self.seen_at, self._absent_for, self._n_looks = now, 0.0, 0
        self.record = self._record(stamp)
        self.glimpse(now, look.camera)
        if anchored and is_news and not self.is_part:
            self._earlier.append(self._copy())
        return left

    def unjudged(self) -> list["ObjectModel"]:
        """Itself as it was in the places that a look at its present one does not take in."""
        reach = 0.75 * self.body.width
        return [
            one
            for one in self._earlier
            if _distance(body := self._corrected(one), self.body) + body.width / 2 > reach
        ]

    def glimpse(self, now: float, camera: str) -> None:
        """Takes a detection that is too doubtful to move it, but shows its place to be taken."""
        self._looked_at, self.n_misses = now, 0
        self._set(ObjectState.IN_VIEW, now, camera)

    def is_fresh(self, now: float) -> bool:
        return now - self.seen_at < _SECONDS_BETWEEN_FITS[self._is_steady]

    def is_due(self, now: float, camera: str) -> bool:
        looked_at, state = self.verdicts.of(camera)
        judged = state in (ObjectState.IN_VIEW, ObjectState.MISSING)
        return now - looked_at >= (_SECONDS_BETWEEN_LOOKS if judged else _SECONDS_BETWEEN_RETRIES)

    def miss(self, look: Look, now: float, excuse: Callable[[], ObjectState | None]) -> None:
        """Takes a frame that does not show it. `excuse` tells why the detector may have failed."""
        state = ObjectState.OUT_OF_VIEW
        if self._appearance is not None:
            state = look.judge(self._appearance, self.label, self.by_depth)
        if state in (ObjectState.MISSING, ObjectState.OCCUPIED):
            state = excuse() or state
        self._set(state, now, look.camera)
        if state is not self.record.state:  # Another camera knows better.
            return
        elapsed, self._looked_at = min(now - self._looked_at, 0.5), now
        if state is ObjectState.MISSING:
            self._absent_for, self._n_looks = self._absent_for + elapsed, self._n_looks + 1
        elif state is ObjectState.OCCUPIED and self._seen_for < _ESTABLISHED and not self.by_depth:
            self._absent_for, self._n_looks = self._absent_for + elapsed / 4, self._n_looks + 1

    def absorb(self, other: "ObjectModel") -> None:
        """Becomes the continuation of an object that has turned out to be this one."""
        if other.id < self.id:
            self.id, self.first_seen = other.id, other.first_seen
        self.apart |= other.apart
        cores = self._cores()
        for one in other._earlier or [other._copy()]:
            core = one.shape.placement.core(self._corrected(one))
            if not (cores and holds(hull(cores), core)):
                self._earlier.append(one)
                cores.append(core)
        self.footprint = replace(self.footprint, polygon=hull([self.footprint.polygon, *cores]))
        self.record = self._record(self.record.last_seen)

    def stand_alone(self, id_: int) -> None:
        """Makes an object of its own of what `see` or `unjudged` has returned."""
        self.id, self.verdicts = id_, Verdicts()
        self.record = replace(self.record, id=id_, state=ObjectState.OCCUPIED)
        self._earlier = [self._copy()]

    def _corrected(self, earlier: "ObjectModel", at_most: bool = False) -> Body:
        return earlier.shape.placement.corrected(self.body, earlier.drift(self.travelled), at_most)

    def _cores(self) -> list[np.ndarray]:
        return [one.shape.placement.core(self._corrected(one)) for one in self._earlier]

    def _copy(self) -> "ObjectModel":
        one = copy(self)
        one.apart, one._scores, one._earlier = set(self.apart), self._scores.copy(), []
        return one

    def _hold_ground(self) -> tuple[np.ndarray, list["ObjectModel"], bool]:
        """A box of a piece, or of two neighbours, must not free what earlier ones have shown.

        Returns its polygon with that ground, the earlier selves that are too far off to be this
        object, and whether the present one tells more than those that remain.
        """
        body, now, left, is_news = self.body, self.shape.placement, [], True
        kept: list[ObjectModel] = []
        polygon = grown = self.shape.polygon
        gaps = [(_distance(self._corrected(one, True), body), one) for one in self._earlier]
        cores = []
        for gap, one in sorted(gaps, key=lambda pair: pair[0]):
            then = self._corrected(one)
            core = one.shape.placement.core(then)
            is_held = holds(polygon, core)
            is_better = now.supersedes(one.shape.placement)
            # A wider box may hold a neighbour too, and then tells less of this object.
            if is_held and (
                (is_better and body.width < 1.25 * then.width) or len(gaps) > _MAX_EARLIER
            ):
                continue
            pieces = grown, *(other.shape.polygon for other in kept)
            joined = self.is_long and any(overlap_area(p, one.footprint.polygon) for p in pieces)
            if not (is_held or joined or gap < 0.9 * max(then.width, body.width)):
                left.append(one)
                continue
            kept.append(one)
            cores.append(core)
            is_news &= is_better or gap > 0.35 * body.width
            grown = grown if is_held else hull([grown, core])
        if (excess := len(kept) - _MAX_EARLIER) > 0:
            # The nearest become one.
            nearest, ground = kept[excess]._copy(), hull(cores[: excess + 1])
            placement = nearest.shape.placement._replace(ground=ground)
            nearest.shape = replace(nearest.shape, placement=placement)
            kept[: excess + 1] = [nearest]
        self._earlier = kept
        is_news = is_news or not holds(hull(cores), now.ground)
        return grown, left, is_news

    def _record(self, stamp: float) -> RememberedObject:
        body, heading = self.body, self.shape.anchor.bearing
        (x, y), size = (body.x, body.y), (body.thickness, body.width)
        if self.is_long and not self.is_part:
            # The body is only the latest piece.
            plan = np.concatenate([self.shape.plan(), *self._cores()])
            (x, y), (length, width), degrees = cv2.minAreaRect(plan)
            size, heading = (length, width), math.radians(degrees)
        return RememberedObject(
            *(self.id, self.label, self._best_score),
            centre=(x, y, (body.floor + body.top) / 2),
            size=(*size, body.top - body.floor),
            heading=wrapped(heading),
            covariance=self.shape.covariance(self.is_part),
            footprint=self.footprint.polygon,
            first_seen=self.first_seen,
            last_seen=stamp,
        )

    def _set(self, state: ObjectState, now: float, camera: str) -> None:
        self.verdicts = self.verdicts.added(camera, now, state)
        state, camera = self.verdicts.best()
        if (state, camera) != (self.record.state, self.record.camera):
            self.record = replace(self.record, state=state, camera=camera)


def _distance(one: Body, other: Body) -> float:
    return math.hypot(one.x - other.x, one.y - other.y)
