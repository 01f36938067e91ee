"""The held-out split, and backgrounds from recordings."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from test import drawn
from tools.bags import START, Message, compressed, write_bag
from wiry_detector.datasets import backgrounds, review
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.similarity import thumbnail
from wiry_detector.datasets.split import Split
from wiry_detector.datasets.training_set import TrainingSet, read_training_set
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.names import FrameName
from wiry_detector.io.video import write_video

STEP = 8  # pixels a frame


def pan(seed, count):
    """The frames of a camera that moves along a wall."""
    random = np.random.default_rng(seed)
    wall = np.hstack([drawn.clutter(random) for _ in range(count * STEP // 320 + 2)])
    return [np.ascontiguousarray(wall[:, n * STEP : n * STEP + 320]) for n in range(count)]


def labelled(name, pixels, shows=True):
    objects = [Annotation(name, "gate", (9, 9, 99, 99), None)] * shows
    return LabelledImage(Path(name), pixels.shape[:2], objects, thumbnail=thumbnail(pixels))


def split(images, seed):
    parts = TrainingSet(("gate",), images, []).split(0.15, np.random.default_rng(seed))
    return [[image.path.name for image in part] for part in parts]


@pytest.mark.parametrize("seed", range(3))
def test_near_copies_stay_together_whatever_their_names(seed):
    random, images = np.random.default_rng(seed), []
    for scene in range(20):
        pixels = drawn.clutter(random)
        noisy = cv2.add(pixels, random.integers(0, 20, pixels.shape, np.uint8))
        for copy in (pixels, noisy, cv2.flip(pixels // 2, 1)):
            images.append(labelled(f"{random.integers(10**9)} {scene}", copy))
    growing, held = ({name.split()[1] for name in part} for part in split(images, seed))
    assert (len(growing), len(held)) == (17, 3) and not growing & held
    (note,) = review.duplicate_warnings(Split.draw(images, 0.15, random))
    assert note.startswith("60 images are near-duplicates of others. No such pair is split")


def test_roboflow_s_altered_copies_stay_together():
    random = np.random.default_rng(0)
    names = [f"{n % 10}_jpg.rf.{random.bytes(16).hex()}.jpg" for n in range(30)]
    images = [labelled(name, drawn.clutter(random)) for name in names]
    growing, held = ({name[0] for name in part} for part in split(images, 0))
    assert len(growing | held) == 10 and held and not growing & held


@pytest.mark.parametrize("seed", range(3))
def test_one_video_gives_a_stretch_with_a_gap_round_it(seed):
    images = [labelled(str(n), frame, n % 10 > 0) for n, frame in enumerate(pan(0, 100))]
    np.random.default_rng(seed).shuffle(images)
    growing, held = (np.array(part, int) for part in split(images, seed))
    assert 10 <= len(held) <= 20 and len(growing) >= 70
    assert abs(growing[:, None] - held).min() > 3


def test_unrelated_images_are_all_used():
    random = np.random.default_rng(0)
    images = [labelled(str(n), drawn.clutter(random), n < 40) for n in range(60)]
    growing, held = (np.array(part, int) for part in split(images, 0))
    assert (len(growing), (held < 40).sum(), (held >= 40).sum()) == (51, 6, 3)
    assert not list(review.duplicate_warnings(Split.draw(images, 0.15, np.random.default_rng(0))))


@pytest.mark.parametrize("count", [2, 30])
def test_a_camera_that_never_moved_still_trains_and_is_warned_of(count):
    images = [labelled(str(n), pan(0, 1)[0]) for n in range(count)]
    growing, held = split(images, 0)
    assert (
        held
        and len(growing) >= len(held)
        and sorted(growing + held, key=int) == [str(n) for n in range(count)]
    )
    assert "too good" in next(
        review.duplicate_warnings(Split.draw(images, 0.15, np.random.default_rng(0)))
    )


def test_a_video_gives_a_bounded_number_of_frames_that_differ(tmp_path, monkeypatch):
    monkeypatch.setattr(backgrounds, "MOST_FRAMES", 20)
    frames = pan(0, 120)
    write_video(tmp_path / "site" / "drive.mp4", [frames[0]] * 100 + frames, 30)
    for given in (tmp_path / "site" / "drive.mp4", tmp_path / "site"):
        site = read_training_set([], "gate", [given])
        numbers = [int(image.path.name.split()[1]) for image in site.images]
        assert 10 <= len(numbers) <= 20 and numbers[1] > 100 and numbers[-1] > 200
        assert cv2.absdiff(site.images[-1].read(), frames[numbers[-1] - 100]).mean() < 5
        assert all(site.split(0.15, np.random.default_rng(0)))


def test_a_large_folder_is_thinned_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr(backgrounds, "MOST_IMAGES", 3)
    for n, frame in enumerate(pan(0, 9)):
        cv2.imwrite(str(tmp_path / f"{n}.png"), frame)
    site = read_training_set([], "gate", [tmp_path])
    assert [image.path.stem for image in site.images] == ["0", "4", "8"]
    assert "its 9 images" in site.notes[0]


def test_backgrounds_that_show_the_object_are_left_out(tmp_path):
    drawn.write_set(tmp_path / "set", 3)
    without = drawn.clutter(np.random.default_rng(2))
    write_video(tmp_path / "drive.mp4", [without, drawn.trestle_image(1)[0]], 30)
    data = read_training_set([tmp_path / "set"], None, [tmp_path / "drive.mp4"])
    assert [image.path.name for image in data.images[3:]] == ["frame 0"]
    assert "seem to show the object: 1," in data.notes[-1] and "frame 1" in data.notes[-1]


def test_a_bag_with_several_cameras_needs_its_topic(tmp_path):
    bag, topic = tmp_path / "run.bag", "/hand/image/compressed"
    front, hand = pan(0, 1)[0][:120], pan(1, 1)[0]
    cameras = {"/front/image/compressed": front, topic: hand}
    messages = [Message(name, START, compressed(one, START)) for name, one in cameras.items()]
    write_bag(bag, messages, "ros1")
    with pytest.raises(InputError, match=f"--topic.*{topic}"):
        read_training_set([], "gate", [bag])
    (image,) = read_training_set([], "gate", [bag], topic=topic).images
    assert image.shape == hand.shape[:2] and np.array_equal(image.read(), hand)


def frame_name(recording, seconds):
    return f"{FrameName(recording, '', round(seconds * 1e9))}.png"


def is_one_stretch(held, names):
    places = sorted(map(names.index, held))
    return bool(places) and places == list(range(places[0], places[-1] + 1))


@pytest.mark.parametrize("count", [5, 10, 40])
def test_a_recording_s_frames_give_one_stretch_however_unlike_they_look(count):
    random = np.random.default_rng(0)
    names = [f"{random.bytes(4).hex()}-{frame_name('run', 5 * n)}" for n in range(count)]
    images = [labelled(name, drawn.clutter(random), n % 3 < 2) for n, name in enumerate(names)]
    for seed in range(4):
        growing, held = split(images[::-1], seed)
        assert is_one_stretch(held, names) and len(held) == round(0.15 * count)
        assert len(growing + held) >= 0.95 * count
        assert any(image.objects for image in images if image.path.name in held)


def test_frames_of_the_same_moment_are_never_on_both_sides():
    random, names = np.random.default_rng(0), [frame_name("run", n / 10) for n in range(60)]
    growing, held = split([labelled(name, drawn.clutter(random)) for name in names], 0)
    assert is_one_stretch(held, names) and len(growing) >= 45
    assert min(abs(names.index(one) - names.index(other)) for one in held for other in growing) == 4


def test_each_recording_is_mostly_learned_from_beside_many_photos():
    random = np.random.default_rng(0)
    recordings = [[frame_name(name, 5 * n) for n in range(10)] for name in ("monday", "friday")]
    names = [*recordings[0], *recordings[1], *map(str, range(100))]
    growing, held = split([labelled(name, drawn.clutter(random)) for name in names], 0)
    assert len(held) == 18
    for frames in recordings:
        assert is_one_stretch(set(held) & set(frames), frames)
        assert len(set(growing) & set(frames)) == 8


def test_the_frames_of_a_fixed_camera_give_a_stretch_too():
    names = [frame_name("run", 5 * n) for n in range(10)]
    growing, held = split([labelled(name, pan(0, 1)[0]) for name in names], 0)
    assert is_one_stretch(held, names) and len(growing) == 8
