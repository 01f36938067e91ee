import cv2
import numpy as np
import pytest

from test.kernels.int8.plain import kernel_outputs, plain_outputs, plain_resize, random_network
from wiry_detector.kernels.int8.graph import ACTIVATIONS, Graph, Operation
from wiry_detector.kernels.int8.network import Int8Network
from wiry_detector.kernels.int8.resizing import Resizer
from wiry_detector.kernels.int8.runner import Runner

SIZES = [(1, 1), (2, 3), (5, 7), (8, 8), (9, 17), (12, 33), (31, 10)]
WINDOWS = [("conv", 1, 1), ("conv", 3, 1), ("conv", 3, 2)]
WINDOWS += [("depthwise", size, stride) for size in (3, 5) for stride in (1, 2)]
SINGLES = [
    *(Operation(kind, (0,), 12, *window, one) for kind, *window in WINDOWS for one in ACTIVATIONS),
    Operation("max_pool", (0,), 0, 3, 2),
    Operation("gate", (0,), 5),
    Operation("shuffle", (0,)),
]
EVERYTHING = Graph(
    16,
    (
        Operation("conv", (0,), 24, 3, 1, "hardswish"),
        Operation("max_pool", (1,), 0, 3, 2),
        Operation("slice", (2,), 12, start=12),
        Operation("slice", (2,), 12),
        Operation("depthwise", (3,), 0, 5, 1, "hardswish"),
        Operation("gate", (3, 5), 6),
        Operation("conv", (6,), 12, activation="relu"),
        Operation("shuffle", (4, 7)),
        Operation("depthwise", (8,), 0, 3, 2),
        Operation("upsample", (9,)),
        Operation("conv", (10, 8), 8, 3, 2),
    ),
    (8, 10, 11),
)
LOCAL = Graph(
    16,
    (
        Operation("depthwise", (0,), 0, 5, 1, "hardswish"),
        Operation("conv", (1,), 8),
        Operation("conv", (2, 0), 8, 3),
        Operation("depthwise", (3,), 0, 3),
        Operation("conv", (4, 2), 12),
    ),
    (5,),
)


def assert_equals_its_twin(graph, extreme=False):
    random = np.random.default_rng(0)
    network, results = random_network(graph, random, extreme), []
    reused = Runner(network, 31, 33)
    for size in SIZES:
        image = random.integers(0, 256, (*size, 16)).astype(np.uint8)
        if extreme:
            image[random.random(image.shape) < 0.6] = 255
        expected = plain_outputs(network, image)
        for runner in (None, reused):
            for found, wanted in zip(kernel_outputs(network, image, runner), expected, strict=True):
                np.testing.assert_array_equal(found, wanted)
        results += [one.ravel() for one in expected]
    assert len(np.unique(np.concatenate(results))) > 10  # not all saturated


@pytest.mark.parametrize("extreme", [False, True])
@pytest.mark.parametrize("operation", SINGLES, ids=str)
def test_each_operation_equals_its_twin(operation, extreme):
    assert_equals_its_twin(Graph(16, (operation,), (1,)), extreme)


def test_tensors_that_share_memory_stay_apart():
    assert_equals_its_twin(EVERYTHING)


@pytest.mark.parametrize("share", [0, 0.005, 0.05])
def test_a_run_for_some_pixels_gives_their_results_and_skips_others(share):
    random = np.random.default_rng(0)
    network, image = random_network(LOCAL, random), random.integers(0, 256, (37, 70, 16), np.uint8)
    wanted, (expected,) = random.random((37, 70)) < share, plain_outputs(network, image)
    (found,) = kernel_outputs(network, image, wanted=wanted)
    np.testing.assert_array_equal(found[wanted], expected[wanted])
    assert (found != expected).any()


@pytest.mark.parametrize("shape", [(480, 640), (1, 1), (50, 7), (96, 128), (192, 256), (333, 515)])
def test_resizing_is_opencvs(shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    plane = np.zeros((96, 128, 4), np.uint8)
    Resizer(shape, plane).load(image)
    np.testing.assert_array_equal(plane[..., :3], plain_resize(image, 96, 128))
    expected = cv2.cvtColor(cv2.resize(image, (128, 96)), cv2.COLOR_BGR2BGRA)
    assert cv2.absdiff(plane, expected).max() <= 1  # whose own rounding differs on Arm


def test_an_image_of_another_shape_is_not_resized():
    with pytest.raises(ValueError, match="shape"):
        Resizer((9, 9), np.zeros((32, 32, 4), np.uint8)).load(np.zeros((8, 9, 3), np.uint8))


def test_weights_whose_pairs_could_saturate_are_refused():
    graph = Graph(16, (Operation("conv", (0,), 4),), (1,))
    network = random_network(graph, np.random.default_rng(0))
    network.parameters[0].weights[2, 0, 0, 4:6] = 64, 65
    with pytest.raises(ValueError, match="pair of weights"):
        Int8Network(graph, network.input, network.parameters)


def test_an_input_larger_than_the_memory_is_refused():
    runner = Runner(random_network(EVERYTHING, np.random.default_rng(0)), 8, 8)
    with pytest.raises(ValueError, match="larger"):
        runner.run(9, 8)
