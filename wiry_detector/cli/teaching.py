"""The options and the progress bar that `wiry train` and `wiry synth` share."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

AXES = ("x", "y", "z", "-x", "-y", "-z")
MESH_PANEL = "Meshes"


def _axis(name: str) -> str:
    axis = name.lower().removeprefix("+")
    if axis not in AXES:
        raise typer.BadParameter(f"{name!r} is none of {', '.join(AXES)}")
    return axis


def _metres(length: float | None) -> float | None:
    if length is not None and not (math.isfinite(length) and 0.01 <= length <= 30):
        raise typer.BadParameter(f"{length:g} is not between 0.01 and 30 metres")
    return length


Backgrounds = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR|VIDEO|BAG", help="Places without the object. May repeat."),
]
BackgroundTopic = Annotated[
    str | None,
    typer.Option("--topic", metavar="T", help="The image topic of a bag of backgrounds."),
]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, help="The same seed and data give the same result.")
]
Up = Annotated[
    str,
    typer.Option(
        metavar="AXIS", callback=_axis, help="The axis that points up.", rich_help_panel=MESH_PANEL
    ),
]
CameraHeight = Annotated[
    float | None,
    typer.Option(
        metavar="METRES",
        callback=_metres,
        help="Learn only the views from this height above the floor.",
        rich_help_panel=MESH_PANEL,
    ),
]
ObjectHeight = Annotated[
    float | None,
    typer.Option(
        metavar="METRES",
        callback=_metres,
        help="With --camera-height: the object's height, if the file is not in metres.",
        rich_help_panel=MESH_PANEL,
    ),
]


@contextmanager
def progress_bar(steps: dict[str, int]) -> Iterator[Callable[[str, float], None]]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    with Progress(
        *columns, console=console, refresh_per_second=2, disable=not console.is_terminal
    ) as bar:
        task, started = bar.add_task("", total=sum(steps.values())), set[str]()

        def report(step: str, done: float) -> None:
            before = sum(list(steps.values())[: list(steps).index(step)])
            bar.update(task, description=f"{step:9}", completed=before + done * steps[step])
            if bar.disable and step not in started:  # a log gets a line for each step instead
                started.add(step)
                console.print(f"{before / sum(steps.values()):4.0%} {step}")

        yield report
        bar.update(task, description="done", completed=sum(steps.values()))
