"""A small model of each preset and a learned one, each with an image and what it finds there.

These files are never written again: every later release must open them as they are.
"""

import json
from pathlib import Path

import cv2

FOLDER = Path(__file__).parent
STORED = sorted(path.stem for path in FOLDER.glob("*.npz"))
LEARNED = "learned"  # in format 2, with random weights
PRESETS = [name for name in STORED if name != LEARNED]
# The sample of each preset. "default" was stored by 0.1.0, whose default is now `trees`.
SAMPLE_OF = {name: name for name in PRESETS} | {"default": LEARNED, "trees": "default"}
RELEASED_LADDER = FOLDER / "released" / "ladder.npz"  # a full-sized model of `trees`


def model_of(preset):
    return FOLDER / f"{preset}.npz"


def image_of(preset):
    # Not read_image, since the node's tests run on robots, which have no Pillow.
    return cv2.imread(str(FOLDER / f"{preset}.png"))


def expected_of(preset):
    return json.loads((FOLDER / f"{preset}.json").read_text())
