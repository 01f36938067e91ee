"""Extracts frames from recordings: one pass to select them, and one to write them."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2

from wiry_detector.datasets.coco import CocoWriter, Entry, annotation_entry, frame_entry
from wiry_detector.detections import Detections
from wiry_detector.errors import Faults, InputError
from wiry_detector.io.recordings.names import WALL_CLOCK
from wiry_detector.io.recordings.opening import open_recording
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.replay.frame_selection import (
    UNCERTAIN_MARGIN,
    FrameCandidate,
    FrameKey,
    FrameSelector,
    candidate,
)
from wiry_detector.replay.job import OnFrame, ReplayConfig
from wiry_detector.replay.player import DecodedFrame, Player
from wiry_detector.util.protection import check_outside, check_set, output_set

_SECONDS_APART = 0.5
_LOWEST_SCORE = 0.05
_DESCRIPTION = "Model-labelled by wiry_detector: guesses to correct"


@dataclass(frozen=True)
class EventTime:
    text: str
    seconds: float
    from_start: bool

    def ahead_of(self, frame: DecodedFrame, first_stamp: int) -> float:
        """Seconds from a frame until then. A number below the first stamp counts from the start."""
        if self.from_start or self.seconds < first_stamp / 1e9:
            return self.seconds - frame.elapsed
        return self.seconds - frame.raw.stamp / 1e9


def parse_event_time(text: str) -> EventTime:
    """A stamp, seconds or [H:]M:S from the start, or a date and time, which is local by default."""
    plain = text.strip()
    with suppress(ValueError):
        parts = [float(part) for part in plain.removesuffix("s").split(":")]
        if len(parts) <= 3 and all(0 <= part < math.inf for part in parts):
            seconds = sum(part * 60**power for power, part in enumerate(reversed(parts)))
            return EventTime(text, seconds, len(parts) > 1 or plain.startswith("+"))
    with suppress(ValueError):
        if ":" in plain:
            date = datetime.fromisoformat(plain.upper().replace("Z", "+00:00"))
            return EventTime(text, date.timestamp(), from_start=False)
    raise InputError(
        f"'{text}' is not a time: give a stamp (1700000012.5), the time from the start "
        "(+12.5 or 1:05), or a date and time (2023-11-14T22:13:32Z)"
    )


class FrameExtractor:
    """What is wrong with a recording goes to `faults`, and the others are read all the same."""

    def __init__(self, recordings: Sequence[Path], config: ReplayConfig, folder: Path) -> None:
        check_outside([folder], recordings)
        check_set(folder, "frames")
        self.faults = Faults()
        self._recordings, self._config, self._folder = recordings, config, folder
        self._detector = config.detector() if config.models else None
        self._sources: dict[str, Path] = {}

    def select(
        self, count: int, events: Sequence[EventTime], seconds: float, progress: OnFrame
    ) -> dict[FrameKey, str]:
        settings = self._config.settings
        selector = FrameSelector(count, settings.min_score, settings.track_timeout)
        before = _FramesBeforeEvents(events, seconds)
        if self._detector:
            lowest = max(settings.min_score - UNCERTAIN_MARGIN, _LOWEST_SCORE)
            self._detector.min_score = min(lowest, settings.min_score)
        for number, path in enumerate(self._recordings):
            with self.faults.noting(), open_recording(path, self._config.topics) as recording:
                player = Player(recording, settings)
                self._scan(number, player, selector, before, progress)
                if player.faults:
                    read = (
                        f"The choice is partial: from {player.n_frames - player.n_dropped} frames"
                    )
                    self.faults.add(f"{path}: {'; it '.join(player.faults)}. {read}")
        if missed := before.missed():
            self.faults.add(f"no frame lies in the {seconds:g} s before {', '.join(missed)}")
            self.faults.raise_any()
        return selector.select(list(before.frames.values()))

    def write(self, reasons: dict[FrameKey, str]) -> Counter[str]:
        """Writes the frames, with the predictions if there are models. Counts the reasons."""
        if not reasons:
            self.faults.raise_any()
            raise InputError("no frame was chosen: all are blank, or the count is 0")
        predictions = CocoWriter(self._config.labels, _DESCRIPTION)
        with output_set(self._folder, "frames") as scratch:
            for number, path in enumerate(self._recordings):
                if chosen := {index: why for (n, index), why in reasons.items() if n == number}:
                    self._write_frames(path, chosen, scratch, predictions)
            if self._detector:
                predictions.write_labels(scratch / "annotations.json")
        return Counter(reasons.values())

    def _scan(
        self,
        number: int,
        player: Player,
        selector: FrameSelector,
        before: "_FramesBeforeEvents",
        progress: OnFrame,
    ) -> None:
        selector.start_recording()
        processor = FrameProcessor(self._detector, player.settings) if self._detector else None
        first_stamp = None
        for frame in player.frames():
            if first_stamp is None:
                first_stamp = frame.raw.stamp
                self._check_name(frame.raw.name.source, first_stamp, player.recording.path)
            one = candidate((number, frame.raw.index), frame.image)
            result = processor.process(frame) if processor else None
            selector.add(one, frame.image, frame.elapsed, result)
            before.add(one, [event.ahead_of(frame, first_stamp) for event in before.events])
            progress(player)

    def _check_name(self, source: str, first_stamp: int, path: Path) -> None:
        key = source if first_stamp < WALL_CLOCK else f"{source} {first_stamp}"
        if (other := self._sources.setdefault(key, path)) != path:
            raise InputError(f"{path}: its frames would be named as those of {other}; rename one")

    def _write_frames(
        self, path: Path, reasons: dict[int, str], scratch: Path, predictions: CocoWriter
    ) -> None:
        settings, last = self._config.settings, max(reasons)
        with open_recording(path, self._config.topics) as recording:
            for frame in recording.frames():
                if frame.index in reasons:
                    name, image = f"images/{frame.name}.png", frame.pixels()
                    (scratch / name).write_bytes(cv2.imencode(".png", image)[1].tobytes())
                    if self._detector:
                        self._detector.min_score = settings.min_score
                        found = FrameProcessor(self._detector, settings).detect(image)
                        about = frame_entry(frame, os.path.relpath(path, self._folder))
                        about["reason"] = reasons[frame.index]
                        _add_predictions(predictions, name, found, about)
                if frame.index == last:
                    break


def _add_predictions(
    predictions: CocoWriter, name: str, detections: Detections, about: Entry
) -> None:
    """With no `score`, by which detections are told from labels."""
    predictions.add_image(name, detections.frame_shape, about)
    for one in detections:
        predictions.add_annotation(one.label, {"model_score": one.score} | annotation_entry(one))


class _FramesBeforeEvents:
    """The last frame of each half second before the given events."""

    def __init__(self, events: Sequence[EventTime], seconds: float) -> None:
        self.events, self._seconds = events, seconds
        self.frames: dict[tuple[int, EventTime, int], FrameCandidate] = {}

    def add(self, frame: FrameCandidate, seconds_ahead: Sequence[float]) -> None:
        for event, ahead in zip(self.events, seconds_ahead, strict=True):
            # A stamp as a float is a little off, and the frame at the very moment counts.
            if 0 <= (ahead := ahead + 1e-5) < self._seconds:
                self.frames[frame.key[0], event, int(ahead / _SECONDS_APART)] = frame

    def missed(self) -> list[str]:
        met = {event for _, event, _ in self.frames}
        return [event.text for event in self.events if event not in met]
