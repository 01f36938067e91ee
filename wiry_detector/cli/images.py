"""`wiry detect` on images."""

from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import typer

from wiry_detector.cli.options import load_detector
from wiry_detector.datasets.outputs import open_output
from wiry_detector.detections import Detections
from wiry_detector.detector import Detector
from wiry_detector.errors import InputError
from wiry_detector.io.images import find_images, read_image
from wiry_detector.perception.rotation import detect_upright
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.util.workers import map_ahead


def detect_in_images(inputs: list[Path], settings: NodeSettings, output: str | None) -> None:
    """Threads take an image each, which gains far more than sharing one."""
    paths = find_images(inputs, skip=Path(output) if output else None)
    n_at_once, idle = min(settings.threads, len(paths)), SimpleQueue[Detector]()
    search = settings.threads // n_at_once, settings.search_heights, settings.min_score
    idle.put(first := load_detector(settings.models, *search))
    for _ in range(n_at_once - 1):
        idle.put(Detector(first.models, *search))

    def detect(path: Path) -> tuple[Path, np.ndarray, Detections]:
        image, detector = read_image(path), idle.get()
        try:
            return path, image, detect_upright(detector, image, settings.rotation)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        finally:
            idle.put(detector)

    n_found = 0
    with (
        open_output(output, paths, first.labels) as write,
        closing(map_ahead(detect, paths, n_at_once if n_at_once > 1 else 0)) as results,
    ):
        for path, image, detections in results:
            write(path, image, detections)
            n_found += len(detections)
    written = f"; wrote {output}" if output else ""
    typer.echo(f"Images: {len(paths)}; objects found: {n_found}{written}", err=True)
