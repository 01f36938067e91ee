"""Reads and decodes a recording's next frames in another thread, which the codecs let run."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count

from wiry_detector.errors import InputError
from wiry_detector.io.recordings.recording import AuxiliaryMessage, Frame, Recording
from wiry_detector.util.workers import map_ahead

_MOST_MESSAGES = 1000  # at one go, where no frame comes


def decoded_ahead(recording: Recording) -> Iterator[Frame | AuxiliaryMessage]:
    """The same as its `messages`."""
    unread = recording.messages()

    def up_to_a_frame(_: int) -> list[Frame | AuxiliaryMessage]:
        items: list[Frame | AuxiliaryMessage] = []
        while len(items) < _MOST_MESSAGES and (item := next(unread, None)):
            if isinstance(item, Frame):
                return [*items, _decoded(item)]
            items.append(item)
        return items

    with closing(map_ahead(up_to_a_frame, count(), n_others=1)) as batches:
        while batch := next(batches):
            yield from batch


def _decoded(frame: Frame) -> Frame:
    with suppress(InputError):  # which whoever asks for the pixels then gets again
        pixels = frame.pixels()
        return replace(frame, pixels=lambda: pixels)
    return frame
