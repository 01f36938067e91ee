"""A sample of the cells that a cascade learned from, with which later training remembers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from wiry_detector.kernels.int8.graph import Graph
from wiry_detector.kernels.int8.network import Int8Network
from wiry_detector.kernels.int8.runner import Runner
from wiry_detector.methods.learned.model import LearnedCascade

N_CELLS = 3072  # of each level
EMPTY_WEIGHT = 0.002  # how often a cell of plain clutter is drawn, against a sure object's


def split_head(head: Int8Network) -> tuple[Int8Network, Int8Network]:
    """The layers up to the last that reads neighbouring cells, and those that read one cell."""
    graph = head.graph
    cut = max((n for n, one in enumerate(graph.operations, 1) if one.size > 1), default=1)
    rest = _renumbered(graph, cut, -cut, graph.shapes[cut].channels)
    first = Graph(graph.input_channels, graph.operations[:cut], (cut,))
    spatial = Int8Network(first, head.input, head.parameters[:cut])
    return spatial, Int8Network(rest, head.quantisations[cut], head.parameters[cut:])


def join_head(spatial: Int8Network, pointwise: Int8Network) -> Int8Network:
    first = spatial.graph
    rest = _renumbered(pointwise.graph, 0, len(first.operations), first.input_channels)
    graph = replace(rest, operations=first.operations + rest.operations)
    return Int8Network(graph, spatial.input, spatial.parameters + pointwise.parameters)


def _renumbered(graph: Graph, start: int, shift: int, input_channels: int) -> Graph:
    operations = (
        one._replace(sources=tuple(n + shift for n in one.sources))
        for one in graph.operations[start:]
    )
    return Graph(input_channels, tuple(operations), tuple(n + shift for n in graph.outputs))


def run(runner: Runner, tensor: np.ndarray) -> np.ndarray:
    """A copy of a network's first output."""
    size = tensor.shape[1:3]
    runner.tensor(0, *size)[:] = tensor
    runner.run(*size)
    return runner.tensor(runner.network.graph.outputs[0], *size).copy()


def as_rows(tensor: np.ndarray) -> np.ndarray:
    """(cells, channels), from planes."""
    return tensor.transpose(1, 2, 0, 3).reshape(tensor.shape[1] * tensor.shape[2], -1)


def as_planes(rows: np.ndarray) -> np.ndarray:
    """Cells as an image of one row."""
    return np.ascontiguousarray(rows.reshape(1, len(rows), -1, 4).transpose(2, 0, 1, 3))


def class_logits(pointwise: Int8Network, cells: np.ndarray, n_classes: int) -> np.ndarray:
    """(cells, classes), of cells as rows."""
    scale, zero = pointwise.quantisations[pointwise.graph.outputs[0]]
    blocks = np.array_split(cells, len(cells) // 4096 + 1)
    runner = Runner(pointwise, 1, len(blocks[0]))
    logits = np.vstack([as_rows(run(runner, as_planes(block))) for block in blocks])
    return ((logits - zero.astype(np.float32)) * scale)[:, :n_classes]


def with_rehearsal(
    cascade: LearnedCascade,
    features: Iterable[Mapping[int, np.ndarray]],
    random: np.random.Generator,
) -> LearnedCascade:
    """`features` are the trunk's, by level, for each of some typical images."""
    halves = list(map(split_head, cascade.heads))
    found: list[list[np.ndarray]] = [[] for _ in halves]
    runners: dict[tuple[int, ...], Runner] = {}
    for levels in features:
        for level, tensor in levels.items():
            if (key := (level, *tensor.shape)) not in runners:
                runners[key] = Runner(halves[level][0], *tensor.shape[1:3])
            found[level].append(as_rows(run(runners[key], tensor)))
    rehearsal = [
        sample_cells(pointwise, np.vstack(own), len(cascade.classes), N_CELLS, random)
        if own
        else np.zeros((0, pointwise.graph.input_channels), np.uint8)
        for (_, pointwise), own in zip(halves, found, strict=True)
    ]
    return replace(cascade, rehearsal=tuple(rehearsal))


def sample_cells(
    pointwise: Int8Network,
    cells: np.ndarray,
    n_classes: int,
    count: int,
    random: np.random.Generator,
) -> np.ndarray:
    """Mostly those of objects and of what nearly passes for one. A rare class gets more."""
    squares = 1 / (1 + np.exp(-class_logits(pointwise, cells, n_classes).astype(float))) ** 2
    totals = squares.sum(axis=0)
    weights = (squares * np.sqrt(totals.mean() / totals)).max(axis=1) + EMPTY_WEIGHT
    chosen = random.choice(len(cells), min(count, len(cells)), False, weights / weights.sum())
    return coarsened(cells[chosen])


def coarsened(cells: np.ndarray) -> np.ndarray:
    """Five bits show a cell as well as eight, and compress to two thirds."""
    return cells & np.uint8(0xF8) | np.uint8(4)
