"""Builds models/indoor.npz. Run it again to resume: whatever its folder holds is not redone."""

import argparse
import logging
import multiprocessing
from pathlib import Path

import cv2
import torch

from tools.models.arrangements import SHARES, any_shape
from tools.models.indoor.architecture import CLASSES
from tools.models.indoor.close_look_training import new_close_look, train_close_look
from tools.models.indoor.detector_training import train_detector
from tools.models.indoor.download import download
from tools.models.indoor.export import finished_cascade
from tools.models.indoor.networks import from_picodet
from tools.models.indoor.optimiser import CORES
from tools.models.indoor.photos import Photo, read_set, real_photos, stored_renders
from tools.models.indoor.renders import write_set
from tools.models.indoor.teacher import trained_teacher
from tools.settings import ROOT
from wiry_detector.methods.learned.model import LearnedModel
from wiry_detector.methods.model_file import write_model
from wiry_detector.util.atomic import replacing

RENDERS_A_SET = 250
# The seeds of the sets that show the classes, and of those with any shape, for the close look.
CLASS_SETS, SHAPE_SETS = range(112), range(1000, 1016)
# Steps, and the learning rate.
TEACHER, DETECTOR, CLOSE_LOOK = (3000, 0.001), (23_600, 0.004), (16_000, 0.006)


def rendered(folder: Path, real: list[Photo], seeds: range, shares: dict) -> list[Photo]:
    empty = [photo for photo in real if not len(photo.boxes) and photo.complete[1]]
    # Those that are known to show no table either are all indoors.
    backgrounds = [photo.path for photo in empty for _ in range(1 + 5 * photo.complete[2])]
    jobs = [(folder / str(seed), backgrounds, seed, shares) for seed in seeds]
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        return [photo for one in pool.starmap(_rendered_set, jobs, 1) for photo in one]


def _rendered_set(folder: Path, backgrounds: list[Path], seed: int, shares: dict) -> list[Photo]:
    if not (folder / "annotations.json").exists():
        write_set(folder, backgrounds, RENDERS_A_SET, seed, shares)
    return read_set(folder, "renders", rendered=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=ROOT / "out" / "indoor")
    parser.add_argument("--output", type=Path, default=ROOT / "models" / "indoor.npz")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    cv2.setNumThreads(1)
    torch.set_flush_denormal(True)

    work = options.work
    weights, gathered = download(work)
    real, validation = real_photos(gathered)
    renders = rendered(work / "renders", real, CLASS_SETS, SHARES)
    shapes = rendered(work / "renders", real, SHAPE_SETS, {any_shape: 1})
    photos = real + renders + stored_renders()[0]

    detector, close_look = from_picodet(weights), new_close_look()
    teacher = trained_teacher(photos, *TEACHER, work / "teacher.pt")
    train_detector(detector, teacher, photos, *DETECTOR, work / "detector.pt")
    train_close_look(close_look, photos + shapes, *CLOSE_LOOK, work / "close_look.pt")

    cascade = finished_cascade(detector, close_look, photos, validation)
    provenance = {
        "starting_weights": "PP-PicoDet-S 320 (Apache-2.0)",
        "teacher": "DINOv2-small (Apache-2.0)",
        "photos": len(real),
        "renders": len(renders),
        "validation_photos": len(validation),
        "detector_steps": DETECTOR[0],
        "close_look_steps": CLOSE_LOOK[0],
    }
    with replacing(options.output) as temporary:
        write_model(LearnedModel("indoor", CLASSES, cascade, provenance=provenance), temporary)


if __name__ == "__main__":
    main()
