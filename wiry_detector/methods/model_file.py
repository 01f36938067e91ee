"""The model file: one .npz of flat arrays and a JSON header.

Loading checks every shape and index, because the kernels check none.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from wiry_detector.errors import InputError
from wiry_detector.methods.base.engine import Arrays, Header, Model
from wiry_detector.methods.base.model_checks import require
from wiry_detector.methods.learned.model import LearnedModel
from wiry_detector.methods.registry import method_of, method_of_header
from wiry_detector.util.resources import DEFAULT_MODEL, resource

FORMAT = "wiry_detector model"
VERSIONS = (1, 2)
MAX_BYTES = 256 * 10**6
# Each of the default model's classes names that model, reporting only the class.
CLASS_NAMES = ("ladder", "seat", "table", "rack", "cart", "stand")


def locate_model(name: str | Path) -> Path:
    """The file of a shipped name, or else the absolute form of a path."""
    if name in (DEFAULT_MODEL, *CLASS_NAMES):
        return resource("models", f"{DEFAULT_MODEL}.npz")
    path = Path(name).expanduser().absolute()
    if not path.is_file():
        raise InputError(
            f"{path}: no such model file (the shipped model is {DEFAULT_MODEL}, "
            f"or one of its classes: {', '.join(CLASS_NAMES)})"
        )
    return path


def write_model(model: Model, path: Path) -> None:
    write_models([model], path)


def write_models(models: Sequence[Model], path: Path) -> None:
    """Several are listed in the header, and each one's number starts its arrays' names."""
    packed = list(map(_pack, models))
    header, arrays = packed[0]
    if len(packed) > 1:
        header = {"format": FORMAT, "version": 2, "models": [own for own, _ in packed]}
        arrays = {f"{n}/{name}": a for n, (_, own) in enumerate(packed) for name, a in own.items()}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with open(path, "wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def _pack(model: Model) -> tuple[Header, Arrays]:
    method = method_of(model)
    own, arrays = method.pack(model)
    header = {
        "format": FORMAT,
        "version": method.format,
        "method": method.header["method"],
        "label": model.label,
    }
    return header | own | {"provenance": model.provenance}, arrays


def load_model(name: str | Path) -> Model:
    """Of a file that holds one."""
    (model,) = load_models([name])
    return model


def shipped_model() -> LearnedModel:
    return cast(LearnedModel, load_model(DEFAULT_MODEL))


def model_names(given: Iterable[str]) -> list[str]:
    """Commas make a list, as a launch argument is one string. A file's name may hold them."""
    lists = ([one] if os.path.isfile(os.path.expanduser(one)) else one.split(",") for one in given)
    return [name.strip() if len(names) > 1 else name for names in lists for name in names]


def load_models(names: Iterable[str | Path]) -> list[Model]:
    """The models of each distinct name. A file is read once, however many of them it serves."""
    read, models = cache(_read_models), list[Model]()
    listed = (model_names([one]) if isinstance(one, str) else [one] for one in names)
    for name in dict.fromkeys(name for own in listed for name in own):
        own = read(locate_model(name))
        models += [cast(LearnedModel, own[0]).reporting(str(name))] if name in CLASS_NAMES else own
    return models


def _read_models(path: Path) -> list[Model]:
    try:
        arrays = _read_arrays(path)
        header = json.loads(arrays["header"].tobytes()) if "header" in arrays else {}
        _check_format(header)
        if "models" not in header:
            return [_unpack(header, arrays)]
        require(len(header["models"]) > 0, "models")
        return [_unpack(own, arrays, f"{n}/") for n, own in enumerate(header["models"])]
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


def _unpack(header: Header, arrays: Arrays, prefix: str = "") -> Model:
    method = method_of_header(header)
    require(isinstance(header["label"], str), "label")
    own = {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
    return method.unpack(header, own)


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


def _check_format(header: Header) -> None:
    if header.get("format") != FORMAT:
        raise InputError("is not a wiry_detector model")
    if header["version"] not in VERSIONS:
        raise InputError(
            f"has model format {header['version']!r}, and this wiry_detector reads only "
            f"formats up to {VERSIONS[-1]}; upgrade it"
        )
