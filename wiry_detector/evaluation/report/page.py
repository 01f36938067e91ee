"""Fills the report's template."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from wiry_detector.datasets.labels.folders import fold
from wiry_detector.evaluation import text
from wiry_detector.evaluation.evaluator import Evaluator
from wiry_detector.evaluation.figures import DECIMALS, FIGURES, GROUPS, Figure
from wiry_detector.evaluation.metrics.by_class import CLASS_FIGURES
from wiry_detector.evaluation.report import plots
from wiry_detector.evaluation.report.plan import plan_svg
from wiry_detector.evaluation.report.timeline import MOST_TRACKS, timeline_svg
from wiry_detector.evaluation.result import THRESHOLDS, Evaluation, counted

# The first four of these that were measured head the page.
HEADLINES = (
    "points_found",
    "false_parts",
    "point_error",
    "points_placed",
    "ap50",
    "recall",
    "false_boxes",
    "outline_f",
    "confirmed_tracks",
    "nearest_first_sight",
    "longest_dropout",
    "roc_area",
    "equal_error_rate",
    "images_found",
    "false_alarms",
    "frames_with_detections",
    "detections",
    "detections_per_frame",
    "precision",
    "clutter_edges_kept",
)
PLOTS: dict[plots.Plot, tuple[str, str]] = {
    plots.precision_recall: (
        "Precision and recall",
        "At IoU 0.5, as the score threshold falls. The dot is the threshold in use.",
    ),
    plots.recall_by_size: ("Recall by object size", "Small usually means far away."),
    plots.found_against_false: (
        "Found objects against false boxes",
        "A box is right if it covers 75% of an object's. The dot is the threshold in use.",
    ),
    plots.points_against_false: (
        "Found points against false parts",
        "As the score threshold falls. The dot is the threshold in use.",
    ),
    plots.points_by_distance: (
        "How near the finds are",
        "The share of all points that are found within a distance.",
    ),
    plots.false_by_score: ("False boxes by threshold", "The dot is the threshold in use."),
    plots.presence_roc: (
        "Presence ROC",
        "Each image is judged by its best score. The dot is the threshold in use, and the errors "
        "are equal on the dashed line.",
    ),
    plots.cascade_roc: (
        "Cascade ROC",
        "The edges left after each numbered phase. Top left is best.",
    ),
    plots.clutter_by_phase: (
        "Clutter left by the cascade",
        "The cascade ROC's other axis, the object's edges, needs labelled masks.",
    ),
}


class Cell(NamedTuple):
    text: str
    best: bool


class ClassRow(NamedTuple):
    model: int
    objects: int
    cells: Sequence[Cell]


def write_report(path: Path, evaluation: Evaluation) -> None:
    evaluators = evaluation.evaluators
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"embedded": _embedded, "counted": counted, "track_row": text.track_row}
    templates.filters |= {"part_row": text.part_row, "comparison_summary": text.comparison_summary}
    measured = [
        name for name in FIGURES if any(name in evaluator.figures for evaluator in evaluators)
    ]
    page = templates.get_template("page.html").render(
        evaluation=evaluation,
        title=_title(evaluation.data),
        evaluators=evaluators,
        colours=[plots.colour(number) for number in range(len(evaluators))],
        cells={name: _overall_cells(FIGURES[name], evaluators) for name in measured},
        headlines=[FIGURES[name] for name in HEADLINES if name in measured][:4],
        groups={title: [f for f in own if f.name in measured] for title, own in GROUPS.items()},
        plots=[(*PLOTS[plot], plots.plot_svg(plot, evaluators)) for plot in _plots(measured)],
        thresholds=THRESHOLDS,
        timelines=[
            timeline_svg(evaluator, plots.colour(n)) for n, evaluator in enumerate(evaluators)
        ],
        plans=[plan_svg(one.plan) if one.plan.waypoints else None for one in evaluators],
        track_heads=text.TRACK_HEADS,
        class_figures=[FIGURES[name] for name in CLASS_FIGURES],
        classes=_class_rows(evaluators),
        no_box=text.NO_BOX,
        no_object=text.NO_OBJECT,
        part_heads=text.PART_HEADS,
        most_tracks=MOST_TRACKS,
    )
    path.write_text(page, "utf-8", "backslashreplace")  # a file's name need not be Unicode


def _title(data: str) -> str:
    """The end of a path, of which the last part alone is often just `test`."""
    return "/".join(Path(data).parts[-2:]).lstrip("/") or Path(data).absolute().name


def _plots(measured: Sequence[str]) -> Iterator[plots.Plot]:
    if "recall" in measured:
        yield from (plots.precision_recall, plots.recall_by_size, plots.found_against_false)
    elif "false_boxes" in measured:
        yield plots.false_by_score
    if "points_found" in measured:
        yield from (plots.points_against_false, plots.points_by_distance)
    if "roc_area" in measured:
        yield plots.presence_roc
    if "clutter_edges_kept" in measured:
        yield plots.cascade_roc if "object_edges_kept" in measured else plots.clutter_by_phase


def _overall_cells(figure: Figure, evaluators: Sequence[Evaluator]) -> list[Cell]:
    """Only models that seek the same thing have a best."""
    sought = {frozenset(map(fold, one.classes or one.detector.labels)) for one in evaluators}
    return _cells(figure, [one.figures.get(figure.name) for one in evaluators], len(sought) == 1)


def _class_rows(evaluators: Sequence[Evaluator]) -> dict[str, list[ClassRow]]:
    rows = {}
    for label, by_model in text.figures_by_class(evaluators).items():
        entries = by_model.values()
        columns = (_cells(FIGURES[name], [own[name] for own in entries]) for name in CLASS_FIGURES)
        objects = (own["objects"] for own in entries)
        rows[label] = list(map(ClassRow, by_model, objects, zip(*columns, strict=True)))
    return rows


def _cells(figure: Figure, values: Sequence[float | None], comparable: bool = True) -> list[Cell]:
    """There is a best only where they differ as they are shown."""
    signed = [None if one is None else round(one, DECIMALS) * figure.better for one in values]
    known = {one for one in signed if one is not None}
    has_best = comparable and len(known) > 1
    return [
        Cell(figure.text(value), has_best and own == max(known))
        for value, own in zip(values, signed, strict=True)
    ]


def _embedded(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
