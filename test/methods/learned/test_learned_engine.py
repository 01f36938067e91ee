"""On the stored model, whose random weights propose something anywhere."""

import json
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

from test.kernels.int8.plain import random_network
from test.stored.samples import LEARNED, image_of, model_of
from test.test_detector import summary
from wiry_detector import Detector
from wiry_detector.errors import InputError
from wiry_detector.kernels.int8.graph import Graph, Operation
from wiry_detector.methods.base.engine import HEIGHT_SLACK, DefaultHeights
from wiry_detector.methods.learned.search import input_shape
from wiry_detector.methods.learned.trunk import Trunk
from wiry_detector.methods.model_file import load_model

MODEL, IMAGE = load_model(model_of(LEARNED)), image_of(LEARNED)
EAGER = replace(MODEL, cascade=replace(MODEL.cascade, thresholds=np.full(2, -100.0)), digest="")


def found_by(*models, image=IMAGE, **options):
    return summary(Detector(models, **{"min_score": 0} | options).detect(image))


@pytest.mark.parametrize(
    "shape", [(1, 2), (1, 900), (900, 1, 3), (2, 2), (33, 47, 1), (2160, 3840, 3), (9, 40_000, 3)]
)
def test_frames_of_any_shape_give_boxes_and_masks_inside_them(shape):
    image = cv2.resize(IMAGE, shape[1::-1])
    image = image if shape[2:] == (3,) else image[..., 0].reshape(shape)
    detections = Detector([EAGER], min_score=0).detect(image)
    assert detections
    for one in detections:
        x, y, width, height = one.box
        assert 0 <= x < x + width <= shape[1] + 1e-6 and 0 <= y < y + height <= shape[0] + 1e-6
        assert one.patch.any() and image[one.window].shape[:2] == one.patch.shape


def test_min_score_only_filters():
    everything = found_by(EAGER)
    middle = (everything[1][1] + everything[2][1]) / 2
    assert found_by(EAGER, min_score=middle) == everything[:2]
    assert found_by(EAGER, min_score=1) == []


def test_neither_threads_nor_a_pickle_change_the_result():
    assert found_by(EAGER, threads=3) == found_by(pickle.loads(pickle.dumps(EAGER)))


def test_heights_choose_among_the_boxes():
    image = cv2.resize(IMAGE, (96, 640))
    whole = [box for *_, box, _, _ in found_by(EAGER, image=image) if 7 < box[1] < 633 - box[3]]
    high = float(np.median([box[3] for box in whole])) / HEIGHT_SLACK
    chosen = found_by(EAGER, image=image, heights=(high / 1.5, high))
    assert chosen and max(box[3] for *_, box, _, _ in chosen) < 1.05 * HEIGHT_SLACK * high


def test_the_input_grows_only_for_smaller_objects_and_within_a_limit():
    def shape_for(heights, frame=(480, 640)):
        return input_shape(frame, 288 * 384, heights)

    assert shape_for(DefaultHeights(16, 900)) == shape_for((200, 900)) == (288, 384)
    assert shape_for((20, 900)) == (480, 640)
    with pytest.raises(InputError, match="raise the lowest height"):
        shape_for((16, 900), (4000, 6000))


def test_classes_of_one_file_share_a_pass_and_find_what_the_whole_model_does(monkeypatch):
    everything, passes, encode = found_by(MODEL), [], Trunk.encode
    monkeypatch.setattr(Trunk, "encode", lambda *own: passes.append(own) or encode(*own))
    _, *labels = dict.fromkeys(label for label, *_ in everything)
    models = [load_model(model_of(LEARNED)).reporting(label) for label in (*labels, labels[0])]
    assert found_by(*models) == [one for one in everything if one[0] in labels]
    assert len(passes) == 1
    found_by(MODEL, EAGER)
    assert len(passes) == 2
    found_by(MODEL, replace(EAGER, cascade=replace(EAGER.cascade, trunk_digest="another")))
    assert len(passes) == 4


def renamed(bias, precedence):
    names = tuple(name.upper() for name in EAGER.cascade.classes)
    changes = {"classes": names, "biases": np.full(len(names), bias), "precedence": precedence}
    return replace(EAGER, labels=names, cascade=replace(EAGER.cascade, **changes))


def test_an_object_goes_to_the_surer_cascade_but_a_class_taught_later_is_never_lost():
    sure = replace(EAGER, cascade=replace(EAGER.cascade, biases=np.full(5, 15.0)))
    surer, rival, taught = renamed(20.0, 1), renamed(10.0, 0), renamed(10.0, 1)
    assert found_by(sure, surer) == found_by(surer, sure) == found_by(surer)
    assert found_by(sure, rival) == found_by(sure)
    assert sorted(found_by(sure, taught)) == sorted(found_by(sure) + found_by(taught))
    assert found_by(EAGER, replace(EAGER, cascade=replace(EAGER.cascade))) == found_by(EAGER)


def test_a_model_that_needs_too_much_memory_says_so():
    wide = [Operation("conv", (0,), 1024), Operation("max_pool", (1,), 0, 3, 2)]
    narrow = [Operation("conv", (2,), 8, 3, 2), Operation("conv", (3,), 4)]
    trunk = random_network(Graph(4, (*wide, *narrow), (3, 3, 4, 4)), np.random.default_rng(0))
    cascade = replace(MODEL.cascade, trunk=trunk, input_pixels=2048**2)
    with pytest.raises(InputError, match="more than 1 GB"):
        found_by(replace(MODEL, cascade=cascade))


def operation(network, number, field, value):
    place = Operation._fields.index(field)
    return lambda header: header["graphs"][network]["operations"][number].__setitem__(place, value)


def outputs(network, *numbers):
    return lambda header: header["graphs"][network].update(outputs=numbers)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header: header.update(labels=["z"]), "labels"),
        (lambda header: header.update(levels=1), "thresholds"),
        (lambda header: header.update(input_pixels=10**9), "input_pixels"),
        (operation("trunk", 0, "kind", "softmax"), "unknown operation"),
        (operation("trunk", 1, "sources", [5]), "not yet computed"),
        (operation("trunk", 1, "channels", 2**40), "too many channels"),
        (operation("trunk", 3, "start", 8), "bad slice"),
        (operation("trunk", 8, "sources", [7, 3]), "unequal tensors"),
        (operation("head0", 0, "size", 7), "window"),
        (operation("head1", 3, "channels", 28), "length"),
        (outputs("trunk", 9, 7, 11, 10), "objectness"),
        (outputs("trunk", 1, 7, 1, 11), "objectness"),
        (outputs("trunk", 4, 7, 10, 11), "view"),
        (outputs("head0", 3, 2), "outputs of a head"),
        (outputs("close_look", 2, 1), "mask"),
    ],
)
def test_networks_that_do_not_fit_are_refused(tmp_path, change, cause):
    path = tmp_path / "bad.npz"
    arrays = dict(np.load(model_of(LEARNED)))
    change(header := json.loads(arrays["header"].tobytes()))
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(InputError, match=f"^{path}: is a damaged model .*{cause}"):
        load_model(path)
