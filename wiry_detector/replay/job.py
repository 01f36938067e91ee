"""The replay of one recording: what a process, or a worker on another machine, is given to do."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import cv2

from wiry_detector.detector import Detector, height_range
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.opening import open_recording
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.methods.base.engine import Model
from wiry_detector.methods.model_file import load_models
from wiry_detector.perception.camera_names import INPUTS
from wiry_detector.perception.output_messages import OUTPUTS
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.perception.robot_memory import RobotMemory
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.replay.player import Player
from wiry_detector.replay.writers import (
    CocoResultWriter,
    McapResultWriter,
    ResultWriter,
    TextResultWriter,
    TiledResultWriter,
    VideoResultWriter,
)
from wiry_detector.util.allocator import reuse_freed_memory
from wiry_detector.util.protection import output_file

OnFrame = Callable[[Player], None]
_WITHOUT_EFFECT = ("model", "threads", "reliability", "autostart")


@dataclass(frozen=True, eq=False)
class ReplayConfig:
    """What all jobs of a run share."""

    models: tuple[Model, ...]
    settings: NodeSettings
    topics: Topics = field(default_factory=Topics)
    outputs: tuple[str, ...] = tuple(OUTPUTS)
    """Those of the node's outputs that an MCAP gets."""

    def detector(self) -> Detector:
        reuse_freed_memory()
        cv2.setNumThreads(1)
        settings = self.settings
        return Detector(self.models, settings.threads, settings.search_heights, settings.min_score)

    @property
    def labels(self) -> list[str]:
        return [label for model in self.models for label in model.labels]

    @property
    def parameters(self) -> dict[str, object]:
        """Those that bear on the result."""
        return {k: v for k, v in self.settings.parameters.items() if k not in _WITHOUT_EFFECT}

    @property
    def camera_topics(self) -> Topics | dict[str, Topics]:
        """The options win over the parameters, and the recording decides what neither names."""
        options = {name: topic for name, topic in asdict(self.topics).items() if topic is not None}
        settings = self.settings
        if any(settings.camera_names):
            settings = settings.changed({f"{name}_topic": options[name] for name in options})
            options = {name: topic for name, topic in options.items() if not topic}
        cameras = {
            own.camera: Topics(**{name: own.given_topic(name) or None for name in INPUTS} | options)
            for own in map(settings.of_camera, settings.camera_names)
        }
        return cameras.get("", cameras)


def load_config(
    models: Sequence[str], settings: NodeSettings, topics: Topics, outputs: Sequence[str] | None
) -> ReplayConfig:
    if unknown := set(outputs or ()) - set(OUTPUTS):
        raise InputError(f"the node has no output '{min(unknown)}', only {', '.join(OUTPUTS)}")
    if settings.search_heights:
        height_range(settings.search_heights)
    loaded = tuple(load_models(models))
    return ReplayConfig(loaded, settings, topics, tuple(outputs or OUTPUTS))


@dataclass(frozen=True)
class ReplayJob:
    recording: Path
    name: str
    """What the output calls the recording."""
    target: Path | None = None
    """A .json, .mp4 or .mcap file; None prints."""
    scratch: Path | None = None
    """The folder in which the target is written, before it moves."""


@dataclass
class ReplaySummary:
    recording: str
    topics: dict[str, str] = field(default_factory=dict)
    frames: int = 0
    objects: int = 0
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def entry(self) -> dict[str, object]:
        return asdict(self) | {"partial": bool(self.faults)}


def run_job(
    config: ReplayConfig, job: ReplayJob, progress: OnFrame = lambda player: None
) -> ReplaySummary:
    """Writes the target if any frame could be read. Whatever goes wrong is among the faults."""
    try:
        with open_recording(job.recording, config.camera_topics) as recording:
            return _replay(config, job, Player(recording, config.settings), progress)
    except BrokenPipeError:
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, InputError | OSError) else f"failed: {error!r}"
        return ReplaySummary(job.name, faults=[cause.removeprefix(f"{job.recording}: ")])


def _replay(
    config: ReplayConfig, job: ReplayJob, player: Player, progress: OnFrame
) -> ReplaySummary:
    cameras, robot = player.recording.cameras, RobotMemory()
    topics = {
        f"{camera}/{name}".lstrip("/"): topic
        for camera, own in cameras.items()
        for name, topic in asdict(own).items()
        if topic
    }
    summary = ReplaySummary(job.name, topics)
    with closing(config.detector()) as detector, _temporary(job) as path:
        processors = {
            name: FrameProcessor(detector, config.settings.of_camera(name), robot)
            for name in cameras
        }
        writer = _writer(path, config, job, list(cameras))
        try:
            for frame in player.frames(for_clouds=bool(writer.outputs), limited=True):
                result = processors[frame.raw.camera].process(frame, writer.outputs)
                writer.add(frame, result)
                summary.frames += 1
                summary.objects += len(result.detections)
                progress(player)
        finally:
            summary.faults, summary.notes = player.faults, player.notes
            writer.close(parameters=config.parameters, recordings=[summary.entry()])
        if not summary.frames:
            raise InputError("; it ".join([*summary.faults, "has no frame that can be read"]))
    return summary


@contextmanager
def _temporary(job: ReplayJob) -> Iterator[Path | None]:
    if job.target is None:
        yield None
    else:
        with output_file(job.target, job.scratch) as path:
            yield path


def _writer(
    path: Path | None, config: ReplayConfig, job: ReplayJob, cameras: list[str]
) -> ResultWriter:
    if path is None:
        return TextResultWriter()
    if path.suffix.lower() == ".json":
        return CocoResultWriter(path, config.labels, job.name)
    if path.suffix.lower() == ".mp4":
        return VideoResultWriter(path) if len(cameras) == 1 else TiledResultWriter(path, cameras)
    return McapResultWriter(path, config.outputs)
