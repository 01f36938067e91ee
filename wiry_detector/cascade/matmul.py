"""A matrix product over indexed views, so that a convolution needs no copy of its windows."""

import numpy as np

from wiry_detector.cascade.simd import FLOAT_LANES, TILE_ROWS, multiply_row, multiply_tile
from wiry_detector.jit import kernel

# (values, rows, cols): element i, j is values[rows[i] + cols[j]].
Matrix = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def multiply(
    left: Matrix, right: Matrix, result: Matrix, bias: np.ndarray, add: bool, floor: float
) -> None:
    """result = max(left @ right + bias + (result if add else 0), floor), in float32.

    The columns of `right` and `result` come in runs of FLOAT_LANES neighbours in memory.
    """
    a, a_rows, a_cols = left
    b, b_rows, b_cols = right
    c, c_rows, c_cols = result
    n_tiled = len(a_rows) // TILE_ROWS * TILE_ROWS
    for col in range(0, len(c_cols), FLOAT_LANES):
        b_col, c_col = b_cols[col], c_cols[col]
        for row in range(0, n_tiled, TILE_ROWS):
            multiply_tile(
                a, a_rows, a_cols, b, b_rows, b_col, c, c_rows, c_col, row, bias, col, add, floor
            )
        for row in range(n_tiled, len(a_rows)):
            multiply_row(
                a, a_rows, a_cols, b, b_rows, b_col, c, c_rows, c_col, row, bias, col, add, floor
            )
