"""The limit on an image's size, which every reader and the detector share."""

import os

MAX_PIXELS = 64_000_000


def limit_opencv() -> None:
    """Have OpenCV refuse a larger image of any kind by its header. Call it before cv2 loads."""
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))
