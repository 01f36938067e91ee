"""Writes docs/demo.jpg: a frame of the built-in clip beside what the detector makes of it."""

from itertools import islice

import cv2
import numpy as np

from wiry_detector.cli.demo import overlays
from wiry_detector.io.clip import Clip
from wiry_detector.util.resources import resource

FRAME = 40  # the whole ladder is in view, and both chairs are near enough to be found

if __name__ == "__main__":
    clip = Clip()
    frame, overlay = next(islice(zip(clip.frames(), overlays(clip), strict=True), FRAME, None))
    picture = np.hstack([frame.image, overlay])
    cv2.imwrite(str(resource("docs", "demo.jpg")), picture, [cv2.IMWRITE_JPEG_QUALITY, 88])
