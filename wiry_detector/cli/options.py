"""The options of every command that runs a detector."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer.models import OptionInfo

from wiry_detector.util.resources import DEFAULT_MODEL

if TYPE_CHECKING:
    from wiry_detector.detector import Detector

Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        "-m",
        metavar="MODEL",
        help="The shipped model, one of its classes, or a path; may repeat.",
        show_default=DEFAULT_MODEL,
    ),
]
HeightRange = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="LO HI",
        help="Minimum and maximum object height, in pixels.",
        show_default="the model's own range",
    ),
]
MinScore = Annotated[
    float | None, typer.Option(metavar="S", help="Minimum detection score.", show_default="0.5")
]
_THREADS = typer.Option(
    metavar="N", help="Detection threads; the result is the same.", show_default="1"
)
Threads = Annotated[int, _THREADS]
OptionalThreads = Annotated[int | None, _THREADS]  # where a parameter file may set them too

BAGS = "Bags and videos"


def _topic_option(flag: str, meaning: str, default: str) -> OptionInfo:
    return typer.Option(flag, metavar="T", help=meaning, show_default=default, rich_help_panel=BAGS)


ImageTopic = Annotated[str | None, _topic_option("--topic", "The image topic.", "the only one")]
InfoTopic = Annotated[
    str | None, _topic_option("--camera-info", "Its CameraInfo topic.", "in the same namespace")
]
DepthTopic = Annotated[
    str | None, _topic_option("--depth", "Its depth topic, or '' for none.", "the best match")
]
DepthInfoTopic = Annotated[
    str | None,
    _topic_option("--depth-camera-info", "The depth's CameraInfo topic.", "in the same namespace"),
]
ParamsFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE.yaml", help="The node's parameter file."),
]
Params = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        "-p",
        metavar="NAME:=VALUE",
        help="A parameter of the node, such as camera_height:=0.3; may repeat.",
    ),
]


def load_detector(
    models: list[str], threads: int, heights: tuple[float, float] | None, min_score: float = 0.5
) -> "Detector":
    import cv2

    from wiry_detector.detector import Detector
    from wiry_detector.util.allocator import reuse_freed_memory

    reuse_freed_memory()
    cv2.setNumThreads(1)  # or OpenCV would use every core, whatever --threads says
    return Detector.load(models, threads, heights, min_score)
