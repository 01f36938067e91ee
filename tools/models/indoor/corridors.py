"""Drawn corridors and rooms as a robot sees them, which photographers seldom do."""

import cv2
import numpy as np

from wiry_detector.rendering.floors import lay_floor
from wiry_detector.rendering.raster import LEVEL_CAMERA
from wiry_detector.rendering.shapes import about_z

PIXELS_PER_METRE, WALL_LENGTH = 80, 24
# The least and the most of width, sill and height, in metres.
DOOR, BOARD = ((0.8, 0, 1.95), (1.9, 0, 2.2)), ((0.3, 0.6, 0.3), (2, 1.3, 1.3))
RADIATOR, GLAZING = ((0.5, 0.1, 0.4), (1.5, 0.3, 0.8)), ((0.3, 0, 2), (3, 0.3, 2.4))


def corridor(photo: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Of the photo's shape, and with its colours and pieces of it on the walls."""
    rows, cols = photo.shape[:2]
    focal, eye = random.uniform((0.5 * rows, 0.15), (1.3 * rows, random.choice((0.6, 1.6))))
    left, right, end, height = random.uniform((0.5, 0.5, 2.5, 2.4), (2.2, 2.2, 14, 3.2))
    lens = np.array([[focal, 0, cols / 2], [0, focal, rows / 2], [0, 0, 1]])
    tilt = cv2.Rodrigues(random.normal(0, (0.08, 0, 0.03)))[0]
    to_image = lens @ tilt @ LEVEL_CAMERA @ about_z(random.normal(0, random.choice((0.15, 0.6))))
    image = np.full_like(photo, _colour(photo, random))
    # The floor ends a little beyond the origin, so that lies far ahead of the camera.
    lay_floor(image, np.c_[to_image, to_image @ (*30 * to_image[2, :2], -eye)], 3, random)

    u, v = np.arange(cols, dtype=np.float32), np.arange(rows, dtype=np.float32)[:, None]
    x, y, z = (a * u + (b * v + c) for a, b, c in np.linalg.inv(to_image).astype(np.float32))
    nearness = np.maximum(np.maximum(x / float(right), -x / float(left)), y / float(end)) + 1e-6
    along, up = np.sign(x) * (float(end) - y / nearness) + x / nearness, float(eye) + z / nearness
    wall = _wall(photo, height, random)
    places = (PIXELS_PER_METRE * one for one in (along, abs(up)))
    walls = cv2.remap(wall, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    gloss = random.uniform(0, 0.45)
    mirrored = cv2.addWeighted(image, 1 - gloss, cv2.blur(walls, (3, 9)), gloss, 0)
    cv2.copyTo(mirrored, (up < 0).view(np.uint8), image)
    cv2.copyTo(walls, ((up >= 0) & (up < height)).view(np.uint8), image)
    return cv2.GaussianBlur(image, (3, 3), random.uniform(0.4, 0.9))


def _wall(photo: np.ndarray, height: float, random: np.random.Generator) -> np.ndarray:
    """Its first row is at the floor."""
    shape = round(height * PIXELS_PER_METRE), WALL_LENGTH * PIXELS_PER_METRE, 3
    wall = cv2.resize(np.full((1, 1, 3), _colour(photo, random, 0.8), np.uint8), shape[1::-1])
    for low, thickness in (
        (0, random.uniform(3, 14)),
        (random.uniform(0, 90), 80 * random.random() ** 3),
    ):
        if random.random() < 0.6:
            _fill(wall[int(low) : int(low + thickness) + 1], _colour(photo, random))
    x = 0
    while x < shape[1]:
        bounds = (DOOR, DOOR, BOARD, BOARD, RADIATOR, GLAZING)[random.integers(6)]
        width, sill, tall = (random.uniform(*bounds) * PIXELS_PER_METRE).astype(int)
        _panel(wall[sill : sill + tall, x : x + width], photo, 2, random)
        x += width + int(random.exponential(0.8) * PIXELS_PER_METRE)
    light = random.normal(1, 0.1, (3, 20)).clip(0.5, 1.3) * 190
    light = cv2.cvtColor(cv2.resize(light.astype(np.uint8), shape[1::-1]), cv2.COLOR_GRAY2BGR)
    return cv2.multiply(wall, light, scale=1 / 190)


def _panel(area: np.ndarray, photo: np.ndarray, depth: int, random: np.random.Generator) -> None:
    """A frame round a colour, a picture, or a grid of panes or notices."""
    border = random.integers(1, 3 * depth + 2)
    if min(area.shape[:2]) <= 2 * border + 2:
        return
    if random.random() < 0.7:
        _fill(area, _colour(photo, random))
    area = area[border:-border, border:-border]
    if random.random() < 0.25:
        top, left = random.integers(np.array(photo.shape[:2]) // 2)
        area[:] = cv2.resize(photo[top:, left:], area.shape[1::-1])[::-1]
        return
    _fill(area, _colour(photo, random))
    if depth and random.random() < 0.35 * depth:
        alike, seed = random.random() < 0.5, random.integers(2**31)
        for row in np.array_split(area, random.integers(1, 5)):
            for cell in np.array_split(row, random.integers(1, 4), axis=1):
                _panel(cell, photo, 0, np.random.default_rng(seed) if alike else random)


def _fill(area: np.ndarray, colour: list[int]) -> None:
    area[:] = np.tile(np.uint8(colour), (area.shape[1], 1))


def _colour(photo: np.ndarray, random: np.random.Generator, pale: float = 0.35) -> list[int]:
    own = photo[tuple(random.integers(photo.shape[:2]))]
    if random.random() < pale:
        own = 0.25 * own + random.uniform(110, 190)
    return own.astype(int).tolist()
