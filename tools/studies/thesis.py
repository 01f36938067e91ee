"""The tables of docs/experiments/thesis.md. Arguments name the steps to run."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from matplotlib.figure import Figure

from tools.measuring import report
from tools.settings import ROOT, data
from tools.studies.baseline import onnx_baseline
from tools.studies.thesis_models import HEIGHTS, measure, tested, trained
from tools.studies.trained import run_steps, training_cost
from wiry_detector import Detector
from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.evaluation.timing import load_frames, time_in_turn
from wiry_detector.inspection.thesis.inspector import ThesisInspector
from wiry_detector.methods.thesis.engine import FilteredLevel
from wiry_detector.methods.thesis.trees import Tree
from wiry_detector.training.augmentation.examples import load_example

PRESETS = ("edge_probes", "edge_operators", "aggregation_sensitive")
SMALLER = "scenes: 500, cells: 40000"  # for the many comparisons of edge probes
SIGMAS = ("sigma: 3, rings: 26, rings_a_step: 2", "", "sigma: 5, rings: 16", "sigma: 6, rings: 13")
CHOICES = (
    "",
    "keep: 0.98",
    "criterion: cost",
    "criterion: area",
    "criterion: cost, holdout_balance: balanced, miss_cost: 0.9",
    "growing_balance: natural",
    "phases_an_aperture: 4, rings: 8, min_gain: 0",
    "probes: 15",
    "recompute: false",
    "edge_prominence: 0",
    "composites: 0",
    "probe_centres: climbed",
    "aggregator: mask",
    "box_criterion: fixed_rate",
)
OPERATOR_CHOICES = (
    ("edge_operators", ""),
    ("edge_operators", "probes: 5, signed: true, miss_cost: 0.99"),
    ("aggregation_sensitive", ""),
    ("aggregation_sensitive", "criterion: fixed_rate"),
)
HEADS = ["Phases", "Object", "Clutter", "Found", "False", "AP50"]


def print_table(title: str, rows: Iterable[list]) -> None:
    print(f"\n{title}", flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def at_own_size(name: str, preset: str, changes: str = "") -> dict:
    return tested(trained(name, preset, changes), f"{name}/test", HEIGHTS[name])


def edges_kept(figures: dict) -> list[str]:
    return [f"{figures[key]:.1%}" for key in ("object_edges_kept", "clutter_edges_kept")]


def summary(figures: dict) -> list:
    boxes = f"{figures['recall_75']:.0%}", f"{figures['false_boxes_75']:.2f}"
    return [figures["phases"], *edges_kept(figures), *boxes, f"{figures['ap50']:.2f}"]


def methods() -> None:
    def rows() -> Iterator[list]:
        yield ["Preset", "Set", *HEADS, "AP50, all sizes", "Recall, false there", "Outline F"]
        for preset in PRESETS:
            for name in HEIGHTS:
                own = at_own_size(name, preset)
                wide = tested(trained(name, preset), f"{name}/test", None)
                at_half = "{recall:.2f}, {false_boxes:.2f}".format(**wide)
                more = f"{wide['ap50']:.2f}", at_half, f"{own['outline_f']:.2f}"
                yield [preset, name, *summary(own), *more]

    print_table("Table 5.1", rows())
    ladder = at_own_size("ladder", "edge_probes")
    report("edge_probes, ladder: object edges kept", ladder["object_edges_kept"])
    report("edge_probes, ladder: clutter kept", ladder["clutter_edges_kept"])
    for preset in PRESETS:
        report(f"{preset}, ladder: AP50", at_own_size("ladder", preset)["ap50"])
        costs = [training_cost(trained(name, preset)) for name in HEIGHTS]
        report(f"{preset}: CPU minutes", max(c["cpu_minutes"] for c in costs))
        report(f"{preset}: peak GB", max(c["gigabytes"] for c in costs))
    draw_curves()


def draw_curves() -> None:
    figure = Figure((9, 3.1), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3, sharey=True), HEIGHTS, strict=True):
        for preset in PRESETS:
            objects, clutter = at_own_size(name, preset)["curve"]
            axes.plot([1, *clutter], [1, *objects], ".-", label=preset)
        axes.set(title=name, xlabel="Clutter kept", xlim=(0, 1.02), ylim=(0.3, 1.02))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Object kept")
    figure.axes[0].legend(loc="lower right")
    figure.savefig(ROOT / "docs" / "experiments" / "thesis-curves.png", dpi=90)


def in_known_rooms(name: str) -> Iterator[tuple[np.ndarray, LabelledImage]]:
    """The test's objects, moved into the training images with their own objects painted out."""
    pairs = zip(*(read_labels(data(name, part)) for part in ("test", "train")), strict=False)
    for image, other in pairs:
        room, pixels = load_example(other).background.pixels.copy(), image.read()
        for annotation in image.annotations:
            mask = annotation.mask(image.shape) > 0
            room[mask] = pixels[mask]
        yield room, image


def edges() -> None:
    def rows() -> Iterator[list]:
        yield ["Set", "Known rooms: object", "clutter", "Other rooms: object", "clutter"]
        for name, heights in HEIGHTS.items():
            known = measure(trained(name, "edge_probes"), in_known_rooms(name), heights)
            yield [name, *edges_kept(known), *edges_kept(at_own_size(name, "edge_probes"))]

    print_table("Tables 3.2 and 3.3", rows())


def on_ladder(choices: Iterable[str]) -> Iterator[list]:
    yield ["Changes", *HEADS]
    for changes in choices:
        yield [changes, *summary(at_own_size("ladder", "edge_probes", f"{SMALLER}, {changes}"))]


def sigmas() -> None:
    print_table("Table 3.4", on_ladder(SIGMAS))


def choices() -> None:
    print_table("Choices for edge probes", on_ladder(CHOICES))


def operators() -> None:
    rows = ([*choice, *summary(at_own_size("stool", *choice))] for choice in OPERATOR_CHOICES)
    print_table("Choices for edge operators", chain([["Preset", "Changes", *HEADS]], rows))


def paths(tree: Tree, numbers: dict[tuple, int]) -> np.ndarray:
    """bool (nodes, all probes): those that are read on the way to each node."""
    read = np.zeros((len(tree.children), len(numbers)), bool)
    for node in np.flatnonzero(tree.children):
        children = slice(tree.children[node], tree.children[node] + 2)
        read[children] = read[node]
        read[children, numbers[tuple(tree.probes[node])]] = True
    return read


def distinct_probes(name: str) -> tuple[np.ndarray, int]:
    """How many each edge pixel of the test images needs, and how many the model has."""
    detector = Detector.load(trained(name, "edge_probes"), heights=HEIGHTS[name])
    inspector, phases = ThesisInspector(detector), detector.models[0].cascade.phases
    used = np.vstack([phase.tree.probes[phase.tree.children > 0] for phase in phases])
    numbers = {tuple(probe): n for n, probe in enumerate(np.unique(used, axis=0))}
    on_paths = [np.packbits(paths(phase.tree, numbers), axis=1) for phase in phases]

    def count(level: FilteredLevel) -> np.ndarray:
        cells = level.state.cells.copy()
        pixels, read = level.state.alive[cells], np.zeros((len(cells), on_paths[0].shape[1]), "u1")
        for phase, own in zip(phases, on_paths, strict=True):
            read[cells.searchsorted(level.state.cells)] |= own[level.leaves(phase.tree)]
            level.run_phase(phase)
        return np.repeat(np.unpackbits(read, axis=1).sum(axis=1), pixels)

    frames = load_frames(data(name, "test"))
    counts = [count(level) for frame in frames for level, _ in inspector.levels(frame)]
    return np.concatenate(counts), len(numbers)


def probes() -> None:
    def rows() -> Iterator[list]:
        yield ["Set", "In the trees", "10 or fewer", "50 or fewer", "Median", "95% need at most"]
        for name in HEIGHTS:
            counts, total = distinct_probes(name)
            shares = (f"{np.mean(counts <= most):.0%}" for most in (10, 50))
            yield [name, total, *shares, *np.percentile(counts, (50, 95)).astype(int)]

    print_table("Probes for each edge pixel (3.6.5)", rows())


def speed() -> None:
    frames = load_frames(data("ladder", "test"))[:30]
    for preset in PRESETS:
        for size, heights in (("its own size", HEIGHTS["ladder"]), ("all sizes", None)):
            detector = Detector.load(trained("ladder", preset), heights=heights)
            network = onnx_baseline()
            (timing,) = time_in_turn([detector], frames, network)
            report(f"{preset}, {size}: ms", timing.median * 1e3)
            report(f"{preset}, {size}: of the baseline's", timing.median / network.median)


if __name__ == "__main__":
    run_steps(methods, edges, sigmas, probes, choices, operators, speed=speed)
