"""Furniture meshes, and a z-buffer to draw them with."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import trimesh

from wiry_detector.jit import kernel

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
LADDER = "scopia_step-ladder-metal"


@dataclass(frozen=True)
class Prop:
    """Triangles (n, 3, 3) in metres, z up, and a BGR colour."""

    triangles: np.ndarray
    colour: tuple[float, float, float]

    def at(self, x: float, y: float, yaw: float = 0.0) -> "Prop":
        return replace(self, triangles=self.triangles @ about_z(yaw).T + (x, y, 0))


def about_z(yaw: float) -> np.ndarray:
    c, s = np.cos(yaw), np.sin(yaw)
    return np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]])


def load_prop(name: str, colour: tuple[float, float, float]) -> Prop:
    """A mesh at its true size, standing on the origin."""
    with open(DATA / "meshes" / "index.csv") as index:
        row = next(row for row in csv.DictReader(index) if row["file"].startswith(name + "/"))
    mesh = trimesh.load(DATA / "meshes" / row["file"], force="mesh", skip_materials=True)
    corners = np.asarray(mesh.triangles)[..., [2, 0, 1]]
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    size = np.array([float(row[key]) for key in ("depth_cm", "width_cm", "height_cm")]) / 100
    return Prop(((corners - low) / (high - low) - (0.5, 0.5, 0)) * size, colour)


@kernel
def rasterise(corners: np.ndarray, nearness: np.ndarray, faces: np.ndarray) -> None:
    """Draws (n, 3, 3) corners of x, y and 1/z: each pixel keeps its largest 1/z and that face."""
    height, width = faces.shape
    for face in range(len(corners)):
        (x0, y0, w0), (x1, y1, w1), (x2, y2, w2) = corners[face]
        area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
        if area == 0 or min(w0, w1, w2) <= 0:
            continue
        for y in range(max(int(min(y0, y1, y2)), 0), min(int(max(y0, y1, y2)) + 1, height)):
            for x in range(max(int(min(x0, x1, x2)), 0), min(int(max(x0, x1, x2)) + 1, width)):
                b = ((x - x0) * (y2 - y0) - (x2 - x0) * (y - y0)) / area
                c = ((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) / area
                w = w0 + b * (w1 - w0) + c * (w2 - w0)
                if b >= 0 and c >= 0 and b + c <= 1 and w > nearness[y, x]:
                    nearness[y, x] = w
                    faces[y, x] = face
