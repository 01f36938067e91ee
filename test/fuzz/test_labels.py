"""Any label file gives objects that can be drawn, or an InputError."""

import json
from contextlib import suppress

import numpy as np
import pytest

from test.datasets import exports
from test.datasets.test_tool_exports import FLAGGED_SHAPES, TURNED_BOXES, label_studio, labelme
from test.fuzz.damage import cases, corrupt_bytes, corrupt_document, corrupt_words, hypothesis, st
from test.training.parts import panels
from wiry_detector.datasets.keypoints.reading import read_keypoints
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.datasets.training_set import read_training_set
from wiry_detector.errors import InputError

OTHER_SHAPES = [
    labelme("linestrip"),
    labelme("circle", [(99, 99), (120, 99)]),
    label_studio(exports.region("ellipse", x=50, y=50, radiusX=25, radiusY=10, rotation=30)),
    ("a.txt", "0 0.5 0.25 0.25 0.5 0.4 0.2 2 0 0 0 7\n"),
]


def corrupt_file(data, path):
    whole = path.read_bytes()
    if path.suffix == ".png" or data.draw(st.integers(0, 4)) == 0:
        return corrupt_bytes(data, whole)
    if path.suffix == ".json":
        return json.dumps(corrupt_document(data, json.loads(whole))).encode()
    return corrupt_words(data, whole)


def with_each_corrupted_file(folder, read, count=40):
    files = sorted(path for path in folder.rglob("*.*") if path.suffix != ".jpg")

    @cases(count)
    @hypothesis.given(st.sampled_from(files), st.data())
    def check(path, data):
        whole = path.read_bytes()
        path.write_bytes(corrupt_file(data, path))
        try:
            with suppress(InputError):
                read()
        finally:
            path.write_bytes(whole)

    check()


def check_objects(images):
    for image in images:
        for annotation in image.annotations:
            assert np.isfinite(annotation.box).all() and min(annotation.box[2:]) >= 0
            assert annotation.mask(image.shape).shape == image.shape


@pytest.mark.parametrize("export", exports.WITH_MASKS + exports.WITH_BOXES)
def test_label_files(tmp_path, export):
    export(tmp_path)
    check_objects(read_training_set([tmp_path], "gate").images)
    with_each_corrupted_file(
        tmp_path, lambda: check_objects(read_training_set([tmp_path], "gate").images)
    )


@pytest.mark.parametrize(("name", "content"), [*TURNED_BOXES, *FLAGGED_SHAPES, *OTHER_SHAPES])
def test_each_tools_shapes(tmp_path, name, content):
    exports.write_images(tmp_path)
    exports.write(tmp_path / name, content)
    assert read_labels(tmp_path / name)[0].annotations
    with_each_corrupted_file(tmp_path, lambda: check_objects(read_labels(tmp_path / name)), 8)


@pytest.mark.parametrize("export", [None, panels.write_coco, panels.write_labelme])
def test_keypoint_files(tmp_path, export):
    def read():
        for clicked in read_keypoints(tmp_path):
            for part, x, y, _ in clicked.points:
                assert part and -1 < x < clicked.image.shape[1] + 1
                assert -1 < y < clicked.image.shape[0] + 1

    rows = panels.write_set(tmp_path, range(2))
    for path in tmp_path.glob("images/*.png"):  # which would be corrupted in place of the labels
        path.rename(path.with_suffix(".jpg"))
    rows = [[image.replace(".png", ".jpg"), *rest] for image, *rest in rows]
    panels.write_table(tmp_path / "keypoints.csv", rows)
    if export:
        export(tmp_path, rows)
    read()
    with_each_corrupted_file(tmp_path, read)


def test_label_studio_keypoints(tmp_path):
    exports.write_images(tmp_path)
    exports.write(tmp_path / "a.json", [exports.task("a", exports.keypoint_region(8, 6, "hinge"))])
    with_each_corrupted_file(tmp_path, lambda: read_keypoints(tmp_path))


def test_turned_and_flagged_shapes(tmp_path):
    document = exports.coco_document(segment=lambda points: [])
    for entry in document["annotations"]:
        entry["attributes"] = {"occluded": False, "rotation": 20, "difficult": False}
    exports.write_images(tmp_path)
    exports.write(tmp_path / "annotations.json", document)
    exports.write(tmp_path / "README.roboflow.txt", "* Resize to 320x240 (Stretch)")
    with_each_corrupted_file(tmp_path, lambda: read_training_set([tmp_path], "gate"))
