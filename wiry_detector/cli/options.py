"""The options of every command that runs a detector."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from wiry_detector.detector import Detector

Models = Annotated[
    list[str],
    typer.Option("--model", "-m", metavar="MODEL", help="A shipped name or a path; may repeat."),
]
Heights = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="LO HI",
        help="The object heights to search, in pixels.",
        show_default="1/5 to 2.5 frames",
    ),
]
Threads = Annotated[int, typer.Option(metavar="N", help="Cores to use; the result is the same.")]


def load_detector(
    models: list[str], threads: int, heights: tuple[float, float] | None, min_score: float = 0.5
) -> "Detector":
    import cv2

    from wiry_detector.detector import Detector

    cv2.setNumThreads(1)  # or OpenCV would use every core, whatever --threads says
    return Detector.load(models, threads, heights, min_score)
