"""The stages of one frame, for the node, replay, evaluation and the demo alike."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from wiry_detector.detections import Detection, Detections
from wiry_detector.detector import Detector
from wiry_detector.io.messages import decode_image
from wiry_detector.perception.absence import Look
from wiry_detector.perception.frame import CameraFrame, CloudFrame, FrameResult, TrackedDetection
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.memory import ObjectMemory
from wiry_detector.perception.objects import ObjectEvent
from wiry_detector.perception.picture_health import PictureMonitor
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.range_fusion import estimate_range
from wiry_detector.perception.ranging import sight
from wiry_detector.perception.rotation import detect_upright
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.tracking import BoxTracker, ForwardClock, Track, one_label_each
from wiry_detector.perception.viewpoint import Viewpoint

# Seconds for which the memory waits for odometry to come back, before it makes do without.
_ODOMETRY_GAP = 1.0


class FrameProcessor:
    """Takes one camera's frames in order. `detector` and `settings` may change between frames."""

    def __init__(
        self, detector: Detector, settings: NodeSettings, memory: ObjectMemory | None = None
    ) -> None:
        self.detector, self.settings = detector, settings
        self.memory = memory or ObjectMemory()
        self._monitor, self._clock = PictureMonitor(), ForwardClock()
        self._placed_at = -np.inf
        self.forget_tracks()

    def forget_tracks(self) -> None:
        """Forgets what is known only relative to the camera."""
        self._tracker = BoxTracker(self.memory.ids)
        self._unanchored = ObjectMemory(self.memory.ids)

    def process(
        self,
        frame: CameraFrame,
        outputs: Collection[str] = (),
        on_tracked: Callable[[list[TrackedDetection]], None] | None = None,
    ) -> FrameResult:
        """Computes clouds and the scan only if in `outputs`; calls `on_tracked` before a long wait.

        Raises InputError for an image that cannot be decoded.
        """
        settings = self.settings
        image = frame.image if isinstance(frame.image, np.ndarray) else decode_image(frame.image)
        unfiltered = self._search(image)
        found = one_label_each([one for one in unfiltered if one.score >= settings.search_score])
        self._clock.advance(frame.stamp)
        geometry = frame.find_geometry(Detections(found, unfiltered.frame_shape))
        self._tracker.follow_camera(geometry)
        tracks = self._tracker.update(found, self._clock, settings)
        if geometry and (not found or _is_incomplete(geometry)):
            if on_tracked:
                on_tracked(self._unremembered(image, found, tracks, geometry))
            on_tracked, geometry = None, frame.await_geometry(geometry)

        pose = geometry and geometry.pose
        health = self._monitor.update(image, frame.stamp, pose.camera if pose else None)
        memory, viewpoint, look, cloud_frame = self.memory, None, None, None
        events: list[ObjectEvent] = []
        if geometry and (pose or self._clock.now - self._placed_at > _ODOMETRY_GAP):
            viewpoint = self.memory.odometer.viewpoint(geometry)
            memory = self._memory_for(viewpoint)
            labels, heights = self.detector.labels, settings.search_heights
            look = Look(image, geometry, viewpoint, health, labels, heights)
            tracked, events = self._remember(memory, frame.stamp, look, found, tracks)
            cloud_frame = CloudFrame.of_camera(geometry, viewpoint)
        else:
            tracked = self._unremembered(image, found, tracks, geometry)
            if geometry:
                cloud_frame = CloudFrame(*memory.odometer.fixed_frame())
        if on_tracked:
            on_tracked(tracked)

        obstacles = clearing = scan = None
        # Silence stops a blind robot, where a cloud would tell it that nothing else is there.
        if cloud_frame and not (health.fault and health.blind):
            if "obstacles" in outputs:
                obstacles = cloud_frame.points(memory.obstacles())
            if "clearing" in outputs and viewpoint:
                clearing = cloud_frame.points(memory.clearing())
            if "scan" in outputs and look:
                scan = memory.scanner.scan(frame.stamp, look, found, memory.objects)
        object_frame = cloud_frame
        if viewpoint and viewpoint.anchored:
            object_frame = CloudFrame(*memory.odometer.fixed_frame())
        accepted = Detections((one.detection for one in tracked), unfiltered.frame_shape)
        return FrameResult(
            *(settings, image, health, unfiltered, accepted, tracked, geometry, viewpoint),
            *(memory.objects, tuple(events), cloud_frame, obstacles, clearing),
            *(scan, object_frame, self.detector.labels, tuple(outputs)),
        )

    def detect(self, image: np.ndarray) -> Detections:
        """Detects in the image turned upright, and answers in its own pixels. Tracks nothing."""
        return detect_upright(self.detector, image, self.settings.rotation)

    def _search(self, image: np.ndarray) -> Detections:
        """Also below min_score, as weak detections add up."""
        own = self.detector.min_score
        self.detector.min_score = min(own, self.settings.search_score)
        try:
            return self.detect(image)
        finally:
            self.detector.min_score = own

    def _memory_for(self, viewpoint: Viewpoint) -> ObjectMemory:
        if not viewpoint.anchored:
            return self._unanchored
        self._placed_at = self._clock.now
        self.memory.take_over(self._unanchored, viewpoint)
        return self.memory

    def _remember(
        self,
        memory: ObjectMemory,
        stamp: float,
        look: Look,
        found: Sequence[Detection],
        tracks: Sequence[Track],
    ) -> tuple[list[TrackedDetection], list[ObjectEvent]]:
        sightings = [sight(one, look.image, look.geometry, look.viewpoint) for one in found]
        pairs = list(zip(sightings, tracks, strict=True))
        live = [pair for pair in pairs if not look.health.is_frozen(pair[0].detection.box)]
        events = memory.update(stamp, look, live, self.settings)
        tracked = [
            _tracked(one.detection, track, one.position(memory.estimate(one, track.id)))
            for one, track in pairs
            if one.detection.score >= self.settings.min_score
        ]
        return tracked, events

    def _unremembered(
        self,
        image: np.ndarray,
        found: Sequence[Detection],
        tracks: Sequence[Track],
        geometry: FrameGeometry | None,
    ) -> list[TrackedDetection]:
        """With the positions that this frame alone gives."""
        tracked = []
        for one, track in zip(found, tracks, strict=True):
            if one.score >= self.settings.min_score:
                seen = geometry and sight(one, image, geometry, Viewpoint())
                position = seen.position(estimate_range([seen.view], one.label)) if seen else None
                tracked.append(_tracked(one, track, position))
        return tracked


def _tracked(detection: Detection, track: Track, position: np.ndarray | None) -> TrackedDetection:
    return TrackedDetection(detection, track.id, track.confirmed, position)


def _is_incomplete(geometry: FrameGeometry) -> bool:
    """Whether a transform or the depth may be on its way."""
    return geometry.depth_missing or geometry.pose_problem is Problem.LATE_TRANSFORM
