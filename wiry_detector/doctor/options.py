"""What the user may ask of the doctor, on a robot or of a bag."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from wiry_detector.errors import InputError
from wiry_detector.io.recordings.recording import Topics

DEFAULT_SECONDS = 5.0


@dataclass(frozen=True)
class DoctorOptions:
    topics: Topics = field(default_factory=Topics)
    params_file: Path | None = None
    assignments: tuple[str, ...] = ()
    seconds: float = DEFAULT_SECONDS

    def __post_init__(self) -> None:
        if not 1 <= self.seconds < float("inf"):
            raise InputError(f"--seconds must be 1 or more, not {self.seconds:g}")
        if self.params_file and not self.params_file.is_file():
            raise InputError(f"{self.params_file}: no such file")

    @property
    def parameter_flags(self) -> list[str]:
        return parameter_flags(self.params_file, self.assignments)


def parameter_flags(file: Path | None, assignments: Sequence[str]) -> list[str]:
    """As both ROS and `wiry` take them."""
    flags = ["--params-file", str(file)] if file else []
    for text in assignments:
        flags += ["-p", re.sub(r"\s*:?=", ":=", text, count=1)]
    return flags


def topic_flags(topics: Topics) -> list[str]:
    flags = []
    for name, topic in asdict(topics).items():
        if topic is not None:
            flags += ["--topic" if name == "image" else f"--{name.replace('_', '-')}", topic]
    return flags
