"""`wiry frames`."""

from pathlib import Path
from typing import Annotated

import typer

from wiry_detector.cli.options import HeightRange, ImageTopic, MinScore, Params, ParamsFile
from wiry_detector.errors import InputError

_REASONS = {
    "before": "before the given times",
    "gap": "in gaps of tracks",
    "unsure": "unsure",
    "varied": "varied",
}


def frames(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT", help="Bags, videos, or folders of them.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="A folder of its own.")
    ],
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            "-m",
            metavar="MODEL",
            help="Also select by this model's uncertain scores and track gaps, "
            "and write its predictions; may repeat.",
        ),
    ] = None,
    count: Annotated[
        int,
        typer.Option(
            "--count", "-n", metavar="N", min=0, max=10_000, help="Total number of frames."
        ),
    ] = 50,
    before: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TIME",
            help="Take two frames a second before this stamp, +SECONDS, M:S or date; may repeat.",
        ),
    ] = None,
    seconds: Annotated[
        float,
        typer.Option(
            metavar="S", min=0.01, max=3600, help="Length of the window of --before, in seconds."
        ),
    ] = 3.0,
    min_score: MinScore = None,
    heights: HeightRange = None,
    topic: ImageTopic = None,
    params_file: ParamsFile = None,
    params: Params = None,
) -> None:
    """Extract the frames most worth labelling from bags and videos."""
    from wiry_detector.cli.recordings import progress_bar, say
    from wiry_detector.io.recordings.opening import find_recordings
    from wiry_detector.io.recordings.recording import Topics
    from wiry_detector.methods.registry import method_of
    from wiry_detector.replay.frame_extraction import FrameExtractor, parse_event_time
    from wiry_detector.replay.job import load_config
    from wiry_detector.replay.parameters import for_one_camera, read_settings

    events = [parse_event_time(text) for text in before or ()]
    settings = read_settings(params_file, params, min_score=min_score, heights=heights)
    settings = for_one_camera(settings, topic)
    config = load_config(models or [], settings, Topics(topic, "", "", ""), None)
    if not (recordings := find_recordings(inputs)):
        raise InputError(f"{inputs[0]}: holds no bag or video")
    extractor = FrameExtractor(recordings, config, output)
    with progress_bar() as progress:
        reasons = extractor.select(count, events, seconds, progress)
    counts = extractor.write(reasons)
    kinds = ", ".join(
        f"{counts[reason]} {text}" for reason, text in _REASONS.items() if counts[reason]
    )
    say(f"Wrote {len(reasons)} frames to {output / 'images'}: {kinds}.")
    if len(reasons) < count:
        say("The other frames look like these, or are blank.")
    if any(method_of(model).finds_keypoints for model in config.models):
        say("The guesses are boxes. To learn parts from these frames, click their points.")
    elif models:
        say(f"{output / 'annotations.json'} holds guesses; correct them before training.")
    extractor.faults.raise_any()
