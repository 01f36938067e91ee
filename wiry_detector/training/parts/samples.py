"""Windows cut from scenes, to learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wiry_detector.parts.search import Candidates
from wiry_detector.parts.window import Planes
from wiry_detector.training.parts.scenes import Scene

CLUTTER = -1
CLEAR = 7  # px; clutter is at least this far from every part
N_ANYWHERE, N_NEARBY, N_MISTAKES = 8, 8, 60  # windows of clutter from a scene


class Samples(NamedTuple):
    patches: np.ndarray  # (n, planes, samples squared)
    parts: np.ndarray  # or CLUTTER
    sources: np.ndarray  # the image that each is from

    def keeping(self, kept: np.ndarray) -> "Samples":
        return Samples(*(field[kept] for field in self))


def joined(many: Sequence[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*many, strict=True)))


def plain_samples(
    scene: Scene, planes: Planes, source: int, random: np.random.Generator
) -> Samples:
    """Every visible part, and clutter from anywhere and from beside the parts."""
    size = scene.image.shape[1::-1]
    clutter = random.random((N_ANYWHERE, 2)) * size
    if len(scene.points):
        offsets = random.normal(0, planes.window.box_side / 2, (N_NEARBY, 2))
        clutter = np.vstack([clutter, random.choice(scene.points, N_NEARBY) + offsets])
    clutter = clutter[_is_clear(scene, clutter)]
    parts = np.r_[scene.parts[scene.visible], np.full(len(clutter), CLUTTER)]
    patches = planes.patches(np.vstack([scene.points[scene.visible], clutter]))
    return Samples(patches, parts, np.full(len(parts), source))


def mistakes(
    scene: Scene, planes: Planes, source: int, found: Candidates, unclicked: np.ndarray
) -> Samples:
    """The clutter that looks most like a part. `unclicked` parts may be there all the same."""
    wrong = np.flatnonzero(_is_clear(scene, found.points) & ~np.isin(found.parts, unclicked))
    worst = wrong[np.argsort(-found.evidence[wrong, 0])[:N_MISTAKES]]
    patches = planes.patches(found.points[worst])
    return Samples(patches, np.full(len(worst), CLUTTER), np.full(len(worst), source))


def _is_clear(scene: Scene, points: np.ndarray) -> np.ndarray:
    return scene.distances(points).min(axis=1, initial=np.inf) > CLEAR
