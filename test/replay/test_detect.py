"""`wiry detect` on one recording."""

import json
import os
import re
import shutil
import subprocess
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from pycocotools import mask as coco_mask

from test.checkout import ROOT
from tools import bags
from tools.bags import DEPTH, IMAGE, PERIOD, START, Message, clip_frames, clip_messages, write_bag
from wiry_detector import Detection
from wiry_detector.datasets.coco import annotation_entry
from wiry_detector.detections import Detections
from wiry_detector.io.recordings.opening import open_recording
from wiry_detector.io.video import VideoWriter
from wiry_detector.perception.processor import FrameProcessor


@pytest.fixture
def detect(wiry, tmp_path):
    def run(*arguments):
        done = wiry("detect", *arguments, "-m", "ladder", "-o", tmp_path / "found.json")
        assert not done.error
        return json.loads((tmp_path / "found.json").read_text())

    return run


def ladders(found):
    """The highest-scoring annotation of each frame."""
    return list({one["image_id"]: one for one in reversed(found["annotations"])}.values())[::-1]


def test_a_bag_gives_what_its_frames_give_as_images(detect, clip_bag, tmp_path):
    (tmp_path / "images").mkdir()
    for index, frame in enumerate(clip_frames(12)):
        cv2.imwrite(str(tmp_path / "images" / f"{index:02}.png"), frame.image)
    expected, found = detect(tmp_path / "images")["annotations"], detect(clip_bag)
    assert len(expected) >= 12
    assert [{key: one[key] for key in expected[0]} for one in found["annotations"]] == expected
    stamps = [one["stamp"]["sec"] * 10**9 + one["stamp"]["nanosec"] for one in found["images"]]
    assert stamps == [START + index * PERIOD for index in range(12)]
    assert found["images"][0]["file_name"] == "run_1700000000_000000345.png"
    assert (tmp_path / found["images"][0]["recording"]).resolve() == clip_bag
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("storage", ["mcap", "ros1"])
def test_depth_that_comes_late_is_paired_by_its_stamp(detect, tmp_path, storage):
    messages = [
        one._replace(recorded=one.recorded + 3 * PERIOD) if one.topic == DEPTH else one
        for one in clip_messages(8)
    ]
    bag = write_bag(tmp_path / "late.bag", sorted(messages, key=lambda m: m.recorded), storage)
    truth = [frame.distance for frame in clip_frames(8)]
    # A wrong height, so that only depth can give the right distances.
    found = detect(bag, "-p", "camera_height:=0.6")
    assert [one["distance"] for one in ladders(found)] == pytest.approx(truth, abs=0.15)
    assert {one["track_id"] for one in ladders(found)} == {ladders(found)[0]["track_id"]}
    assert found["recordings"][0]["notes"] == [] and found["parameters"]["camera_height"] == 0.6


def test_without_depth_the_floor_ranges_from_the_first_frame_on(detect, clip_bag):
    by_tf, raised = (
        np.array([one["distance"] for one in ladders(detect(clip_bag, "--depth", "", *more))])
        for more in ([], ["-p", f"camera_height:={1.2 * bags.CLIP.camera_height}"])
    )
    assert np.median(by_tf) == pytest.approx(clip_frames(12)[6].distance, rel=0.25)
    assert raised == pytest.approx(1.2 * by_tf, rel=0.05)


def test_what_is_missing_for_distances_is_said(wiry, clip_bag):
    done = wiry("detect", clip_bag, "-m", "ladder", "--camera-info", "")
    assert re.match(r"run_1700000000_000000345: ladder #1 [01]\.\d\d x=\d+ y=\d+ w=", done.out)
    assert "no distances or obstacles: no camera_info" in done.err and not done.error


def test_a_looping_bag_starts_its_tracks_again(detect, tmp_path):
    picture = clip_frames(1)[0].image
    messages = [
        Message(IMAGE, START + n, bags.image(picture, seconds * 10**9))
        for n, seconds in enumerate((100, 101, 100, 101))
    ]
    ids = [one["track_id"] for one in ladders(detect(write_bag(tmp_path / "loop", messages)))]
    assert ids[0] == ids[1] != ids[2] == ids[3]


def test_bad_frames_are_left_out_and_the_run_is_partial(wiry, tmp_path):
    messages = list(bags.pictures([frame.image for frame in clip_frames(5)]))
    messages[0] = messages[0]._replace(data=b"\0\1\0\0junk")
    messages[2].message.encoding = "odd"
    bag = write_bag(tmp_path / "run", messages)
    done = wiry("detect", bag, "-m", "ladder", "-o", tmp_path / "found.json")
    assert "2 bad frame(s)" in done.error and "partial: 3 frames" in done.error
    found = json.loads((tmp_path / "found.json").read_text())
    assert [one["frame"] for one in found["images"]] == [1, 3, 4]
    assert found["recordings"][0]["partial"]


def test_a_cut_off_bag_gives_what_is_left_and_exits_with_1(start_wiry, clip_bag, tmp_path):
    data = (clip_bag / "run.mcap").read_bytes()
    (bag := tmp_path / "half.mcap").write_bytes(data[: len(data) // 2])
    process = start_wiry("detect", bag, "-m", "ladder", "-o", tmp_path / "found.json")
    said = process.communicate()[1].splitlines()[-1]
    n_frames = len(json.loads((tmp_path / "found.json").read_text())["images"])
    assert process.returncode == 1 and n_frames in (5, 6)
    assert "`mcap recover`" in said and said.endswith(f"partial: {n_frames} frames")
    assert bag.read_bytes() == data[: len(data) // 2]


def test_outputs_replace_earlier_ones_but_no_input_recording_or_labels(wiry, tmp_path):
    bag = write_bag(tmp_path / "run", clip_messages(1))
    shutil.copy(bag / "run.mcap", tmp_path / "other.mcap")
    shutil.copy(ROOT / "clip" / "colour.mp4", tmp_path / "other.mp4")
    (tmp_path / "labels.json").write_text('{"annotations": [{"bbox": [1, 2, 3, 4]}]}')
    (tmp_path / "link").symlink_to(bag)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for name, cause in (
        ("run/run.mcap", "is an input"),
        ("link/new.json", "lies in one"),
        ("run", "lies in one"),
        ("other.mcap", "never replaced"),
        ("other.mp4", "never replaced"),
        ("labels.json", "never replaced"),
        ("out.avi", "must be a .json, .mp4 or .mcap"),
    ):
        assert cause in wiry("detect", bag, "-m", "ladder", "-o", tmp_path / name).error
    for name in ("out.json", "out.mp4", "out.mcap") * 2:
        assert not wiry("detect", bag, "-m", "ladder", "-o", tmp_path / name).error
    assert all(path.read_bytes() == data for path, data in before.items())


def test_a_bag_with_nothing_to_read_leaves_the_earlier_output(wiry, tmp_path):
    bad = next(clip_messages(1))._replace(data=b"junk")
    bag = write_bag(tmp_path / "run", [bad])
    for name in ("out.json", "out.mp4", "out.mcap"):
        assert "no frame" in wiry("detect", bag, "-m", "ladder", "-o", tmp_path / name).error
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_video_becomes_an_mcap_of_the_outputs_asked_for(wiry, clip_bag, tmp_path):
    assert not wiry("detect", clip_bag, "-m", "ladder", "-o", tmp_path / "a.mp4").error
    arguments = ["-o", tmp_path / "a.mcap", "--only", "detections", "--only", "mask"]
    assert not wiry("detect", tmp_path / "a.mp4", "-m", "ladder", *arguments).error
    with open(tmp_path / "a.mcap", "rb") as file:
        messages = list(make_reader(file, validate_crcs=True).iter_messages())
    topics = ["/wiry_detector/detections", "/wiry_detector/mask"]
    assert [channel.topic for _, channel, _ in messages] == topics * 12
    assert messages[-1][2].log_time == pytest.approx(11 * PERIOD, rel=1e-3)


def test_memory_does_not_grow_with_the_bag(wiry, tmp_path, monkeypatch):
    """With a stand-in for the detector that finds a large, ragged object in every frame."""
    patch = np.random.default_rng(0).random((200, 200)) < 0.5
    found = Detections(
        [Detection("ladder", 0.9, (0, 0, 200, 200), patch, (0, 0), (200, 200))], (200, 200)
    )
    monkeypatch.setattr(FrameProcessor, "detect", lambda *_: found)
    peaks = []
    for n_frames in (1, 64, 256):
        bag = write_bag(tmp_path / f"n{n_frames}", bags.pictures([patch.view(np.uint8)] * n_frames))
        tracemalloc.start()
        assert not wiry("detect", bag, "-m", "ladder", "-o", tmp_path / "found.json").error
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (tmp_path / "found.json").stat().st_size > 4e6 and peaks[2] < peaks[1] + 2e6


@settings(derandomize=True, deadline=None, database=None)
@given(st.data())
def test_run_lengths_are_those_of_pycocotools(data):
    height, width = data.draw(st.integers(1, 5)), data.draw(st.integers(1, 5))
    bits = data.draw(st.lists(st.booleans(), min_size=height * width, max_size=height * width))
    left, top, right, bottom = (data.draw(st.integers(0, 1)) for _ in range(4))
    shape = top + height + bottom, left + width + right
    found = Detection("a", 1, (0, 0, 1, 1), np.reshape(bits, (height, width)), (left, top), shape)
    expected = coco_mask.encode(np.asfortranarray(found.mask, np.uint8))["counts"].decode()
    assert annotation_entry(found)["segmentation"]["counts"] == expected


def test_a_video_keeps_uneven_times_and_takes_odd_and_changing_sizes(tmp_path):
    writer = VideoWriter(tmp_path / "a.mp4")
    for shape, seconds in (((33, 47), 0.0), ((33, 47), 0.1), ((200, 100), 0.6), ((9, 9), 9999.0)):
        writer.add(np.full((*shape, 3), (0, 0, 255), np.uint8), seconds)
    writer.close()
    with open_recording(tmp_path / "a.mp4") as video:
        frames = list(video.frames())
    assert [frame.stamp / 1e9 for frame in frames] == pytest.approx([0, 0.1, 0.6, 10.6])
    for frame in frames:
        assert frame.pixels().shape == (34, 48, 3)
        assert frame.pixels()[8, 8] == pytest.approx((0, 0, 255), abs=12)


PLAYER = """<video src="overlay.mp4" muted autoplay></video><script>
const video = document.querySelector("video");
video.onerror = () => console.log("RESULT", JSON.stringify(video.error.message));
video.onended = () => {
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    canvas.drawImage(video, 0, 0);
    const pixel = [...canvas.getImageData(X, Y, 1, 1).data.slice(0, 3)];
    console.log("RESULT", JSON.stringify([video.videoWidth, video.duration, pixel]));
};</script>"""


def test_a_browser_plays_the_overlay_to_its_end(wiry, detect, clip_bag, tmp_path):
    if not (browser := shutil.which("chromium")) and os.environ.get("CI") != "true":
        pytest.skip("needs chromium on the PATH")
    assert not wiry("detect", clip_bag, "-m", "ladder", "-o", tmp_path / "overlay.mp4").error
    mask = coco_mask.decode(ladders(detect(clip_bag))[-1]["segmentation"])
    *_, (x, y) = cv2.minMaxLoc(cv2.blur(mask.astype(np.float32), (7, 7)))
    (tmp_path / "play.html").write_text(PLAYER.replace("X, Y", f"{x}, {y}"))
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--allow-file-access-from-files", "--enable-logging=stderr"),
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    command = ["timeout", "120", browser, *flags, (tmp_path / "play.html").as_uri()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        line = next((line for line in process.stderr if "RESULT" in line), "no result")
        process.terminate()
    result = re.search(r"RESULT (\[.*\])", line)
    assert result, line
    width, seconds, (red, green, blue) = json.loads(result[1])
    assert width == 640 and seconds == pytest.approx(12 * PERIOD / 1e9, abs=0.05)
    assert green > max(red, blue) + 60


def test_a_thread_that_decodes_ahead_changes_nothing(wiry, tmp_path):
    messages = list(clip_messages(5))
    [one for one in messages if one.topic == IMAGE][2].message.encoding = "odd"
    bag = write_bag(tmp_path / "run", messages, "sqlite3")
    one, two = (wiry("detect", bag, "--threads", n) for n in (1, 2))
    assert two == one and " m x=" in one.out and "1 bad frame(s)" in one.error
