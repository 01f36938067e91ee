"""What the frame processor takes and returns."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from wiry_detector.detections import Detection, Detections
from wiry_detector.io import overlay
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.objects import ObjectEvent, ObjectState, RememberedObject
from wiry_detector.perception.picture_health import PictureHealth
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.scan import Scan
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.viewpoint import Viewpoint

# An object that is hidden or out of view is no fault.
_UNJUDGED = (ObjectState.BAD_PICTURE, ObjectState.NO_DEPTH)


@dataclass(frozen=True, eq=False)
class CameraFrame:
    image: np.ndarray | Any
    """uint8 BGR or grey pixels, or an Image or CompressedImage message."""
    stamp: float
    """Seconds."""
    find_geometry: Callable[[Detections], FrameGeometry | None]
    """Called after detection: depth has had time to arrive, and an empty frame may not need it."""


@dataclass(frozen=True)
class TrackedDetection:
    """A detection with its track, and its position if its range is known."""

    detection: Detection
    id: int
    confirmed: bool
    position: np.ndarray | None
    """Optical frame: behind the middle of the box, at the z of the object's nearest part."""

    @property
    def distance(self) -> float:
        """Metres to the nearest part, measured ahead of the camera; NaN without a position."""
        return float("nan") if self.position is None else float(self.position[2])

    @property
    def caption(self) -> str:
        text = f"{self.detection.label} #{self.id} {self.detection.score:.2f}"
        return text if self.position is None else f"{text} {self.distance:.1f} m"


@dataclass(frozen=True, eq=False)
class CloudFrame:
    """Of the clouds and markers: the camera's, or `fixed_frame` while odometry is late."""

    name: str
    pose: np.ndarray
    """4x4, from the memory's frame to this."""

    @classmethod
    def of_camera(cls, geometry: FrameGeometry, viewpoint: Viewpoint) -> "CloudFrame":
        pose = viewpoint.optical_pose(geometry.mount)
        return cls(geometry.frame_id, pose if geometry.axes is None else geometry.axes @ pose)

    def points(self, remembered: np.ndarray) -> np.ndarray:
        if not len(remembered):
            return remembered
        # Several times as fast as numpy, for a cloud's many points.
        return cv2.transform(remembered[:, None], self.pose[:3])[:, 0]


@dataclass(frozen=True, eq=False)
class FrameResult:
    """All that is known of one frame. Every output is a function of it and of a header."""

    settings: NodeSettings
    image: np.ndarray
    health: PictureHealth
    unfiltered: Detections
    """With those below the settings' min_score."""
    detections: Detections
    tracked: list[TrackedDetection]
    """One for each of `detections`."""
    geometry: FrameGeometry | None
    viewpoint: Viewpoint | None
    """None if the frame could not be placed, and so has told the memory nothing."""
    objects: tuple[RememberedObject, ...]
    events: tuple[ObjectEvent, ...]
    cloud_frame: CloudFrame | None
    obstacles: np.ndarray | None
    """(n, 3) points in `cloud_frame`. None if not requested, or if the frame cannot tell."""
    clearing: np.ndarray | None
    """(n, 3) ends of rays, likewise."""
    scan: Scan | None
    object_frame: CloudFrame | None
    """`fixed_frame`; without odometry, `cloud_frame`."""
    labels: Sequence[str]
    """Those that the detector reports."""
    outputs: Collection[str]
    """Those that were requested."""

    def problems(self) -> Iterator[tuple[Problem, str]]:
        """What the picture and the objects add to the problems of the geometry."""
        if fault := self.health.fault:
            yield Problem.BLIND if self.health.blind else Problem.BAD_PICTURE, fault
        if "scan" in self.outputs and self.geometry and not self.geometry.base:
            yield Problem.NO_BASE, "tf must join the camera to floor_frame or to a base frame"
        unranged = {one.id for one in self.tracked if one.position is None}
        for one in self.objects:
            if one.id in unranged:
                yield Problem.NOT_RANGED, f"the range of a {one.label} is uncertain, so it is deep"
            elif one.state in _UNJUDGED and one.camera == self.settings.camera:
                yield Problem.NOT_JUDGED, f"{one.label} #{one.id} is {one.state.value}"

    def instances(self) -> np.ndarray:
        """uint16: each detection's id on its bars, else 0. A shared pixel is the surer one's."""
        ids = np.zeros(self.detections.frame_shape, np.uint16)
        for one in reversed(self.tracked):
            ids[one.detection.window][one.detection.patch] = (one.id - 1) % (2**16 - 1) + 1
        return ids

    def overlay(self) -> np.ndarray:
        return overlay.draw(self.image, self.detections, [one.caption for one in self.tracked])
