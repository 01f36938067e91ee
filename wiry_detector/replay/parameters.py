"""The node's parameters, from its own kind of file and from NAME:=VALUE."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from wiry_detector.errors import InputError
from wiry_detector.perception.camera_names import INPUTS, names_in
from wiry_detector.perception.settings import CAMERA_PARAMETERS, PARAMETERS, NodeSettings

NODE = "wiry_detector"
_TYPES = {name: spec.type for name, spec in PARAMETERS.items()}
_OF_EVERY_NODE = ("use_sim_time", "start_type_description_service", "qos_overrides")


class _Loader(yaml.SafeLoader):
    """Gives a mapping as a tuple of pairs, since ROS merges sections that have one name."""

    def pairs(self, node: yaml.MappingNode) -> tuple:
        self.flatten_mapping(node)
        return tuple((str(key), value) for key, value in self.construct_pairs(node, deep=True))


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.pairs)


def read_settings(
    file: Path | None = None, assignments: Sequence[str] | None = None, **options: Any
) -> NodeSettings:
    """Assignments win over the file, and those options that are not None over both."""
    given = dict(map(_assignment, assignments or ()))
    given |= {name: value for name, value in options.items() if value is not None}
    values = (_from_file(file) if file else {}) | given
    # As in the node, a file may describe cameras that are not in use.
    cameras = names_in("cameras", values.get("cameras"))
    values = {
        name: value
        for name, value in values.items()
        if "." not in name or name in given or name.partition(".")[0] in cameras
    }
    for name, value in values.items():
        if (plain := _plain(name)) not in _TYPES:
            guess = "".join(f"; is it {one}?" for one in get_close_matches(plain, _TYPES, 1))
            raise InputError(f"the node has no parameter '{name}'{guess}")
        if _TYPES[plain] is float and isinstance(value, str):
            # ROS reads 1e-3 as a number, and PyYAML as text.
            with suppress(ValueError):
                values[name] = float(value)
    return NodeSettings().changed(values)


def for_one_camera(settings: NodeSettings, topic: str | None) -> NodeSettings:
    """Those of the camera that has this image topic, or else those that all cameras share."""
    if not (topic or any(settings.camera_names)):
        return settings
    topic = "/" + (topic or "").lstrip("/")
    cameras = [settings.of_camera(name) for name in settings.camera_names]
    matches = [one for one in cameras if topic.endswith("/" + one.topic("image").lstrip("/"))]
    matches += [one for one in cameras if f"/{one.camera}/" in topic]
    own = matches[0] if matches else settings
    topics: dict[str, Any] = {
        f"{name}_topic": own.given_topic(name) if matches else "" for name in INPUTS
    }
    return replace(own, **topics, cameras="", required_cameras="", overrides={}, camera="")


def _plain(name: str) -> str:
    """Without a camera's name before it."""
    return name.rpartition(".")[2]


def _flattened(section: tuple) -> Iterator[tuple[str, Any]]:
    for key, value in section:
        if isinstance(value, tuple) and key not in _OF_EVERY_NODE:
            yield from ((f"{key}.{name}", inner) for name, inner in _flattened(value))
        else:
            yield key, value


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    name = name.removesuffix(":").strip()
    if equals and _TYPES.get(_plain(name)) is str:
        return name, value.strip(" '\"")
    with suppress(yaml.YAMLError, ValueError):
        if equals:
            return name, yaml.safe_load(value)
    raise InputError(f"a parameter is given as NAME:=VALUE, not '{text}'")


def _from_file(file: Path) -> dict[str, Any]:
    try:
        tree = yaml.load(file.read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror})") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{file}: is not YAML ({' '.join(str(error).split())})") from error
    ours = [
        (name, section)
        for name, section in _sections(file, tree)
        if fnmatchcase(NODE, name.rpartition("/")[2])
    ]
    if not ours:
        raise InputError(f"{file}: has no ros__parameters under {NODE} or /**")
    if len(exact := sorted({name for name, _ in ours if "*" not in name})) > 1:
        raise InputError(f"{file}: has parameters for {' and '.join(exact)}; keep one of them")
    values: dict[str, Any] = {}
    for name, section in ours:
        # What is set for all nodes may be meant for others, unless it looks like a slip.
        shared = not name.endswith(NODE)
        values |= {
            key: value
            for key, value in _flattened(section)
            if key not in _OF_EVERY_NODE and (not shared or _may_be_ours(key))
        }
    return values


def _may_be_ours(key: str) -> bool:
    names = CAMERA_PARAMETERS if key.count(".") == 1 else () if "." in key else _TYPES
    return bool(get_close_matches(_plain(key).lower(), names, 1, 0.9))


def _sections(file: Path, tree: object, prefix: str = "") -> Iterator[tuple[str, tuple]]:
    """Each node's full name and parameters. Namespaces may be nested."""
    for key, branch in tree if isinstance(tree, tuple) else ():
        if key == "ros__parameters" and isinstance(branch, tuple):
            yield prefix, branch
        elif key in _TYPES and not isinstance(branch, tuple):
            raise InputError(f"{file}: has {key} under no ros__parameters; indent it below one")
        else:
            yield from _sections(file, branch, f"{prefix}/{key.strip('/')}")
