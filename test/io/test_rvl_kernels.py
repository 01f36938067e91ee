import numpy as np
import pytest

from test.rvl import rvl
from wiry_detector.errors import InputError
from wiry_detector.io.rvl import decode_rvl


def test_a_sample_worked_by_hand():
    # Two zeros, two others: +5 is 10, nibbles a 1; -1 is 1. Then one zero, and no others.
    assert decode_rvl(bytes.fromhex("0011a122"), 5, 1).tolist() == [[0, 0, 5, 4, 0]]


@pytest.mark.parametrize("share_known", [0, 0.1, 0.9, 1])
def test_what_the_plain_encoder_wrote_comes_back_and_no_less_will_do(share_known):
    random = np.random.default_rng(0)
    pixels = random.integers(1, 2**16, (9, 13), np.uint16) * (random.random((9, 13)) < share_known)
    data = rvl(pixels)[8:]
    assert np.array_equal(decode_rvl(data, 13, 9), pixels)
    for length in range(len(data)):
        with pytest.raises(InputError, match="cut off"):
            decode_rvl(data[:length], 13, 9)


@pytest.mark.parametrize("data", [b"\xff" * 40, b"\x77" * 40, bytes(40)])
def test_counts_that_do_not_fit_the_image_are_refused(data):
    with pytest.raises(InputError, match="damaged"):
        decode_rvl(data, 2, 2)
