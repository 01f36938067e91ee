"""`wiry evaluate`."""

import json
import math
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

from wiry_detector.cli import options
from wiry_detector.errors import MOST_LISTED, InputError

PARTIAL, LIMIT_NOT_MET = 1, 3  # exit statuses; 2 is a wrong command line


def _limit_option(meaning: str) -> OptionInfo:
    return typer.Option(metavar="FIGURE=VALUE", help=f"Exit with 3 if {meaning}; may repeat.")


def evaluate(
    data: Annotated[
        Path,
        typer.Argument(metavar="DATA", help="Labels or keypoints, plain images, a bag or a video."),
    ],
    models: options.Models = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Labels of a recording's frames, or kept apart from DATA."
        ),
    ] = None,
    backgrounds: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR|VIDEO|BAG",
            help="Negative images, for a ROC curve; may repeat. "
            "If DATA has no labels, all its images show the object.",
        ),
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="The class, or part, to find; may repeat.",
            show_default="the model's own, else the only one",
        ),
    ] = None,
    within: Annotated[
        float, typer.Option(metavar="PX", help="Maximum pixel error of a part's keypoint.")
    ] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write plots and galleries too.")
    ] = None,
    fail_under: Annotated[list[str] | None, _limit_option("a metric is lower: ap50=0.9")] = None,
    fail_over: Annotated[list[str] | None, _limit_option("it is higher: false_boxes=0.1")] = None,
    min_score: options.MinScore = None,
    heights: options.HeightRange = None,
    threads: options.OptionalThreads = None,
    topic: options.ImageTopic = None,
    camera_info: options.InfoTopic = None,
    depth: options.DepthTopic = None,
    depth_camera_info: options.DepthInfoTopic = None,
    params_file: options.ParamsFile = None,
    params: options.Params = None,
) -> None:
    """Measure a model's accuracy, or compare several: -m old.npz -m new.npz."""
    from wiry_detector.cli import progress
    from wiry_detector.evaluation.evaluator import Evaluator
    from wiry_detector.evaluation.figures import parse_limits
    from wiry_detector.evaluation.run import EvaluationRun
    from wiry_detector.evaluation.text import describe
    from wiry_detector.io.recordings.recording import Topics
    from wiry_detector.replay.parameters import for_one_camera, read_settings
    from wiry_detector.util.protection import output_file
    from wiry_detector.util.tables import printable

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: a report's name must end in .html")
    if not 0 < within < math.inf:
        raise InputError(f"--within: must be a number of pixels over 0, not {within:g}")
    limits = parse_limits(fail_under or [], fail_over or [])
    chosen = read_settings(
        params_file, params, model=models, min_score=min_score, heights=heights, threads=threads
    )
    chosen = for_one_camera(chosen, topic)
    search = chosen.threads, chosen.search_heights, chosen.min_score
    evaluators = [
        Evaluator(name, options.load_detector([name], *search), report is not None, within)
        for name in dict.fromkeys(chosen.models)
    ]
    topics = Topics(topic, camera_info, depth, depth_camera_info)
    # First, so that an unwritable place fails at once.
    with output_file(report) if report else nullcontext() as temporary:
        run = EvaluationRun(
            evaluators, chosen, label or [], partial(progress.through, "Evaluating")
        )
        result = run.evaluate(data, labels, topics, backgrounds or [])
        result.limits = limits
        if temporary:
            from wiry_detector.evaluation.report.page import write_report

            write_report(temporary, result)

    typer.echo(json.dumps(result.as_data()) if as_json else describe(result))
    messages = [f"Wrote {report}"] if report else []
    messages += [f"wiry: {line}" for line in result.faults[:MOST_LISTED] + result.failures()]
    messages += ["wiry: the result is partial"] * bool(result.faults)
    for message in messages:
        typer.echo(printable(message), err=True)
    if result.faults or result.failures():
        raise typer.Exit(PARTIAL if result.faults else LIMIT_NOT_MET)
