"""Drives a frame processor through a rendered room, and keeps the costmap that Nav2 would."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import cv2
import numpy as np
from scipy.spatial import KDTree

from tools.render.meshes import Prop
from tools.render.room import Pose, Rendering, Room, floor_boards
from wiry_detector import Detector
from wiry_detector.detections import Detection, Detections
from wiry_detector.perception.camera import Camera
from wiry_detector.perception.depth import DepthImage
from wiry_detector.perception.frame import CameraFrame, FrameResult
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.mount import Mount
from wiry_detector.perception.odometry import RobotPose
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.perception.viewpoint import transformed
from wiry_detector.rendering.shapes import about_z

SMALL_CAMERA = Camera(320, 240, 250.0, 250.0, 159.5, 119.5)
CAMERA_HEIGHT = 0.3
CELL = 0.05
_FACES = [(0, 1, 3), (0, 3, 2), (4, 5, 7), (4, 7, 6), (0, 1, 5), (0, 5, 4)]
_FACES += [(2, 3, 7), (2, 7, 6), (0, 2, 6), (0, 6, 4), (1, 3, 7), (1, 7, 5)]


def blocks(bounds: Sequence[tuple[Any, Any]], colour: tuple[float, float, float]) -> Prop:
    """Cuboids, each given by two opposite corners."""
    corners = [np.stack(np.meshgrid(*zip(*one, strict=True)), -1).reshape(8, 3) for one in bounds]
    return Prop(np.vstack([one[np.array(_FACES)] for one in corners]).astype(float), colour)


def framework(side: float = 0.5, height: float = 0.85) -> Prop:
    """Four legs and their rails, reaching from x = 0 to `side`."""
    bar, half = 0.04, side / 2
    ends = [(x, y) for x in (0, side - bar) for y in (-half, half - bar)]
    legs = [((x, y, 0), (x + bar, y + bar, height)) for x, y in ends]
    levels = [(x, z) for x in (0, side - bar) for z in (height / 2, height - bar)]
    return blocks(
        legs + [((x, -half, z), (x + bar, half, z + bar)) for x, z in levels], (30, 30, 90)
    )


def patterned_room(camera: Camera = SMALL_CAMERA, wall_x: float = 6.0) -> Room:
    rng = np.random.default_rng(0)
    tiles = rng.integers(90, 230, (12, 24, 3), np.uint8).repeat(20, 0).repeat(20, 1)
    return Room(tiles, wall_x, floor_boards((110, 140, 160), rng), camera)


def exact_detection(prop: Prop, pose: Pose, room: Room, seen: Rendering) -> Detection | None:
    """The box and mask of what the frame shows of a prop."""
    z = pose.optical(prop.triangles.reshape(-1, 3))[:, 2]
    if z.min() < 0.1:
        return None
    x, y, width, height = map(round, room.box_of(prop, pose))
    depth, empty = (one[y : y + height, x : x + width] for one in (seen.depth, seen.empty_depth))
    bars = (depth < empty) & (depth > z.min() - 0.01) & (depth < z.max() + 0.01)
    if np.count_nonzero(bars) < 20:
        return None
    left, top, width, height = cv2.boundingRect(bars.view(np.uint8))
    box, patch = (x + left, y + top, width, height), bars[top : top + height, left : left + width]
    return Detection("seat", 0.99, box, patch, box[:2], seen.depth.shape)


def robot_pose(pose: Pose, mount: Mount) -> RobotPose:
    base, camera = np.eye(4), np.eye(4)
    base[:3, :3], base[:2, 3] = about_z(pose.yaw), (pose.x, pose.y)
    camera[:3, :3], camera[2, 3] = mount.rotation, pose.height
    return RobotPose(base @ camera, base)


@dataclass
class ScriptedDetector:
    found: Sequence[Detection] = ()
    min_score: float = 0.5
    labels: Sequence[str] = ("seat", "ladder", "table")

    def detect(self, image: np.ndarray) -> Detections:
        kept = [one for one in self.found if one.score >= self.min_score]
        return Detections(sorted(kept, key=lambda one: -one.score), image.shape[:2])


def scripted_processor(detector: ScriptedDetector) -> FrameProcessor:
    return FrameProcessor(cast(Detector, detector), NodeSettings())


@dataclass
class Costmap:
    """Nav2's obstacle layer: it clears along rays, then marks."""

    cells: set[tuple[int, int]] = field(default_factory=set)

    def add(self, result: FrameResult, pose: np.ndarray) -> None:
        """`pose` is the 4x4 from the clouds' frame to the costmap's."""
        if result.clearing is not None and len(result.clearing):
            ends = _cells(transformed(result.clearing.astype(float), pose))
            start = _cells(pose[None, :3, 3])
            steps = np.linspace(0, 1, np.abs(ends - start).max() + 1)[:, None, None]
            rays = np.rint(start + steps * (ends - start)).astype(int)
            self.cells -= _as_set(rays.reshape(-1, 2))
        if result.obstacles is not None:
            self.cells |= _as_set(_cells(transformed(result.obstacles.astype(float), pose)))

    def cover(self, prop: Prop) -> float:
        """The share of a prop's corners within 10 cm of a lethal cell."""
        if not self.cells:
            return 0.0
        return float((KDTree(self._centres()).query(_plan(prop))[0] < 0.1).mean())

    def overshoot(self, prop: Prop) -> float:
        """Metres from the prop's outline to the farthest lethal cell."""
        hull = cv2.convexHull(_plan(prop).astype(np.float32))
        return max(-cv2.pointPolygonTest(hull, one, True) for one in self._centres().tolist())

    def _centres(self) -> np.ndarray:
        return (np.array(list(self.cells)) + 0.5) * CELL


class Drive:
    """The detector is scripted to find `props`, and never `scenery`."""

    def __init__(self, props: Sequence[Prop], rate: float = 5.0) -> None:
        self.props, self.scenery, self.rate = list(props), list[Prop](), rate
        self.room, self.detector, self.costmap = patterned_room(), ScriptedDetector(), Costmap()
        self.processor = scripted_processor(self.detector)
        self.mount, self.stamp = Mount.from_angles(CAMERA_HEIGHT), 100.0
        self.outputs = ["obstacles", "clearing"]
        self.results: list[FrameResult] = []
        self._rendered: tuple[object, Rendering] | None = None

    def step(
        self,
        x: float,
        y: float = 0.0,
        yaw: float = 0.0,
        edit: Callable[[Detection], Detection | None] = lambda found: found,
        spoil: Callable[[np.ndarray], np.ndarray] = lambda image: image,
        depth: bool = False,
        metres: DepthImage | None = None,
        **geometry: Any,
    ) -> FrameResult:
        """One frame. `edit` changes each detection, and `geometry` overrides the truth."""
        pose, things = Pose(x, y, CAMERA_HEIGHT, yaw), self.props + self.scenery
        key = pose, [prop.triangles.tobytes() for prop in things]
        if self._rendered is None or self._rendered[0] != key:
            self._rendered = key, self.room.render(pose, things)
        seen = self._rendered[1]
        exact = (exact_detection(prop, pose, self.room, seen) for prop in self.props)
        self.detector.found = [edited for one in exact if one and (edited := edit(one))]
        metres = DepthImage(seen.depth, SMALL_CAMERA) if depth else metres
        truth = robot_pose(pose, self.mount)
        base = truth.base_frame, np.linalg.inv(truth.base) @ truth.camera
        known = FrameGeometry(SMALL_CAMERA, self.mount, metres, "camera", truth, base=base)
        known = replace(known, **geometry)
        self.stamp += 1 / self.rate
        frame = CameraFrame(spoil(seen.image), self.stamp, lambda _: known)
        result = self.processor.process(frame, self.outputs)
        self.costmap.add(result, truth.camera if result.viewpoint else np.eye(4))
        self.results.append(result)
        return result

    def stay(self, seconds: float, *pose: float, **options: Any) -> FrameResult:
        return [self.step(*pose, **options) for _ in range(round(seconds * self.rate))][-1]

    def events(self) -> list[str]:
        return [event.kind for result in self.results for event in result.events]


def _cells(points: np.ndarray) -> np.ndarray:
    # Off the lattice of the marks, as a real grid's lines almost always are.
    return np.floor(points[:, :2] / CELL + 0.013).astype(int)


def _as_set(cells: np.ndarray) -> set[tuple[int, int]]:
    return {(int(cell.real), int(cell.imag)) for cell in np.unique(cells @ (1, 1j)).tolist()}


def _plan(prop: Prop) -> np.ndarray:
    return prop.triangles.reshape(-1, 3)[:, :2]
