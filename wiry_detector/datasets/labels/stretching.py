"""Roboflow's usual export squeezes every image to one size, and does not say what it had been."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.labels.segmentation import encode
from wiry_detector.datasets.labels.text import read_bytes

README = "README.roboflow.txt"
STRETCHED = re.compile(rb"resize\b.*\bstretch", re.IGNORECASE)
DEPTH = 3  # of an image below that file, as in train/images/
# Width over height, about as often as cameras and upright phones have them.
PROPORTIONS = (16 / 9, 4 / 3, 16 / 9, 3 / 4, 4 / 3, 16 / 9, 4 / 3, 9 / 16)


def mark_stretched(images: Sequence[LabelledImage], notes: list[str]) -> None:
    @cache
    def says_so(folder: Path) -> bool:
        readmes = (place / README for place in [folder, *folder.parents][:DEPTH])
        readme = next(filter(os.path.isfile, readmes), None)
        return bool(readme and STRETCHED.search(read_bytes(readme)))

    for image in images:
        image.stretched = says_so(Path(os.path.abspath(image.path)).parent)
    if any(image.stretched for image in images):
        notes.append(f"Its images were stretched, says {README}: no camera shows objects so.")


def in_camera_proportions(
    images: Sequence[LabelledImage], notes: list[str]
) -> Iterator[LabelledImage]:
    """The stretched images take the usual proportions in turn, so that some have the true ones."""
    if any(image.stretched for image in images):
        notes.append(
            "Stretched images are learned in the usual proportions of cameras. "
            "An export without Resize would teach the one true shape."
        )
    proportions = itertools.cycle(PROPORTIONS)
    for image in images:
        yield (
            resized(image, _enlarged(image.shape, next(proportions))) if image.stretched else image
        )


def _enlarged(shape: tuple[int, int], proportion: float) -> tuple[int, int]:
    """Only ever enlarged, so that no thin bar is lost."""
    height, width = shape
    return max(height, round(width / proportion)), max(width, round(height * proportion))


def resized(image: LabelledImage, shape: tuple[int, int]) -> LabelledImage:
    size = shape[::-1]
    scale = np.divide(size, image.shape[::-1])

    def scaled(values: Sequence[float]) -> list[float]:
        return (np.array(values, float) * np.resize(scale, len(values))).tolist()

    def moved(one: Annotation) -> Annotation:
        segmentation = one.segmentation
        if isinstance(segmentation, dict) and segmentation:
            segmentation = encode(cv2.resize(np.ascontiguousarray(one.mask(image.shape)), size))
        elif segmentation:
            segmentation = [scaled(polygon) for polygon in segmentation if len(polygon) >= 6]
        return replace(one, box=tuple(scaled(one.box)), segmentation=segmentation)

    return replace(
        image,
        shape=shape,
        annotations=list(map(moved, image.annotations)),
        pixels=lambda: cv2.resize(image.read(), size, interpolation=cv2.INTER_CUBIC),
        stretched=False,
    )
