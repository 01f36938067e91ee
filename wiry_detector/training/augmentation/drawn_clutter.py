"""Drawn distractors, so that being thin, plain or regular is not enough to be the object."""

import cv2
import numpy as np


def add_clutter(image: np.ndarray, random: np.random.Generator) -> None:
    for draw, chance in (
        (_draw_goods, 0.15),
        (_draw_grid, 0.15),
        (_draw_bars, 0.3),
        (_draw_hoops, 0.1),
    ):
        if random.random() < chance:
            draw(image, random.random(2) * image.shape[1::-1], random)


def bare_wall(photo: np.ndarray, level: float) -> np.ndarray:
    """The photo's broadest shades, faintly, over that grey level."""
    shades = cv2.resize(
        cv2.resize(photo, (3, 3)), photo.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    return cv2.convertScaleAbs(shades, alpha=0.4, beta=level)


def _any_colour(random: np.random.Generator) -> list[float]:
    return (random.uniform(0, 255) + random.normal(0, 30, 3)).clip(0, 255).tolist()


def _pixel(point: np.ndarray) -> list[int]:
    return np.rint(point).astype(int).tolist()


def _draw_bars(image: np.ndarray, centre: np.ndarray, random: np.random.Generator) -> None:
    colour, width = _any_colour(random), int(random.integers(1, 4))
    for _ in range(random.integers(1, 9)):
        middle, angle = centre + random.normal(0, 30, 2), random.normal(np.pi / 2, 0.8)
        half = random.uniform(10, 70) * np.array([np.cos(angle), np.sin(angle)])
        cv2.line(image, _pixel(middle - half), _pixel(middle + half), colour, width, cv2.LINE_AA)


def _draw_hoops(image: np.ndarray, centre: np.ndarray, random: np.random.Generator) -> None:
    colour, width = _any_colour(random), int(random.integers(1, 4))
    for _ in range(random.integers(1, 4)):
        middle, axes = _pixel(centre + random.normal(0, 40, 2)), _pixel(random.uniform(8, 60, 2))
        turn, arc = random.uniform(0, 360), random.uniform(120, 360)
        cv2.ellipse(image, middle, axes, turn, 0, arc, colour, width, cv2.LINE_AA)


def _draw_grid(image: np.ndarray, centre: np.ndarray, random: np.random.Generator) -> None:
    """Tiles, blinds or railings. They fill more of the scene than any one object would."""
    colour, width = _any_colour(random), int(random.integers(1, 3))
    skew = np.eye(2) + random.normal(0, 0.12, (2, 2))
    for across, along in (skew, skew[::-1]):
        if random.random() < 0.75:
            for step in np.arange(-130, 130, random.uniform(7, 40)):
                ends = (_pixel(centre + step * across + side * along) for side in (-130, 130))
                cv2.line(image, next(ends), next(ends), colour, width, cv2.LINE_AA)


def _draw_goods(image: np.ndarray, centre: np.ndarray, random: np.random.Generator) -> None:
    """Rows of small boxes, as on shelves."""
    row_height, half = random.uniform(12, 45), random.uniform(20, 110, 2)
    for bottom in np.arange(centre[1] - half[1], centre[1] + half[1], row_height):
        x = centre[0] - half[0]
        while x < centre[0] + half[0]:
            width, height = random.uniform((0.12, 0.4), (0.7, 0.95)) * row_height
            corners = (int(x), int(bottom - height)), (int(x + width), int(bottom))
            cv2.rectangle(image, *corners, _any_colour(random), cv2.FILLED)
            x += width + 1
