"""What renders show: each class in its usual company, and clutter."""

import csv
import functools
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from tools.models import carts, ladders, offices, racks, seats, stands, tables, wirework
from tools.settings import data
from wiry_detector.rendering import distractors
from wiry_detector.rendering.distractors import build_many
from wiry_detector.rendering.meshes import read_mesh
from wiry_detector.rendering.shapes import Mesh, Piece

FACING_MINUS_Y = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])  # from y up and facing z
THIN = "thin"  # an obstacle of no class, for which any label will do


class Group(NamedTuple):
    pieces: list[Piece]
    labels: list[str | None]  # None for clutter


@functools.cache
def library(*words: str) -> list[Mesh]:
    """The meshes whose name has one of the words, at their true size."""
    with open(data("meshes", "index.csv")) as index:
        rows = [
            row for row in csv.DictReader(index) if any(w in row["name"].lower() for w in words)
        ]
    found = []
    for row in rows:
        triangles, bodies = read_mesh(data("meshes", row["file"]), most_faces=4000)
        mesh = Mesh.of_bodies(triangles @ FACING_MINUS_Y.T, bodies)
        size = np.array([float(row[f"{side}_cm"]) for side in ("width", "depth", "height")]) / 100
        found.append(replace(mesh, triangles=mesh.triangles * size / mesh.size).grounded())
    return found


def _any(random: np.random.Generator, designs, modelled=(), modelled_share: float = 0) -> Mesh:
    if random.random() < modelled_share:
        return modelled[random.integers(len(modelled))]
    return build_many((designs[random.integers(len(designs))],), 1, random.integers(2**31))[0]


def _alone(label: str | None, mesh: Mesh) -> Group:
    return Group([Piece(mesh, True)], [label])


def _beside(group: Group, mesh: Mesh, place, turn: float = 0) -> Group:
    return Group([*group.pieces, Piece(mesh, False, place, turn)], [*group.labels, None])


def _with_company(group: Group, random: np.random.Generator) -> Group:
    if random.random() > 0.2:
        return group
    aside = (group.pieces[0].mesh.size[0] / 2 + random.uniform(0.3, 0.6)) * random.choice((-1, 1))
    other = _any(random, (distractors.figure, distractors.pile))
    return _beside(group, other, (aside, random.normal(0, 0.4), 0), random.uniform(0, 6))


def ladder(random: np.random.Generator) -> Group:
    designs = (*ladders.DESIGNS, *[ladders.leaning] * 6)
    mesh = _any(random, designs, library("ladder"), 0.15)
    if random.random() < 0.12:  # leaning sideways, as against a pole or a side wall
        lean = cv2.Rodrigues(np.array([0, random.normal(0, 0.3), 0]))[0]
        return _alone("ladder", replace(mesh, triangles=mesh.triangles @ lean).grounded())
    if random.random() < 0.15:
        (_, depth, height), up = mesh.size, random.uniform(0.1, 0.5)
        place = 0, -depth / 2 * (1 - up) - 0.15, up * height
        return _beside(_alone("ladder", mesh), _any(random, (distractors.figure,)), place)
    return _with_company(_alone("ladder", mesh), random)


def seat(random: np.random.Generator) -> Group:
    designs = (*seats.CHAIRS[3:], *seats.STOOLS, *[seats.low_stool, offices.office_chair] * 2)
    return _alone("seat", _any(random, designs, library("chair", "stool"), 0.4))


def stool(random: np.random.Generator) -> Group:
    designs = (*seats.STOOLS, seats.low_stool)
    return _alone("seat", _any(random, designs, library("stool", "bar chair"), 0.5))


def flat_clutter(random: np.random.Generator) -> Group:
    return _alone(None, _any(random, (distractors.railing, offices.door_or_window)))


def seats_at_table(random: np.random.Generator) -> Group:
    chair = _any(random, (*seats.CHAIRS[2:], *[offices.office_chair] * 3), library("chair"), 0.35)
    pieces = tables.seated_at(chair, _any(random, (tables.table, offices.desk)), random)
    return Group(pieces, ["seat" if piece.is_object else "table" for piece in pieces])


def table(random: np.random.Generator) -> Group:
    if random.random() < 0.3:
        return _alone("table", _any(random, (tables.table,)))
    desk = _any(random, (offices.desk,))
    group = _alone("table", desk)
    return _beside(group, offices.desktop(desk, random), (0, 0, 0)) if random.integers(3) else group


def rack(random: np.random.Generator) -> Group:
    if random.random() < 0.12:
        return _alone("rack", _any(random, (offices.clothes_rail,), library("clothes"), 0.2))
    made = (racks.rack if random.random() < 0.5 else offices.shelving)(random)
    group = _alone("rack", made.mesh)
    return _beside(group, racks.load(made, random), (0, 0, 0)) if random.integers(3) else group


def cart(random: np.random.Generator) -> Group:
    mesh = _any(random, carts.DESIGNS, library("barrow"), 0.06)
    return _with_company(_alone("cart", mesh), random)


def stand(random: np.random.Generator) -> Group:
    return _with_company(_alone("stand", _any(random, stands.DESIGNS)), random)


def thin(random: np.random.Generator) -> Group:
    return _alone(THIN, _any(random, (distractors.framework, offices.barrier)))


def any_shape(random: np.random.Generator) -> Group:
    return _alone(THIN, _any(random, (*distractors.ALL, *[wirework.wirework] * 8)))


def clutter(random: np.random.Generator) -> Group:
    solid = distractors.plant, distractors.pile, distractors.pile, distractors.figure
    return _alone(None, _any(random, (*solid, distractors.railing, *[offices.door_or_window] * 2)))


SHARES = {
    ladder: 0.24,
    seat: 0.08,
    stool: 0.08,
    seats_at_table: 0.05,
    table: 0.05,
    rack: 0.08,
    cart: 0.09,
    stand: 0.11,
    thin: 0.05,
    clutter: 0.13,
    flat_clutter: 0.04,
}


def any_group(shares: dict, random: np.random.Generator) -> Group:
    return list(shares)[random.choice(len(shares), p=list(shares.values()))](random)
