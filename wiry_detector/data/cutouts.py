"""Images of the object alone, on a transparent ground."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps
from scipy.ndimage import distance_transform_edt

from wiry_detector.data.images import SUFFIXES, opened
from wiry_detector.errors import InputError

MARGIN = 0.03  # of the object's size
LONGEST_SIDE = 1600


def find_cutouts(folder: Path) -> list[Path]:
    """A folder's images, if it holds nothing else and some have an alpha channel."""
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    files = [path for path in files if path.name.lower() not in ("thumbs.db", "desktop.ini")]
    only_images = all(path.suffix.lower() in SUFFIXES for path in files)
    return files if only_images and any(map(_has_alpha, files)) else []


def read_cutout(path: Path) -> np.ndarray:
    """BGRA, cropped to the object with a transparent margin."""
    with opened(path) as stored:
        image = ImageOps.exif_transpose(stored).convert("RGBA")
    least, most = image.getchannel("A").getextrema()
    if least == most == 255:
        raise InputError(
            f"{path}: has no transparent pixels, so it is not a cut-out; for labelled photos, "
            "name their label file or folder"
        )
    box = image.getchannel("A").point(lambda alpha: 255 * (alpha > 127)).getbbox()
    if box is None:
        raise InputError(f"{path}: is transparent all over")
    margin = 2 + round(MARGIN * max(box[2] - box[0], box[3] - box[1]))
    image = image.crop((box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin))
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    pixels = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGBA2BGRA)
    # Whatever colour lies under the transparent pixels would bleed into thin bars as a halo.
    clear = pixels[..., 3] < pixels[..., 3].max() / 2
    nearest = distance_transform_edt(clear, return_distances=False, return_indices=True)
    pixels[..., :3] = pixels[..., :3][tuple(nearest)]
    return pixels


def _has_alpha(path: Path) -> bool:
    try:
        with opened(path) as image:
            return image.has_transparency_data
    except InputError:
        return False
