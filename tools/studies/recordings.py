"""CPU milliseconds a frame to replay each kind of recording to each output, at three sizes."""

import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from tools.bags import DELAY, IMAGE, PERIOD, START, Message, header, pictures, write_bag
from tools.bench import MODELS, processor
from tools.bench.scoring import recorded_frames
from wiry_detector.io.recordings.mcap_writer import new
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.io.video import write_video
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.replay.job import ReplayJob, load_config, run_job

N_FRAMES = {(320, 240): 100, (640, 480): 100, (3840, 2160): 15}


def h264_messages(video: Path) -> Iterator[Message]:
    with av.open(video) as container:
        annex_b = av.BitStreamFilterContext("h264_mp4toannexb", container.streams.video[0])
        packets = [one for packet in container.demux() for one in annex_b.filter(packet)]
    for number, packet in enumerate(packets):
        stamp, data = START + number * PERIOD, np.frombuffer(bytes(packet), np.uint8)
        message = new("sensor_msgs/CompressedImage", header=header(stamp), format="h264", data=data)
        yield Message(IMAGE, stamp + DELAY, message)


def cases(folder: Path, images: list[np.ndarray]) -> Iterator[tuple[str, Path, str]]:
    """Each with its recording and the suffix of its output."""
    yield "Raw in MCAP", write_bag(folder / "raw", pictures(images)), "json"
    yield "Raw in MCAP, zstd", write_bag(folder / "z", pictures(images), "mcap", "storage"), "json"
    yield "Raw in SQLite", write_bag(folder / "db", pictures(images), "sqlite3"), "json"
    yield "Raw in ROS 1", write_bag(folder / "a.bag", pictures(images), "ros1"), "json"
    yield "PNG in MCAP", write_bag(folder / "png", pictures(images, codec="png")), "json"
    write_video(video := folder / "a.mp4", images, 30)
    yield "H.264 in MCAP", write_bag(folder / "h264", h264_messages(video)), "json"
    yield "H.264 in MP4", video, "json"
    bag = write_bag(folder / "jpeg", pictures(images, codec="jpg"))
    yield from (("JPEG in MCAP", bag, suffix) for suffix in ("json", "mp4", "mcap"))


def main() -> None:
    config = load_config(MODELS, NodeSettings(), Topics(), None)
    footage, rows = recorded_frames("office_robot"), dict[str, str]()
    for size, count in N_FRAMES.items():
        images = [cv2.resize(image, size) for image in islice(cycle(footage), count)]
        with tempfile.TemporaryDirectory() as folder:
            for name, path, suffix in cases(Path(folder), images):
                job = ReplayJob(path, name, Path(folder, f"found.{suffix}"))
                if not rows:
                    run_job(config, job)  # loads the kernels
                start, summary = time.process_time(), run_job(config, job)
                assert summary.frames == count, summary.faults
                title, each = f"{name} to {suffix}", (time.process_time() - start) / count
                rows[title] = f"{rows.get(title, '')}{1000 * each:11.1f}"
    print(f"{processor()}\n{'':28}", *(f"{f'{w}x{h}':>11}" for w, h in N_FRAMES), sep="")
    for title, row in rows.items():
        print(f"{title:28}{row}")


if __name__ == "__main__":
    main()
