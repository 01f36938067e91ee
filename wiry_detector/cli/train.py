"""`wiry train`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from wiry_detector.cli import teaching
from wiry_detector.errors import InputError

POOR_RECALL, MANY_FALSE_BOXES = 0.6, 0.5


def train(
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA...",
            help="Labelled images (COCO, labelme, YOLO, VOC, masks), meshes (OBJ, STL, PLY, GLB) "
            "or cut-outs with alpha.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.npz", help="The model to write.")
    ],
    preset: Annotated[
        str, typer.Option(metavar="NAME|FILE.yaml", help="The training settings.")
    ] = "default",
    backgrounds: teaching.Backgrounds = None,
    topic: teaching.BackgroundTopic = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The class to learn; for a mesh, what to call it."),
    ] = None,
    seed: teaching.Seed = 0,
    up: teaching.Up = "y",
    camera_height: teaching.CameraHeight = None,
    object_height: teaching.ObjectHeight = None,
) -> None:
    """Learn an object from labelled images, a mesh or cut-outs."""
    # LightGBM's threads spin by default, which takes four times as long on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import cv2

    from wiry_detector.data.atomic import replacing
    from wiry_detector.data.model_file import write_model
    from wiry_detector.training import pipeline
    from wiry_detector.training.inputs import read_inputs
    from wiry_detector.training.settings import load_preset
    from wiry_detector.training.stock import Stance

    if output.suffix.lower() != ".npz":  # which also keeps a slip from replacing the labels
        raise InputError(f"{output}: a model's name must end in .npz")
    settings, stance = load_preset(preset), Stance(up, object_height, camera_height)
    examples, stock = read_inputs(data, label, output.stem, backgrounds or [], topic, stance)
    cv2.setNumThreads(1)  # training shares its scenes among the cores itself
    with replacing(output) as temporary:  # first, so that an unwritable place fails at once
        typer.echo(f"Learning {examples.label}.")
        for note in [*(stock.notes if stock else []), *examples.notes]:
            typer.echo(note)
        with teaching.progress_bar(pipeline.steps_for(examples)) as report:
            model = pipeline.train(examples, settings, seed, report, stock)
        write_model(model, temporary)
    for line in _closing_words(model.provenance["summary"]["held_out"]):
        typer.echo(line)
    typer.echo(f"Wrote {output}")


def _closing_words(verdict: dict[str, Any]) -> list[str]:
    images = (
        "held-out backgrounds and renders over them" if verdict["rendered"] else "held-out images"
    )
    lines = [
        f"On {verdict['images']} {images}: recall {verdict['recall']:.2f} of {verdict['objects']} "
        f"objects, {verdict['false_boxes']:.2f} false boxes an image."
    ]
    if verdict["rendered"]:
        lines.append("Renders are not photos: try the model on a few real ones.")
    elif verdict["recall"] < POOR_RECALL:
        lines.append("It misses many. Add images of the views that `wiry evaluate --report` shows.")
    if verdict["false_boxes"] > MANY_FALSE_BOXES:
        lines.append("It has many false boxes. Label every instance, and add --backgrounds.")
    return lines
