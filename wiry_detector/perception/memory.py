"""The objects round the robot. Detections add them, and only a good look at an empty place removes
one. Any number of cameras may feed one memory."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import count

import numpy as np

from wiry_detector.perception import association
from wiry_detector.perception.absence import Look
from wiry_detector.perception.object_model import ObjectModel
from wiry_detector.perception.objects import (
    MAX_NEW_RANGE,
    EventKind,
    ObjectEvent,
    ObjectState,
    RememberedObject,
)
from wiry_detector.perception.obstacles import NO_POINTS, Footprint, GivenUp
from wiry_detector.perception.range_fusion import RangeEstimate, estimate_range
from wiry_detector.perception.ranging import Sighting
from wiry_detector.perception.scan import Scanner
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.tracking import MIN_MISSES, ForwardClock, Track
from wiry_detector.perception.viewpoint import Odometer, Viewpoint

# Odometry drifts, so an object is forgotten this many metres away. Unless it is near, it also is
# after this many metres of travel, or seconds, without a detection.
MAX_DISTANCE = 15.0
_NEAR, _MAX_TRAVEL, _MAX_AGE = 3.0, 50.0, 600.0
_MAX_OBJECTS = 300
_FILLED = 6.0
# What is seen to end this many metres above the floor does not stand on it.
_MAX_CLEARANCE = 0.85
# With this many detections of a class, the default method may have had no room for another.
_CROWD = 6


class ObjectMemory:
    def __init__(self, ids: Iterator[int] | None = None) -> None:
        self.ids = ids or count(1)
        """For tracks and objects alike."""
        self.odometer = Odometer()
        self.scanner = Scanner()
        self._models: list[ObjectModel] = []
        self._given_up = GivenUp()
        self._clock = ForwardClock()
        self._viewpoint = Viewpoint()
        self._events: list[ObjectEvent] = []
        self._stamp = 0.0
        self._cloud: tuple[tuple[float, float], list[Footprint], np.ndarray] = (0, 0), [], NO_POINTS

    @property
    def objects(self) -> tuple[RememberedObject, ...]:
        return tuple([one.record for one in self._models])

    def update(
        self,
        stamp: float,
        look: Look,
        tracked: Sequence[tuple[Sighting, Track]],
        settings: NodeSettings,
    ) -> list[ObjectEvent]:
        """Takes a frame's sightings, and gives each one's track the id of its object."""
        sightings, tracks = [one for one, _ in tracked], [track for _, track in tracked]
        self._clock.advance(stamp, look.camera)
        self._stamp, self._viewpoint, self._events = stamp, look.viewpoint, []
        if not look.health.fault:
            self._given_up.age(min(self._clock.step, 0.5))
        # Between fits, a track goes on showing the object that it has just placed.
        ids = [track.id for track in tracks]
        fresh = {one.id: one for one in self._models if one.id in ids and self._is_fresh(one)}
        if all(id_ in fresh for id_ in ids):
            matches = {index: fresh[id_] for index, id_ in enumerate(ids)}
        else:
            matches = association.match(sightings, ids, self._models)
        for index, one in matches.items():
            self._refine(one, sightings[index], look, settings)
        for index, (sighting, track) in enumerate(tracked):
            if index in matches:
                continue
            if any(one.id == track.id for one in matches.values()):
                # Its earlier boxes showed an object that another box now has.
                track.discount_earlier()
            if sighting.detection.score <= settings.neutral_score:
                continue
            is_piece = any(association.is_piece(sighting, sightings[other]) for other in matches)
            if is_piece or (near := _obstacle_range(sighting)) is None:
                # Or one stray box would make an obstacle of all this track's evidence.
                track.discount_latest()
            elif track.is_sure and (
                new := self._admit(sighting, near, track, look, matches.values())
            ):
                matches[index] = new
        seen = set(matches.values())
        for one in seen:
            one.apart |= {other.id for other in seen}
        for one in matches.values():
            self._merge_into(one, seen)
        taken = {one.id for one in seen}
        for index, track in enumerate(tracks):
            if index in matches:
                track.id, track.confirmed = matches[index].id, True
            elif track.id in taken:
                track.id = next(self.ids)
        unseen = [one for one in self._models if one not in seen]
        if look.viewpoint.anchored:
            self._look_for(unseen, look, sightings, settings)
        elif unseen and not look.health.blind:
            # What a silent camera has seen is not for the others to give up.
            self._expire([one for one in unseen if look.camera in one.verdicts.seen_by], settings)
        return self._events

    def estimate(self, sighting: Sighting, id_: int) -> RangeEstimate:
        """The range of a sighting of the last update, from all views of its object."""
        for one in self._models:
            if one.id == id_ and one.is_fresh(self._clock.now):
                body, view, old = one.body, sighting.view, one.shape.estimate
                shift = math.hypot(body.x - view.x, body.y - view.y) - body.thickness / 2
                near, spread = max(shift, 0.1), old.spread
                return old._replace(low=near - spread, median=near, high=near + spread)
        return estimate_range([sighting.view], sighting.detection.label)

    def obstacles(self) -> np.ndarray:
        """(n, 3) points. Of far objects, the outline is enough to keep a route away."""
        viewpoint, footprints = self._viewpoint, [one.footprint for one in self._models]
        place, (at, cached, points) = (viewpoint.x, viewpoint.y), self._cloud
        if footprints != cached or math.dist(place, at) > _FILLED / 10:
            clouds = (
                one.footprint.points if self._distance(one) < _FILLED else one.footprint.outline
                for one in self._models
            )
            points = np.concatenate([NO_POINTS, *clouds])
            self._cloud = place, footprints, points
        return points

    def clearing(self) -> np.ndarray:
        """(n, 3) points that were obstacles a moment ago, and are no more."""
        return self._given_up.points({one.id: one.footprint for one in self._models})

    def take_over(
        self, unanchored: "ObjectMemory", placed: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """Empties a memory that has stood in while odometry was missing, and clears its marks.

        `placed` takes its points to this memory's frame.
        """
        for one in unanchored._models:
            polygon, z = one.footprint.polygon, one.footprint.z
            points = placed(np.column_stack([polygon, np.full(len(polygon), z)]))
            self._given_up.add(-one.id, Footprint(points[:, :2], float(points[0, 2])))
        unanchored._models = []

    def _is_fresh(self, one: ObjectModel) -> bool:
        return one.is_fresh(self._clock.now) and self._viewpoint.anchored

    def _refine(
        self, one: ObjectModel, sighting: Sighting, look: Look, settings: NodeSettings
    ) -> None:
        view, score = sighting.view, sighting.detection.score
        if self._is_fresh(one):
            one.glimpse(self._clock.now, look.camera)
            return
        # A box may hold only a piece, and depth may slip to the background.
        beyond = association.range_error(view, one)
        fits = association.overlap(view, one) > 0.4 and beyond <= 0
        doubtful = one.doubts(score, fits or not look.viewpoint.anchored)
        # Depth has shown the object, and does not show what is in this box.
        doubtful |= one.by_depth and sighting.depth_misses and beyond >= 0
        if doubtful or score < settings.neutral_score or not sighting.can_stand:
            one.glimpse(self._clock.now, look.camera)
            return
        # Glare, a finger or blur takes pieces off a box.
        usable = look.viewpoint.anchored and look.health.seems_usable(sighting.detection.box)
        if one.well_seen and not usable:
            one.glimpse(self._clock.now, look.camera)
            return
        before, one.well_seen = one.footprint, usable
        self._leave(one, one.see(sighting, look, self._stamp, self._clock.now))
        if one.footprint is not before:
            self._give_up(one.id, before)

    def _leave(self, one: ObjectModel, places: list[ObjectModel]) -> None:
        """Either the object has moved, or its neighbour was taken for it. Only a look can tell."""
        for left in places:
            left.stand_alone(next(self.ids))
            if association.coincide(one, left):
                one.apart.add(left.id)
                left.apart.add(one.id)
            self._add(left, f"#{one.id} was here, and the place has not been seen empty")

    def _add(self, one: ObjectModel, reason: str) -> None:
        self._models.append(one)
        self._note("appeared", reason, one)
        if len(self._models) > _MAX_OBJECTS:
            farthest = max(self._models, key=self._distance)
            self._drop(farthest, "forgotten", f"it was the farthest of over {_MAX_OBJECTS} objects")

    def _admit(
        self,
        sighting: Sighting,
        near: float,
        track: Track,
        look: Look,
        seen: Collection[ObjectModel],
    ) -> ObjectModel | None:
        """The object of a sure sighting that matches none: as a rule, a new one."""
        detection, view = sighting.detection, sighting.view
        if not detection.is_part:
            for one in self._models:
                if not association.lies_within(view, detection.label, near, one):
                    continue
                if one.is_long and one.label == detection.label:
                    if one.by_depth and sighting.depth_misses:
                        return None
                    one.absorb(self._model(one.id, sighting, look))
                    one.glimpse(self._clock.now, look.camera)
                    return None if one in seen else one
                if one not in seen:
                    one.glimpse(self._clock.now, look.camera)
                    return one
        id_ = next(self.ids) if any(one.id == track.id for one in self._models) else track.id
        one = self._model(id_, sighting, look)
        detections = "one sure detection" if track.n_hits == 1 else f"{track.n_hits} detections"
        self._add(one, f"{detections}, {one.shape.estimate.median:.1f} m away")
        return one

    def _model(self, id_: int, sighting: Sighting, look: Look) -> ObjectModel:
        one = ObjectModel(id_, sighting, self._stamp, self._clock.now)
        one.well_seen = look.viewpoint.anchored and look.health.seems_usable(sighting.detection.box)
        one.see(sighting, look, self._stamp, self._clock.now)
        return one

    def _merge_into(self, one: ObjectModel, seen: set[ObjectModel]) -> None:
        if one.seen_at != self._clock.now:
            return
        for other in [o for o in self._models if o not in seen and association.coincide(one, o)]:
            younger, older = sorted((one, other), key=lambda model: -model.id)
            self._note("merged", f"it is #{older.id}", younger)
            self._models.remove(other)
            one.absorb(other)
            self._give_up(one.id, other.footprint)

    def _look_for(
        self,
        unseen: list[ObjectModel],
        look: Look,
        sightings: Sequence[Sighting],
        settings: NodeSettings,
    ) -> None:
        now = self._clock.now
        detected = [one for one in sightings if one.detection.score >= settings.min_score]
        for one in unseen:
            if not (one.is_due(now, look.camera) and one in self._models):
                continue
            distance, travel = self._distance(one), look.viewpoint.travelled - one.travelled
            if distance > MAX_DISTANCE:
                self._drop(one, "forgotten", f"it is over {MAX_DISTANCE:g} m away")
            elif distance > _NEAR and (travel > _MAX_TRAVEL or now - one.seen_at > _MAX_AGE):
                self._drop(one, "forgotten", "it was last seen too long ago to trust the odometry")
            else:
                one.miss(look, now, partial(_excuse, one, detected))
                if one.is_gone:
                    self._drop(one, "removed", "its place was in plain view, and empty")
                    self._give_up(one.id, one.footprint)
                    self._leave(one, one.unjudged())

    def _expire(self, unseen: list[ObjectModel], settings: NodeSettings) -> None:
        for one in unseen:
            one.n_misses += 1
            late = self._clock.now - one.seen_at > settings.track_timeout
            if late and one.n_misses > MIN_MISSES:
                self._drop(one, "forgotten", "it left the view, and there is no odometry")

    def _give_up(self, id_: int, footprint: Footprint) -> None:
        # Without odometry, where it lies in a costmap would be a guess.
        if self._viewpoint.anchored:
            self._given_up.add(id_, footprint)

    def _drop(self, one: ObjectModel, kind: EventKind, reason: str) -> None:
        self._models.remove(one)
        for other in self._models:
            other.apart.discard(one.id)
        self._note(kind, reason, one)

    def _note(self, kind: EventKind, reason: str, one: ObjectModel) -> None:
        self._events.append(ObjectEvent(self._stamp, kind, reason, one.record))

    def _distance(self, one: ObjectModel) -> float:
        return math.hypot(one.body.x - self._viewpoint.x, one.body.y - self._viewpoint.y)


def _obstacle_range(sighting: Sighting) -> float | None:
    """None if it is too far, or stands on no floor."""
    if not sighting.can_stand:
        return None
    estimate = estimate_range([sighting.view], sighting.detection.label)
    hangs = estimate.clearance > _MAX_CLEARANCE and not sighting.detection.is_part
    return None if hangs or estimate.median > MAX_NEW_RANGE else estimate.median


def _excuse(one: ObjectModel, detected: Sequence[Sighting]) -> ObjectState | None:
    """Why the other detections may have kept the detector from finding an object."""
    if any(association.covers(other.view, one) for other in detected):
        return ObjectState.HIDDEN
    crowded = sum(other.detection.label == one.label for other in detected) >= _CROWD
    return ObjectState.UNDETECTABLE if crowded else None
