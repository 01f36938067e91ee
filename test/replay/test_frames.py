"""`wiry frames`, and the names by which labels find their frames again."""

import json

import cv2
import numpy as np
import pytest

from test.perception.stage import detection
from tools.bags import PERIOD, START, clip_frames, pictures, write_bag
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.detections import Detections
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.names import FrameName, NamedFrames
from wiry_detector.io.recordings.opening import open_recording
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.replay.frame_selection import CandidatePool, FrameSelector, candidate


def view(seed):
    blocks = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return cv2.resize(blocks, (64, 48), interpolation=cv2.INTER_NEAREST)


def indices(folder):
    stamps = [int("".join(path.stem.split("_")[-2:])) for path in folder.glob("images/*.png")]
    return sorted((stamp - START) // PERIOD for stamp in stamps)


def test_frames_are_exact_and_come_with_guesses_that_training_reads(wiry, clip_bag, tmp_path):
    assert not wiry("frames", clip_bag, "-m", "ladder", "-n", 4, "-o", tmp_path / "set").error
    labelled = {str(one.path): one for one in read_labels(tmp_path / "set")}
    assert len(labelled) == 4 and all(one.annotations for one in labelled.values())
    named = NamedFrames(labelled)
    with open_recording(clip_bag) as recording:
        pairs = [(frame, name) for frame in recording.frames() for name in named.find(frame.name)]
    assert len(pairs) == 4
    for frame, name in pairs:
        np.testing.assert_array_equal(cv2.imread(name), clip_frames(12)[frame.index].image)
    labels = tmp_path / "set" / "annotations.json"
    assert "never replaced" in wiry("detect", clip_bag, "-m", "ladder", "-o", labels).error


def test_corrections_beside_the_guesses_win(wiry, clip_bag, tmp_path):
    assert not wiry("frames", clip_bag, "-m", "ladder", "-n", 2, "-o", tmp_path / "set").error
    assert all(a.score for one in read_labels(tmp_path / "set") for a in one.annotations)
    document = json.loads((tmp_path / "set" / "annotations.json").read_text())
    for entry in document["annotations"]:
        entry["bbox"] = [1, 2, 30, 40]
    (tmp_path / "set" / "corrected.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="name one file"):
        read_labels(tmp_path / "set")
    del document["annotations"][0]["model_score"]
    (tmp_path / "set" / "corrected.json").write_text(json.dumps(document))
    boxes = {a.box for one in read_labels(tmp_path / "set") for a in one.annotations}
    assert boxes == {(1, 2, 30, 40)}


def test_each_view_is_taken_once_however_long_the_robot_stood(wiry, tmp_path):
    black = np.zeros((48, 64, 3), np.uint8)
    images = [view(0)] * 50 + [view(1), black, view(2)] + [view(3)] * 20 + [view(0)]
    done = wiry("frames", write_bag(tmp_path / "run", pictures(images)), "-o", tmp_path / "set")
    assert indices(tmp_path / "set") == [0, 50, 52, 53] and "look like these" in done.err
    assert not (tmp_path / "set" / "annotations.json").exists()


def test_gaps_and_uncertain_scores_come_before_variety(wiry, tmp_path, monkeypatch):
    """With scores from a script: a miss at frame 12, a low score at 20, and nothing from 25 on."""
    scores = iter([0.99] * 12 + [None] * 2 + [0.99] * 6 + [0.55] + [0.99] * 4 + [None] * 5)

    def scripted(*_):
        found = [detection(5, 5, 20, 30, s, shape=(48, 64)) for s in [next(scores, None)] if s]
        return Detections(found, (48, 64))

    monkeypatch.setattr(FrameProcessor, "detect", scripted)
    bag = write_bag(tmp_path / "run", pictures(map(view, range(30))))
    assert not wiry("frames", bag, "-m", "ladder", "-n", 6, "-o", tmp_path / "set").error
    images = json.loads((tmp_path / "set" / "annotations.json").read_text())["images"]
    assert {one["frame"]: one["reason"] for one in images if one["reason"] != "varied"} == {
        12: "gap",
        20: "unsure",
    }
    assert len(images) == 6


@pytest.mark.parametrize(
    "moment", ["3", "+3", "3s", "0:03", "1700000003", "2023-11-14T23:13:23+01:00"]
)
def test_the_seconds_before_a_bump_are_taken(wiry, tmp_path, moment):
    bag = write_bag(tmp_path / "run", pictures([view(0)] * 60))
    options = ["--before", moment, "--seconds", 2, "-n", 0, "-o", tmp_path / "set"]
    assert not wiry("frames", bag, *options).error
    assert indices(tmp_path / "set") == [22, 30, 37, 45]


@pytest.mark.parametrize(
    ("moment", "cause"), [("99", "no frame lies"), ("1,5", "not a time"), ("nan", "not a time")]
)
def test_a_time_that_is_not_in_the_bag_is_refused(wiry, clip_bag, tmp_path, moment, cause):
    assert cause in wiry("frames", clip_bag, "--before", moment, "-o", tmp_path / "set").error
    assert not list(tmp_path.iterdir())


def test_a_bad_recording_stops_no_other(wiry, tmp_path):
    for seed, name in enumerate(("a/sim", "b/sim")):
        write_bag(tmp_path / "bags" / name, pictures([view(seed)], start=10**9))
    (tmp_path / "bags" / "0.bag").touch()
    done = wiry("frames", tmp_path / "bags", "-o", tmp_path / "set")
    assert "0.bag: is not" in done.error and "rename one" in done.error
    assert len(indices(tmp_path / "set")) == 1


def test_a_candidate_pool_stays_short_and_spans_the_whole_recording():
    pool, views = CandidatePool(0), [view(0), view(1), view(2)]
    for index in range(9000):
        pool.offer(candidate((0, index), views[index % 3]))
    kept = [one.key[1] for one in pool.candidates]
    assert len(kept) < 2000 and np.diff([0, *kept, 9000]).max() <= 8


@pytest.mark.parametrize(
    "renamed",
    [
        "{}.png",
        "train/{}_png.rf.0123456789abcdef0123456789abcdef.jpg",
        "C:\\labels\\{} (1).JPG",
        "/data/upload/3/8a7b6c5d-{}.png",
    ],
)
def test_a_name_survives_labelling_tools(renamed):
    names = [
        FrameName(recording, camera, stamp, repeat)
        for recording, stamp in (("run.1", START), ("run.1", 5), ("rerun.1", 5), ("run.1", 6))
        for camera in ("/left/image", "/right/image")
        for repeat in (None, 7)
    ]
    named = NamedFrames(["photo.jpg", *map(renamed.format, names)])
    assert len(named) == len(names)
    for name in names:
        assert named.find(name) == [renamed.format(name)]
    assert named.find(names[0]._replace(recording="moved")) == [renamed.format(names[0])]


def test_one_fast_turn_does_not_supply_all_the_frames():
    drive = [cv2.addWeighted(view(0), 1 - n / 200, view(1), n / 200, 0) for n in range(90)]
    selector = FrameSelector(10, 0.5, 1.0)
    for n, image in enumerate([*drive, *map(view, range(2, 12))]):
        selector.add(candidate((0, n), image), image, n / 10, None)
    assert 3 <= sum(index < 90 for _, index in selector.select([])) <= 8
