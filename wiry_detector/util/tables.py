"""Rows of text in columns, for a terminal or a log."""

import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

ABSENT = "-"
# Controls, line breaks, overrides of the text's direction, and a file name's undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, in which a user's name for something cannot steer the terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def columns(rows: Iterable[Sequence[object]], n_left: int = 1) -> str:
    """The first `n_left` columns are set to the left, and the others to the right."""
    texts = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]

    def padded(number: int, text: str) -> str:
        space = " " * (widths[number] - cell_len(text))
        return text + space if number < n_left else space + text

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in texts)


def number(value: float | None, form: str = ".2f") -> str:
    return ABSENT if value is None else format(value, form)
