"""Names for frames, by which labels find their frames again.

A name is RECORDING[_CAMERA]_SECONDS_NANOSECONDS[_nINDEX]. It has no dots, which labelling tools
replace. The camera is there if the bag has several, the index if the stamp is not a new one.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_STAMP = re.compile(r"(.*)_(\d{10})_(\d{9})(?:_n(\d{7,}))?(?!\d)", re.DOTALL)
# Later stamps are a wall clock's, which no two recordings share. Videos and simulators start at 0.
WALL_CLOCK = 10**18


class FrameName(NamedTuple):
    recording: str
    camera: str
    stamp: int
    repeat: int | None = None
    """The frame's index, if an earlier frame had this stamp or a later one."""

    def __str__(self) -> str:
        seconds, nanoseconds = divmod(self.stamp, 10**9)
        repeat = "" if self.repeat is None else f"_n{self.repeat:07}"
        return f"{self.source}_{seconds:010}_{nanoseconds:09}{repeat}"

    @property
    def source(self) -> str:
        return "_".join(slug(part) for part in (self.recording, self.camera) if part)


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text).strip("-")[-80:] or "x"


class NamedFrames:
    """Finds frames among file names, to which a tool may have added a prefix or a suffix."""

    def __init__(self, file_names: Iterable[str]) -> None:
        self._files: defaultdict[tuple[int, int | None], list[tuple[str, str]]] = defaultdict(list)
        for file_name in file_names:
            if found := _STAMP.match(re.split(r"[/\\]", file_name)[-1]):
                source, seconds, nanoseconds, repeat = found.groups()
                key = int(seconds + nanoseconds), int(repeat) if repeat else None
                self._files[key].append((source, file_name))

    def __len__(self) -> int:
        """How many of the names are those of frames."""
        return sum(map(len, self._files.values()))

    def find(self, name: FrameName) -> list[str]:
        """The files that show this frame. A bag with a wall clock may have been renamed since."""
        files = self._files.get((name.stamp, name.repeat), [])
        source = name._replace(recording="") if name.stamp >= WALL_CLOCK else name
        ending = f"-{_plain(source.source)}" if source.source else ""
        return [file for before, file in files if f"-{_plain(before)}".endswith(ending)]


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text).lower()


def moment_of(file_name: str) -> tuple[str, int] | None:
    """The recording and the stamp in a frame's name."""
    found = _STAMP.match(file_name)
    return (found[1].partition("_")[0], int(found[2] + found[3])) if found else None
