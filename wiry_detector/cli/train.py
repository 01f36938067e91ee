"""`wiry train`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from wiry_detector.cli import training_options
from wiry_detector.errors import InputError


def train(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.npz", help="The model to write.")
    ],
    data: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="DATA",
            help="Labelled images (COCO, labelme, Label Studio, YOLO, VOC, masks), "
            "meshes (OBJ, STL, PLY, GLB) or cut-outs with alpha. "
            "Keypoints for parts; plain images for constellation.",
            show_default=False,
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL",
            help="Add the classes to this model, such as indoor, or improve those that it has.",
        ),
    ] = None,
    preset: Annotated[
        str,
        typer.Option(
            metavar="NAME|FILE.yaml",
            help="default; trees, for fine wires; "
            "parts, from clicked points; constellation, from no labels; or the "
            "thesis's edge_probes, edge_operators or aggregation_sensitive.",
        ),
    ] = "default",
    backgrounds: training_options.Backgrounds = None,
    topic: training_options.BackgroundTopic = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A class to learn; may repeat. For a mesh or parts, what to call it.",
            show_default="all",
        ),
    ] = None,
    seed: training_options.Seed = 0,
    up: training_options.Up = None,
    camera_height: training_options.CameraHeight = None,
    object_height: training_options.ObjectHeight = None,
) -> None:
    """Learn objects from labelled images, a mesh, cut-outs, clicked points or two folders."""
    # LightGBM's threads spin by default, which takes four times as long on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import cv2

    from wiry_detector.cli import progress
    from wiry_detector.datasets.labels.folders import fold
    from wiry_detector.methods.base.engine import Model
    from wiry_detector.methods.model_file import write_models
    from wiry_detector.training.base import MeshOptions, TrainingInputs
    from wiry_detector.training.presets import create_trainer, load_preset
    from wiry_detector.util.protection import check_replaceable, output_file

    if output.suffix.lower() != ".npz":
        raise InputError(f"{output}: a model's name must end in .npz")
    check_replaceable([output])
    trainer = create_trainer(load_preset(preset), seed)
    if start and not trainer.extends_models:
        raise InputError(f"--from is not for the {trainer.settings.preset} preset")
    if not (data or start):
        raise InputError("no DATA is given; name the labelled images or the mesh to learn from")
    mesh_options = MeshOptions(up, object_height, camera_height)
    labels = list({fold(name): name.strip() for name in label or [] if name.strip()}.values())
    first = labels[0] if labels else None
    inputs = TrainingInputs(
        data or [], backgrounds or [], topic, first, output.stem, mesh_options, start
    )
    datasets = trainer.prepare_each(inputs, labels) if labels[1:] else [trainer.prepare(inputs)]
    cv2.setNumThreads(1)  # training shares its scenes among the cores itself
    models: list[Model] = []
    with output_file(output) as temporary:  # first, so that an unwritable place fails at once
        for dataset in datasets:
            for line in [f"Learning {dataset.label}.", *dataset.notes]:
                typer.echo(line)
            with progress.by_steps(trainer.steps(dataset)) as report:
                result = trainer.fit(dataset, report)
            models += [*result.earlier, result.model]
            for line in result.summary:
                typer.echo(line)
        write_models(models, temporary)
    typer.echo(f"Wrote {output}")
