"""Drives at rendered ladders and seats from 4 m to 0.5 m, through three lenses."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from tools.measuring import report
from tools.render.drive import CAMERA_HEIGHT, ScriptedDetector, robot_pose, scripted_processor
from tools.render.meshes import Prop, load_prop
from tools.render.room import Pose, Rendering, random_room, with_sensor_noise
from tools.studies.scenes import photographs, random_ladder
from wiry_detector import Detector
from wiry_detector.perception.camera import Camera
from wiry_detector.perception.depth import DepthImage
from wiry_detector.perception.frame import CameraFrame, FrameResult
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.mount import Mount
from wiry_detector.perception.settings import NodeSettings

RATE, SPEED, DRIFT = 10, 0.5, 0.02
SEATS = ("scopia_chair3", "katorlegaz_office-chair", "blendswap-cc-0_stool")
LENSES = {
    "60°": Camera(640, 480, 554.0, 554.0, 319.5, 239.5),
    "90°": Camera(640, 480, 320.0, 320.0, 319.5, 239.5),
    "fisheye": Camera(640, 480, 300.0, 300.0, 319.5, 239.5, (0.0,) * 4, fisheye=True),
}
WIDE_PINHOLE = Camera(1040, 720, 280.0, 280.0, 519.5, 359.5)
# Whether there is depth, and the error of tilt in degrees, which comes with drift.
RIGS = {"depth": (True, 0), "one camera": (False, 0), "1° down": (False, 1), "1° up": (False, -1)}


def poor_depth(rendering: Rendering, rng: np.random.Generator) -> np.ndarray:
    """35% of the bars' pixels are empty and 35% show what is behind; noise is 1 cm at 2 m."""
    luck = rng.random(rendering.depth.shape, np.float32)
    depth = np.where(luck < 0.35, rendering.empty_depth, rendering.depth)
    depth[(luck > 0.65) & (rendering.depth < rendering.empty_depth)] = 0
    return depth + 0.0025 * depth**2 * rng.standard_normal(depth.shape, np.float32)


def random_props(rng: np.random.Generator) -> list[Prop]:
    seats = [load_prop(name, tuple(rng.uniform(20, 250, 3))) for name in SEATS]
    props = [seat.at(0, 0, rng.uniform(0, 2 * np.pi)) for seat in seats]
    return props + [random_ladder(rng) for _ in seats]


def approach(
    photo: Path, prop: Prop, camera: Camera, rng: np.random.Generator
) -> Iterator[tuple[Pose, np.ndarray, np.ndarray]]:
    """Each frame's pose, image and depth."""
    source = WIDE_PINHOLE if camera.fisheye else camera
    pixels = np.indices((camera.width, camera.height)).T.reshape(-1, 2)
    lens = source.pixels(camera.rays(pixels)).reshape(camera.height, -1, 2).astype(np.float32)
    room = random_room(cv2.imread(str(photo)), rng, source)
    side, phase = rng.uniform(-0.15, 0.15), rng.uniform(0, 2 * np.pi)
    for distance in np.arange(4.0, 0.49, -SPEED / RATE):
        yaw = 0.06 * np.sin(2 * distance + phase)
        pose = Pose(prop.triangles[..., 0].min() - distance, side, CAMERA_HEIGHT, yaw)
        seen = room.render(pose, [prop])
        seen = Rendering(
            *(
                cv2.remap(layer, lens, None, how, borderMode=cv2.BORDER_REPLICATE)
                for layer, how in zip(vars(seen).values(), (1, 0, 0), strict=True)
            )
        )
        yield pose, with_sensor_noise(seen.image, rng), poor_depth(seen, rng)


def judge(result: FrameResult, plan: np.ndarray) -> tuple[list[int], float, float]:
    """The obstacles within 10 cm of the object's middle, how much nearer than it they start, and
    the distance's error. `plan` is its outline where the odometry would have it."""
    middle = plan.mean(axis=0).tolist()
    on_it = [
        one for one in result.objects if cv2.pointPolygonTest(one.footprint, middle, True) > -0.1
    ]
    front = min((one.footprint[:, 0].min() for one in on_it), default=np.inf)
    assert result.viewpoint
    distances = [one.distance for one in result.tracked if any(one.id == o.id for o in on_it)]
    error = distances[0] / (plan[:, 0].min() - result.viewpoint.x) - 1 if distances else np.nan
    return [one.id for one in on_it], plan[:, 0].min() - front, abs(error)


def run(
    frames: Iterator[tuple[Pose, np.ndarray, np.ndarray]],
    prop: Prop,
    camera: Camera,
    detector: Detector,
) -> dict[str, list]:
    """For each rig, the verdicts from the first frame in which the object is detected."""
    script, verdicts = ScriptedDetector(labels=detector.labels), defaultdict(list)
    processors = {name: scripted_processor(script) for name in RIGS}
    outline = cv2.convexHull(prop.triangles[..., :2].reshape(-1, 2).astype(np.float32))[:, 0]
    for index, (pose, image, metres) in enumerate(frames):
        script.found = detector.detect(image)
        corners = camera.pixels(pose.optical(prop.triangles.reshape(-1, 3)))
        low, high = corners.min(axis=0), corners.max(axis=0)
        centres = [one.centre for one in script.found if one.score >= 0.5]
        if not any(((low < centre) & (centre < high)).all() for centre in centres) and not verdicts:
            script.found = []
        for name, (has_depth, tilt) in RIGS.items():
            drift = DRIFT * index * SPEED / RATE * abs(tilt)
            mount = Mount.from_angles(CAMERA_HEIGHT, np.radians(tilt))
            believed = robot_pose(replace(pose, x=pose.x + drift, y=pose.y + drift), mount)
            depth = DepthImage(metres, camera) if has_depth else None
            geometry = FrameGeometry(camera, mount, depth, pose=believed)
            frame = CameraFrame(image, index / RATE, lambda _, known=geometry: known)
            result = processors[name].process(frame)
            if script.found or verdicts:
                verdicts[name].append((4 - index * SPEED / RATE, *judge(result, outline + drift)))
    return verdicts


def summarise(name: str, runs: list[list]) -> None:
    rows = [row for one in runs for row in one]
    distance, margin, error = np.array([(row[0], *row[2:]) for row in rows]).T
    print(f"{name}: {len(runs)} approaches, {len(rows)} frames from first sight")
    report("  frames with an obstacle on the object, %", 100 * np.isfinite(margin).mean())
    ids = [{id_ for row in one for id_ in row[1]} for one in runs]
    report("  approaches in which it is one object", sum(len(one) == 1 for one in ids))
    report("  approaches that end with it an obstacle", sum(bool(one[-1][1]) for one in runs))
    report("  median distance error, %", 100 * np.nanmedian(error))
    report("  within 2 m, starts <= 10 cm too far, %", 100 * (margin[distance < 2] >= -0.1).mean())
    report("  within 2 m, starts nearer by, median cm", 100 * np.median(margin[distance < 2]))


def main() -> None:
    photos, rng = photographs(__doc__)
    detector = Detector.load("indoor", min_score=NodeSettings().search_score)
    runs = defaultdict(list)
    for lens, camera in LENSES.items():
        for prop in random_props(rng):
            verdicts = run(approach(photos.pop(), prop, camera, rng), prop, camera, detector)
            for rig, rows in verdicts.items():
                runs[rig].append(rows)
                runs[lens] += [rows] * (rig == "one camera")
    for name in (*LENSES, *RIGS):
        summarise(name, runs[name])


if __name__ == "__main__":
    main()
