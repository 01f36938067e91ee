"""`wiry detect`."""

from pathlib import Path
from typing import Annotated

import typer

from wiry_detector.cli.options import Heights, Models, Threads, load_detector


def detect(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Images and folders.")],
    models: Models,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A COCO file (.json), a folder for overlays, or one overlay (.jpg, .png).",
            show_default="print the boxes",
        ),
    ] = None,
    min_score: Annotated[float, typer.Option(metavar="S", help="The lowest score to keep.")] = 0.5,
    heights: Heights = None,
    threads: Threads = 1,
) -> None:
    """Find objects in images."""
    from wiry_detector.data.images import find_images, read_image
    from wiry_detector.data.outputs import open_output

    detector = load_detector(models, threads, heights, min_score)
    paths = find_images(inputs, skip=Path(output) if output else None)
    n_found = 0
    with open_output(output, paths, detector.labels) as write:
        for path in paths:
            image = read_image(path)
            detections = detector.detect(image)
            write(path, image, detections)
            n_found += len(detections)
    written = f"; wrote {output}" if output else ""
    typer.echo(f"Images: {len(paths)}; objects found: {n_found}{written}", err=True)
