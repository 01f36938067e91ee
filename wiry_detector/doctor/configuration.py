"""Gives each camera that was found the name, topics and settings that the node would have."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from wiry_detector.doctor.discovery import Discovery, FoundCamera, camera_words, found_camera
from wiry_detector.doctor.options import DoctorOptions
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.io.recordings.topic_choice import TopicChoice
from wiry_detector.perception.camera_names import INPUTS
from wiry_detector.perception.settings import NodeSettings

ReadSettings = Callable[[str, Sequence[str]], NodeSettings]
"""Takes the node's namespace, and assignments that win over the parameter file."""


def configure(
    choice: TopicChoice, found: Discovery, options: DoctorOptions, read: ReadSettings
) -> list[tuple[FoundCamera, NodeSettings]]:
    """Cameras that the parameters name, and that are not there, are added to `found.missing`."""
    configured, namespaces = [], dict.fromkeys(one.namespace for one in found.cameras)
    for namespace in namespaces:
        cameras = _by_name([one for one in found.cameras if one.namespace == namespace])
        settings = _settings(read, namespace, list(cameras), options)
        if options.topics != Topics():
            return [(found.cameras[0], settings)]
        asked = {name: _asked(settings.of_camera(name), cameras) for name in settings.camera_names}
        others = tuple(f"{one}/" for one in namespaces if one and not namespace.startswith(one))
        for name, topics in choice.choose_each(asked, found.missing.append).items():
            # Robots have the same names for their frames, so another's depth may seem aligned.
            if str(topics.depth).startswith(others):
                topics = replace(topics, depth="", depth_camera_info="")
            configured.append((found_camera(choice, topics), settings.of_camera(name)))
    return configured


def _by_name(cameras: list[FoundCamera]) -> dict[str, FoundCamera]:
    """Each is named by the words in which its topic differs from the others'."""
    if len(cameras) == 1:
        return {"": cameras[0]}
    common = set.intersection(*(set(camera_words(one.image)) for one in cameras))
    named: dict[str, FoundCamera] = {}
    for camera in cameras:
        name = "_".join(dict.fromkeys(w for w in camera_words(camera.image) if w not in common))
        name = name if name[:1].isalpha() else f"camera{name}"
        while name in named:
            name += "_2"
        named[name] = camera
    return named


def _settings(
    read: ReadSettings, namespace: str, names: list[str], options: DoctorOptions
) -> NodeSettings:
    """With the user's cameras if the parameters name any, and else with `names`."""
    given = None
    with suppress(InputError):  # A camera's own parameter is refused until it has a name.
        given = read(namespace, options.assignments)
    if given and (any(given.camera_names) or given.image_topic):
        if options.topics != Topics():
            raise InputError("the parameters name the cameras: give their topics there too")
        return given
    cameras = [f"cameras:={','.join(names)}"] if any(names) else []
    return read(namespace, [*cameras, *options.assignments])


def _asked(settings: NodeSettings, cameras: dict[str, FoundCamera]) -> Topics:
    asked = Topics(**{name: settings.given_topic(name) or None for name in INPUTS})
    name = settings.camera
    by_topic = (one for one in cameras.values() if f"/{name}/" in one.image)
    camera = cameras.get(name) or next(by_topic, None)
    return replace(asked, image=camera.image) if camera and not asked.image else asked
