"""The model file: one .npz of flat arrays and a JSON header.

Loading checks every shape and index, because the kernels check none.
"""

import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from wiry_detector.cascade import grid, outline
from wiry_detector.cascade.model import Calibration, Cascade, Model
from wiry_detector.cascade.network import Architecture, Layer, Network, aligned_zeros
from wiry_detector.cascade.phases import Phase, Trees
from wiry_detector.cascade.simd import TREE_DEPTH
from wiry_detector.errors import InputError
from wiry_detector.resources import resource

FORMAT = "wiry_detector model"
VERSION = 1
MAX_BYTES = 256 * 10**6
ENGINE = {
    "method": "cascade",
    "candidates": "edges",
    "channels": "orientations_and_ridges",
    "stride": grid.CELL,
    "trees": "complete",
    "aggregator": "votes",
}
Arrays = dict[str, np.ndarray]


def locate_model(name: str | Path) -> Path:
    """The file of a shipped name, or else the absolute form of a path."""
    shipped = {path.stem: path for path in resource("models").glob("*.npz")}
    path = shipped.get(name) if isinstance(name, str) else None
    path = path or Path(name).expanduser().absolute()
    if not path.is_file():
        names = ", ".join(sorted(shipped))
        raise InputError(f"{path}: no such model file (the shipped models are: {names})")
    return path


def write_model(model: Model, path: Path) -> None:
    cascade = model.cascade
    networks = {"screen": model.screen, "outliner": model.outliner}
    header = {
        "format": FORMAT,
        "version": VERSION,
        **ENGINE,
        "label": model.label,
        "phases": [{"bias": phase.bias, "threshold": phase.threshold} for phase in cascade.phases],
        "min_votes": cascade.min_votes,
        "calibration": model.calibration._asdict(),
        "smallest_share": model.smallest_share,
        "provenance": model.provenance,
    }
    arrays: Arrays = {}
    forests = {f"phase{n}": phase.trees for n, phase in enumerate(cascade.phases)}
    for name, trees in {**forests, "voters": cascade.voters}.items():
        arrays |= {f"{name}.{part}": array for part, array in vars(trees).items()}
    for name, network in networks.items():
        architecture = network.architecture
        header[name] = {"input_shape": architecture.input_shape, "layers": architecture.layers}
        arrays[f"{name}.weights"] = network.weights.astype(np.float16)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with open(path, "wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def load_model(name: str | Path) -> Model:
    path = locate_model(name)
    try:
        arrays = _read_arrays(path)
        header = json.loads(arrays["header"].tobytes()) if "header" in arrays else {}
        _check_kind(header)
        return _build_model(header, arrays)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path}: is cut off, damaged or not a model file ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error})") from error
    except KeyError as error:
        raise InputError(f"{path}: is a damaged model ({error} is missing)") from error
    except (
        ValueError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise InputError(f"{path}: is a damaged model ({error})") from error


def _read_arrays(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise InputError("unpacks to more than the limit of 256 MB for a model")
        if "header.npy" not in archive.namelist():
            return {}
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
            for name in archive.namelist()
        }


def _check_kind(header: dict[str, Any]) -> None:
    if header.get("format") != FORMAT:
        raise InputError("is not a wiry_detector model")
    if header["version"] != VERSION:
        raise InputError(
            f"has model format {header['version']!r}, and this wiry_detector reads only "
            f"format {VERSION}; upgrade it"
        )
    for key, known in ENGINE.items():
        if header[key] != known:
            raise InputError(f"needs {key} {header[key]!r}, which this wiry_detector lacks")


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"bad {what}")


def _build_model(header: dict[str, Any], arrays: Arrays) -> Model:
    phases = tuple(_build_phase(entry, arrays, n) for n, entry in enumerate(header["phases"]))
    _require(phases, "phases")
    _require(np.isin(phases[0].trees.probes[..., 0], grid.IMAGE_PLANES).all(), "first phase")
    voters = _build_trees(arrays, "voters", np.float32, (5,))
    _require((abs(voters.leaves) < 1000).all() and (voters.leaves[..., 4] >= 0).all(), "votes")
    screen = _build_network(header, arrays, "screen", grid.N_SHARP)
    outliner = _build_network(header, arrays, "outliner", outline.N_INPUTS)
    height, width, _ = outliner.architecture.input_shape
    blocks = (height / outline.BLOCK, width / outline.BLOCK, outline.BLOCK**2)
    _require(outliner.architecture.shapes[outline.MASK_TENSOR] == blocks, "mask shape")
    calibration = Calibration(*(float(header["calibration"][key]) for key in Calibration._fields))
    min_votes, smallest_share = float(header["min_votes"]), float(header["smallest_share"])
    _require(math.isfinite(sum(calibration)), "calibration")
    _require(min_votes >= 0 and 0 < smallest_share <= 1, "search limits")
    _require(isinstance(header["label"], str), "label")
    return Model(
        header["label"],
        Cascade(phases, voters, min_votes),
        screen,
        outliner,
        calibration,
        smallest_share,
        dict(header["provenance"]),
    )


def _build_phase(entry: dict[str, Any], arrays: Arrays, number: int) -> Phase:
    trees = _build_trees(arrays, f"phase{number}", np.int8, ())
    bias, threshold = int(entry["bias"]), int(entry["threshold"])
    _require(trees.leaves.shape[1] == 2**TREE_DEPTH, f"depth of phase {number}")
    _require(max(abs(bias), abs(threshold)) < 2**15, f"threshold of phase {number}")
    return Phase(trees, bias, threshold)


def _build_trees(arrays: Arrays, name: str, leaf_type: type, leaf_shape: tuple[int, ...]) -> Trees:
    probes, thresholds, leaves = (
        np.ascontiguousarray(arrays[f"{name}.{part}"])
        for part in ("probes", "thresholds", "leaves")
    )
    n_trees, n_nodes = thresholds.shape
    _require(n_trees and n_nodes and n_nodes & (n_nodes + 1) == 0, f"size of {name}")
    _require(probes.shape == (n_trees, n_nodes, 3), f"shape of {name}")
    _require(leaves.shape == (n_trees, n_nodes + 1, *leaf_shape), f"shape of {name}")
    types = (probes.dtype, thresholds.dtype, leaves.dtype)
    _require(types == (np.int8, np.uint8, leaf_type), f"number type in {name}")
    low, high = (0, -grid.REACH, -grid.REACH), (grid.N_PLANES - 1, grid.REACH, grid.REACH)
    _require(((probes >= low) & (probes <= high)).all(), f"probe in {name}")
    return Trees(probes, thresholds, leaves)


def _build_network(header: dict[str, Any], arrays: Arrays, name: str, n_inputs: int) -> Network:
    layers = tuple(Layer(*layer) for layer in header[name]["layers"])
    _require(all(type(layer.rectified) is bool for layer in layers), f"layer in {name}")
    architecture = Architecture(tuple(header[name]["input_shape"]), layers)
    shapes, stored = architecture.shapes, arrays[f"{name}.weights"]
    _require(layers and shapes[0][2:] == (n_inputs,) and shapes[-1][:2] == (1, 1), f"{name} shape")
    _require(stored.shape == (architecture.n_weights,), f"count of {name} weights")
    _require(stored.dtype == np.float16 and np.isfinite(stored).all(), f"{name} weights")
    weights = aligned_zeros(len(stored), np.float32)
    weights[:] = stored
    return Network(architecture, weights)
