import json
import math
import re
import shutil

import cv2
import numpy as np
import onnx
import pytest
from PIL import Image

from test import drawn
from test.stored.samples import RELEASED_LADDER
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.methods.base.pyramid import Pyramid
from wiry_detector.methods.model_file import locate_model
from wiry_detector.util.atomic import replacing
from wiry_detector.util.limits import MAX_PIXELS
from wiry_detector.util.resources import resource


@pytest.fixture
def images(tmp_path, frame):
    folder = tmp_path / "images"
    (folder / "sub").mkdir(parents=True)
    cv2.imwrite(str(folder / "a.png"), frame)
    cv2.imwrite(str(folder / "sub" / "a.png"), np.zeros((50, 60), np.uint8))
    return folder


def assert_one_line(done, *words):
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1, done.stderr
    assert all(str(word) in done.stderr for word in words), done.stderr


def test_json_is_a_data_set_of_what_the_library_finds(wiry, images, tmp_path, detector, frame):
    output = tmp_path / "new" / "found.json"
    assert wiry("detect", images, "-m", "ladder", "-o", output).returncode == 0
    (first, second), expected = read_labels(output), detector.detect(frame)
    assert second.path.resolve() == images / "sub" / "a.png" and not second.annotations
    assert [a.box for a in first.annotations] == [found.box for found in expected] != []
    np.testing.assert_array_equal(first.annotations[0].mask(first.shape), expected[0].mask)
    assert json.loads(output.read_text())["annotations"][0]["score"] == expected[0].score


def test_overlays_keep_their_folders_and_mark_the_bars(wiry, images, tmp_path, detector, frame):
    assert wiry("detect", images, "-m", "ladder", "-o", tmp_path / "out").returncode == 0
    changed = (cv2.imread(str(tmp_path / "out" / "a.png")) != frame).any(axis=2)
    assert changed[detector.detect(frame)[0].mask].all() and changed.mean() < 0.1
    assert cv2.imread(str(tmp_path / "out" / "sub" / "a.png")).shape == (50, 60, 3)


def test_with_no_output_boxes_are_printed(wiry, images):
    lines = wiry("detect", images, "-m", "ladder", "--threads", 2, "--heights", 150, 400).stdout
    assert re.search(
        r"a.png: ladder [01]\.\d\d x=\d+ y=\d+ w=\d+ h=\d+\n.*a.png: nothing\n$", lines
    )


def test_earlier_overlays_among_the_images_are_not_searched(wiry, images):
    shutil.copy(images / "a.png", images / "b.JPG")
    for _ in range(2):
        done = wiry("detect", images, "-m", "ladder", "-o", f"{images}/run.v2/")
        assert done.returncode == 0 and "Images: 3;" in done.stderr


def test_an_overlay_never_replaces_an_input(wiry, images):
    before = (images / "a.png").read_bytes()
    assert_one_line(wiry("detect", images, "-m", "ladder", "-o", images), "a.png", "is an input")
    assert_one_line(
        wiry("detect", images / "a.png", "-m", "ladder", "-o", images / "a.png"), "input"
    )
    assert (images / "a.png").read_bytes() == before


@pytest.mark.parametrize("fault", ["not an image", "truncated", "64 megapixels"])
def test_an_unreadable_image_is_named_and_outputs_stay(wiry, images, tmp_path, frame, fault):
    bad = images / "b.jpg"
    if fault == "64 megapixels":
        Image.new("1", (9000, 9000)).save(bad, "PNG")
    else:
        bad.write_bytes(cv2.imencode(".jpg", frame)[1][:9000] if fault == "truncated" else b"text")
    out = tmp_path / "out"
    out.mkdir()
    for name in ("found.json", "a.png"):
        drawn.write_earlier_output(out / name)
    earlier = {path: path.read_bytes() for path in out.iterdir()}
    for output in (out / "found.json", out):
        assert_one_line(wiry("detect", images, "-m", "ladder", "-o", output), bad, fault)
    assert {path: path.read_bytes() for path in out.iterdir()} == earlier


def test_a_bad_model_is_named(wiry, images, tmp_path):
    (tmp_path / "cut.npz").write_bytes(locate_model("ladder").read_bytes()[:5000])
    for model, cause in (
        ("gone.npz", "no such"),
        ("cut.npz", "cut off"),
        ("images/a.png", "not a model"),
    ):
        assert_one_line(wiry("detect", images, "-m", tmp_path / model), tmp_path / model, cause)


def test_failed_training_is_explained_and_keeps_the_old_model(wiry, tmp_path):
    drawn.write_set(tmp_path, 3)
    model, image = tmp_path / "m.npz", tmp_path / "images" / "1.png"
    earlier = drawn.write_earlier_output(model)
    image.write_bytes(image.read_bytes()[:400])
    assert_one_line(wiry("train", tmp_path, "-o", model), image, "truncated")
    image.unlink()
    assert_one_line(wiry("train", tmp_path, "-o", model), image, "does not exist")
    assert_one_line(wiry("train", tmp_path, "-o", tmp_path / "annotations.json"), ".npz")
    assert model.read_bytes() == earlier


def test_an_interrupted_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "a").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "earlier")]


def test_benchmark_prints_every_stage_and_the_peer(wiry, images, tmp_path):
    pytest.importorskip("onnxruntime", reason="needs the bench extra")
    ends = [
        onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 3, 64, 96]) for n in "xy"
    ]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Relu", ["x"], ["y"])], "g", ends[:1], ends[1:]
    )
    opsets = [onnx.helper.make_opsetid("", 14)]
    onnx.save(
        onnx.helper.make_model(graph, ir_version=8, opset_imports=opsets), tmp_path / "p.onnx"
    )
    printed = wiry("benchmark", images, "--peer", tmp_path / "p.onnx").stdout
    shares = dict(re.findall(r"^  ([a-z ]+?) +(\d+)%", printed, re.MULTILINE))
    assert set(shares) == {"resize", "first phase", "second phase", "votes", "close look", "masks"}
    assert sum(map(int, shares.values())) == pytest.approx(100, abs=4) and "speed-up" in printed
    assert_one_line(wiry("benchmark", images, "--peer", images / "a.png"), "a.png")


def test_a_photo_too_large_for_the_heights_is_named_with_a_height_that_fits(wiry, images):
    cv2.imwrite(str(images / "0 large.png"), np.zeros((3000, 4000), np.uint8))
    done = wiry("detect", images, "-m", RELEASED_LADDER, "--heights", 40, 400)
    assert_one_line(done, "0 large.png: searching", "to about 42")
    assert max(map(math.prod, Pyramid((3000, 4000), 42, 400).shapes)) <= MAX_PIXELS


def test_the_version_is_the_package_s(wiry):
    name, version = wiry("--version").stdout.split()
    assert name == "wiry_detector" and f"<version>{version}<" in resource("package.xml").read_text()


def test_a_photo_waits_for_no_library_that_it_does_not_use(wiry, images, monkeypatch):
    wiry("detect", images)  # compiling does need them
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = set(re.findall(r"\| +(\S+)", wiry("detect", images).stderr))
    slow = {"av", "rosbags", "matplotlib", "scipy.linalg", "scipy.special", "PIL.PdfImagePlugin"}
    assert "numba" in imported and not imported & slow


def test_threads_take_an_image_each_and_change_nothing(wiry, images, frame):
    for number in range(6):
        cv2.imwrite(str(images / f"{number}.jpg"), frame[7 * number :])
    (images / "z.png").write_bytes(b"no image")
    one, three = (wiry("detect", images, "--min-score", 0.1, "--threads", n) for n in (1, 3))
    assert three.stdout == one.stdout and one.stdout.count("x=") >= 7
    assert_one_line(three, "z.png", "is not an image")
