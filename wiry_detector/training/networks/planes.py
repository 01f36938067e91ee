"""The kernels of backpropagation, on float planes that lie anywhere in one array.

A plane holds one channel of a whole batch, with rows of zeros between the images, so a filter's tap
is only an offset. `size` is a plane's length, and a multiple of RUN.
"""

import numpy as np

from wiry_detector.kernels.int8.graph import ACTIVATIONS, PLANE
from wiry_detector.kernels.jit import in_place_kernel, summing_kernel
from wiry_detector.kernels.simd import FLOAT_LANES, MAX_TILE_RUNS, tile_multiplier

RUN = 3 * FLOAT_LANES
CACHED = 10 * RUN  # pixels of every tap that stay in the cache while all channels read them
RELU, HARDSWISH = map(ACTIVATIONS.index, ("relu", "hardswish"))

Matrix = tuple[np.ndarray, np.ndarray, np.ndarray]  # as in kernels/matmul.py

_four_rows, _one_row = tile_multiplier(PLANE, MAX_TILE_RUNS), tile_multiplier(1, 3)


@in_place_kernel
def mix(weights: Matrix, taps: Matrix, targets: Matrix, zeros: np.ndarray, add: bool) -> None:
    """Each target plane is a weighted sum of all taps."""
    for pixel in range(0, len(targets[2]), MAX_TILE_RUNS * FLOAT_LANES):
        for row in range(0, len(targets[1]), PLANE):
            _four_rows(weights, taps, targets, row, pixel, zeros, add, -np.inf)


@in_place_kernel
def filter_each(
    weights: Matrix, taps: Matrix, targets: Matrix, zeros: np.ndarray, add: bool
) -> None:
    """Each target plane is a weighted sum of its own taps, which are a row of `taps[1]`."""
    for row in range(len(targets[1])):
        own = taps[0], taps[1][row], taps[2]
        for pixel in range(0, len(targets[2]), RUN):
            _one_row(weights, own, targets, row, pixel, zeros, add, -np.inf)


@in_place_kernel
def activate(
    values: np.ndarray,
    slopes: np.ndarray,
    planes: np.ndarray,
    biases: np.ndarray,
    inside: np.ndarray,
    activation: int,
) -> None:
    """Add the biases, apply the activation and note its slope. The borders become zero again."""
    zero, one, half, sixth = np.float32(0), np.float32(1), np.float32(0.5), np.float32(1 / 6)
    for channel in range(len(planes)):
        own, slope, bias = values[planes[channel] :], slopes[planes[channel] :], biases[channel]
        if activation == HARDSWISH:
            for n in range(len(inside)):
                value = own[n] + bias
                ramp = min(max(value * sixth + half, zero), one)
                own[n] = value * ramp * inside[n]
                slope[n] = (ramp + (value * sixth if abs(value) < 3 else zero)) * inside[n]
        else:
            lowest = np.float32(0 if activation == RELU else -np.inf)
            for n in range(len(inside)):
                value = own[n] + bias
                slope[n] = inside[n] if value > lowest else zero
                own[n] = value * slope[n]


@summing_kernel
def through_activation(
    gradients: np.ndarray, slopes: np.ndarray, planes: np.ndarray, size: int, totals: np.ndarray
) -> None:
    """Multiply by the slopes, and add each plane's sum to the last column of `totals`."""
    for channel in range(len(planes)):
        own, slope, total = gradients[planes[channel] :], slopes[planes[channel] :], np.float32(0)
        for n in range(size):
            own[n] *= slope[n]
            total += own[n]
        totals[channel, -1] += total


@summing_kernel
def correlate(
    gradients: np.ndarray,
    planes: np.ndarray,
    values: np.ndarray,
    taps: np.ndarray,
    size: int,
    totals: np.ndarray,
) -> None:
    """Add the dot product of each plane with each tap. Four by two at a time saves loads."""
    for start in range(0, size, CACHED):
        for col in range(0, len(taps), 2):
            x, y = values[taps[col] + start :], values[taps[col + 1] + start :]
            for row in range(0, len(planes), PLANE):
                a, b = gradients[planes[row] + start :], gradients[planes[row + 1] + start :]
                c, d = gradients[planes[row + 2] + start :], gradients[planes[row + 3] + start :]
                ax = bx = cx = dx = ay = by = cy = dy = np.float32(0)
                for n in range(min(CACHED, size - start)):
                    ax, bx = ax + a[n] * x[n], bx + b[n] * x[n]
                    cx, dx = cx + c[n] * x[n], dx + d[n] * x[n]
                    ay, by = ay + a[n] * y[n], by + b[n] * y[n]
                    cy, dy = cy + c[n] * y[n], dy + d[n] * y[n]
                for n, (first, second) in enumerate(((ax, ay), (bx, by), (cx, cy), (dx, dy))):
                    totals[row + n, col] += first
                    totals[row + n, col + 1] += second


@summing_kernel
def correlate_each(
    gradients: np.ndarray,
    planes: np.ndarray,
    values: np.ndarray,
    taps: np.ndarray,
    size: int,
    totals: np.ndarray,
) -> None:
    """Add the dot product of each plane with each tap in its own row of `taps`."""
    for row in range(len(planes)):
        own = gradients[planes[row] :]
        for col in range(taps.shape[1]):
            tap, total = values[taps[row, col] :], np.float32(0)
            for n in range(size):
                total += own[n] * tap[n]
            totals[row, col] += total


@in_place_kernel
def move(
    array: np.ndarray,
    sources: np.ndarray,
    source_pixels: np.ndarray,
    targets: np.ndarray,
    target_pixels: np.ndarray,
    add: bool,
) -> None:
    """Copy or add listed pixels from each source plane to its target. The lists are unsigned."""
    for plane in range(len(sources)):
        source, target = array[sources[plane] :], array[targets[plane] :]
        if add:
            for n in range(len(source_pixels)):
                target[target_pixels[n]] += source[source_pixels[n]]
        else:
            for n in range(len(source_pixels)):
                target[target_pixels[n]] = source[source_pixels[n]]


@in_place_kernel
def clear(array: np.ndarray, planes: np.ndarray, size: int) -> None:
    for start in planes:
        own = array[start:]
        for n in range(size):
            own[n] = 0


@in_place_kernel
def load_bytes(
    tensor: np.ndarray,
    scale: np.ndarray,
    zero: np.ndarray,
    values: np.ndarray,
    planes: np.ndarray,
    start: int,
    pitch: int,
) -> None:
    """One image, from the (planes, rows, columns, PLANE) bytes of an 8-bit network."""
    for channel in range(len(planes)):
        step, offset = scale[channel], np.float32(zero[channel])
        for y in range(tensor.shape[1]):
            row, own = tensor[channel // PLANE, y], values[planes[channel] + start + y * pitch :]
            for x in range(tensor.shape[2]):
                own[x] = (np.float32(row[x, np.uint64(channel % PLANE)]) - offset) * step
