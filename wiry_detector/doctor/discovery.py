"""Which image topics are cameras, and which of a camera's many streams the node should take."""

import re
from dataclasses import asdict, dataclass, field, fields, replace

from wiry_detector.errors import InputError
from wiry_detector.io.recordings.message_kinds import CAMERA_INFO, IMAGES, TRANSFORMS
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.io.recordings.topic_choice import (
    TopicChoice,
    base_topic,
    is_named_as_picture,
)
from wiry_detector.perception.calibration import Calibration

TF_INPUTS = ("tf", "tf_static", "shared_tf_static")
# Words that tell a camera's streams apart, and not one camera from another.
_STREAM = re.compile(r"image|raw|rect(ified)?|colou?r|rgb|mono|gr[ae]y|resized?|crop(ped)?|preview")
_OVERLAY = re.compile(r"debug|dbg|overlay|annotated|result|mask|markers?|visuali[sz]ation")


@dataclass(frozen=True)
class FoundCamera:
    inputs: dict[str, str]
    """The topic of each of the node's inputs that has one, those of tf too."""
    frame_id: str
    transports: tuple[str, ...]
    """Those in which its images are published, if there are several."""
    other_namespaces: tuple[str, ...]
    """Those that have tf topics which the node would not read for it."""

    @property
    def topics(self) -> Topics:
        return Topics(**{spec.name: self.inputs.get(spec.name, "") for spec in fields(Topics)})

    @property
    def image(self) -> str:
        return self.inputs["image"]

    @property
    def info_topic(self) -> str:
        """Where the calibration is, or else belongs."""
        return self.inputs.get("camera_info") or _info_beside(self.image)

    @property
    def namespace(self) -> str:
        """That of its robot's tf."""
        return self.inputs.get("tf", self.inputs.get("tf_static", "")).rpartition("/")[0]


@dataclass(frozen=True)
class Discovery:
    cameras: list[FoundCamera]
    silent: list[str] = field(default_factory=list)
    """Cameras that have a topic, but gave no image."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why a stream of pictures is no camera of its own."""
    missing: list[str] = field(default_factory=list)
    """What is to say of cameras that the parameters name, and that are not there."""


def discover(choice: TopicChoice, asked: Topics) -> Discovery:
    """Every camera, unless one is `asked` for. Raises InputError if there is none."""
    if asked.image:
        return Discovery([found_camera(choice, asked)])
    left_out: dict[str, str] = {}
    cameras = _without_right_halves(choice, _one_stream_each(choice, left_out), left_out)
    silent = _silent_cameras(choice, cameras)
    if not (cameras or silent):
        raise InputError(choice.explain_no_camera())
    if cameras and asked != Topics():
        if len(cameras) > 1:
            listed = ", ".join(camera.image for camera in cameras)
            raise InputError(f"has several cameras; choose with --topic: {listed}")
        cameras = [found_camera(choice, replace(asked, image=cameras[0].image))]
    return Discovery(cameras, silent, left_out)


def unused_images(choice: TopicChoice, found: Discovery, used: list[FoundCamera]) -> dict[str, str]:
    """Why each other topic of images is left out."""
    topics = [topic for camera in used for topic in camera.inputs.values()]
    known = set(map(base_topic, [*topics, *found.silent]))
    unused: dict[str, str] = {}
    for name, topic in sorted(choice.topics.items()):
        if topic.kind in IMAGES and (base := base_topic(name)) not in known:
            reason = found.left_out.get(base, "not used" if topic.n_messages else "no messages")
            unused.setdefault(base, reason)
    return unused


def camera_words(topic: str) -> list[str]:
    """The words of a topic's name that may tell its camera from others."""
    words = re.findall("[a-z0-9]+", base_topic(topic).lower())
    return [word for word in words if not _STREAM.fullmatch(word)]


def found_camera(choice: TopicChoice, asked: Topics) -> FoundCamera:
    topics = choice.choose(asked)
    image = str(topics.image)
    inputs = {name: topic for name, topic in asdict(topics).items() if topic}
    first = choice.first(image)
    frame_id = first.header.frame_id.lstrip("/") if first else ""
    base = base_topic(image)
    names = [name for name in sorted(choice.topics) if base_topic(name) == base]
    transports = tuple(name[len(base) + 1 :] or "raw" for name in names if len(names) > 1)
    inputs |= choice.robot_topics(image)
    unread = {name for name, topic in choice.topics.items() if topic.kind == TRANSFORMS}
    unread -= set(inputs.values())
    others = {name.rpartition("/")[0] for name in unread if name.endswith("/tf_static")} - {""}
    return FoundCamera(inputs, frame_id, transports, tuple(sorted(others)))


def _one_stream_each(choice: TopicChoice, left_out: dict[str, str]) -> list[FoundCamera]:
    streams = []
    for base in dict.fromkeys(map(base_topic, choice.pictures)):
        transports = [name for name in choice.pictures if base_topic(name) == base]
        streams.append(found_camera(choice, Topics(choice.best_transport(transports))))

    def rank(stream: FoundCamera) -> tuple[bool, ...]:
        first = choice.first(stream.image)
        encoding = getattr(first, "format", getattr(first, "encoding", ""))
        is_grey = encoding.lower().startswith(("mono", "8uc1"))
        return not _has_own_info(stream), _is_overlay(stream), is_grey, hasattr(first, "format")

    cameras: list[FoundCamera] = []
    for stream in sorted(streams, key=rank):
        if cameras and _is_overlay(stream):
            left_out[base_topic(stream.image)] = "an overlay, by its name"
        elif same := next((one for one in cameras if _is_same_camera(one, stream)), None):
            left_out[base_topic(stream.image)] = f"the same camera as {same.image}"
        else:
            cameras.append(stream)
    return sorted(cameras, key=lambda camera: camera.image)


def _has_own_info(stream: FoundCamera) -> bool:
    own = _info_beside(stream.image), f"{base_topic(stream.image)}/camera_info"
    return stream.inputs.get("camera_info") in own


def _is_overlay(stream: FoundCamera) -> bool:
    return not _has_own_info(stream) and any(map(_OVERLAY.fullmatch, camera_words(stream.image)))


def _is_same_camera(one: FoundCamera, other: FoundCamera) -> bool:
    if (one.namespace, one.frame_id) != (other.namespace, other.frame_id):
        return False
    # A ZED gives its left camera again as rgb.
    words = [set(camera_words(camera.image)) - {"left"} for camera in (one, other)]
    return one.info_topic == other.info_topic or words[0] == words[1]


def _without_right_halves(
    choice: TopicChoice, cameras: list[FoundCamera], left_out: dict[str, str]
) -> list[FoundCamera]:
    def is_right(camera: FoundCamera) -> bool:
        info = "camera_info" in camera.inputs and choice.first(camera.info_topic)
        return bool(info) and Calibration(info).is_right_camera

    kept = [camera for camera in cameras if not is_right(camera)] or cameras
    reason = "the second camera of a stereo pair"
    left_out |= {base_topic(camera.image): reason for camera in cameras if camera not in kept}
    return kept


def _silent_cameras(choice: TopicChoice, cameras: list[FoundCamera]) -> list[str]:
    """An overlay may be silent for good, but it has no camera_info of its own."""
    infos = {name for name, topic in choice.topics.items() if topic.kind == CAMERA_INFO}
    images = {name: topic for name, topic in choice.topics.items() if topic.kind in IMAGES}
    infos -= {_info_beside(name) for name, topic in images.items() if topic.n_messages}
    silent = {
        _info_beside(name): name
        for name, topic in sorted(images.items(), reverse=True)
        if not topic.n_messages
        and is_named_as_picture(name)
        and (_info_beside(name) in infos or not cameras)
    }
    return sorted(silent.values())


def _info_beside(image: str) -> str:
    return f"{base_topic(image).rpartition('/')[0]}/camera_info"
