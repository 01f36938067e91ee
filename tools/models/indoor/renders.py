"""Rendered objects over photos that show none, written as COCO sets with exact masks."""

from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from tools.models.arrangements import Group, any_group
from tools.models.indoor.corridors import corridor
from tools.models.indoor.photos import LABELS
from wiry_detector.datasets.coco import CocoWriter
from wiry_detector.rendering.shapes import Piece
from wiry_detector.training.augmentation.drawn_clutter import add_clutter, bare_wall
from wiry_detector.training.augmentation.mesh_rendering import render_into
from wiry_detector.training.augmentation.scene import Instance, TrainingScene
from wiry_detector.util.atomic import replacing

ROWS, COLS = 384, 512
HEIGHTS = (26, 60, 130, 260, 380, 800)  # the bounds of spans of pixels
HEIGHT_SHARES = (0.16, 0.25, 0.31, 0.18, 0.1)
PIXELS_PER_METRE = (36, 520)  # further away, a tripod's legs leave no trace in the pixels
ROBOT_HEIGHTS, LOW_SHARE = (0.15, 0.7), 0.35  # metres, and the share of views from there
BARE_SHARE, CORRIDOR_SHARE, MOSAIC_SHARE = 0.1, 0.2, 0.15


def write_set(folder: Path, backgrounds: list[Path], count: int, seed: int, shares: dict) -> None:
    """`shares` say what is drawn."""
    random, writer = np.random.default_rng(seed), CocoWriter(LABELS, "Renders")
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for number in range(count):
        photo, other = (_photo(backgrounds[n], random) for n in random.choice(len(backgrounds), 2))
        scene, labels = TrainingScene(_background(photo, other, random)), []
        eye = random.uniform(*ROBOT_HEIGHTS) if random.random() < LOW_SHARE else None
        for height in sorted(_any_height(random) for _ in range(random.integers(1, 5))):
            labels += _draw(scene, any_group(shares, random), height, eye, other, random)
        name = f"images/{number}.jpg"
        cv2.imwrite(str(folder / name), scene.image, (cv2.IMWRITE_JPEG_QUALITY, 92))
        writer.add_image(name, scene.shape)
        for label, instance in zip(labels, scene.instances, strict=True):
            if min(instance.box[2:] - instance.box[:2]) > 1:
                writer.add_annotation(label, _annotation(instance))
    with replacing(folder / "annotations.json") as temporary:
        writer.write_labels(temporary)


def _any_height(random: np.random.Generator) -> float:
    span = random.choice(len(HEIGHT_SHARES), p=HEIGHT_SHARES)
    return random.uniform(*HEIGHTS[span : span + 2])


def _photo(path: Path, random: np.random.Generator) -> np.ndarray:
    photo = cv2.imread(str(path))
    photo = cv2.flip(photo, 1) if random.integers(2) else photo
    size = np.array([ROWS, COLS]) * np.exp(random.normal(0, 0.08, 2))
    size = (size * min(photo.shape[:2] / size) * random.uniform(0.75, 1)).astype(int)
    top, left = random.integers(photo.shape[:2] - size + 1)
    piece = photo[top : top + size[0], left : left + size[1]]
    return cv2.resize(piece, (COLS, ROWS), interpolation=cv2.INTER_CUBIC)


def _background(photo: np.ndarray, other: np.ndarray, random: np.random.Generator) -> np.ndarray:
    kind = np.searchsorted(np.cumsum([BARE_SHARE, CORRIDOR_SHARE, MOSAIC_SHARE]), random.random())
    if kind == 0:
        return bare_wall(photo, random.uniform(40, 260))
    if kind == 1:
        return corridor(photo, random)
    if kind == 2:  # finer clutter than a small photo has
        pair = cv2.resize(np.hstack([photo, other]), (COLS, ROWS // 2))
        return np.vstack([pair, np.roll(pair[:, ::-1], random.integers(COLS), axis=1)])
    if random.random() < 0.3:
        add_clutter(photo, random)
    return photo


def _draw(scene: TrainingScene, group: Group, height, eye, texture, random) -> list[str]:
    """Returns the labels of the instances that it adds."""
    size, light = group.pieces[0].mesh.size, np.float32(cv2.mean(scene.image)[:3]) + 10
    height *= min(1.4 * size[2] / size.max(), 1)
    height = np.clip(height, *np.multiply(PIXELS_PER_METRE, size[2]))
    pieces = [
        Piece(one.mesh, bool(label), one.place, one.turn) for one, label in zip(*group, strict=True)
    ]
    if not (rendering := render_into(scene, pieces, height, eye, random)):
        return []
    window = rendering.window
    _weather(scene.image[window], texture[window], light, rendering.opacity, random)
    drawn = zip(group.labels, rendering.pieces, strict=True)
    return [label for label, piece in drawn if label and piece.shown]


def _weather(pixels, texture, light, opacity, random: np.random.Generator) -> None:
    """A photo's detail as stains, the light of the place, and the softness of its lens: else clean
    paint and sharp edges alone would mark the rare classes."""
    if random.random() < 0.7:
        texture = cv2.cvtColor(cv2.cvtColor(texture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    stains = cv2.log(texture + np.float32(20))
    stains = (stains - cv2.blur(stains, (61, 61))).clip(-0.8, 0.8)
    worn = pixels * cv2.exp(stains * random.uniform(0, 1.1))
    tint, haze = (light / light.mean()) ** random.uniform(0, 0.8), random.uniform(0, 0.2)
    worn = cv2.transform(worn, np.c_[np.diag(tint * (1 - haze)), haze * light])
    worn = cv2.blendLinear(cv2.convertScaleAbs(worn), pixels, opacity, 1 - opacity)
    if random.random() < 0.4:
        near = cv2.dilate(opacity, None)
        soft = cv2.GaussianBlur(worn, (5, 5), random.uniform(0.4, 1))
        worn = cv2.blendLinear(soft, worn, near, 1 - near)
    pixels[:] = worn


def _annotation(one: Instance) -> dict:
    mask = np.zeros((ROWS, COLS), np.uint8, "F")
    mask[one.window] = one.coverage > 0.35 * 255
    runs = coco_mask.encode(mask)
    return {
        "bbox": np.r_[one.box[:2], one.box[2:] - one.box[:2]].round(1).tolist(),
        "iscrowd": int(not one.counted),
        "segmentation": {"size": runs["size"], "counts": runs["counts"].decode()},
    }
