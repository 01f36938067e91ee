"""The tree cascade's training context, which has buffers for each thread to filter scenes in."""

from collections.abc import Callable, Sequence

import numpy as np

from wiry_detector.methods.cascade.level import LevelBuffers
from wiry_detector.methods.cascade.phases import Phase
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.base import TrainingContext
from wiry_detector.training.cascade.generator import SHAPES
from wiry_detector.training.cascade.settings import CascadeSettings


class CascadeContext(TrainingContext[CascadeSettings]):
    def __init__(self, context: TrainingContext[CascadeSettings]) -> None:
        super().__init__(context.settings, context.seed, context.workers, context.report)
        threads = range(self.workers.threads)
        self.levels = [{shape: LevelBuffers(shape) for shape in SHAPES} for _ in threads]

    def filtered(self, scene: TrainingScene, phases: Sequence[Phase], thread: int) -> LevelBuffers:
        """That thread's level, holding the scene's survivors."""
        level = self.levels[thread][scene.shape]
        level.load(scene.image)
        level.filter_edges(tuple(phases))
        return level

    def gather(
        self,
        scenes: Sequence[TrainingScene],
        phases: Sequence[Phase],
        work: Callable[[int, LevelBuffers], Sequence[np.ndarray]],
    ) -> list[np.ndarray]:
        """Call `work(scene number, level)` with the level holding that scene's survivors,
        and join each of the arrays that it returns over all scenes."""

        def run(number: int, thread: int) -> Sequence[np.ndarray]:
            level = self.filtered(scenes[number], phases, thread)
            return work(number, level)

        by_scene = self.workers.map(run, range(len(scenes)))
        return [np.concatenate(part) for part in zip(*by_scene, strict=True)]
