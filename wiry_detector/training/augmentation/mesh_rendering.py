"""Rendering meshes into a scene."""

import numpy as np

from wiry_detector.methods.base import boxes
from wiry_detector.rendering.floors import lay_floor
from wiry_detector.rendering.raster import any_camera, project
from wiry_detector.rendering.renderer import Rendering, extent, placed_triangles, render
from wiry_detector.rendering.shapes import Arrangement
from wiry_detector.training.augmentation.examples import scaling, translation
from wiry_detector.training.augmentation.scene import (
    MIN_SHOWN,
    Instance,
    TrainingScene,
    random_corner,
    visibility,
    window_of,
)

STRETCH = 0.1  # the spread of the logarithms of an object's width and depth
FLOOR_SHARE = 0.22
FOCAL_LENGTHS = (0.7, 2.0)  # in frame heights
LEVEL_ONE_ROWS = 240  # a scene this tall also stands for a piece of a frame up to twice as tall


def render_into(
    scene: TrainingScene,
    arrangement: Arrangement,
    height: float,
    eye_height: float | None,
    random: np.random.Generator,
) -> Rendering | None:
    """Draw in front of everything so far, with the first piece `height` pixels tall."""
    stretch = np.exp(np.r_[random.normal(0, STRETCH, 2), 0])
    triangles = placed_triangles(arrangement, stretch)
    size, rows = arrangement[0].mesh.size * stretch, scene.shape[0]
    frame_rows = rows * (random.uniform(1, 2) if rows == LEVEL_ONE_ROWS else 1)
    distance = random.uniform(*FOCAL_LENGTHS) * frame_rows / height
    camera = any_camera(size, distance, eye_height, random)
    low, high = extent(project(triangles[0], camera)).reshape(2, 2)
    scale = height / max(high[1] - low[1], 1e-6)
    corner = _free_corner(scene, (high - low) * scale, random)
    camera = translation(*(corner - low * scale)) @ scaling(scale) @ camera

    if not scene.instances and random.random() < FLOOR_SHARE:
        lay_floor(scene.image, camera, size.max(), random)
    if rendering := render(scene.image, arrangement, triangles, camera, random):
        scene.hide(rendering.window, rendering.opacity)
        whole = np.zeros(scene.shape, np.uint8)
        for piece, drawn in zip(arrangement, rendering.pieces, strict=True):
            if piece.is_object and drawn.shown:
                counted, in_octave = visibility(drawn.box, drawn.full_size, scene.shape)
                window = window_of(drawn.box + np.array([-2, -2, 2, 2]), scene.shape)
                whole[rendering.window] = drawn.coverage
                counted &= drawn.shown > 1.2 * MIN_SHOWN
                instance = Instance(drawn.box, whole[window].copy(), window, counted, in_octave)
                scene.instances.append(instance)
    return rendering


def _free_corner(scene: TrainingScene, size: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A place, if there is one, where a box covers less than half of any object's."""
    for _ in range(4):
        corner = random_corner(size, size[1] > scene.shape[0], scene.shape, scene.instances, random)
        box = np.r_[corner, corner + size]
        if all(boxes.intersection(box, i.box) < boxes.area(i.box) / 2 for i in scene.instances):
            break
    return corner
