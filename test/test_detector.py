import math
import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest

import wiry_detector
from test import drawn
from test.stored.samples import RELEASED_LADDER, model_of
from wiry_detector import Detection, Detector
from wiry_detector.errors import InputError
from wiry_detector.methods.base.nms import suppress_by_mask
from wiry_detector.methods.base.pyramid import SHORTEST, TALLEST, level_scales


def summary(detections):
    return [(d.label, d.score, d.box, d.origin, d.patch.tobytes()) for d in detections]


def best_overlap(detections, box):
    return max((drawn.overlap(found.box, box) for found in detections), default=0)


@pytest.fixture(params=["ladder", RELEASED_LADDER], ids=["learned", "cascade"])
def model(request):
    return request.param


@pytest.fixture
def detector(model):
    return Detector.load(model)


@pytest.fixture
def ladder(detector, frame):
    return detector.detect(frame)[0]


def test_the_mask_lies_in_the_box_and_leaves_the_holes_open(ladder, frame):
    _, _, width, height = ladder.box
    assert ladder.label == "ladder" and ladder.score > 0.9 and 1.5 < height / width < 4
    assert ladder.mask.shape == frame.shape[:2] and ladder.mask.dtype == bool
    assert drawn.overlap(cv2.boundingRect(ladder.mask.view(np.uint8)), ladder.box) > 0.85
    assert 0.08 < ladder.mask.sum() / (width * height) < 0.45


@pytest.mark.parametrize("height", [105, 150, 200, 300, 420, 700])
def test_every_size_is_found_by_default(detector, frame, ladder, height):
    x, y, width, old_height = ladder.box
    zoom = height / old_height
    left, top = 320 - zoom * width / 2, 450 - height
    matrix = np.array([[zoom, 0, left - zoom * x], [0, zoom, top - zoom * y]])
    source = cv2.GaussianBlur(frame, (0, 0), 0.35 / zoom)
    image = cv2.warpAffine(source, matrix, (640, 480), borderMode=cv2.BORDER_REPLICATE)
    assert (
        best_overlap(detector.detect(image), (left, max(top, 0), zoom * width, min(height, 450)))
        > 0.6
    )


@pytest.mark.parametrize("size", [(320, 240), (641, 479), (1440, 1080), (4000, 3000)])
def test_results_are_in_the_pixels_of_any_camera(detector, frame, ladder, size):
    found = detector.detect(cv2.resize(frame, size, interpolation=cv2.INTER_AREA))
    assert best_overlap(found, np.array(ladder.box) * size[0] / 640) > 0.8
    assert found.mask().shape == size[::-1]


def test_grey_read_only_and_strided_images_work(detector, frame, ladder):
    assert best_overlap(detector.detect(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)), ladder.box) > 0.8
    expected = summary(detector.detect(frame))
    frozen = np.frombuffer(frame.tobytes(), np.uint8).reshape(frame.shape)
    assert summary(detector.detect(frozen)) == expected
    assert summary(detector.detect(np.asfortranarray(frame))) == expected
    assert summary(detector.detect(frame[..., ::-1].copy()[..., ::-1])) == expected


def test_heights_narrow_the_search(detector, frame, ladder):
    height = ladder.box[3]
    detector.heights = (0.9 * height, 1.1 * height)
    assert best_overlap(detector.detect(frame), ladder.box) > 0.8
    for heights in ((1.4 * height, 3 * height), (0.3 * height, 0.7 * height)):
        detector.heights = heights
        assert best_overlap(detector.detect(frame), ladder.box) < 0.5


@pytest.mark.parametrize("heights", [(96, 1200), (235, 285), (60, 900), (216, 2700), (100, 100)])
def test_every_height_has_a_level_and_no_level_is_spare(heights):
    scales = level_scales(*heights)
    for height in np.geomspace(*heights, 50):
        assert any(SHORTEST - 1e-6 <= height * scale <= TALLEST + 1e-6 for scale in scales)
    assert len(scales) <= max(1, math.ceil(math.log2(heights[1] / heights[0])))


def test_neither_threads_nor_earlier_frames_change_the_result(model, frame):
    frames = [frame, np.hstack([frame[:, 160:480]] * 2), frame[::-1].copy(), frame[:300], frame]
    frames.append(frame[3:, 4:])  # another shape, resized to the same
    expected = [summary(Detector.load(model, min_score=0).detect(f)) for f in frames]
    assert len(expected[1]) >= 2
    for threads in (1, 2, 5):
        detector = Detector.load(model, threads=threads, min_score=0)
        assert [summary(detector.detect(f)) for f in frames * 3] == expected * 3
        detector.close()


def test_min_score_only_filters(detector, frame):
    faint = [
        cv2.addWeighted(frame, share, frame[::-1], 1 - share, 0) for share in np.linspace(0, 1, 21)
    ]
    detector.min_score = 0
    everything = [summary(detector.detect(image)) for image in faint]
    for detector.min_score in (0.1, 0.5, 0.9):
        expected = [[d for d in found if d[1] >= detector.min_score] for found in everything]
        assert expected != everything
        assert [summary(detector.detect(image)) for image in faint] == expected


def test_several_models_find_what_each_finds_alone(model, frame):
    image = frame.copy()
    image[:240, :200] = next(
        i[:, :200] for i, _, box in map(drawn.trestle_image, range(100, 200)) if box[0] < 90
    )
    models = [model, model_of("default")]
    alone = [summary(Detector.load(one).detect(image)) for one in models]
    assert all(alone)
    assert sorted(summary(Detector.load(models).detect(image))) == sorted(alone[0] + alone[1])


def test_warming_up_leaves_nothing_to_compile(model):
    script = """
import gc, numba, sys
from wiry_detector import Detector
from wiry_detector.io.clip import Clip

def compiled():
    kernels = [k for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher]
    return sum(len(k.signatures) for k in kernels)

detector = Detector.load(sys.argv[1], min_score=0)
detector.warm_up()
before = compiled()
assert sum(len(detector.detect(f.image[:, ::n])) for f in Clip().frames() for n in (1, 2))
assert compiled() == before > 0
"""
    subprocess.run([sys.executable, "-c", script, model], check=True)


def test_a_frame_allocates_no_buffers(detector, frame):
    detector.detect(frame)
    tracemalloc.start()
    detector.detect(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.nbytes / 2


@pytest.mark.parametrize("shape", [(1, 1), (2, 2, 3), (3, 500), (500, 1, 3), (480, 640, 3)])
def test_blank_and_noisy_images_of_any_shape_hold_nothing(detector, shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for image in (noise, np.zeros(shape, np.uint8), np.full(shape, 255, np.uint8)):
        assert len(detector.detect(image)) == 0


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "uint8"),
        (np.zeros((9, 9, 3), np.float32), "uint8"),
        (np.zeros((9, 9, 4), np.uint8), "BGR"),
        (np.zeros((0, 9), np.uint8), "BGR"),
        (np.broadcast_to(np.uint8(0), (9000, 9000)), "64 megapixels"),
    ],
)
def test_a_bad_image_is_refused_and_the_next_one_works(detector, frame, image, cause):
    with pytest.raises(InputError, match=cause):
        detector.detect(image)
    assert detector.detect(frame)


def test_a_frame_whose_pyramid_would_be_too_large_is_refused():
    with pytest.raises(InputError, match="64 megapixels"):
        Detector.load(RELEASED_LADDER).detect(np.zeros((20, 700_000), np.uint8))


@pytest.mark.parametrize(
    ("name", "value"),
    [("heights", v) for v in ((300, 200), (0, 100), (100, math.inf), (math.nan, 200), 100, "12")]
    + [("min_score", v) for v in (-0.1, 50, math.nan, True)]
    + [("threads", v) for v in (0, 1.5, 1000)],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=name):
        Detector.load("ladder", **{name: value})


def test_each_pixel_belongs_to_one_object():
    def block(label, x, width):
        return Detection(label, 1, (x, 2, width, 4), np.ones((4, width), bool), (x, 2), (9, 30))

    first, touching, echo, other_kind = (
        block("a", 0, 10),
        block("a", 8, 10),
        block("a", 2, 4),
        block("b", 0, 9),
    )
    assert suppress_by_mask([first, touching, echo, other_kind]) == [first, touching, other_kind]
    assert (first.mask.sum(), touching.mask.sum(), other_kind.mask.sum()) == (40, 32, 36)
    assert not (first.mask & touching.mask).any()


def test_with_nowhere_to_cache_kernels_it_warns_once_and_works(tmp_path):
    # Folders under a file cannot be made even by root, for whom permissions would not count.
    blocked = tmp_path / "file"
    blocked.touch()
    shutil.copytree(
        Path(wiry_detector.__file__).parent,
        tmp_path / "wiry_detector",
        ignore=lambda *_: ["__pycache__"],
    )
    for package in list(tmp_path.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    script = (
        "import numpy, wiry_detector.detector; from wiry_detector.methods.base import boxes;"
        "print(boxes.area(numpy.array([0.0, 0, 2, 3])))"
    )
    settings = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "6.0\n" and done.stderr.count("start-up will be slower") == 1
