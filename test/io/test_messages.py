import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from test.rvl import rvl
from wiry_detector.errors import InputError
from wiry_detector.io.messages import decode_depth, decode_image

RED = (0, 0, 255)
PICTURE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def raw(encoding, width, height, step, data, big_endian=False):
    return SimpleNamespace(
        encoding=encoding,
        width=width,
        height=height,
        step=step,
        data=bytes(data),
        is_bigendian=big_endian,
    )


def padded(encoding, pixels, big_endian=False):
    """With an odd step, which is no multiple of a pixel or of a sample."""
    height, width = pixels.shape[:2]
    stored = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    data = b"".join(row.tobytes() + b"\xff" * 5 for row in stored)
    return raw(encoding, width, height, len(data) // height, data, big_endian)


def compressed(name, pixels, suffix, header=b""):
    return SimpleNamespace(format=name, data=header + cv2.imencode(suffix, pixels)[1].tobytes())


def assert_red(image):
    assert np.abs(image.astype(int) - RED).max() <= 3


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("bgr{}", [0, 1, 2]),
        ("rgb{}", [2, 1, 0]),
        ("bgra{}", [0, 1, 2, 0]),
        ("rgba{}", [2, 1, 0, 0]),
        ("{}UC3", [0, 1, 2]),
        ("{}UC4", [0, 1, 2, 0]),
        ("mono{}", 1),
        ("{}UC1", 1),
    ],
)
def test_padded_rows_in_either_byte_order(name, channels, bits, big_endian):
    pixels = PICTURE[..., channels]
    if bits == 16:
        pixels = pixels.astype(np.uint16) * 256 + 7
    image = decode_image(padded(name.format(bits), pixels, big_endian))
    assert image.dtype == np.uint8
    assert np.array_equal(image, PICTURE if pixels.ndim == 3 else PICTURE[..., 1])


def test_16_bits_are_scaled_not_wrapped():
    assert decode_image(raw("mono16", 1, 1, 2, [0x80, 0], big_endian=True))[0, 0] == 128
    assert decode_image(raw("mono16", 1, 1, 2, [0, 0x80]))[0, 0] == 128


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_in_a_16_bit_image_keep_their_contrast(bits):
    grey = PICTURE[..., 0]
    message = padded("mono16", grey.astype(np.uint16) << (bits - 8))
    assert np.array_equal(decode_image(message), grey)


@pytest.mark.parametrize(
    "message",
    [
        raw("yuv422", 2, 1, 4, [90, 81, 240, 81]),
        raw("uyvy", 2, 1, 4, [90, 81, 240, 81]),
        raw("yuv422_yuy2", 2, 1, 4, [81, 90, 81, 240]),
        raw("yuyv", 2, 1, 5, [81, 90, 81, 240, 0]),
        raw("nv12", 2, 2, 2, [81, 81, 81, 81, 90, 240]),
        raw("nv21", 2, 2, 3, [81, 81, 0, 81, 81, 0, 240, 90, 0]),
        raw("nv24", 2, 1, 3, [81, 81, 0, 90, 240, 90, 240, 0, 0]),
    ],
    ids=lambda message: message.encoding,
)
def test_yuv_red_is_red(message):
    assert_red(decode_image(message))


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_red_is_red_raw_or_compressed(pattern, bits):
    row, column = divmod(pattern.index("r"), 2)
    mosaic = np.zeros((4, 4), f"u{bits // 8}")
    mosaic[row::2, column::2] = 2**bits - 1
    encoding = f"bayer_{pattern}{bits}"
    assert_red(decode_image(padded(encoding, mosaic)))
    assert_red(decode_image(compressed(f"{encoding}; png compressed ", mosaic, ".png")))


@pytest.mark.parametrize(
    ("name", "stored"),
    [("jpeg", RED), ("rgb8; jpeg compressed bgr8", RED), ("rgb8; jpeg compressed rgb8", RED[::-1])],
)
def test_compressed_red_is_red(name, stored):
    assert_red(decode_image(compressed(name, np.full((8, 8, 3), stored, np.uint8), ".jpg")))


@pytest.mark.parametrize(("encoding", "stored"), [("rgb8", RED[::-1]), ("bgr8", RED)])
def test_tiff_keeps_the_cameras_order_of_channels(encoding, stored):
    pixels = np.full((8, 8, 3), stored, np.uint8)
    assert_red(decode_image(compressed(f"{encoding}; tiff compressed ", pixels, ".tiff")))


def test_a_mosaic_that_the_transport_made_grey_is_no_mosaic():
    message = compressed("bayer_rggb8; png compressed mono8", PICTURE[..., 0], ".png")
    assert np.array_equal(decode_image(message), PICTURE[..., 0])


def test_usb_cams_raw_mjpeg_is_a_jpeg_in_a_buffer_of_the_raw_size():
    jpeg = compressed("jpeg", np.full((48, 64, 3), RED, np.uint8), ".jpg").data
    assert_red(decode_image(raw("yuv422", 64, 48, 128, jpeg.ljust(48 * 128, b"\0"))))


def test_the_payload_decides_the_channels():
    grey = np.full((6, 8), 90, np.uint8)
    message = compressed("yuv422_yuy2; jpeg compressed mono8", grey, ".jpg")
    assert np.array_equal(decode_image(message), grey)


def edited(message, edit):
    return SimpleNamespace(format=message.format, data=edit(message.data))


JPEG, PNG = compressed("jpeg", PICTURE, ".jpg"), compressed("png", PICTURE, ".png")
JPEG_SIZE = b"\x08" + struct.pack(">HH", 48, 64)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (raw("", 0, 0, 0, []), "encoding '' is not supported"),
        (raw("bgr8", 0, 0, 0, []), "empty"),
        (raw("bgr8", 2, 2, 6, []), "needs 12 bytes, not 0"),
        (raw("bgr8", 2, 2, 5, [0] * 12), "step of 6"),
        (raw("cmyk8", 1, 1, 4, [0] * 4), "cmyk8"),
        (raw("yuyv", 3, 1, 6, [0] * 6), "even width"),
        (raw("nv12", 2, 3, 2, [0] * 9), "even size"),
        (raw("nv12", 2, 2, 2, [0] * 4), "needs 6 bytes"),
        (raw("bayer_rggb8", 2, 2, 2, [0] * 4), "3x3"),
        (raw("mono8", 9000, 9000, 9000, []), "megapixels"),
        (edited(JPEG, lambda data: b""), "empty"),
        (edited(JPEG, lambda data: data[: len(data) // 2]), "cut off"),
        (edited(PNG, lambda data: data[: len(data) // 2]), "damaged"),
        (edited(JPEG, lambda data: b"not a picture"), "damaged"),
        (edited(JPEG, lambda data: data.replace(JPEG_SIZE, b"\x08" + b"\x60" * 4)), "megapixels"),
        (edited(PNG, lambda data: data[:16] + b"\0\0\x60\0" * 2 + data[24:]), "megapixels"),
        (SimpleNamespace(format="16UC1; compressedDepth", data=b"1"), "depth image"),
        (SimpleNamespace(format="h264", data=b"\0\0\0\1\x41"), "H.264 .* republisher"),
        (SimpleNamespace(format="hevc", data=b"\0\0\0\1\x02"), "H.265 .* republisher"),
        (SimpleNamespace(format="zstd", data=bytes(40)), "republish.* transport zstd"),
    ],
)
def test_a_malformed_image_is_refused_with_its_reason(message, reason):
    with pytest.raises(InputError, match=reason):
        decode_image(message)


@pytest.mark.parametrize("big_endian", [False, True])
def test_depth_units_follow_the_encoding(big_endian):
    millimetres = padded("16UC1", np.full((3, 3), 1500, np.uint16), big_endian)
    metres = padded("32FC1", np.full((3, 3), 1.5, np.float32), big_endian)
    assert decode_depth(millimetres) == pytest.approx(np.full((3, 3), 1.5))
    assert decode_depth(metres) == pytest.approx(np.full((3, 3), 1.5))
    assert decode_depth(millimetres, scale=0.002) == pytest.approx(np.full((3, 3), 3.0))


def test_unknown_depth_is_zero():
    stored = np.array([[0, np.nan, np.inf, -np.inf, -1, 1.5]], np.float32)
    assert decode_depth(padded("32FC1", stored)).tolist() == [[0, 0, 0, 0, 0, 1.5]]


def test_compressed_depth():
    stored = np.array([[1500, 0]], np.uint16)
    plain = compressed("16UC1; compressedDepth png", stored, ".png", bytes(12))
    header = struct.pack("<iff", 0, 3750.0, -1000.0)
    inverse = compressed("32FC1; compressedDepth png", stored, ".png", header)
    tiff = compressed("32FC1; tiff compressed ", np.array([[1.5, np.nan]], np.float32), ".tiff")
    as_rvl = [
        SimpleNamespace(format=f"{encoding}; compressedDepth rvl", data=header + rvl(stored))
        for encoding in ("16UC1", "32FC1")
    ]
    for message in (plain, inverse, tiff, *as_rvl):
        assert decode_depth(message)[0] == pytest.approx([1.5, 0])


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (SimpleNamespace(format="16UC1; compressedDepth rvl", data=bytes(40)), "empty"),
        (SimpleNamespace(format="32FC1; compressedDepth", data=bytes(5)), "empty"),
        (JPEG, "16-bit"),
        (padded("rgb8", PICTURE), "rgb8"),
    ],
)
def test_unusable_depth_is_refused_by_name(message, reason):
    with pytest.raises(InputError, match=reason):
        decode_depth(message)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("rgb8", "rgb8; jpeg compressed bgr8"), ("mono8", "mono8; jpeg compressed ")],
)
def test_raw_and_compressed_images_agree_as_image_transport_writes_them(encoding, name):
    pixels = cv2.resize(PICTURE, None, fx=8, fy=8)
    pixels, published = (pixels, pixels[..., ::-1]) if encoding == "rgb8" else [pixels[..., 0]] * 2
    image = decode_image(padded(encoding, published))
    other = decode_image(compressed(name, pixels, ".jpg"))
    loss = cv2.absdiff(pixels, cv2.imdecode(cv2.imencode(".jpg", pixels)[1], cv2.IMREAD_UNCHANGED))
    assert cv2.absdiff(image, other).mean() <= 1.05 * loss.mean()


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("16UC1; png compressed ", b""),
        # For whole millimetres, ROS 1 leaves the header's two floats as it found them in memory.
        ("16UC1; compressedDepth", bytes(4) + struct.pack("<ff", 2e9, 5e-41)),
    ],
)
def test_raw_and_compressed_depth_agree_as_image_transport_writes_them(name, header):
    millimetres = PICTURE[..., 0].astype(np.uint16) * 30
    metres = decode_depth(padded("16UC1", millimetres))
    np.testing.assert_allclose(metres, millimetres / 1000, rtol=1e-6)
    assert np.array_equal(decode_depth(compressed(name, millimetres, ".png", header)), metres)
