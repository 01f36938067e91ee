"""Times the whole `wiry detect` command on photos, and a Python program that does one."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from tools.bench import MODELS, image_limit, print_title, processor
from tools.measuring import WIRY, report
from tools.settings import data
from wiry_detector.io.images import find_images, read_image

N_TURNS, N_LARGE, PHONE_SIZE = 5, 20, (4032, 3024)
PROGRAM = """
import sys, cv2
from wiry_detector import Detector
Detector.load(sys.argv[2:]).detect(cv2.imread(sys.argv[1]))
"""


def seconds(*command: object, **variables: str) -> tuple[float, float]:
    """By the clock, and of CPU. Python keeps its byte code, as in any install."""
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), env=env, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def report_seconds(what: str, *runs: tuple[float, float]) -> None:
    clock, cpu = np.median(runs, axis=0)
    report(f"{what}: seconds", clock)
    report("  of CPU", cpu)


def main(folder: Path) -> None:
    count = image_limit(__doc__, default=1000)
    photos = find_images([data("furniture", "test"), data("wiry_photos")])
    usual, large = folder / "usual", folder / "large"
    usual.mkdir()
    large.mkdir()
    for number, photo in enumerate(islice(cycle(photos), count)):
        (usual / f"{number}{photo.suffix}").symlink_to(photo)
        if number < N_LARGE:
            cv2.imwrite(str(large / f"{number}.jpg"), cv2.resize(read_image(photo), PHONE_SIZE))
    detect = [*WIRY, "detect", *(word for model in MODELS for word in ("-m", model))]
    print_title("Photos")
    print(processor())
    seconds(*detect, photos[0])
    empty = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), str(folder / "kernels"))
    report_seconds("One photo, with nothing compiled", seconds(*detect, photos[0], **empty))
    for what, command in {
        "One photo": [*detect, photos[0]],
        "One photo of 12 megapixels": [*detect, large / "0.jpg"],
        "One photo, from Python": [sys.executable, "-c", PROGRAM, photos[0], *MODELS],
    }.items():
        report_seconds(what, *(seconds(*command) for _ in range(N_TURNS)))
    for what, inputs in (f"{count} photos", usual), (f"{N_LARGE} of 12 megapixels", large):
        for output, name in ("JSON", f"{inputs}.json"), ("overlays", f"{inputs}-overlays"):
            report_seconds(f"{what} to {output}", seconds(*detect, inputs, "-o", name))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
