"""Ladders of many builds. Sizes are in metres, and the climbing side faces -y."""

from dataclasses import dataclass

import numpy as np

from wiry_detector.rendering.mesh_builder import SQUARE, MeshBuilder, X, Z, oval
from wiry_detector.rendering.shapes import Mesh

RAILS, STEPS, REAR, CAPS, FITTINGS, LABELS = range(6)
FIBREGLASS = ("bright", "metal", "same|same|metal", "dark|bright|same", "metal", "light|bright")
ALUMINIUM = ("metal", "same", "same", "dark|bright|same", "same", "light|bright")
WOOD = ("wood", "same", "same", "same", "metal|dark", "same")
PAINTED = ("any", "same|dark|metal", "same", "dark|same|any", "same", "same")


@dataclass(frozen=True)
class Side:
    """Two rails."""

    foot: np.ndarray  # of the right rail
    top: np.ndarray

    def at(self, height: float) -> np.ndarray:
        """The points of both rails at that height."""
        point = self.foot + (self.top - self.foot) * height / self.top[2]
        return np.array([point * (-1, 1, 1), point])

    def rails(self, build, size, part, section=SQUARE) -> None:
        for foot, shoe, top in zip(self.at(0), self.at(0.06), self.at(self.top[2]), strict=True):
            build.bar([foot, top], size, part, section)
            build.bar([foot, shoe], np.add(size, 0.01), CAPS, section)

    def rungs(self, build, heights, size, part, section=SQUARE) -> None:
        """`size` is a rung's thickness and depth."""
        for height in heights:
            build.bar(self.at(height), size, part, section, across=Z)

    def knee_braces(self, build, height: float) -> None:
        for low, high in zip(self.at(height - 0.14), self.at(height), strict=True):
            build.bar([low, high * (0.5, 1, 1)], 0.013, FITTINGS)


def _joinery(random: np.random.Generator, shares: tuple[float, ...]) -> MeshBuilder:
    return MeshBuilder(*(FIBREGLASS, ALUMINIUM, WOOD, PAINTED)[random.choice(4, p=shares)])


def a_frame(random: np.random.Generator) -> Mesh:
    """A tradesman's stepladder: tapering, with a top cap, and braces or steps at the back."""
    build = _joinery(random, (0.4, 0.27, 0.2, 0.13))
    n_steps, pitch = random.choice((3, 4, 4, 5, 5, 6, 6, 6, 7, 8, 8, 10)), random.uniform(0.25, 0.3)
    height, heights = n_steps * pitch, np.arange(1, n_steps) * pitch
    top, flare = random.uniform(0.13, 0.19), random.uniform(0.03, 0.08) * height
    twin, opening = random.random() < 0.25, 0.12 if random.random() < 0.06 else 1
    slope = random.uniform(0.22, 0.36)
    back = slope * 0.9 if twin else random.uniform(0.14, 0.3)
    front = Side(np.array([top + flare, -slope * height, 0]), np.array([top, -0.03, height]))
    rear_foot = -slope * height + opening * (slope + back) * height
    rear = Side(np.array([top + flare, rear_foot, 0]), np.array([top, 0.04, height]))
    rail = random.uniform((0.022, 0.055), (0.04, 0.09))
    step = random.uniform((0.02, 0.05), (0.045, 0.1))

    front.rails(build, rail, RAILS)
    front.rungs(build, heights, step, STEPS)
    rear.rails(build, rail if twin else rail * (1, random.uniform(0.4, 0.7)), REAR)
    braced = heights if twin or random.random() < 0.5 else heights[:: random.integers(2, 4)]
    rear.rungs(build, braced, step if twin else step * (0.9, 0.3), STEPS)
    if not twin and len(braced) > 1 and random.random() < 0.35:
        low, high = rear.at(braced[0]), rear.at(braced[1])
        for side in range(random.integers(1, 3)):
            build.bar([low[side], high[1 - side]], 0.018, FITTINGS)
    for side in (front, rear):
        for level in heights[[0, -1][: random.integers(3)]]:
            side.knee_braces(build, level)
    level = height * random.uniform(0.35, 0.62)
    for ends in zip(front.at(level), rear.at(level), strict=True):
        build.bar(ends, (0.006, random.uniform(0.006, 0.025)), FITTINGS)
    if random.random() < 0.85:
        thickness = random.uniform(0.025, 0.1)
        build.block((0, 0, height - thickness / 2), (2 * top + 0.06, 0.16, thickness), CAPS)
    if random.random() < 0.15:  # a shelf for a paint tin
        build.block(
            rear.at(height - pitch).mean(axis=0) + np.r_[0, 0.1, 0], (0.3, 0.3, 0.02), STEPS
        )
    for _ in range(random.integers(3)):
        level, side = random.uniform(0.3, 0.7) * height, random.integers(2)
        ends = front.at(level)[side], front.at(level + random.uniform(0.1, 0.3))[side]
        build.bar(ends, rail * (1.1, 0.8), LABELS)
    return build.mesh()


def household(random: np.random.Generator) -> Mesh:
    """Steps up to a platform, with the front rails carried on as a hand rail."""
    build = _joinery(random, (0.05, 0.55, 0, 0.4))
    n_steps, pitch = random.choice((2, 3, 3, 4, 4, 5, 5, 6, 7, 8)), random.uniform(0.21, 0.25)
    platform = n_steps * pitch
    height, slope = platform + random.uniform(0.3, 0.65), random.uniform(0.28, 0.45)
    top, flare = random.uniform(0.15, 0.21), random.uniform(0, 0.055) * height
    front = Side(np.array([top + flare, -slope * height, 0]), np.array([top, 0, height - 0.06]))
    hinge = front.at(min(platform + random.uniform(0.12, 0.35), height - 0.08))[1]
    rear_foot = hinge[1] + hinge[2] * random.uniform(0.15, 0.32)
    rear = Side(np.array([top + flare, rear_foot, 0]), hinge)
    section, rail = (SQUARE, oval())[random.integers(2)], random.uniform(0.02, (0.028, 0.045))

    front.rails(build, rail, RAILS, section)
    rear.rails(build, rail[0], REAR, section)
    left, right = front.at(height - 0.06)
    rise = np.array([0, slope * 0.06, 0.06])
    loop = [left, left + rise + X * 0.05, right + rise - X * 0.05, right]
    build.bar(loop, rail[0], RAILS, section)
    if random.random() < 0.4:
        build.block((0, 0, height - 0.06), (2 * top + 0.03, 0.11, 0.06), CAPS)
    depth = random.uniform(0.07, 0.22 if n_steps < 5 else 0.12)
    front.rungs(build, np.arange(1, n_steps) * pitch, (0.03, depth), STEPS)
    ends = front.at(platform)[1], rear.at(platform)[1]
    size = 2 * ends[0][0], max(ends[1][1] - ends[0][1] + 0.05, 0.24), 0.03
    build.block((0, ends[0][1] + size[1] / 2 - 0.04, platform - 0.015), size, random.choice((1, 3)))
    rear.rungs(build, [random.uniform(0.12, 0.35), platform - 0.03], 0.02, REAR)
    if n_steps > 4 and random.random() < 0.5:
        build.bar([rear.at(0.3)[0], rear.at(platform * 0.7)[1]], 0.014, REAR)
    return build.mesh()


def leaning(random: np.random.Generator) -> Mesh:
    """A straight or extending ladder, as against a wall."""
    build = _joinery(random, (0.2, 0.5, 0.25, 0.05))
    height, half = random.uniform(1.4, 4.6), random.uniform(0.16, 0.27)
    rail = random.uniform((0.025, 0.05), (0.04, 0.085))
    foot = np.array([half + random.choice((0, 0.06)), -height * random.uniform(0.15, 0.33), 0])
    sides = [Side(foot, np.array([half, 0, height]))]
    if random.random() < 0.3:
        sides.append(Side(foot - (0.03, 0.08, 0), np.array([half - 0.03, -0.08, height])))
    pitch, section = random.uniform(0.24, 0.38), oval() if random.random() < 0.25 else SQUARE
    rung = random.uniform(0.022, (0.05, 0.08))
    for side in sides:
        side.rails(build, rail, RAILS, section)
        side.rungs(build, np.arange(pitch, height - 0.08, pitch), rung, STEPS, oval(6))
    return build.mesh()


def hinged(random: np.random.Generator) -> Mesh:
    """Two equal ladders hinged at the top, with splayed feet or a bar across them."""
    build = _joinery(random, (0.1, 0.7, 0.15, 0.05))
    height, half = random.uniform(1.2, 2.6), random.uniform(0.16, 0.21)
    slope, pitch = random.uniform(0.24, 0.36), random.uniform(0.26, 0.3)
    rail, splayed = random.uniform((0.024, 0.045), (0.035, 0.075)), random.random() < 0.5
    for sign in (-1, 1):
        side = Side(np.array([half, sign * slope * height, 0]), np.array([half, 0, height]))
        side.rails(build, rail, RAILS)
        side.rungs(build, np.arange(pitch, height - 0.1, pitch), 0.032, STEPS)
        feet = side.at(0.02) * (1.7, 1, 1)
        for ends in zip(feet, side.at(0.7), strict=True) if splayed else [feet]:
            build.bar(ends, rail, RAILS)
    for top in side.at(height):
        build.tube([top - X * 0.03, top + X * 0.03], 0.11, CAPS)
    return build.mesh()


DESIGNS = (*[a_frame] * 7, household, household, household, leaning, hinged)
