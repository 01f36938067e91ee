"""An encoder of RVL, apart from the other transports, since a robot lacks their packages."""

import struct
from itertools import groupby


def rvl(pixels):
    """The size, and the pixels."""
    runs = [(known, list(run)) for known, run in groupby(pixels.ravel().tolist(), bool)]
    runs = [(False, [])] * runs[0][0] + runs + [(True, [])] * (not runs[-1][0])
    numbers, previous, digits = [], 0, ""
    for known, run in runs:
        numbers.append(len(run))
        for value in run * known:
            numbers.append(2 * abs(value - previous) - (value < previous))
            previous = value
    for number in numbers:
        *low, top = map(int, reversed(f"{number:o}"))
        digits += "".join(f"{digit + 8:x}" for digit in low) + str(top)
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<{2 + len(words)}I", *pixels.shape[::-1], *words)
