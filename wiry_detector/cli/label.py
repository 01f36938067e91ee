"""`wiry label`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from wiry_detector.cli.options import BAGS, ImageTopic
from wiry_detector.errors import InputError

_SAM = "facebook/sam-vit-base"
_LEFT_OUT = {
    "duplicate": "near-duplicates",
    "box": "with an unsure box",
    "view": "that may show a new object",
    "damaged": "that do not decode",
}


def label(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="A bag or a video; or labels with boxes, in any format, or their folder.",
        ),
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR|MASKS.json",
            help="For a recording, a folder of its own. Else the COCO file; sheets go beside it.",
        ),
    ],
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The labels of a few of its frames, in any format, or their folder.",
            rich_help_panel=BAGS,
        ),
    ] = None,
    topic: ImageTopic = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The class to keep.", show_default="all of them"),
    ] = None,
    sam: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="The SAM model: a hub name or a folder.")
    ] = _SAM,
) -> None:
    """Carry a few frames' boxes through a recording, or turn a set's boxes into masks with SAM."""
    from wiry_detector.io.recordings.opening import is_recording

    if labels is None and (topic is not None or is_recording(data)):
        raise InputError(
            f"{data}: a recording needs --labels; label a few of the frames that `wiry frames` "
            "extracts, and name their folder"
        )
    if labels is None:
        _outline(data, label, output, sam)
    elif sam != _SAM:
        raise InputError("--sam does not go with --labels: carry the boxes, then label that set")
    else:
        _carry(data, labels, label, output, topic)


def _outline(data: Path, label: str | None, output: Path, sam: str) -> None:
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


def _carry(data: Path, labels: Path, label: str | None, folder: Path, topic: str | None) -> None:
    from wiry_detector.cli.progress import through
    from wiry_detector.io.recordings.opening import find_recordings, open_recording
    from wiry_detector.io.recordings.recording import Topics
    from wiry_detector.labelling.carrying.job import plan

    if len(found := find_recordings([data])) != 1:
        raise InputError(f"{data}: --labels needs one bag or video, and this holds {len(found)}")
    with open_recording(found[0], Topics(topic, "", "", "")) as recording:
        watch = partial(through, total=recording.n_frames)
        job = plan(recording, labels, label, folder, watch)
        for note in job.notes:
            typer.echo(note)
        done = job.run(watch)
    if done.incomplete:
        typer.echo(
            f"Labelled frames that seem to lack a box: {len(done.incomplete)}, such as "
            f"{done.incomplete[0]}. Those with no box at all are left out."
        )
    typer.echo(
        f"Wrote {done.n_given + done.n_carried} frames to {folder}: {done.n_given} as labelled, "
        f"and {done.n_carried} with {done.n_boxes} carried boxes."
    )
    if kinds := [f"{done.left_out[k]} {text}" for k, text in _LEFT_OUT.items() if done.left_out[k]]:
        typer.echo(f"Of the frames near labelled ones, left out: {', '.join(kinds)}.")
    typer.echo(f"Carried boxes are model-labelled. To check them: labelme {folder / 'images'}")
    if faults := recording.faults + ["has frames that do not decode"] * bool(
        done.left_out["damaged"]
    ):
        raise InputError(f"{recording.path}: {'; it '.join(faults)}. The result is partial")
