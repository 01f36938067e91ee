"""`wiry detect`."""

from pathlib import Path
from typing import Annotated

import typer

from wiry_detector.cli.options import (
    BAGS,
    DepthInfoTopic,
    DepthTopic,
    HeightRange,
    ImageTopic,
    InfoTopic,
    MinScore,
    Models,
    OptionalThreads,
    Params,
    ParamsFile,
)
from wiry_detector.errors import InputError

_FLEET = "Many recordings"


def detect(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT", help="Images, or bags and videos; or their folders."),
    ],
    models: Models = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A COCO file (.json) or a folder. For one image also .jpg or .png; "
            "for one recording also an overlay video (.mp4) or the node's topics (.mcap).",
            show_default="print the boxes",
        ),
    ] = None,
    min_score: MinScore = None,
    heights: HeightRange = None,
    threads: OptionalThreads = None,
    topic: ImageTopic = None,
    camera_info: InfoTopic = None,
    depth: DepthTopic = None,
    depth_camera_info: DepthInfoTopic = None,
    cameras: Annotated[
        str | None,
        typer.Option(
            metavar="NAME,NAME",
            help="Read several cameras into one memory. Each has its topics under its name, "
            "unless the topic options give one for each, with commas.",
            rich_help_panel=BAGS,
        ),
    ] = None,
    params_file: ParamsFile = None,
    params: Params = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Write only this topic to an MCAP, such as detections; may repeat.",
            show_default="all",
            rich_help_panel=BAGS,
        ),
    ] = None,
    file_format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="json|mp4|mcap",
            help="Format of each recording's file in an output folder.",
            show_default="json",
            rich_help_panel=_FLEET,
        ),
    ] = None,
    jobs: Annotated[
        int,
        typer.Option(
            "--jobs", "-j", metavar="N", min=1, help="Parallel processes.", rich_help_panel=_FLEET
        ),
    ] = 1,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.", rich_help_panel=_FLEET),
    ] = None,
) -> None:
    """Find objects in images, bags and videos."""
    from wiry_detector.io.recordings.opening import find_recordings
    from wiry_detector.io.recordings.recording import Topics
    from wiry_detector.replay.parameters import for_one_camera, read_settings

    settings = read_settings(
        params_file,
        params,
        model=models,
        min_score=min_score,
        heights=heights,
        threads=threads,
        cameras=cameras,
    )
    if topic and not cameras and topic.startswith("/") and not set(topic) & set(",{"):
        settings = for_one_camera(settings, topic)
    topics = Topics(topic, camera_info, depth, depth_camera_info)
    parallel = jobs > 1 or scheduler
    if not (recordings := find_recordings(inputs)):
        if parallel or file_format or only or cameras or topics != Topics():
            raise InputError("topics, --format, --jobs and --scheduler are for bags and videos")
        from wiry_detector.cli.images import detect_in_images

        detect_in_images(inputs, settings, output)
        return
    from wiry_detector.cli.recordings import print_recordings, write_recordings
    from wiry_detector.replay.batch import plan_batch
    from wiry_detector.replay.job import load_config

    config = load_config(settings.models, settings, topics, only)
    if output is not None:
        write_recordings(
            plan_batch(recordings, output, file_format), config, jobs, scheduler, output
        )
    elif parallel or file_format:
        raise InputError("--format, --jobs and --scheduler need an output: give -o")
    else:
        print_recordings(recordings, config)
