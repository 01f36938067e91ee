"""Furniture meshes at their true size."""

import csv
from dataclasses import dataclass, replace

import numpy as np

from tools.settings import data
from wiry_detector.rendering.shapes import about_z

LADDER = "scopia_step-ladder-metal"


@dataclass(frozen=True)
class Prop:
    """Triangles (n, 3, 3) in metres, z up, and a BGR colour."""

    triangles: np.ndarray
    colour: tuple[float, float, float]

    def at(self, x: float, y: float, yaw: float = 0.0) -> "Prop":
        return replace(self, triangles=self.triangles @ about_z(yaw).T + (x, y, 0))


def load_prop(name: str, colour: tuple[float, float, float]) -> Prop:
    """A mesh at its true size, standing on the origin."""
    # Late, since the scripted scenes also run under a ROS that may lack the mesh libraries.
    from wiry_detector.rendering.meshes import read_mesh

    with open(data("meshes", "index.csv")) as index:
        row = next(row for row in csv.DictReader(index) if row["file"].startswith(name + "/"))
    corners = read_mesh(data("meshes", row["file"]))[0][..., [2, 0, 1]]
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    size = np.array([float(row[key]) for key in ("depth_cm", "width_cm", "height_cm")]) / 100
    return Prop(((corners - low) / (high - low) - (0.5, 0.5, 0)) * size, colour)
