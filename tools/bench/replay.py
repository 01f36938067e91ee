"""Times replay to JSON beside decoding and detecting alone, and two jobs beside one.

Start-up is left out. The jobs are timed by the clock, so they need an idle machine.
"""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from tools.bags import pictures, write_bag
from tools.bench import MODELS, image_limit, load_detector, print_title, processor
from tools.bench.scoring import recorded_frames
from tools.measuring import report
from tools.settings import data
from wiry_detector import Detector
from wiry_detector.cli.main import app
from wiry_detector.io.messages import decode_depth
from wiry_detector.io.recordings.opening import open_recording
from wiry_detector.io.recordings.recording import AuxiliaryMessage, Frame, Topics
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.replay.job import ReplayJob, load_config, run_job

N_TURNS = 3
RECORDINGS = "corridor_robot", "office_robot", "lab_rgbd", "kitchen_rgbd"
Work = Callable[[], object]


def in_turns(clock: Callable[[], float], *works: Work) -> np.ndarray:
    """The median seconds of each."""
    seconds = np.empty((N_TURNS, len(works)))
    for turn, number in np.ndindex(seconds.shape):
        start = clock()
        works[number]()
        seconds[turn, number] = clock() - start
    return np.median(seconds, axis=0)


def read_messages(bag: Path) -> list[Frame | AuxiliaryMessage]:
    with open_recording(bag) as recording:
        return list(recording.messages())


def decode_and_detect(detector: Detector, messages: list[Frame | AuxiliaryMessage]) -> None:
    for one in messages:
        if isinstance(one, Frame):
            detector.detect(one.pixels())
        elif one.input == "depth":
            decode_depth(one.message)


def report_share(name: str, detector: Detector, bag: Path, output: Path) -> None:
    messages, config = read_messages(bag), load_config(MODELS, NodeSettings(), Topics(), None)
    replay = partial(run_job, config, ReplayJob(bag, name, output))
    n_frames, alone = replay().frames, partial(decode_and_detect, detector, messages)
    bare, replayed = in_turns(time.process_time, alone, replay)
    report(f"{name}: frames a CPU second", n_frames / replayed)
    report("  share of the rate of decoding and detecting alone", bare / replayed)


def replay_folder(folder: Path, *options: str) -> None:
    models = [word for model in MODELS for word in ("-m", model)]
    with redirect_stderr(StringIO()):
        command = ["detect", str(folder), *models, "-o", f"{folder}.json", *options]
        app(command, standalone_mode=False)


def twice_at_once(work: Work) -> None:
    other = multiprocessing.get_context("fork").Process(target=work)
    other.start()
    work()
    other.join()


def main(folder: Path) -> None:
    count, detector = image_limit(__doc__, default=400), load_detector()
    images = list(islice(cycle(recorded_frames("office_robot", count)), count))
    bag, _ = (write_bag(folder / "fleet" / name, pictures(images, codec="jpg")) for name in "ab")
    os.sync()
    print_title("Replay of JPEG bags to JSON")
    print(processor())
    report_share(f"{count} frames and nothing else", detector, bag, folder / "found.json")
    for name in RECORDINGS:
        report_share(name, detector, data("recordings", f"{name}.mcap"), folder / "found.json")
    alone = partial(decode_and_detect, detector, read_messages(bag))
    runs = [partial(replay_folder, bag.parent, option) for option in ("-j1", "-j2", "--threads=2")]
    runs += [alone, partial(twice_at_once, alone)]
    one, two, threads, bare, both = in_turns(time.perf_counter, *runs)
    report(f"Two bags of {count} frames, two jobs: times the rate of one", one / two)
    report("  two processes that only decode and detect", 2 * bare / both)
    report("  one job with two threads", one / threads)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
