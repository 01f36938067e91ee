"""Image files."""

import functools
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, TiffImageFile

from wiry_detector.errors import InputError
from wiry_detector.io.messages import to_8_bits
from wiry_detector.util.limits import MAX_PIXELS
from wiry_detector.util.walk import files_below

SUFFIXES = {".bmp", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
UNREAD = {".avif", ".heic", ".heif", ".jxl", ".gif", ".dng", ".cr2", ".cr3", ".nef", ".arw"}
FORMATS = ("BMP", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
EXIF_ORIENTATION, EXIF_SOFTWARE = 0x0112, 0x0131
OVERLAY_MARK = "wiry_detector overlay"
OVERLAY_SUFFIXES = {".jpeg", ".jpg", ".png"}
DEEP_SAMPLES = re.compile(r";16[BLN]|, 65535\)\W*$")  # as Pillow describes a file's data
TOO_LARGE = f"is larger than the limit of {MAX_PIXELS // 10**6} megapixels"

Image.preinit()  # the usual formats' plugins; lacking one of FORMATS, Pillow would import all fifty


def read_image(path: Path, content: bytes | None = None, least_side: int = 0) -> np.ndarray:
    """Return uint8 BGR, upright as its EXIF orientation says.

    `content` is an image that the file at `path` embeds. With `least_side`, a JPEG is decoded
    sooner, at a smaller size no less than that.
    """
    # Pillow rather than cv2.imread, which pads a cut-off JPEG with grey and knows no size limit.
    with opened(path, content) as stored:
        if least_side:
            stored.draft(None, (least_side, least_side))
        is_deep = stored.mode in ("RGB", "RGBA") and DEEP_SAMPLES.search(str(stored.tile))
        if is_deep:
            stored.load()  # which finds a cut-off file, and the orientation at a PNG's end
            return _read_deep_colour(path.read_bytes() if content is None else content, stored)
        ImageOps.exif_transpose(stored, in_place=True)
        if stored.mode == "F":
            raise ValueError("its pixels are floating-point, of unknown range; save 8 or 16 bits")
        if stored.mode.startswith("I"):
            return cv2.cvtColor(to_8_bits(np.asarray(stored).clip(0, None)), cv2.COLOR_GRAY2BGR)
        colour = stored if stored.mode == "RGB" else stored.convert("RGB")
        return cv2.cvtColor(np.asarray(colour), cv2.COLOR_RGB2BGR)


def _read_deep_colour(content: bytes, stored: Image.Image) -> np.ndarray:
    """Pillow keeps only the high bytes, which are nearly black where 10 or 12 bits are in use."""
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    if (pixels := cv2.imdecode(np.frombuffer(content, np.uint8), flags)) is None:
        raise ValueError("its 16-bit pixels are damaged")
    # Every OpenCV turns a TIFF upright whatever the flags say, and only the newer can turn a PNG.
    image = Image.fromarray(to_8_bits(pixels))
    image.info["exif"] = stored.info.get("exif", b"")
    return np.array(ImageOps.exif_transpose(image))


def read_mask(path: Path, content: bytes | None = None) -> np.ndarray:
    """Return an upright int32 for each pixel: its opacity, grey level, palette index or colour."""
    with opened(path, content) as stored:
        image = ImageOps.exif_transpose(stored)
        if stored.format == "JPEG":  # which rings at every edge, so only light and dark are sure
            return (np.asarray(image.convert("RGB")).max(axis=2) > 127).astype(np.int32)
        if "A" in image.mode and (alpha := np.asarray(image.getchannel("A"))).min() < 128:
            return (alpha > 127).astype(np.int32)
        if len(image.getbands()) == 1:
            return np.asarray(image).astype(np.int32)
        red, green, blue = (np.asarray(band, np.int32) for band in image.convert("RGB").split())
        is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
        return red if is_grey else red << 16 | green << 8 | blue


def read_shape(path: Path, content: bytes | None = None) -> tuple[int, int]:
    """The height and width that `read_image` would give."""
    with opened(path, content) as stored:
        on_its_side = stored.getexif().get(EXIF_ORIENTATION) in (5, 6, 7, 8)
        width, height = stored.size
        if isinstance(stored, TiffImageFile):  # whose size newer Pillows have turned already
            width, height = stored.tag_v2[IMAGEWIDTH], stored.tag_v2[IMAGELENGTH]
        return (width, height) if on_its_side else (height, width)


def write_overlay(path: Path, image: np.ndarray) -> None:
    """Write with a mark by which `find_images` tells it from an original."""
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[EXIF_SOFTWARE] = OVERLAY_MARK
    picture = Image.fromarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
    picture.save(path, quality=92, compress_level=1, exif=exif)


def _is_overlay(path: Path) -> bool:
    try:
        with opened(path) as image:
            # Without `getexif`, which decodes all of a PNG.
            return OVERLAY_MARK in str(image.info.get("exif"))
    except InputError:
        return False


def find_images(inputs: Iterable[Path], skip: Path | None = None) -> list[Path]:
    """The given files and the images below the given folders, each once, in name order.

    `skip` is a folder of outputs, which is not searched where it lies inside an input.
    """
    found: list[Path] = []
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        below = _images_below(path, skip) if path.is_dir() else [path]
        if not below:
            raise InputError(f"{path}: holds no images ({', '.join(sorted(SUFFIXES))})")
        found += below
    return list({path.absolute(): path for path in found}.values())


def _images_below(folder: Path, skip: Path | None) -> list[Path]:
    files = files_below(folder)
    if skip and folder.resolve() in (skipped := skip.resolve()).parents:
        files = [path for path in files if not path.resolve().is_relative_to(skipped)]
    if unread := [path for path in files if path.suffix.lower() in UNREAD]:
        _warn_of_unread(unread[0], len(unread))
    images = [path for path in files if path.suffix.lower() in SUFFIXES]
    # A folder of nothing but overlays was named on purpose.
    return [path for path in images if not _is_overlay(path)] or images


@functools.cache  # one command may search a folder several times
def _warn_of_unread(first: Path, count: int) -> None:
    logging.getLogger("wiry_detector").warning(
        f"Images of other formats are left out: {count}, such as {first}. Save them as JPEG or PNG."
    )


@contextmanager
def opened(path: Path, content: bytes | None = None) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(path if content is None else BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(f"{path}: {TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: is not an image ({', '.join(FORMATS)})") from error
    except (OSError, SyntaxError, TypeError, ValueError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause})") from error
