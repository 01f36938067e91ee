"""`wiry train`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from wiry_detector.errors import InputError


def train(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...", help="COCO files with masks, or folders with an annotations.json."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.npz", help="The model to write.")
    ],
    preset: Annotated[
        str, typer.Option(metavar="NAME|FILE.yaml", help="The training settings.")
    ] = "default",
    backgrounds: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Images without the object.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="The class to learn, if there are several.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="The same seed and data give the same model.")
    ] = 0,
) -> None:
    """Learn an object from labelled images."""
    # LightGBM's threads spin by default, which takes four times as long on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import cv2

    from wiry_detector.data.atomic import replacing
    from wiry_detector.data.model_file import write_model
    from wiry_detector.training import pipeline
    from wiry_detector.training.settings import load_preset
    from wiry_detector.training.training_set import read_training_set

    if output.suffix.lower() != ".npz":  # which also keeps a slip from replacing the labels
        raise InputError(f"{output}: a model's name must end in .npz")
    settings = load_preset(preset)
    examples = read_training_set(data, label, backgrounds or [])
    cv2.setNumThreads(1)  # training shares its scenes among the cores itself
    with replacing(output) as temporary:  # first, so that an unwritable place fails at once
        typer.echo(
            f"Learning {examples.label}: {examples.n_objects} objects, "
            f"{len(examples.images)} images."
        )
        for note in examples.notes:
            typer.echo(note)
        with _progress_bar(pipeline.STEPS) as report:
            model = pipeline.train(examples, settings, seed, report)
        write_model(model, temporary)
    left = model.provenance["summary"]["cells_left"][-1]
    typer.echo(
        f"On held-out scenes the cascade keeps {left['objects']:.0%} of the object's edges "
        f"and {left['clutter']:.1%} of the clutter.\nWrote {output}"
    )


@contextmanager
def _progress_bar(steps: dict[str, int]) -> Iterator[Callable[[str, float], None]]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    with Progress(
        *columns, console=console, refresh_per_second=2, disable=not console.is_terminal
    ) as bar:
        task, started = bar.add_task("", total=sum(steps.values())), {"images"}

        def report(step: str, done: float) -> None:
            before = sum(list(steps.values())[: list(steps).index(step)])
            bar.update(task, description=f"{step:9}", completed=before + done * steps[step])
            if bar.disable and step not in started:  # a log gets a line for each step instead
                started.add(step)
                console.print(f"{before / sum(steps.values()):4.0%} {step}")

        yield report
        bar.update(task, description="done", completed=sum(steps.values()))
