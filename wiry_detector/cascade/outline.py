"""The close look at what passed the screen: a network reads the pixels of the box, marks the
object's bars at their full width, and gives a second verdict."""

import math

import cv2
import numpy as np

from wiry_detector.cascade import boxes
from wiry_detector.cascade.crop import crop
from wiry_detector.cascade.grid import CELL
from wiry_detector.cascade.network import Network

MARGIN = 0.1
BLOCK = 4  # each position of the mask tensor holds BLOCK x BLOCK pixels as its channels
N_INPUTS = 4  # blue, green, red and the cascade's survivors
MASK_TENSOR, VERDICT_TENSOR = -2, -1
NO_OFFSET = np.zeros(1, np.float32)


def load_pixels(image: np.ndarray, survivors: np.ndarray, box: np.ndarray, out: np.ndarray) -> None:
    """Fill the outliner's input, with the colours scaled to the contrast inside the box."""
    x0, y0, x1, y1 = box.tolist()
    means, deviations = cv2.meanStdDev(image[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)])
    gain = 1 / (float(deviations.max()) + 6)
    view = boxes.widen(box, MARGIN)
    crop(image.transpose(2, 0, 1), view, means[:, 0].astype(np.float32), gain, out[..., :3])
    crop(survivors[None], view / CELL, NO_OFFSET, 1 / 96, out[..., 3:])


class Outliner:
    """One thread's buffers for one model's outliner."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._values = network.architecture.new_values()
        self._input, self._blocks, self._verdict = (
            network.architecture.tensor(self._values, n) for n in (0, MASK_TENSOR, VERDICT_TENSOR)
        )

    def look(
        self, image: np.ndarray, survivors: np.ndarray, box: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the verdict, and the log-odds of a bar over the box widened by MARGIN."""
        load_pixels(image, survivors, box, self._input)
        self._network.run(self._values)
        rows, cols, _ = self._blocks.shape
        pixels = self._blocks.reshape(rows, cols, BLOCK, BLOCK).transpose(0, 2, 1, 3)
        return self._verdict[0, 0].copy(), pixels.reshape(rows * BLOCK, cols * BLOCK)


def paste(
    bars: np.ndarray, seen: np.ndarray, box: np.ndarray
) -> tuple[np.ndarray, tuple[int, int]]:
    """Turn the log-odds found at box `seen` into the mask inside `box`, and its origin."""
    left, top, right, bottom = boxes.widen(seen, MARGIN).tolist()
    x0, y0, x1, y1 = int(box[0]), int(box[1]), math.ceil(box[2]), math.ceil(box[3])
    step_x, step_y = bars.shape[1] / (right - left), bars.shape[0] / (bottom - top)
    to_bars = np.array(
        [
            [step_x, 0, (x0 + 0.5 - left) * step_x - 0.5],
            [0, step_y, (y0 + 0.5 - top) * step_y - 0.5],
        ]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(bars, to_bars, (x1 - x0, y1 - y0), flags=flags) > 0, (x0, y0)
