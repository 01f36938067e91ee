"""A learned cascade as a header and flat arrays, and back with every shape and index checked."""

import hashlib
import json
import math

import numpy as np

from wiry_detector.kernels.int8.graph import PLANE, Graph, Operation, TensorShape
from wiry_detector.kernels.int8.network import (
    Filters,
    GateWeights,
    Int8Network,
    Parameters,
    Quantisation,
)
from wiry_detector.methods.base.engine import Arrays, Header
from wiry_detector.methods.base.model_checks import numbers, require, whole
from wiry_detector.methods.learned.model import BINS, LearnedCascade, LearnedModel, ScoreWeights

MAX_LEVELS, MAX_CLASSES = 6, 256
MIN_STRIDE = 4  # of a level, which bounds the memory for votes
MAX_MULTIPLY_ADDS = 100_000  # for each pixel of a network's input
USUAL_FIELDS = {"max_gain": 1.0, "precedence": 0, "snap_range": 0.08}  # where a header has none


def pack(model: LearnedModel) -> tuple[Header, Arrays]:
    cascade = model.cascade
    networks = {"trunk": cascade.trunk, "close_look": cascade.close_look}
    networks |= {f"head{level}": head for level, head in enumerate(cascade.heads)}
    header = {
        "classes": cascade.classes,
        "labels": model.labels,
        "input_pixels": cascade.input_pixels,
        "levels": len(cascade.heads),
        "graphs": {name: _graph_fields(network.graph) for name, network in networks.items()},
    }
    optional = {name: getattr(cascade, name) for name in USUAL_FIELDS}
    header |= {name: value for name, value in optional.items() if value != USUAL_FIELDS[name]}
    arrays = {
        "thresholds": cascade.thresholds,
        "score_weights": np.array(cascade.weights, float),
        "biases": cascade.biases,
        "snap": np.array([cascade.snap], float),
    }
    arrays |= {f"head{level}.rehearsal": cells for level, cells in enumerate(cascade.rehearsal)}
    for name, network in networks.items():
        arrays |= {f"{name}.{key}": array for key, array in _flatten(network).items()}
    return header, arrays


def unpack(header: Header, arrays: Arrays) -> LearnedModel:
    header = USUAL_FIELDS | header
    classes, labels = header["classes"], header["labels"]
    for names in (classes, labels):
        require(isinstance(names, list) and all(isinstance(one, str) for one in names), "classes")
        require(0 < len(set(names)) == len(names) <= MAX_CLASSES, "classes")
    require(set(labels) <= set(classes), "labels")
    n_levels = whole(header["levels"], 1, MAX_LEVELS, "levels")
    cascade = LearnedCascade(
        tuple(classes),
        whole(header["input_pixels"], 32**2, 2048**2, "input_pixels"),
        _network(header, arrays, "trunk"),
        tuple(_network(header, arrays, f"head{level}") for level in range(n_levels)),
        _network(header, arrays, "close_look"),
        numbers(arrays, "thresholds", (n_levels,), -100, 100),
        ScoreWeights(*numbers(arrays, "score_weights", (4,), -100, 100).tolist()),
        numbers(arrays, "biases", (len(classes),), -100, 100),
        float(numbers(arrays, "snap", (1,), 0, 1)[0]),
        float(header["max_gain"]),
        whole(header["precedence"], 0, 10**6, "precedence"),
        tuple(arrays[f"head{n}.rehearsal"] for n in range(n_levels) if "head0.rehearsal" in arrays),
        float(header["snap_range"]),
        _digest([header["input_pixels"], header["graphs"]["trunk"]], arrays, "trunk."),
    )
    require(0 <= cascade.max_gain <= 100, "max_gain")
    require(0 <= cascade.snap_range < 0.5, "snap_range")
    for cells in cascade.rehearsal:
        require(cells.ndim == 2 and cells.dtype == np.uint8, "rehearsal")
    _check_networks_fit(cascade)
    fields = [classes, header["graphs"], cascade.trunk_digest, *map(header.get, USUAL_FIELDS)]
    digest, provenance = _digest(fields, arrays, ""), dict(header["provenance"])
    return LearnedModel(header["label"], tuple(labels), cascade, digest, provenance)


def _digest(fields: list[object], arrays: Arrays, prefix: str) -> str:
    digest = hashlib.sha1(json.dumps(fields).encode())
    for name in sorted(arrays.keys() - {"header"}):
        if name.startswith(prefix):
            digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def _graph_fields(graph: Graph) -> Header:
    return {"input": graph.input_channels, "operations": graph.operations, "outputs": graph.outputs}


def _flatten(network: Int8Network) -> Arrays:
    """Each kind of number of all operations, end to end."""
    filters = [own for own in network.parameters if isinstance(own, Filters)]
    gates = [one for own in network.parameters if isinstance(own, GateWeights) for one in own]
    quantisations = [network.input, *(own.output for own in filters)]
    parts = {
        "weights": [own.weights for own in filters],
        "biases": [own.bias for own in filters],
        "steps": [own.step for own in filters],
        "scales": [one.scale for one in quantisations],
        "zeros": [one.zero for one in quantisations],
        "gates": [np.zeros(0, np.float32), *gates],
    }
    return {name: np.concatenate([one.ravel() for one in own]) for name, own in parts.items()}


def _network(header: Header, arrays: Arrays, name: str) -> Int8Network:
    fields = header["graphs"][name]
    operations = (Operation(kind, tuple(read), *rest) for kind, read, *rest in fields["operations"])
    graph = Graph(fields["input"], tuple(operations), tuple(fields["outputs"]))
    require(graph.multiply_adds(64, 64) <= MAX_MULTIPLY_ADDS * 64**2, f"size of {name}")
    kinds = "weights", "biases", "steps", "scales", "zeros", "gates"
    left = {kind: arrays[f"{name}.{kind}"] for kind in kinds}
    require(all(array.ndim == 1 for array in left.values()), f"shape in {name}")

    def take(kind: str, *shape: int) -> np.ndarray:
        count = math.prod(shape)
        require(len(left[kind]) >= count, f"length of {name}.{kind}")
        taken, left[kind] = left[kind][:count], left[kind][count:]
        return taken.reshape(shape)

    def quantisation(channels: int) -> Quantisation:
        return Quantisation(take("scales", channels), take("zeros", channels))

    def parameters(operation: Operation, shape: TensorShape) -> Parameters:
        read, size, count = graph.channels_read(operation), operation.size, shape.channels
        if operation.kind == "gate":
            hidden = operation.channels
            return GateWeights(take("gates", read + 1, hidden), take("gates", hidden + 1, read))
        if operation.kind not in ("conv", "depthwise"):
            return None
        weights = take("weights", count, size, size, read if operation.kind == "conv" else 1)
        return Filters(weights, take("biases", count), take("steps", count), quantisation(count))

    first = quantisation(graph.input_channels)
    network = Int8Network(graph, first, tuple(map(parameters, graph.operations, graph.shapes[1:])))
    require(not any(map(len, left.values())), f"length of an array of {name}")
    return network


def _check_networks_fit(cascade: LearnedCascade) -> None:
    trunk, look, n_levels = cascade.trunk.graph, cascade.close_look.graph, len(cascade.heads)
    require(trunk.input_channels == look.input_channels == PLANE, "input")
    require(len(trunk.outputs) == 2 * n_levels, "outputs of the trunk")
    require(len(look.outputs) == 2, "outputs of the close look")
    require(look.shapes[look.outputs[0]] == (PLANE, 2), "mask")
    for level, head in enumerate(cascade.heads):
        features, objectness = (trunk.shapes[n] for n in trunk.outputs[level::n_levels])
        graph = head.graph
        require(features.stride == objectness.stride >= MIN_STRIDE, "objectness")
        require(graph.input_channels == features.channels, "input of a head")
        require(all(shape.stride == 1 for shape in graph.shapes), "stride of a head")
        require(all(operation.kind != "gate" for operation in graph.operations), "head")
        require(len(graph.outputs) == 2, "outputs of a head")
        classes, sides = (graph.shapes[n].channels for n in graph.outputs)
        require(classes >= len(cascade.classes) and sides == 4 * BINS, "outputs of a head")
