"""The report's plots, as SVG. No name of a user's is drawn: the page's own text gives those."""

import io
from collections.abc import Callable, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from wiry_detector.datasets.scoring import OperatingPoint, ThresholdSweep
from wiry_detector.evaluation.evaluator import Evaluator

COLOURS = ("#1f6fd0", "#c06a00", "#0b8f7a", "#b5378f", "#5b4bc4", "#59636e")
INK, FAINT = "#3b4451", "#e6e9ee"
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "wiry",  # so that the same result gives the same file
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": "#aab2bd",
    "axes.labelcolor": INK,
    "xtick.color": INK,
    "ytick.color": INK,
    "grid.color": FAINT,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
Plot = Callable[[Axes, Sequence[Evaluator]], None]


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def svg(draw: Callable[[Figure], None], inches: tuple[float, float]) -> bytes:
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure, file = Figure(inches), io.BytesIO()
        draw(figure)
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
    return file.getvalue()


def plot_svg(plot: Plot, evaluators: Sequence[Evaluator]) -> bytes:
    return svg(lambda figure: plot(figure.subplots(), evaluators), (5.4, 3.4))


def precision_recall(axes: Axes, evaluators: Sequence[Evaluator]) -> None:
    for number, evaluator in enumerate(evaluators):
        sweep = evaluator.boxes.by_iou
        start = [point._replace(recall=0) for point in sweep.curve()[:1]]
        _draw_sweep(axes, sweep, start, evaluator.min_score, number, "recall", "precision")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.04))
    _in_percent(axes, "xy")


def found_against_false(axes: Axes, evaluators: Sequence[Evaluator]) -> None:
    _recall_against_false(axes, evaluators, lambda evaluator: evaluator.boxes.by_cover)
    axes.set(xlabel="False boxes an image", ylabel="Objects found")


def points_against_false(axes: Axes, evaluators: Sequence[Evaluator]) -> None:
    _recall_against_false(axes, evaluators, lambda evaluator: evaluator.points.sweep)
    axes.set(xlabel="False parts an image", ylabel="Points found")


def _recall_against_false(
    axes: Axes, evaluators: Sequence[Evaluator], sweep_of: Callable[[Evaluator], ThresholdSweep]
) -> None:
    for number, evaluator in enumerate(evaluators):
        sweep, start = sweep_of(evaluator), [OperatingPoint(1, 0, 1, 0)]
        _draw_sweep(axes, sweep, start, evaluator.min_score, number, "false_boxes", "recall")
    right = max(axes.get_xlim()[1], 0.1)
    axes.set(xlim=(-0.02 * right, right), ylim=(0, 1.04))
    _in_percent(axes, "y")


def points_by_distance(axes: Axes, evaluators: Sequence[Evaluator]) -> None:
    distances = np.linspace(0, evaluators[0].points.within, 101)
    for number, evaluator in enumerate(evaluators):
        errors = sorted(e for record in evaluator.points.by_part.values() for e in record.errors)
        shares = np.searchsorted(errors, distances, "right") / max(evaluator.points.n_points, 1)
        axes.plot(distances, shares, color=colour(number), lw=_line_width(number))
    axes.set(xlabel="Distance (px)", ylabel="Points found", xlim=distances[[0, -1]], ylim=(0, 1.04))
    _in_percent(axes, "y")


def false_by_score(axes: Axes, evaluators: Sequence[Evaluator]) -> None:
    for number, evaluator in enumerate(evaluators):
        sweep, start = evaluator.boxes.by_iou, [OperatingPoint(1, 0, 1, 0)]
        _draw_sweep(axes, sweep, start, evaluator.min_score, number, "score", "false_boxes")
    top = max(axes.get_ylim()[1], 0.1)
    axes.set(xlabel="Lowest score accepted", ylabel="False boxes an image")
    axes.set(xlim=(0, 1), ylim=(-0.02 * top, top))


def presence_roc(axes: Axes, evaluators: Sequence[Evaluator]) -> None:
    axes.plot([0, 1], [1, 0], "--", color=INK, lw=0.6)
    for number, evaluator in enumerate(evaluators):
        if evaluator.presence.has_both_kinds:
            roc, chosen = evaluator.presence.roc(), evaluator.presence.at(evaluator.min_score)
            width = _line_width(number)
            axes.plot(roc.false_alarms, roc.images_found, color=colour(number), lw=width)
            _mark(axes, chosen.false_alarms, chosen.images_found, number)
    axes.set(xlabel="False alarms", ylabel="Images found", xlim=(-0.02, 1.02), ylim=(0, 1.04))
    _in_percent(axes, "xy")


def cascade_roc(axes: Axes, evaluators: Sequence[Evaluator]) -> None:
    lowest = 1.0
    for number, evaluator in enumerate(evaluators):
        objects, clutter = evaluator.edges_kept()
        if objects and clutter:
            axes.plot([1, *clutter], [1, *objects], color=colour(number), lw=_line_width(number))
            _number_points(axes, clutter, objects, number)
            lowest = min(lowest, objects[-1])
    axes.set(xlabel="Clutter edges kept", ylabel="Object edges kept", xlim=(-0.02, 1.02))
    axes.set(ylim=(max(min(lowest - 0.1, 0.5), -0.04), 1.03))
    _in_percent(axes, "xy")


def clutter_by_phase(axes: Axes, evaluators: Sequence[Evaluator]) -> None:
    for number, evaluator in enumerate(evaluators):
        axes.plot(
            [1, *evaluator.edges_kept()[1]], "o-", color=colour(number), lw=_line_width(number)
        )
    axes.locator_params("x", integer=True)
    axes.set(xlabel="Phases passed", ylabel="Clutter edges kept", ylim=(0, 1.04))
    _in_percent(axes, "y")


def recall_by_size(axes: Axes, evaluators: Sequence[Evaluator]) -> None:
    sizes = [evaluator.boxes.by_size(evaluator.min_score) for evaluator in evaluators]
    ranges = sorted({size[:2] for own in sizes for size in own})
    width, crowded = 0.76 / len(evaluators), len(ranges) * len(evaluators) > 10
    for number, own in enumerate(sizes):
        shift = (number - (len(evaluators) - 1) / 2) * width
        places = [ranges.index(size[:2]) + shift for size in own]
        shares = [size.found / size.objects for size in own]
        bars = axes.bar(places, shares, 0.92 * width, color=colour(number))
        counts = [f"{size.found}/{size.objects}" for size in own]
        axes.bar_label(bars, counts, padding=2, size=7.5, color=INK, rotation=90 * crowded)
    names = [f"{low}-{high - 1}" for low, high in ranges]
    axes.set_xticks(range(len(ranges)), names, rotation=30 * (len(ranges) > 7))
    margin = max(4 - len(ranges), 0) / 2 + 0.6
    axes.set(xlabel="Height of the labelled box (px)", ylabel="Recall", yticks=np.linspace(0, 1, 6))
    axes.set(xlim=(-margin, len(ranges) - 1 + margin), ylim=(0, 1.2 if crowded else 1.1))
    axes.grid(False, axis="x")
    _in_percent(axes, "y")


def _draw_sweep(
    axes: Axes,
    sweep: ThresholdSweep,
    start: list[OperatingPoint],
    min_score: float,
    number: int,
    x: str,
    y: str,
) -> None:
    points, (chosen,) = start + sweep.curve(), sweep.at([min_score])
    xs, ys = ([getattr(point, name) for point in points] for name in (x, y))
    steps = "steps-post" if x == "score" else "default"
    axes.plot(xs, ys, color=colour(number), lw=_line_width(number), drawstyle=steps)
    if y != "precision" or chosen.recall or chosen.false_boxes:
        _mark(axes, getattr(chosen, x), getattr(chosen, y), number)


def _mark(axes: Axes, x: float, y: float, number: int) -> None:
    axes.plot(x, y, "o", ms=8, color=colour(number), mec="white", zorder=3, clip_on=False)


def _line_width(number: int) -> float:
    """The first is wider, so that it shows under an equal one."""
    return 1.2 if number else 2.6


def _number_points(axes: Axes, xs: list[float], ys: list[float], number: int) -> None:
    for phase, (x, y) in enumerate(zip(xs, ys, strict=True), 1):
        disc = {"boxstyle": "circle,pad=0.2", "fc": colour(number), "ec": "white", "lw": 0.6}
        axes.text(x, y, str(phase), color="white", size=7.5, ha="center", va="center", bbox=disc)


def _in_percent(axes: Axes, which: str) -> None:
    for name in which:
        getattr(axes, f"{name}axis").set_major_formatter(PercentFormatter(1, 0))
