"""Whatever a recording's files and numbers are, a replay names the fault and writes valid files."""

import copy
import json
from dataclasses import asdict, is_dataclass, replace
from functools import cache, reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pytest

from test import transports
from test.fuzz.damage import ODD_NUMBERS, cases, corrupt_bytes, corrupt_words, hypothesis, st
from test.stored.samples import LEARNED, model_of
from test.transports import PAN
from tools import bags
from tools.bags import PERIOD, START, Message, write_bag
from wiry_detector import Detection, Detections, Detector
from wiry_detector.io.recordings.mcap_writer import new
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.replay.job import ReplayJob, load_config, run_job

FLOATS = [float(one) for one in ODD_NUMBERS if one != 10**400] + [1e-30, 1e30, -1e30]
BAGS = {
    "plain.mcap": ("mcap", None),
    "chunks.mcap": ("mcap", "storage"),
    "whole.mcap.zstd": ("mcap", "file"),
    "plain.db3": ("sqlite3", None),
    "messages.db3": ("sqlite3", "message"),
    "plain.bag": ("ros1", None),
    "lz4.bag": ("ros1", "lz4"),
    "bz2.bag": ("ros1", "bz2"),
}
VIDEOS = {"a.mp4": "libx264", "a.mkv": "libx264", "a.ts": "libx264", "a.avi": "mjpeg"}


@pytest.fixture(scope="module")
def replay():
    """Of a folder's recording. Every frame shows one ladder, so that it is ranged and kept."""
    config = load_config([str(model_of(LEARNED))], NodeSettings(), Topics(), None)
    bars = np.indices((30, 20)).min(axis=0) % 6 < 2

    def detect(_, image):
        shape = image.shape[:2]
        found = Detection(config.labels[0], 0.95, (20.0, 10.0, 20.0, 30.0), bars, (20, 10), shape)
        return Detections([found] * (shape == PAN[0].shape[:2]), shape)

    def run(path, suffix="json"):
        target = path.with_name(f"found.{suffix}")
        summary = run_job(config, ReplayJob(path, path.name, target))
        assert not any(fault.startswith("failed: ") for fault in summary.faults), summary.faults
        assert summary.faults or summary.frames
        if summary.frames and suffix == "json":
            return json.loads(target.read_text(), parse_constant=pytest.fail)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Detector, "detect", detect)
        yield run


def robot_messages():
    """A robot that drives towards a wall, with every input of the node."""
    yield Message("/tf_static", START, bags.mounting())
    for number in range(4):
        stamp = START + number * 3 * PERIOD
        k = np.array([50, 0, 32, 0, 50, 24, 0, 0, 1.0])
        lens = {"k": k, "d": np.full(5, 0.01), "distortion_model": "plumb_bob"}
        info = replace(bags.camera_info(stamp), width=64, height=48, **lens)
        rays = {"angle_min": -1.0, "angle_max": 1.0, "angle_increment": 0.1, "range_max": 9.0}
        scan = new("sensor_msgs/LaserScan", header=bags.header(stamp, "base_footprint"), **rays)
        scan.ranges = np.full(21, 1.0, np.float32)
        yield Message("/tf", stamp, bags.odometry(stamp, 0.05 * number))
        yield Message("/scan", stamp, scan)
        yield Message(bags.INFO, stamp, info)
        yield Message(bags.DEPTH, stamp, bags.image(np.full((48, 64), 1000, np.uint16), stamp))
        yield Message(bags.IMAGE, stamp, bags.image(PAN[number], stamp))


@cache
def good_file(name):
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        if name in BAGS:
            write_bag(path, robot_messages(), *BAGS[name])
            return (next(path.glob(f"*{path.suffix}")) if path.is_dir() else path).read_bytes()
        with av.open(path, "w") as container:
            stream = container.add_stream(VIDEOS[name], rate=10, width=64, height=48)
            stream.pix_fmt = "yuvj420p"
            for frame in [*(av.VideoFrame.from_ndarray(one, "bgr24") for one in PAN[:4]), None]:
                container.mux(stream.encode(frame))
        return path.read_bytes()


@pytest.mark.parametrize("name", [*BAGS, *VIDEOS])
def test_files(replay, tmp_path, name):
    path, whole = tmp_path / name, good_file(name)
    path.write_bytes(whole)
    assert len(replay(path)["images"]) == 4

    @cases(8)
    @hypothesis.given(st.data())
    def check(data):
        # Indexes are at the end.
        order = data.draw(st.sampled_from([1, -1]))
        path.write_bytes(corrupt_bytes(data, whole[::order])[::order])
        replay(path)

    check()


def numbers_in(value, place=()):
    """The way to each number of a message, and to each array of them."""
    if is_dataclass(value):
        for name in asdict(value).keys() - {"__msgtype__", "data"}:
            yield from numbers_in(getattr(value, name), (*place, name))
    elif isinstance(value, list):
        yield from numbers_in(value[0], (*place, 0))
    elif not isinstance(value, str) and np.size(value):
        yield place


def corrupt_number(data, message):
    *way, name = data.draw(st.sampled_from(sorted(numbers_in(message), key=str)))
    parent = reduce(lambda one, key: one[key] if key == 0 else getattr(one, key), way, message)
    value = getattr(parent, name)
    if isinstance(value, np.ndarray):
        value = value.copy()
        with np.errstate(over="ignore"):
            where = data.draw(st.integers(0, len(value) - 1) | st.just(slice(None)))
            value[where] = data.draw(st.sampled_from(FLOATS))
    elif isinstance(value, float):
        value = data.draw(st.sampled_from([one for one in FLOATS if not 1e38 < one < np.inf]))
    else:
        most = 1 if name in ("is_bigendian", "do_rectify") else 2**31 - 1
        value = min(data.draw(st.sampled_from([0, 1, 2, 255, 2**16, most])), most)
    setattr(parent, name, value)


def test_numbers(replay, tmp_path):
    whole = list(robot_messages())
    assert replay(write_bag(tmp_path / "whole", whole))["annotations"][-1]["distance"] > 0

    @cases(40)
    @hypothesis.given(st.data())
    def check(data):
        messages = copy.deepcopy(whole)
        corrupt_number(data, data.draw(st.sampled_from(messages)).message)
        with TemporaryDirectory() as folder:
            bag = write_bag(Path(folder, "a"), messages)
            replay(bag, data.draw(st.sampled_from(["json", "mcap"])))

    check()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("odd", [1e30, np.inf])
def test_a_pose_beyond_the_earth_and_a_scan_without_angles_are_passed_over(replay, tmp_path, odd):
    messages = list(robot_messages())
    for topic, _, message, _ in messages:
        if topic == "/tf":
            message.transforms[0].transform.translation.x = odd
        elif topic == "/scan":
            message.angle_increment = odd
    replay(write_bag(tmp_path / "a", messages), "mcap")


@cases(25)
@hypothesis.given(st.sampled_from(["bag", "db3"]), st.data())
def test_realsense_calibrations(replay, layout, data):
    messages = list(transports.viewer_messages(layout, 0.0001))
    message = data.draw(st.sampled_from(messages[:4])).message
    if layout == "db3":
        message.data = corrupt_words(data, message.data.encode()).decode(errors="replace")
    else:
        corrupt_number(data, message)
    with TemporaryDirectory() as folder:
        replay(write_bag(Path(folder, "a.bag"), messages, "ros1" if layout == "bag" else "mcap"))
