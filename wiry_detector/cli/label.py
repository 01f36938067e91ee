"""`wiry label`."""

from pathlib import Path
from typing import Annotated

import typer


def label(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="Labels with boxes, in any format, or their folder."),
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="MASKS.json", help="The COCO file; sheets go beside it."
        ),
    ],
    label: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The class to keep.", show_default="all of them"),
    ] = None,
    sam: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="The SAM model: a hub name or a folder.")
    ] = "facebook/sam-vit-base",
) -> None:
    """Turn boxes into masks with SAM, and draw a contact sheet to check them by."""
    from wiry_detector.cli import progress
    from wiry_detector.labelling.job import plan
    from wiry_detector.labelling.sam import Sam

    job = plan(data, label, output)
    for note in [*job.notes, f"Boxes to outline: {job.n_boxes}."]:
        typer.echo(note)
    with progress.bar("Outlining", job.n_boxes) as update:
        n_doubtful = job.run(lambda: Sam(sam), sam, lambda: update(advance=1))
    sheets = ", ".join(map(str, job.sheets))
    typer.echo(
        f"Wrote {output}\nCheck the masks in {sheets}; doubtful ones come first: {n_doubtful}."
    )
