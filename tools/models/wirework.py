"""Thin things of no make, so that the close look outlines whatever a user's model finds."""

import itertools

import cv2
import numpy as np

from wiry_detector.rendering.distractors import any_section
from wiry_detector.rendering.mesh_builder import MeshBuilder
from wiry_detector.rendering.shapes import Mesh


def wirework(random: np.random.Generator) -> Mesh:
    """Hoops, polygons, spokes and bent tubes, joined to each other."""
    build, joint = MeshBuilder("any", "same|any"), np.zeros(3)
    width, section = np.exp(random.uniform(np.log(0.012), np.log(0.12))), any_section(random)
    for _ in range(random.integers(1, 5)):
        part, turn = random.integers(2), cv2.Rodrigues(random.normal(0, 0.5, 3))[0]
        if random.random() < 0.6:
            angles = np.linspace(0, 2 * np.pi, random.choice((3, 4, 4, 6, 20, 20)) + 1) + np.pi / 4
            ring = np.c_[np.cos(angles), 0 * angles, np.sin(angles)] * random.uniform(0.2, 0.6, 3)
            points = joint + (ring - ring[0]) @ turn
            for end in points[:: random.integers(1, 4)] if random.random() < 0.3 else ():
                build.bar([joint - ring[0] @ turn, end], width / 3, part)
        else:
            steps = np.cumsum(random.normal(0, 0.04, (12, 3)), axis=0) + 0.08 * turn[2]
            points = joint + np.cumsum([np.zeros(3), *steps], axis=0)
        for ends in itertools.pairwise(points):
            build.bar(ends, width, part, section)
        joint = random.choice(points)
    return build.mesh()
