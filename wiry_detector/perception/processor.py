"""The stages of one frame, for the node, replay, evaluation and the demo alike."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from wiry_detector.detections import Detection, Detections
from wiry_detector.detector import Detector
from wiry_detector.io.messages import decode_image
from wiry_detector.perception.absence import Look
from wiry_detector.perception.frame import CameraFrame, CloudFrame, FrameResult, TrackedDetection
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.key_frames import MIN_SECONDS_APART, KeyFrames
from wiry_detector.perception.memory import ObjectMemory
from wiry_detector.perception.objects import ObjectEvent
from wiry_detector.perception.picture_health import PictureHealth, PictureMonitor
from wiry_detector.perception.range_fusion import estimate_range
from wiry_detector.perception.ranging import sight
from wiry_detector.perception.robot_memory import Reference, RobotMemory
from wiry_detector.perception.rotation import detect_upright
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.tracking import BoxTracker, ForwardClock, Track, one_label_each
from wiry_detector.perception.viewpoint import Viewpoint

OnTracked = Callable[[list[TrackedDetection]], None]


@dataclass(eq=False)
class FrameInProgress:
    image: np.ndarray
    stamp: float
    unfiltered: Detections
    found: Detections
    """Those that count as evidence."""
    is_quick: bool
    """Whether it follows the last so closely that it may be answered without being ranged."""
    tracks: Sequence[Track] = ()
    """One for each of `found`."""
    is_key: bool = True
    carried: list[TrackedDetection] | None = None
    """Its answer, with the positions of the last key frames, if those suffice."""


class FrameProcessor:
    """Takes one camera's frames in order. `detector` and `settings` may change between frames.

    The processors of a robot's cameras share a `robot`, and may share a detector.
    """

    _health: PictureHealth
    """Of the last key frame."""

    def __init__(
        self, detector: Detector, settings: NodeSettings, robot: RobotMemory | None = None
    ) -> None:
        self.detector, self.settings, self.robot = detector, settings, robot or RobotMemory()
        self.memory = self.robot.anchored
        self._monitor, self._clock, self._keys = PictureMonitor(), ForwardClock(), KeyFrames()
        self._stamp = -np.inf
        self._tracker, self._unplaced = BoxTracker(self.memory.ids), ObjectMemory(self.memory.ids)

    def forget_tracks(self) -> None:
        """Forgets what is known only relative to the robot."""
        self._tracker, self._unplaced = BoxTracker(self.memory.ids), ObjectMemory(self.memory.ids)
        self.robot.forget_unanchored()

    def process(
        self, frame: CameraFrame, outputs: Collection[str] = (), on_tracked: OnTracked | None = None
    ) -> FrameResult:
        """The three stages at once. Raises InputError for an image that cannot be decoded."""
        image = frame.image if isinstance(frame.image, np.ndarray) else decode_image(frame.image)
        begun = self.begin(image, frame.stamp)
        geometry = frame.find_geometry(begun.found)
        self.track(begun, geometry)
        return self.finish(begun, geometry, outputs, on_tracked)

    def begin(self, image: np.ndarray, stamp: float) -> FrameInProgress:
        unfiltered, least = self._search(image), self.settings.search_score
        found = one_label_each([one for one in unfiltered if one.score >= least])
        is_quick, self._stamp = 0 < stamp - self._stamp < MIN_SECONDS_APART, stamp
        evidence = Detections(found, unfiltered.frame_shape)
        return FrameInProgress(image, stamp, unfiltered, evidence, is_quick)

    def track(self, frame: FrameInProgress, geometry: FrameGeometry | None) -> None:
        """Needs no depth. Later frames may be tracked before this one is finished."""
        self._clock.advance(frame.stamp)
        self._tracker.follow_camera(geometry)
        frame.tracks = self._tracker.update(frame.found, self._clock, self.settings)
        frame.is_key = self._keys.choose(frame.stamp, frame.tracks)
        frame.carried = self._carried(frame, geometry)

    def finish(
        self,
        frame: FrameInProgress,
        geometry: FrameGeometry | None,
        outputs: Collection[str] = (),
        on_tracked: OnTracked | None = None,
    ) -> FrameResult:
        """Computes clouds and the scan only if in `outputs`, and after calling `on_tracked`."""
        settings, image, pose = self.settings, frame.image, geometry and geometry.pose
        tracked = frame.carried if frame.carried is not None else self._carried(frame, geometry)
        is_key = frame.is_key or tracked is None
        if is_key:
            self._health = self._monitor.update(image, frame.stamp, pose.camera if pose else None)
        health = self._health
        # Silence stops a blind robot, where a cloud would tell it that nothing else is there.
        blind = bool(health.fault and health.blind)
        reference = self.robot.note_frame(settings.camera, frame.stamp, _reference(geometry), blind)
        admitted = self.robot.admits(reference)
        memory, viewpoint, look, cloud_frame = self.memory, None, None, None
        events: list[ObjectEvent] = []
        if geometry and admitted and (pose or reference < Reference.FIXED):
            viewpoint = self.memory.odometer.viewpoint(geometry)
            memory = self._memory_for(reference, viewpoint)
            labels, heights = self.detector.labels, settings.search_heights
            look = Look(image, geometry, viewpoint, health, labels, heights, settings.camera)
            cloud_frame = CloudFrame.of_camera(geometry, viewpoint)
            if is_key:
                ranged, events = self._remember(memory, frame, look)
                tracked = ranged if tracked is None else tracked
        elif geometry and admitted:
            cloud_frame = CloudFrame(*memory.odometer.fixed_frame())
        if tracked is None:
            tracked = self.unremembered(frame, geometry)
        if on_tracked:
            on_tracked(tracked)

        obstacles = clearing = scan = None
        if cloud_frame and not blind and self.robot.is_served_by(settings.required_names):
            if "obstacles" in outputs:
                obstacles = cloud_frame.points(memory.obstacles())
            if "clearing" in outputs and viewpoint:
                clearing = cloud_frame.points(memory.clearing())
            if "scan" in outputs and look:
                scan = memory.scanner.scan(frame.stamp, look, frame.found, memory.objects)
        object_frame = cloud_frame
        if viewpoint and viewpoint.anchored:
            object_frame = CloudFrame(*memory.odometer.fixed_frame())
        accepted = Detections((one.detection for one in tracked), frame.found.frame_shape)
        return FrameResult(
            *(settings, image, health, frame.unfiltered, accepted, tracked, geometry, viewpoint),
            *(memory.objects, tuple(events), cloud_frame, obstacles, clearing),
            *(scan, object_frame, self.detector.labels, tuple(outputs)),
        )

    def unremembered(
        self, frame: FrameInProgress, geometry: FrameGeometry | None
    ) -> list[TrackedDetection]:
        """A tracked frame's detections, with the positions that it alone gives."""
        tracked = []
        for one, track in self._reported(frame):
            seen = geometry and sight(one, frame.image, geometry, Viewpoint())
            position = seen.position(estimate_range([seen.view], one.label)) if seen else None
            tracked.append(_tracked(one, track, position))
        return tracked

    def detect(self, image: np.ndarray) -> Detections:
        """Detects in the image turned upright, and answers in its own pixels. Tracks nothing."""
        return detect_upright(self.detector, image, self.settings.rotation)

    def _search(self, image: np.ndarray) -> Detections:
        """Also below min_score, as weak detections add up."""
        if self.settings.camera:  # The detector serves other cameras too.
            self.detector.heights = self.settings.search_heights
        own = self.detector.min_score
        self.detector.min_score = min(own, self.settings.search_score)
        try:
            return self.detect(image)
        finally:
            self.detector.min_score = own

    def _memory_for(self, reference: Reference, viewpoint: Viewpoint) -> ObjectMemory:
        if reference < Reference.FIXED:
            return self.robot.unanchored if reference is Reference.BASE else self._unplaced
        self.memory.take_over(self._unplaced, viewpoint.from_level)
        self.memory.take_over(self.robot.unanchored, self.memory.odometer.from_base)
        return self.memory

    def _remember(
        self, memory: ObjectMemory, frame: FrameInProgress, look: Look
    ) -> tuple[list[TrackedDetection], list[ObjectEvent]]:
        sightings = [sight(one, look.image, look.geometry, look.viewpoint) for one in frame.found]
        pairs = list(zip(sightings, frame.tracks, strict=True))
        live = [pair for pair in pairs if not look.health.is_frozen(pair[0].detection.box)]
        events = memory.update(frame.stamp, look, live, self.settings)
        positions = {track: one.position(memory.estimate(one, track.id)) for one, track in pairs}
        self._keys.keep(frame.stamp, look.geometry.pose, positions)
        for track in frame.tracks:
            track.latest_gain = 0.0
        tracked = [_tracked(one, track, positions[track]) for one, track in self._reported(frame)]
        return tracked, events

    def _carried(
        self, frame: FrameInProgress, geometry: FrameGeometry | None
    ) -> list[TrackedDetection] | None:
        if not (frame.is_quick and geometry):
            return None
        reported = self._reported(frame)
        if (positions := self._keys.carry(frame.stamp, geometry, reported)) is None:
            return None
        return [_tracked(*pair, at) for pair, at in zip(reported, positions, strict=True)]

    def _reported(self, frame: FrameInProgress) -> list[tuple[Detection, Track]]:
        pairs = zip(frame.found, frame.tracks, strict=True)
        return [pair for pair in pairs if pair[0].score >= self.settings.min_score]


def _reference(geometry: FrameGeometry | None) -> Reference:
    if geometry is None:
        return Reference.NONE
    if geometry.pose:
        return Reference.FIXED
    return Reference.BASE if geometry.base else Reference.CAMERA


def _tracked(detection: Detection, track: Track, position: np.ndarray | None) -> TrackedDetection:
    return TrackedDetection(detection, track.id, track.confirmed, position)
