"""The errors that users can mend."""

from collections.abc import Iterator
from contextlib import contextmanager

MOST_LISTED = 40


class InputError(ValueError):
    """A file, image or setting cannot be used. The message has a line for each fault."""


class Faults:
    """Collects the faults of many inputs, so that one run names them all."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, fault: str) -> None:
        self.found.append(fault)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """End the block at an InputError, and keep its message."""
        try:
            yield
        except InputError as error:
            self.add(str(error))

    def raise_any(self) -> None:
        faults = list(dict.fromkeys(self.found))
        if len(faults) > 1:
            more = [f"and {len(faults) - MOST_LISTED} more"] * (len(faults) > MOST_LISTED)
            raise InputError("\n  ".join([f"{len(faults)} faults:", *faults[:MOST_LISTED], *more]))
        if faults:
            raise InputError(faults[0])
