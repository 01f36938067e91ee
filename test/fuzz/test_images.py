"""Any message or file gives an image that the detector takes, or an InputError."""

import io
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image

from test.fuzz.damage import cases, corrupt_bytes, hypothesis, st
from test.rvl import rvl
from wiry_detector.detector import bgr_frame
from wiry_detector.errors import InputError
from wiry_detector.io import messages
from wiry_detector.io.images import FORMATS, read_image, read_mask, read_shape

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 16, 4), np.uint8)
ENCODINGS = [*messages._INTERLEAVED, "nv12", "nv21", "nv24", "32FC1", "", "64FC1"]
NAMES = ["", "jpeg", "png", ";", "rgb8; png compressed rgb8", "bayer_rggb8; png compressed mono8"]
NAMES += ["16UC1; compressedDepth png", "32FC1; compressedDepth", "; compressedDepth rvl"]
SIDES = st.integers(0, 9) | st.sampled_from([8000, 2**16, 2**32 - 1])


def good_files():
    colour, deep = Image.fromarray(PIXELS), Image.fromarray(PIXELS.view(np.uint16)[..., 0])
    exif = Image.Exif()
    exif[0x0112] = 6
    kinds = [(colour.convert("RGB"), name) for name in FORMATS]
    kinds += [(colour.convert(mode), "PNG") for mode in ("RGBA", "LA", "P", "1")]
    kinds += [(deep, "PNG"), (deep, "TIFF"), (colour.convert("F"), "TIFF")]
    kinds += [(colour.convert("CMYK"), "JPEG"), (colour.convert("LA"), "TIFF")]
    for image, name in kinds:
        image.save(file := io.BytesIO(), name, exif=exif)
        yield file.getvalue()
    for suffix in (".png", ".tif", ".ppm"):  # Pillow writes no deep colour
        yield cv2.imencode(suffix, PIXELS[..., :3].astype(np.uint16) << 4)[1].tobytes()


FILES = st.sampled_from(list(good_files()))


def check_message(message):
    with suppress(InputError):
        image = messages.decode_image(message)
        assert image.dtype == np.uint8 and image.size and image.shape[2:] in ((), (3,))
    with suppress(InputError):
        metres = messages.decode_depth(message)
        assert metres.dtype == np.float32 and metres.ndim == 2
        assert np.isfinite(metres).all() and (metres >= 0).all()


@cases(500)
@hypothesis.given(st.sampled_from(ENCODINGS), SIDES, SIDES, st.integers(0, 80), st.data())
def test_raw_messages(encoding, width, height, step, data):
    n_bytes = data.draw(st.sampled_from([3 * min(height, 9) * step, min(height, 9) * step, 5]))
    content = np.random.default_rng(data.draw(st.integers(0, 99))).bytes(n_bytes)
    fields = {"encoding": encoding, "width": width, "height": height, "step": step}
    check_message(SimpleNamespace(**fields, data=content, is_bigendian=data.draw(st.booleans())))


@cases(400)
@hypothesis.given(st.sampled_from(NAMES), FILES, st.binary(min_size=12, max_size=12), st.data())
def test_compressed_messages(name, file, depth_header, data):
    content = corrupt_bytes(data, file) if data.draw(st.booleans()) else file
    check_message(SimpleNamespace(format=name, data=depth_header * ("Depth" in name) + content))


@cases(100)
@hypothesis.given(
    st.sampled_from(["16UC1", "32FC1"]), st.binary(min_size=12, max_size=12), st.data()
)
def test_rvl_messages(encoding, header, data):
    content = header + corrupt_bytes(data, rvl(PIXELS[..., 0] // 64 * np.uint16(999)))
    check_message(SimpleNamespace(format=f"{encoding}; compressedDepth rvl", data=content))


@cases(500)
@hypothesis.given(FILES, st.data())
def test_files(file, data):
    path, content = Path("corrupted"), corrupt_bytes(data, file)
    try:
        image = read_image(path, content)
    except InputError as error:
        assert str(error).startswith("corrupted: ")
        return
    with suppress(InputError):
        assert read_mask(path, content).shape == read_shape(path, content) == image.shape[:2]
    assert bgr_frame(image).shape == image.shape
