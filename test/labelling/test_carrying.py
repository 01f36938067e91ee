"""`wiry label` on a recording."""

import errno
import json
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest

from test import drawn
from tools.bags import PERIOD, START, pictures, write_bag
from wiry_detector.cli.main import app
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.datasets.matching import shared_area
from wiry_detector.datasets.training_set import read_training_set
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.names import FrameName
from wiry_detector.io.recordings.recording import Frame
from wiry_detector.io.video import write_video
from wiry_detector.labelling.carrying import carrier

SHAPE = 240, 320
WALL = np.hstack([drawn.clutter(np.random.default_rng(seed)) for seed in range(4)])


def trestle(x):
    mask = np.zeros(SHAPE, np.uint8)
    for side in (-1, 1):
        cv2.line(mask, (x + side * 8, 60), (x + side * 36, 190), 1, 3)
    for y in (60, 105, 150):
        half = 8 + 28 * (y - 60) // 130
        cv2.line(mask, (x - half, y), (x + half, y), 1, 3)
    return mask


def scene(pan, **places):
    """The wall seen from `pan`, with a trestle of each class at its x, and their boxes."""
    image, boxes = WALL[:, pan : pan + 320].copy(), []
    for label, x in places.items():
        if (mask := trestle(x)).any():
            image[mask > 0] = 20
            boxes.append(Annotation("", label, cv2.boundingRect(mask), None))
    return LabelledImage(Path(), SHAPE, boxes, pixels=lambda: image)


# The trestles are nearer than the wall, which shows through them.
DRIVE = [scene(2 * n, stand=270 - 4 * n, rack=160 - 4 * n) for n in range(25)]


def name(index):
    return FrameName("run", "", START + index * PERIOD)


def carry(film, labelled, job=None):
    """The annotations of the carried frames, by index."""
    job = job or carrier.Carrier({index: film[index] for index in labelled})
    frames = (Frame(n, name(n), 0, None, one.read) for n, one in enumerate(film))
    found = {one.frame.index: one.annotations for one in job.carry(frames)}
    return {index: boxes for index, boxes in found.items() if index not in labelled}


def assert_right(found, film):
    """Every box fits, and every object that is half in view has one."""
    for index, annotations in found.items():
        truth = {one.label: one.box for one in film[index].annotations}
        boxes = {one.label: one.box for one in annotations}
        assert len(boxes) == len(annotations) and set(boxes) <= set(truth), index
        assert all(label in boxes for label, box in truth.items() if box[2] > 38), index
        for label, box in boxes.items():
            assert shared_area([box], [truth[label]], False).item() > 0.7, index


@pytest.mark.parametrize("labelled, fewest", [((0, 24), 8), ((12,), 2)])
def test_boxes_follow_the_objects_and_not_the_wall_behind_them(labelled, fewest):
    found = carry(DRIVE, labelled)
    assert len(found) >= fewest
    assert_right(found, DRIVE)


FILMS = {
    "comes and goes": [scene(0, stand=60 + 2 * n, rack=250 + abs(n - 15) * 9) for n in range(31)],
    "appears": [scene(n, stand=60 + n, rack=220 if 8 < n < 22 else 999) for n in range(31)],
    "is panned to": [
        scene(pan, stand=200 - pan, rack=370 - pan) for pan in 120 - 8 * abs(np.arange(31) - 15)
    ],
    "vanishes": [scene(n, stand=60 + 3 * n if not 8 < n < 22 else 999) for n in range(31)],
    "leaves": [scene(2 * n, stand=140 - 7 * n) for n in range(31)],
    "is cut to": [scene(3 * n, stand=99) if n % 25 < 6 else scene(700, rack=99) for n in range(31)],
}


@pytest.mark.parametrize("labelled", [(0, 30), (0,), (30,)])
@pytest.mark.parametrize("what", FILMS)
def test_no_frame_is_written_with_an_object_unboxed_or_a_box_left_behind(what, labelled):
    assert_right(carry(FILMS[what], labelled), FILMS[what])


def test_empty_frames_are_carried_until_an_object_shows():
    film = [scene(4 * n, stand=460 - 6 * n) for n in range(40)]
    found = carry(film, (0, 15))
    assert found and not any(found.values())
    assert_right(found, film)


def test_a_standing_camera_gives_no_copies_but_an_object_that_moves_does():
    noise = np.random.default_rng(0).integers(0, 12, (20, *SHAPE, 3), np.uint8)
    still = [
        LabelledImage(Path(), SHAPE, DRIVE[0].annotations, lambda n=n: DRIVE[0].read() // 2 + n)
        for n in noise
    ]
    assert not carry(still, (10,))
    assert 3 <= len(carry([scene(0, stand=60 + 3 * n) for n in range(21)], (0, 20))) <= 10


def test_memory_does_not_grow_with_the_recording(monkeypatch):
    monkeypatch.setattr(carrier, "REACH", 8)
    peaks = []
    for length in 25, 500:
        tracemalloc.start()
        carry((DRIVE * 20)[:length], (length - 1,))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bag") / "run", pictures(f.read() for f in DRIVE))


def write_yolo(folder, names, change=None):
    """`names` are by frame. With `change`, the images are there too, as it returns them."""
    folder.mkdir()
    (folder / "classes.txt").write_text("stand\nrack\n")
    for index, stem in names.items():
        rows = [
            f"{number} {(x + w / 2) / 320} {(y + h / 2) / 240} {w / 320} {h / 240}\n"
            for number, (x, y, w, h) in enumerate(one.box for one in DRIVE[index].annotations)
        ]
        (folder / f"{stem}.txt").write_text("".join(rows))
        if change:
            cv2.imwrite(str(folder / f"{stem}.jpg"), change(DRIVE[index].read()))
    return folder


def label(recording, labels, folder, *more):
    arguments = ["label", recording, "--labels", labels, "-o", folder, *more]
    app(list(map(str, arguments)), standalone_mode=False)
    return {
        (int("".join(image.path.stem.split("_")[-2:])) - START) // PERIOD: image.annotations
        for image in read_labels(folder)
    }


def squeezed(image):
    return cv2.resize(image, (160, 160), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize(
    "names, change",
    [
        ({3: name(3), 15: name(15)}, None),
        ({3: "frame_000003", 15: "frame_000015"}, None),
        ({3: f"{name(3)}_png.rf.ab", 15: f"0123abcd-{name(15)}"}, squeezed),
        ({3: "b", 15: "a"}, squeezed),
        ({3: name(20), 15: "frame_000001"}, squeezed),
    ],
)
def test_labels_find_their_frames_by_name_or_by_content(bag, tmp_path, names, change):
    found = label(bag, write_yolo(tmp_path / "labels", names, change), tmp_path / "set")
    given = [index for index, boxes in found.items() if not boxes[0].model_labelled]
    assert given == [3, 15] and len(found) > 4
    assert_right(found, DRIVE)


def test_both_formats_hold_the_same_and_labelme_s_corrections_count(bag, tmp_path):
    masks = [drawn.runs(trestle(258)), [[112.0, 190, 148, 60, 184, 190]], []]
    boxes = [*(one.box for one in DRIVE[3].annotations), (5, 5, 60, 40)]
    entries = [
        {"image_id": 1, "category_id": 1, "bbox": box, "segmentation": mask, "iscrowd": not mask}
        for box, mask in zip(boxes, masks, strict=True)
    ]
    images, classes = [{"id": 1, "file_name": f"{name(3)}.png"}], [{"id": 1, "name": "größe"}]
    labels, folder = tmp_path / "labels.json", tmp_path / "set"
    labels.write_text(json.dumps({"images": images, "categories": classes, "annotations": entries}))
    label(bag, labels, folder)
    found = label(bag, labels, folder)
    assert len(found) > 1 and [one.box for one in found[3]] == boxes
    for image, drawn_ones in zip(
        read_labels(folder / "annotations.json"), found.values(), strict=True
    ):
        for one, other in zip(image.annotations, drawn_ones, strict=True):
            assert (one.label, one.crowd) == (other.label, other.crowd)
            assert one.model_labelled == other.model_labelled == (drawn_ones is not found[3])
            assert abs(one.mask(SHAPE).astype(int) - other.mask(SHAPE)).sum() == 0
    drawing = folder / "images" / f"{name(3)}.json"
    drawing.write_text(json.dumps(json.loads(drawing.read_text()) | {"shapes": []}))
    assert read_training_set([folder], min_images=1).n_objects == 2 * len(found) - 2
    labels = labels.rename(labels.with_name(".labels.json"))
    assert sum(not image.annotations for image in read_labels(tmp_path)) == 1
    with pytest.raises(InputError, match="never replaced"):
        label(bag, labels, folder)


def test_frames_that_nobody_got_to_are_not_taken_as_empty(bag, tmp_path, capsys):
    for n, listed in enumerate([(3, 6), range(25)]):
        labels = write_yolo(tmp_path / f"labels{n}", {3: name(3)})
        for index in listed:
            (labels / f"{name(index)}.txt").touch()
        found = label(bag, labels, tmp_path / f"set{n}")
        assert 3 in found and "no box" in capsys.readouterr().out
        assert_right(found, DRIVE)


def test_a_video_s_frames_are_found_though_it_was_compressed(tmp_path):
    write_video(tmp_path / "run.mp4", (one.read() for one in DRIVE), 30)
    labels = write_yolo(tmp_path / "labels", {4: "a", 9: "b"}, np.copy)
    cv2.imwrite(str(labels / "b.jpg"), DRIVE[9].read()[:, ::-1])
    label(tmp_path / "run.mp4", labels, tmp_path / "set", "--label", "rack")
    written = json.loads((tmp_path / "set" / "annotations.json").read_text())
    assert {image["keyframe"] for image in written["images"]} == {4}
    assert [category["name"] for category in written["categories"]] == ["rack"]


def test_bad_input_is_named_and_nothing_is_written(bag, tmp_path):
    good, folder = write_yolo(tmp_path / "good", {3: name(3)}), tmp_path / "set"
    cropped = write_yolo(tmp_path / "cropped", {3: name(3)}, lambda image: image[40:, 60:])
    for arguments, cause in [
        ((bag, write_yolo(tmp_path / "other", {3: "a"}), folder), "a, which does not exist"),
        ((bag, write_yolo(tmp_path / "later", {3: name(99)}), folder), "labels no frame"),
        ((bag, cropped, folder), "labels no frame"),
        ((bag, tmp_path / "none", folder), "no such file"),
        ((bag, good, folder, "--label", "cart"), "no object labelled 'cart'"),
        ((bag, good, folder, "--topic", "/rear"), "/rear"),
        ((cropped, good, folder), "needs one bag or video"),
        ((bag, good, good / "set"), "inputs are never changed"),
        ((bag, good, tmp_path), "holds the labels"),
    ]:
        with pytest.raises(InputError, match=cause):
            label(*arguments)
        assert not folder.exists()
    with pytest.raises(InputError, match="needs --labels"):
        app(["label", str(bag), "-o", str(folder)], standalone_mode=False)


def test_a_full_disk_leaves_the_earlier_set(bag, tmp_path, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    label(bag, write_yolo(tmp_path / "first", {1: name(1)}), tmp_path / "set")
    second = write_yolo(tmp_path / "second", {2: name(2)})
    before = contents()
    monkeypatch.setattr(Path, "write_text", fail)
    with pytest.raises(OSError, match="No space"):
        label(bag, second, tmp_path / "set")
    assert contents() == before
