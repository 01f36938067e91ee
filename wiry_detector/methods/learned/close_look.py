"""The close look at a proposal: the mask with its holes, the box's extent, and a second verdict."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from wiry_detector.kernels.int8.network import Int8Network, Quantisation
from wiry_detector.kernels.int8.runner import Runner
from wiry_detector.kernels.jit import in_place_kernel
from wiry_detector.methods.base import boxes
from wiry_detector.methods.base.pyramid import Pyramid

MARGIN = 0.08
SMALL_SIDE, SIDE = 64, 96  # of the network's input
LOGIT_STEPS = 16  # a mask's byte is 128 + this times its logit


class Look(NamedTuple):
    view: tuple[int, int, int, int]  # x0, y0, x1, y1 of the frame's pixels that were read
    bars: np.ndarray  # uint8, over the view
    verdict: float  # the log-odds that the box fits an object
    clarity: float  # the log-odds that a marked pixel is a bar: low where the mask is a smear
    to_bars: np.ndarray  # how far each side of the box is from the outermost bar

    def mask(self, box: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
        """The bars inside a box at the frame's resolution, and x, y of their first pixel."""
        left, top, right, bottom = self.view
        x0, y0 = min(max(int(box[0]), left), right - 1), min(max(int(box[1]), top), bottom - 1)
        x1, y1 = max(math.ceil(box[2]), x0 + 1), max(math.ceil(box[3]), y0 + 1)
        bars = cv2.resize(self.bars, (right - left, bottom - top))
        inside = bars[y0 - top : y1 - top, x0 - left : x1 - left]
        # An object is never left without pixels: where no bar is clear, the likeliest stand in.
        return inside >= min(129, max(int(inside.max()) - LOGIT_STEPS, 0)), (x0, y0)


def view_of(box: np.ndarray, shape: tuple[int, int]) -> tuple[tuple[int, int, int, int], int, int]:
    """What to read round a box, how often to halve the frame first, and the input's side."""
    x0, y0, x1, y1 = boxes.widen(box, MARGIN).tolist()
    # Linear resizing skips pixels when it shrinks by more than half.
    halvings = max(math.ceil(math.log2(math.sqrt((x1 - x0) * (y1 - y0)) / (2 * SIDE) + 1e-9)), 0)
    unit = 2**halvings
    left, top = (max(int(low // unit) * unit, 0) for low in (x0, y0))
    right = min(math.ceil(x1 / unit) * unit, shape[1])
    bottom = min(math.ceil(y1 / unit) * unit, shape[0])
    side = SMALL_SIDE if (x1 - x0) * (y1 - y0) < SIDE**2 else SIDE
    return (left, top, right, bottom), halvings, side


def load_view(
    image: np.ndarray, halvings: int, view: tuple[int, ...], box: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with blue, green and red, and a fourth channel that marks the box."""
    side, (left, top, right, bottom) = len(out), view
    x, y = min(left >> halvings, image.shape[1] - 1), min(top >> halvings, len(image) - 1)
    pixels = image[y : max(bottom >> halvings, y + 1), x : max(right >> halvings, x + 1)]
    cv2.cvtColor(cv2.resize(pixels, (side, side)), cv2.COLOR_BGR2BGRA, out)
    x0, y0, x1, y1 = box.tolist()
    x0, x1 = (max(round((x - left) * side / (right - left)), 0) for x in (x0, x1))
    y0, y1 = (max(round((y - top) * side / (bottom - top)), 0) for y in (y0, y1))
    out[:y0, :, 3] = out[y1:, :, 3] = out[:, :x0, 3] = out[:, x1:, 3] = 0


class CloseLook:
    """Serves one thread."""

    def __init__(self, network: Int8Network) -> None:
        self._runner = Runner(network, SIDE, SIDE)
        tensors = 0, *network.graph.outputs
        self._tensors = {
            side: [self._runner.tensor(number, side, side)[0] for number in tensors]
            for side in (SMALL_SIDE, SIDE)
        }
        self._values = output_values(*(network.quantisations[n] for n in tensors[1:]))

    def look(self, halved_frames: Pyramid, box: np.ndarray, snap_range: float) -> Look:
        view, halvings, side = view_of(box, halved_frames.shapes[0])
        halvings = min(halvings, len(halved_frames.shapes) - 1)
        pixels, blocks, verdicts = self._tensors[side]
        load_view(halved_frames.image(halvings), halvings, view, box, pixels)
        self._runner.run(side, side)
        return read_outputs(blocks, verdicts, self._values, view, box, snap_range)


def output_values(blocks: Quantisation, verdicts: Quantisation) -> tuple[np.ndarray, ...]:
    """What each byte stands for: in each of a block's pixels a mask's byte, in a mask the chance of
    a bar, and among the verdicts a logit."""
    every = np.arange(256.0)
    logits = (every - blocks.zero[:, None]) * blocks.scale[:, None]
    chances = np.minimum(1 / (1 + np.exp((128 - every) / LOGIT_STEPS)), 0.99)
    return (
        (logits * LOGIT_STEPS + 128.5).clip(0, 255).astype(np.uint8),
        chances * (every >= 128 - 2 * LOGIT_STEPS),
        (every - verdicts.zero[0]) * verdicts.scale[0],
    )


def read_outputs(
    blocks: np.ndarray,
    verdicts: np.ndarray,
    values: tuple[np.ndarray, ...],
    view: tuple[int, int, int, int],
    box: np.ndarray,
    snap_range: float,
) -> Look:
    side, (recoded, chances, logits) = 2 * len(blocks), values
    bars = np.empty((side, side), np.uint8)
    clarity = _lay_out(blocks, recoded, chances, bars)
    x, y, width, height = cv2.boundingRect((bars > 128).view(np.uint8))
    extent = (x, y, x + width, y + height) if width else (side, side, 0, 0)
    sides, to_bars = box.tolist(), np.zeros(4)
    for n in range(4):
        low, high = view[n % 2], view[n % 2 + 2]
        shift = low + extent[n] * (high - low) / side - sides[n]
        # A bar far from a side is no guide: that end of the object is probably hidden.
        if abs(shift) < snap_range * (sides[n % 2 + 2] - sides[n % 2]):
            to_bars[n] = shift
    own = logits[verdicts[..., 0]]
    return Look(view, bars, float(own.sum()) / own.size, clarity, to_bars)


@in_place_kernel
def _lay_out(
    blocks: np.ndarray, recoded: np.ndarray, chances: np.ndarray, bars: np.ndarray
) -> float:
    """Fill `bars` from the 2 x 2 blocks. Returns the clarity, from every fourth pixel."""
    total, squares = 1.0, 0.5  # one unsure pixel, for a mask that is empty
    for y in range(len(bars)):
        first = y % 2 * 2
        for x in range(blocks.shape[1]):
            bars[y, 2 * x] = recoded[first, blocks[y // 2, x, first]]
            bars[y, 2 * x + 1] = recoded[first + 1, blocks[y // 2, x, first + 1]]
        for x in range(y % 4, len(bars), 4):
            chance = chances[bars[y, x]]
            total, squares = total + chance, squares + chance * chance
    return math.log(squares / (total - squares))
