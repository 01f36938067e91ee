"""numba's bounds checks cannot see into LLVM code, so each array here borders on a locked page."""

import ctypes
import mmap
import subprocess
import sys
from contextlib import suppress

import numpy as np

from test.checkout import ROOT
from test.kernels.int8.plain import kernel_outputs, plain_outputs, plain_resize, random_network
from wiry_detector.kernels.int8.graph import ACTIVATIONS, KINDS, Graph, Operation
from wiry_detector.kernels.int8.resizing import Resizer
from wiry_detector.kernels.int8.runner import Runner


def fenced(array, at_end):
    """A copy, past one end of which any read or write ends the process."""
    page, libc = mmap.PAGESIZE, ctypes.CDLL(None)
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for start in (0, page + room):
        assert libc.mprotect(ctypes.c_void_p(memory.ctypes.data + start), page, 0) == 0
    start = page + (room - array.nbytes) * at_end
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


def random_graph(random):
    def pick(*choices):
        return choices[random.integers(len(choices))]

    graph = Graph(pick(4, 8, 20), (Operation("gate", (0,), 1),), (1,))
    operations, length = (), pick(1, 1, 2, 8)
    while len(operations) < length:
        sources = tuple(random.integers(0, len(operations) + 1, pick(1, 1, 2)).tolist())
        numbers = pick(4, 8, 12), pick(1, 3, 5), pick(1, 2), pick(*ACTIVATIONS), pick(0, 4)
        tried = *operations, Operation(pick(*KINDS), sources, *numbers)
        with suppress(ValueError):
            made = [n for n, one in enumerate(tried, 1) if one.kind != "slice"]
            if (longer := Graph(graph.input_channels, tried, tuple(made[-2:]))).shapes:
                graph, operations = longer, tried
    return graph


def run_random_graphs(count):
    random = np.random.default_rng(0)
    for number in range(count):
        network = random_network(random_graph(random), random)
        largest = random.integers(1, random.choice([4, 20, 70], 2)).tolist()
        runner = Runner(network, *largest)
        runner._arrays = runner._arrays._make(fenced(one, number % 4 > 0) for one in runner._arrays)
        for size in (largest, random.integers(1, np.add(largest, 1)).tolist()):
            image = random.integers(0, 256, (*size, network.graph.input_channels), np.uint8)
            expected = plain_outputs(network, image)
            if network.graph.is_local:
                wanted = random.random(size) < 0.03
                found = kernel_outputs(network, image, runner, wanted)
                np.testing.assert_equal(*([x[wanted] for x in one] for one in (found, expected)))
            np.testing.assert_equal(kernel_outputs(network, image, runner), expected)


def resize_random_images(count):
    random = np.random.default_rng(0)
    for number in range(count):
        shape, size = random.integers(1, 90, 2), (random.integers(1, 40), 32 * (1 + number % 3))
        image = fenced(random.integers(0, 256, (*shape, 3), np.uint8), number % 2)
        plane = fenced(np.zeros((*size, 4), np.uint8), number % 2)
        resizer = Resizer(shape, plane)
        resizer._tables = tuple(fenced(one, number % 2) for one in resizer._tables)
        resizer.load(image)
        np.testing.assert_equal(plane[..., :3], plain_resize(image, *size))


def test_any_graph_at_any_size_stays_inside_its_arrays():
    script = "from test.kernels.int8.test_runner_memory import *\n"
    script += "run_random_graphs(300), resize_random_images(30)"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
