"""Checks the cameras of a bag, by its first seconds."""

from pathlib import Path

from wiry_detector.doctor.commands import launch_lines, replay_lines
from wiry_detector.doctor.configuration import configure
from wiry_detector.doctor.discovery import FoundCamera, discover
from wiry_detector.doctor.examination import Examination
from wiry_detector.doctor.findings import Finding, missing_cameras
from wiry_detector.doctor.options import DoctorOptions
from wiry_detector.doctor.report import Report, Section, camera_sections, other_sections
from wiry_detector.errors import InputError
from wiry_detector.io.messages import video_codec
from wiry_detector.io.recordings.bag import Bag
from wiry_detector.io.recordings.message_kinds import PACKETS
from wiry_detector.io.recordings.opening import is_recording, is_video, recording_name
from wiry_detector.io.recordings.recording import Frame
from wiry_detector.io.recordings.splits import files_in
from wiry_detector.io.recordings.topic_choice import TopicChoice
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.replay.parameters import read_settings

# A first split of this many bytes holds all that is looked at, so the others are not opened.
_LARGE_SPLIT = 2**28


def check_bag(path: Path, options: DoctorOptions) -> Report:
    with Bag(_part_to_read(path), recording_name(path), None) as bag:
        choice = bag.choice
        try:
            found = discover(choice, options.topics)
        except InputError as error:
            raise InputError(f"{path}: {'; it '.join([*bag.faults, str(error)])}") from error
        cameras = configure(
            choice, found, options, lambda _, given: read_settings(options.params_file, given)
        )
        examined = [_examine(bag, *camera, options.seconds) for camera in cameras]
        sections = camera_sections(examined)
        for one, section in zip(examined, sections, strict=True):
            section.findings += _transport_findings(choice, one.camera.image)
        sections += other_sections(choice, found, examined)
    findings = missing_cameras(found, "the bag")
    for topic in found.silent:
        text = Problem.NO_IMAGES.explain(f"{topic} has no messages")
        findings.append(Finding(True, text, "record again while its driver runs"))
    findings += [Finding(False, f"the bag {fault}") for fault in bag.faults]
    whole = Section(f"{path}: the first {options.seconds:g} s of each camera", findings=findings)
    replays = replay_lines(examined, options, path, needs_topic=len(choice.cameras) > 1)
    launches = launch_lines(examined, options, sim_time="/clock" in choice.topics)
    return Report(
        [whole, *sections],
        {"To replay the bag": replays, "To start the node on its robot": launches},
    )


def _part_to_read(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not is_recording(path) or is_video(path):
        raise InputError(f"{path}: is not a bag; give a rosbag2 folder, or a .mcap, .db3 or .bag")
    splits = files_in(path) if path.is_dir() else []
    return splits[0] if len(splits) > 1 and splits[0].stat().st_size >= _LARGE_SPLIT else path


def _examine(bag: Bag, camera: FoundCamera, settings: NodeSettings, seconds: float) -> Examination:
    bag.select(camera.topics)
    examination = Examination(camera, settings, live=False)
    for item in bag.messages():
        now, arrivals = item.recorded / 1e9, examination.arrivals
        if arrivals and now > arrivals[0].arrived + seconds:
            examination.finish(arrivals[0].arrived + seconds)
            return examination
        if isinstance(item, Frame):
            examination.add_image(item.header, item.pixels, now)
        else:
            examination.add(item.input, item.message, now)
    # A recorder stops its topics one by one, so the time after the last image says nothing.
    examination.finish(examination.arrivals[-1].arrived if examination.arrivals else 0.0)
    return examination


def _transport_findings(choice: TopicChoice, image: str) -> list[Finding]:
    first, kind = choice.first(image), choice.topics[image].kind
    name = (first and video_codec(first)) or (image.endswith("/zstd") and "zstd")
    if not (name or kind in PACKETS):
        return []
    remedy = "launch it on the raw images, from the driver or `ros2 run image_transport republish`"
    return [Finding(False, f"replay decodes {name or kind}, but the node does not", remedy)]
