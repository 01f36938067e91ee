"""`wiry inspect`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wiry_detector.cli.options import HeightRange, load_detector
from wiry_detector.errors import InputError
from wiry_detector.util.resources import DEFAULT_MODEL

if TYPE_CHECKING:
    import numpy as np

    from wiry_detector.detector import Detector


def inspect(
    model: Annotated[
        str,
        typer.Argument(metavar="MODEL", help="The shipped model, one of its classes, or a path."),
    ] = DEFAULT_MODEL,
    image: Annotated[
        Path | None, typer.Argument(metavar="IMAGE", help="An image to trace through the model.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE.png",
            help="The picture to write.",
            show_default="IMAGE's name with .inspect.png, in the working folder",
        ),
    ] = None,
    pixel: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="X Y", help="The pixel to trace.", show_default="the highest score"),
    ] = None,
    level: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The level to draw.", show_default="all, or the one that found it"
        ),
    ] = None,
    min_score: Annotated[float, typer.Option(metavar="S", help="Minimum score to draw.")] = 0.5,
    heights: HeightRange = None,
    label: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Which model of a file that holds several.",
            show_default="the one with the highest score in IMAGE, or the first",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Show a model's card and phases, or what each phase does with an image."""
    from wiry_detector.inspection.base import ModelPlotter, common_facts, inspector_for
    from wiry_detector.io.images import SUFFIXES, read_image
    from wiry_detector.methods.model_file import locate_model

    if image is None and Path(model).suffix.lower() in SUFFIXES:
        model, image = DEFAULT_MODEL, Path(model)
    detector = load_detector([model], 1, heights, min_score)
    labels = [one.label for one in detector.models]
    detector = _one_model(detector, label, image)
    if labels[1:]:
        typer.echo(f"The file holds {', '.join(labels)}; --label chooses one.\n", err=as_json)
    inspector = inspector_for(detector)
    facts = common_facts(detector.models[0], locate_model(model)) | inspector.facts()
    if image is None:
        if pixel or heights or level is not None:
            raise InputError("--pixel, --level and --heights need an IMAGE")
        if output:
            if not isinstance(inspector, ModelPlotter):
                raise InputError(f"pictures of a {facts['method']} model need an IMAGE")
            _check_output(output, None)
            _write(output, inspector.plot_model())
        typer.echo(json.dumps(facts) if as_json else inspector.describe(facts))
        return

    frame, output = read_image(image), output or Path(f"{image.stem}.inspect.png")
    _check_output(output, image)
    seen, picture = inspector.inspect_image(frame, pixel, None if level is None else level - 1)
    _write(output, picture)
    facts |= seen
    typer.echo(json.dumps(facts) if as_json else inspector.describe_image(facts))


def _one_model(detector: "Detector", label: str | None, image: Path | None) -> "Detector":
    from wiry_detector.datasets.labels.folders import fold
    from wiry_detector.detector import Detector
    from wiry_detector.io.images import read_image

    models = detector.models
    if label is not None:
        if not (
            models := tuple(
                one for one in models if fold(label) in map(fold, (one.label, *one.labels))
            )
        ):
            labels = ", ".join(one.label for one in detector.models)
            raise InputError(f"--label: the file has no model of {label!r}, only: {labels}")
    elif models[1:] and image and (found := detector.detect(read_image(image))):
        models = tuple(one for one in models if found[0].label in one.labels)
    return Detector(models[:1], 1, detector.heights, detector.min_score)


def _write(output: Path, picture: "np.ndarray") -> None:
    from wiry_detector.io.images import write_overlay
    from wiry_detector.util.protection import output_file

    with output_file(output) as temporary:
        write_overlay(temporary, picture)
    typer.echo(f"Wrote {output}", err=True)


def _check_output(output: Path, image: Path | None) -> None:
    from wiry_detector.io.images import OVERLAY_SUFFIXES
    from wiry_detector.util.protection import check_replaceable

    if output.suffix.lower() not in OVERLAY_SUFFIXES:
        raise InputError(f"{output}: the picture's name must end in .png or .jpg")
    if image and output.resolve() == image.resolve():
        raise InputError(f"{output}: is the input, and the picture would replace it")
    check_replaceable([output])
