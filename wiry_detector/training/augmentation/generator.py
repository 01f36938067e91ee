"""What training scenes are made of: clutter, photos, pasted and rendered objects, and occluders.

Each method's generator chooses among these, at the sizes that it needs.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from wiry_detector.training.augmentation.assets import ObjectAssets
from wiry_detector.training.augmentation.camera_effects import compress, degrade, recolour
from wiry_detector.training.augmentation.drawn_clutter import add_clutter, bare_wall
from wiry_detector.training.augmentation.examples import Cutout, Example, scaling, translation
from wiry_detector.training.augmentation.mesh_rendering import render_into
from wiry_detector.training.augmentation.scene import (
    Instance,
    TrainingScene,
    place,
    random_height,
    random_pose,
    rotation,
    window_of,
)
from wiry_detector.training.base import PresetSettings, TrainingContext

FRAME_SHAPE, FRAME_HEIGHTS = (480, 640), (100, 900)


class SceneGenerator:
    _detail = 1.0  # above 1, pictures are warped from larger copies, and so come out sharper

    def __init__(self, examples: Sequence[Example], assets: ObjectAssets | None = None) -> None:
        self._examples, self._assets = list(examples), assets
        self._objects = [(e, cutout) for e in examples for cutout in e.cutouts if not cutout.crowd]
        cutouts = [cutout for _, cutout in self._objects]
        self._movable = [cutout for cutout in cutouts if cutout.whole] or cutouts
        # Beside a mesh, a few photos would soon be learned by heart if they had an equal share.
        self._photo_share = min(0.1 + len(cutouts) / 100, 0.6) if cutouts else 0

    def make(self, random: np.random.Generator) -> TrainingScene:
        """A scene to learn from. Each method has its own kind."""
        return self.make_frame(random)

    def make_frame(self, random: np.random.Generator) -> TrainingScene:
        """A camera's whole frame, with up to two of the assets, far or near."""
        assert self._assets
        scene = self._cluttered(FRAME_SHAPE, random)
        low, high = np.log(FRAME_HEIGHTS)
        heights = np.exp(random.uniform(low, high, random.choice(3, p=(0.1, 0.7, 0.2))))
        for height in sorted(heights):
            self._add_asset(scene, self._assets, height, random)
        return self._degraded(scene, random)

    def _degraded(self, scene: TrainingScene, random: np.random.Generator) -> TrainingScene:
        scene.image = degrade(scene.image, random)
        if self._assets and random.random() < 0.3:
            scene.image = compress(scene.image, random)
        return scene

    def _add_asset(
        self, scene: TrainingScene, assets: ObjectAssets, height: float, random: np.random.Generator
    ) -> None:
        if assets.objects and random.random() >= assets.cutout_share:
            render_into(scene, assets.objects(random), height, assets.eye_height, random)
        else:
            self._paste(
                scene, assets.cutouts[int(random.integers(len(assets.cutouts)))], height, random
            )

    def _cluttered(self, shape: tuple[int, int], random: np.random.Generator) -> TrainingScene:
        """Clutter: one photo, at times with a piece of another, drawn bars or a rendered thing."""
        image = self._background(shape, random)
        if random.random() < 0.25:
            corners = np.sort(random.uniform(-0.2, 1.2, (2, 2)), axis=0) * shape[::-1]
            window = window_of(corners.ravel(), shape)
            image[window] = self._background(shape, random)[window]
        if self._assets and random.random() < 0.12:  # bare walls, which room photos seldom have
            image = bare_wall(image, random.uniform(40, 160))
        add_clutter(image, random)
        scene = TrainingScene(image)
        if self._assets and random.random() < 0.5:
            height = random_height(random) * random.uniform(0.8, 1.4)
            render_into(
                scene, self._assets.distractors(random), height, self._assets.eye_height, random
            )
        return scene

    def _background(self, shape: tuple[int, int], random: np.random.Generator) -> np.ndarray:
        picture = self._examples[random.integers(len(self._examples))].background
        height, width = picture.pixels.shape[:2]
        least = max(shape[0] / height, shape[1] / width)
        scale = least * np.exp(random.uniform(np.log(0.7), np.log(2.6)))
        room = np.maximum(np.array([width, height]) - np.array(shape[::-1]) / scale, 0)
        centre = np.array([width, height]) / 2 + room * random.uniform(-0.5, 0.5, 2)
        angle = random.normal(0, 0.07) if random.random() < 0.7 else random.uniform(0, 2 * np.pi)
        matrix = (
            translation(shape[1] / 2, shape[0] / 2)
            @ rotation(angle)
            @ scaling(scale * random.choice((-1, 1)) * np.exp(random.normal(0, 0.15)), scale)
            @ translation(*-centre)
        )
        return picture.warp(matrix, scale, shape, cv2.BORDER_REFLECT)

    def _pose(
        self, cutout: Cutout, height: float, scene: TrainingScene, random: np.random.Generator
    ) -> np.ndarray:
        return random_pose(cutout, height, scene.shape, scene.instances, random)

    def _show_photo(
        self, scene: TrainingScene, example: Example, matrix: np.ndarray, scale: float
    ) -> None:
        scale *= self._detail
        photo = example.photo.warp(matrix, scale, scene.shape, cv2.BORDER_REPLICATE)
        rows, cols = example.photo.pixels.shape[:2]
        inside = cv2.warpPerspective(
            np.ones((rows, cols), np.uint8), matrix, scene.shape[::-1], flags=cv2.INTER_NEAREST
        )
        cv2.copyTo(photo, inside, scene.image)
        placed = (place(cutout, matrix, scale, scene.shape) for cutout in example.cutouts)
        scene.instances += [found[0] for found in placed if found]

    def _paste(
        self, scene: TrainingScene, cutout: Cutout, height: float, random: np.random.Generator
    ) -> None:
        matrix = self._pose(cutout, height, scene, random)
        if placed := place(cutout, matrix, self._detail * height / cutout.size[1], scene.shape):
            instance, pixels = placed
            if random.random() < 0.6:
                pixels = recolour(pixels, instance.coverage, random)
            scene.cover(instance.window, pixels, instance.coverage)
            scene.instances.append(instance)

    def _occlude(
        self, scene: TrainingScene, instance: Instance, random: np.random.Generator
    ) -> None:
        """Put a piece of another photo over a band of the object."""
        low, high = instance.box[:2].copy(), instance.box[2:].copy()
        size, axis, share = high - low, random.integers(2), random.uniform(0.18, 0.45)
        start = np.clip(random.uniform(-0.3, 1.3), 0, 1) * (1 - share)
        low[axis], high[axis] = low[axis] + size[axis] * np.array([start, start + share])
        spill = random.uniform(0, 0.3, (2, 2)) * size * (random.random() < 0.7)
        spill[:, axis] *= (start == 0, start == 1 - share)
        window = window_of(np.r_[low - spill[0], high + spill[1]], scene.shape)
        piece = self._background(scene.shape, random)[window]
        if piece.size:
            scene.cover(window, piece, np.full(piece.shape[:2], 255, np.uint8))


def make_scenes(
    context: TrainingContext[PresetSettings],
    purpose: str,
    make: Callable[[np.random.Generator], TrainingScene],
    count: int,
) -> list[TrainingScene]:
    return context.workers.map(lambda n, _: make(context.random(purpose, n)), range(count))
