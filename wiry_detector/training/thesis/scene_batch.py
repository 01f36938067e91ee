"""Scenes that go through the phases together, each keeping its own survivors."""

import copy
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from wiry_detector.methods.thesis.level import TreeLevel
from wiry_detector.methods.thesis.model import Features, TreePhase
from wiry_detector.methods.thesis.state import CELL, LevelState
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.cascade.cells import read_probes
from wiry_detector.training.thesis.truth import CLUTTER, OBJECT, on_clutter, on_objects
from wiry_detector.util.workers import Workers

T = TypeVar("T")
CellSample = list[np.ndarray]  # some survivors of each scene, as places in its list of cells


class SceneBatch:
    def __init__(
        self,
        workers: Workers,
        levels: Sequence[TreeLevel],
        scenes: Sequence[TrainingScene],
        features: Features,
    ) -> None:
        """`levels` has one for each thread."""
        self._workers, self._levels, self.scenes = workers, levels, scenes
        self.grid = levels[0].grid
        self._fields = [LevelState.empty(self.grid, features.n_planes) for _ in scenes]

        def load(number: int, level: TreeLevel) -> np.ndarray:
            level.load(scenes[number].image)
            level.state.cells = level.state.cells.copy()  # out of the level's own buffer
            return self._truth_of(scenes[number], features)

        self._truths = self.map(load)

    def map(self, work: Callable[[int, TreeLevel], T]) -> list[T]:
        """Call `work(scene number, level)` with the level holding that scene."""

        def run(number: int, thread: int) -> T:
            self._levels[thread].state = self._fields[number]
            return work(number, self._levels[thread])

        return self._workers.map(run, range(len(self.scenes)))

    def after(self, phase: TreePhase) -> "SceneBatch":
        """What a phase would leave. Go on with only one of the two piles: they share planes."""
        batch = copy.copy(self)
        batch._fields = [field.fork() for field in self._fields]
        batch.map(lambda _, level: level.run_phase(phase))
        return batch

    def truth(self, number: int) -> np.ndarray:
        """Of each of a scene's survivors."""
        return self._truths[number][self._fields[number].cells]

    def pixels(self, number: int) -> np.ndarray:
        """How many pixels each of a scene's survivors stands for."""
        return self._fields[number].alive[self._fields[number].cells]

    def count(self) -> np.ndarray:
        """The pixels that are left on objects, and on clutter."""
        counts = sum(np.bincount(self.truth(n), self.pixels(n), 3) for n in range(len(self.scenes)))
        return np.asarray(counts)[[OBJECT, CLUTTER]]

    def sample(self, size: int, balanced: bool, random: np.random.Generator) -> CellSample:
        """About `size` survivors: as many of each class, or the same share of each."""
        truths = [self.truth(number) for number in range(len(self.scenes))]
        truth = np.concatenate(truths)
        groups = [np.flatnonzero(truth == kind) for kind in (OBJECT, CLUTTER)]
        counts = np.array([len(group) for group in groups])
        even = [min(size // 2, *counts)] * 2
        wanted = even if balanced else np.ceil(counts * min(size / max(counts.sum(), 1), 1))
        drawn = (
            random.choice(g, int(n), replace=False) for g, n in zip(groups, wanted, strict=True)
        )
        chosen = np.sort(np.concatenate(list(drawn)))
        firsts = np.cumsum([0, *map(len, truths[:-1])])
        parts = np.split(chosen, chosen.searchsorted(firsts[1:]))
        return [part - first for part, first in zip(parts, firsts, strict=True)]

    def is_object(self, sample: CellSample) -> np.ndarray:
        return np.concatenate([self.truth(n)[own] == OBJECT for n, own in enumerate(sample)])

    def read(self, sample: CellSample, probes: np.ndarray) -> np.ndarray:
        """uint8 (sample, probes)."""
        offsets, firsts = self.grid.offsets(probes), np.cumsum([0, *map(len, sample)])
        values = np.empty((firsts[-1], len(probes)), np.uint8)

        def read(n: int, level: TreeLevel) -> None:
            cells = level.state.cells[sample[n]].astype(np.int64)
            values[firsts[n] : firsts[n + 1]] = read_probes(level.planes(), cells, offsets)

        self.map(read)
        return values

    def _truth_of(self, scene: TrainingScene, features: Features) -> np.ndarray:
        wanted, labelled = np.zeros((2, *scene.shape), np.uint8)
        for instance in scene.instances:
            for coverage in (wanted, labelled) if instance.wanted else (labelled,):
                window = coverage[instance.window]
                np.maximum(window, instance.coverage, out=window)
        truth = np.zeros(self.grid.plane_size, np.uint8)
        self.grid.view(truth)[on_clutter(labelled, features)] = CLUTTER
        self.grid.view(truth)[on_objects(wanted, features)] = OBJECT
        return truth


def wanted_centres(scene: TrainingScene) -> np.ndarray:
    """The row and column of the cell at the centre of each object's box."""
    corners = np.reshape([i.box for i in scene.instances if i.wanted], (-1, 2, 2))
    return (corners.mean(axis=1)[:, ::-1] // CELL).astype(int)
