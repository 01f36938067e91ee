"""Scenes as one level of the pyramid would see them, with objects at every size of its octave."""

import numpy as np

from wiry_detector.training.augmentation.assets import ObjectAssets
from wiry_detector.training.augmentation.generator import SceneGenerator
from wiry_detector.training.augmentation.scene import HIGHEST, LOWEST, TrainingScene, random_height

# The levels of a 640 x 480 frame after the first. The smallest always cuts its object.
SHAPES, SHAPE_SHARES = ((240, 320), (120, 160), (60, 80)), (0.62, 0.25, 0.13)


class OctaveGenerator(SceneGenerator):
    def make_empty(self, random: np.random.Generator) -> TrainingScene:
        """A scene with no object, in each shape equally often."""
        scene = self._cluttered(SHAPES[random.integers(len(SHAPES))], random)
        return self._degraded(scene, random)

    def make(self, random: np.random.Generator) -> TrainingScene:
        scene = self._cluttered(SHAPES[random.choice(len(SHAPES), p=SHAPE_SHARES)], random)
        if self._assets and random.random() >= self._photo_share:
            self._add_assets(scene, self._assets, random)
        else:
            self._add_labelled_objects(scene, random)
        hidden_share = 0.12 if scene.shape != SHAPES[0] else 0.18 if self._assets else 0.4
        for instance in list(scene.instances):
            if instance.wanted and random.random() < hidden_share:
                self._occlude(scene, instance, random)
        return self._degraded(scene, random)

    def _add_assets(
        self, scene: TrainingScene, assets: ObjectAssets, random: np.random.Generator
    ) -> None:
        kind = random.random()
        if kind < 0.07:
            heights = [HIGHEST * random.uniform(1, 2.5)]
        elif kind < 0.11:
            heights = [LOWEST * random.uniform(0.25, 1)]
        else:
            count = 1 + (scene.shape == SHAPES[0] and random.random() < 0.45)
            heights = sorted(random_height(random) for _ in range(count))
        for height in heights:
            self._add_asset(scene, assets, height, random)

    def _add_labelled_objects(self, scene: TrainingScene, random: np.random.Generator) -> None:
        kind = random.random()
        if kind < 0.32:
            self._add_photo(scene, random_height(random), random)
        elif kind < 0.4:  # parts of a near object must not pass for whole distant ones
            self._add_photo(scene, HIGHEST * random.uniform(1, 2.5), random)
        elif kind < 0.46:  # nor a room with a distant object for a near one
            self._add_photo(scene, LOWEST * random.uniform(0.25, 1), random)
        else:
            shares = (0.05, 0.6, 0.35) if scene.shape == SHAPES[0] else (0.25, 0.7, 0.05)
            for _ in range(random.choice(3, p=shares)):
                cutout = self._movable[random.integers(len(self._movable))]
                self._paste(scene, cutout, random_height(random), random)

    def _add_photo(self, scene: TrainingScene, height: float, random: np.random.Generator) -> None:
        """Show an object in its own surroundings, with whatever else was labelled there."""
        example, chosen = self._objects[random.integers(len(self._objects))]
        matrix = self._pose(chosen, height, scene, random)
        self._show_photo(scene, example, matrix, height / chosen.size[1])
