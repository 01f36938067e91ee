"""An evaluation, for a terminal or a CI log."""

from collections.abc import Iterable, Iterator, Sequence

from wiry_detector.datasets.coco import Entry
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.evaluation.comparison import Comparison
from wiry_detector.evaluation.evaluator import Evaluator
from wiry_detector.evaluation.figures import FIGURES
from wiry_detector.evaluation.metrics.by_class import CLASS_FIGURES
from wiry_detector.evaluation.metrics.points import PartRecord
from wiry_detector.evaluation.metrics.tracks import TrackRecord
from wiry_detector.evaluation.result import Evaluation, counted
from wiry_detector.util.tables import columns, number, printable

MOST_SPANS, MOST_TRACKS, MOST_IMAGES = 10, 20, 5
NO_BOX, NO_OBJECT = "(missed)", "(nothing)"
ROC_SCORES = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
PART_HEADS = ("Part", "Points", "Found", "Share", "False", "Error (px)")
TRACK_HEADS = (
    "Track",
    "Seen (s)",
    "Frames",
    "Best score",
    "First sight (m)",
    "Confirmed (m)",
    "Nearest (m)",
    "Longest dropout (s)",
)


def describe(evaluation: Evaluation) -> str:
    evaluators = evaluation.evaluators
    source = " ".join(filter(None, (evaluation.data, evaluation.topic)))
    heading = f"{source}: {evaluation.extent}; scores from {evaluators[0].min_score:g} up"
    if evaluators[0].points.n_images:
        heading += f"; found means within {evaluators[0].points.within:g} px"
    sections = [printable(heading), _figures(evaluators), _by_class(evaluators)]
    for evaluator in evaluators:
        if evaluator.points.n_images:
            rows = [PART_HEADS, *map(part_row, evaluator.points.by_part.values())]
            sections.append(_table(f"{evaluator.name} by part", rows))
        if evaluator.boxes.n_images:
            sections.append(_confusion(evaluator))
        if evaluation.is_recording:
            sections += [_over_time(evaluator), *_tracks(evaluator)]
        elif evaluator.has_only_image_labels and evaluator.presence.has_both_kinds:
            sections.append(_roc(evaluator))
    sections += map(_comparison, evaluation.comparisons)
    sections.append("\n".join(map(printable, evaluation.remarks())))
    return "\n\n".join(filter(None, sections))


def part_row(record: PartRecord) -> list[str]:
    forms = "s", "d", "d", ".2f", "d", ".1f"
    return list(map(number, record.as_data().values(), forms))


def figures_by_class(evaluators: Sequence[Evaluator]) -> dict[str, dict[int, Entry]]:
    """Of each class, by the number of each model that is judged on it."""
    classes: dict[str, dict[int, Entry]] = {}
    spellings: dict[str, str] = {}
    for model, evaluator in enumerate(evaluators):
        for own in evaluator.class_figures:
            label = spellings.setdefault(fold(own["label"]), own["label"])
            classes.setdefault(label, {})[model] = own
    return classes


def comparison_summary(comparison: Comparison) -> list[str]:
    images, changes = counted(comparison.n_images, "image"), comparison.changes
    boxes = "{added:,} added, {removed:,} removed.".format_map(changes)
    if not comparison.has_labels:
        return [f"They differ in {comparison.verdicts.total():,} of {images}.", f"Boxes: {boxes}"]
    verdicts = "{better:,} better, {worse:,} worse, {different:,} just different"
    return [
        f"Of {images}: {verdicts.format_map(comparison.verdicts)}.",
        "Objects: {gained:,} gained, {lost:,} lost.".format_map(changes) + f" False boxes: {boxes}",
    ]


def track_row(track: TrackRecord, labels: dict[int, str]) -> list[str]:
    confirmed = "yes" if track.confirmed_distance is None else number(track.confirmed_distance)
    dropout = "none"
    if track.longest_dropout_at is not None:
        dropout = f"{track.longest_dropout:.2f} at {track.longest_dropout_at:.1f}"
    return [
        f"{track.id} {labels.get(track.id, '')}".strip(),
        f"{track.first_seen:.1f}-{track.last_seen:.1f}",
        str(track.frames),
        number(track.best_score),
        number(track.first_distance),
        "no" if track.confirmed_at is None else confirmed,
        number(track.nearest),
        dropout,
    ]


def _figures(evaluators: Sequence[Evaluator]) -> str:
    rows = [["", *(evaluator.name for evaluator in evaluators)]]
    if evaluators[0].points.n_images:
        rows.append(["points", *(str(evaluator.points.n_points) for evaluator in evaluators)])
    elif evaluators[0].classes:
        rows.append(["class", *map(_classes, evaluators)])
        rows.append(["objects", *(str(len(evaluator.boxes.heights)) for evaluator in evaluators)])
    meanings = [""] * len(rows)
    for name, figure in FIGURES.items():
        if any(name in evaluator.figures for evaluator in evaluators):
            rows.append(
                [name, *(figure.text(evaluator.figures.get(name)) for evaluator in evaluators)]
            )
            meanings.append(figure.meaning)
    lines = zip(columns(rows).split("\n"), meanings, strict=False)
    return "\n".join(f"{line}   {meaning}".rstrip() for line, meaning in lines)


def _table(title: str, rows: Iterable[Sequence[object]], n_left: int = 1) -> str:
    return f"{printable(title)}\n{columns(rows, n_left)}"


def _by_class(evaluators: Sequence[Evaluator]) -> str:
    rows = [["Class", "Model", "Objects", *(FIGURES[name].title for name in CLASS_FIGURES)]]
    classes = figures_by_class(evaluators)
    for label, by_model in classes.items():
        for place, (model, own) in enumerate(by_model.items()):
            measured = (FIGURES[name].text(own[name]) for name in CLASS_FIGURES)
            rows.append(["" if place else label, evaluators[model].name, own["objects"], *measured])
    if len(classes) < 2:
        return ""
    if len(evaluators) > 1:
        return _table("By class", rows, n_left=2)
    return _table(f"{evaluators[0].name} by class", ([row[0], *row[2:]] for row in rows))


def _confusion(evaluator: Evaluator) -> str:
    matrix = evaluator.confusion
    rows = [["Labelled as", *(name or NO_BOX for name in matrix.columns)]]
    for row in matrix.rows:
        counts = (number(matrix.count(row, column), "d") for column in matrix.columns)
        rows.append([row or NO_OBJECT, *counts])
    return _table(f"What {evaluator.name} takes for what", rows)


def _comparison(comparison: Comparison) -> str:
    first, other, classes = comparison.first.name, comparison.other.name, comparison.classes
    lines = [f"{other} against {first}, on {', '.join(classes)}", *comparison_summary(comparison)]
    lines += [
        f"  {one.verdict} in {one.name}: {comparison.describe(one.changes)}"
        for one in comparison.images[:MOST_IMAGES]
    ]
    if (rest := comparison.verdicts.total() - MOST_IMAGES) > 0:
        lines.append(f"  and {rest:,} more; see --report or --json")
    return "\n".join(map(printable, lines))


def _classes(evaluator: Evaluator) -> str:
    count = len(evaluator.by_class)
    return f"{count} classes" if count > 1 else " + ".join(evaluator.classes)


def _roc(evaluator: Evaluator) -> str:
    scores, found, false = zip(*map(evaluator.presence.at, ROC_SCORES), strict=True)
    rows = [
        ["--min-score", *scores],
        ["images_found", *(number(share, ".3f") for share in found)],
        ["false_alarms", *(number(share, ".3f") for share in false)],
    ]
    return _table(f"{evaluator.name} along its ROC curve", rows)


def _over_time(evaluator: Evaluator) -> str:
    rows = [
        [
            f"{span.start:.1f}-{span.end:.1f}",
            span.frames,
            span.frames_with_detections,
            span.detections,
            number(span.best_score),
            number(span.nearest),
        ]
        for span in evaluator.timeline.merged(MOST_SPANS)
    ]
    heads = ["Seconds", "Frames", "With any", "Detections", "Best score", "Nearest (m)"]
    return _table(f"{evaluator.name} over time", [heads, *rows])


def _tracks(evaluator: Evaluator) -> Iterator[str]:
    if evaluator.tracks and (shown := evaluator.tracks.longest(MOST_TRACKS)):
        rest = len(evaluator.tracks.records) - len(shown)
        more = f"\nand {counted(rest, 'lesser track')}; --json lists them all" if rest else ""
        yield (
            columns([TRACK_HEADS, *(track_row(one, evaluator.track_labels) for one in shown)])
            + more
        )
