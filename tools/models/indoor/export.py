"""From the float networks to a cascade in 8 bits, with thresholds and scores set on validation."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch

from tools.models.indoor.architecture import CLASSES, STRIDES
from tools.models.indoor.batches import INPUT_AREA, SHAPES, Sampler
from tools.models.indoor.close_look_training import ViewSampler
from tools.models.indoor.networks import FloatDetector, FloatNetwork, cell_centres, network_input
from tools.models.indoor.photos import Photo
from tools.models.indoor.quantise import quantise
from wiry_detector.datasets.matching import FALSE, IGNORED, match
from wiry_detector.methods.base.engine import DefaultHeights
from wiry_detector.methods.learned.model import LearnedCascade, ScoreWeights
from wiry_detector.methods.learned.search import Finding, LearnedSearch, input_shape
from wiry_detector.methods.learned.trunk import Trunk
from wiry_detector.training.learned.rehearsal import with_rehearsal
from wiry_detector.training.logistic import fit_logistic
from wiry_detector.util.stopwatch import Stopwatch

KEPT = 0.98  # of the cells that go on to a chance above LIKELY, the first phase keeps this share
LIKELY = 0.33
# Allowed in a validation photo at a score of 0.5. Its unboxed desks count as false tables.
FALSE_BOXES = dict.fromkeys(CLASSES, 0.015) | {"ladder": 0.025, "seat": 0.095, "table": 0.12}
# Other buildings are less like validation than it is like itself, so scores are made less sure.
TEMPERATURE = 1.4
SNAP = 0.5
REHEARSED_PHOTOS = 1000


class Judged(NamedTuple):
    finding: Finding
    right: bool
    certain: bool  # False where the photo's labels may lack it


def finished_cascade(
    detector: FloatDetector, close_look: FloatNetwork, photos: list[Photo], validation: list[Photo]
) -> LearnedCascade:
    renders = [photo for photo in photos if photo.masks][:200]
    thresholds = first_phase_thresholds(detector, validation + renders)
    cascade = replace(quantised_cascade(detector, close_look, photos), thresholds=thresholds)
    cascade, random = calibrated(cascade, validation), np.random.default_rng(0)
    trunk = Trunk(cascade, SHAPES[0], SHAPES[0])

    def features(photo: Photo) -> dict[int, np.ndarray]:
        trunk.encode(cv2.resize(photo.pixels, SHAPES[0][::-1]), Stopwatch())
        return dict(enumerate(trunk.features))

    typical = Sampler(photos).photos(REHEARSED_PHOTOS, random)
    return with_rehearsal(cascade, map(features, typical), random)


@torch.no_grad()
def quantised_cascade(
    detector: FloatDetector, close_look: FloatNetwork, photos: list[Photo]
) -> LearnedCascade:
    """With every cell surviving, and the peak's logit as the score."""
    random, sampler, views = np.random.default_rng(0), Sampler(photos), ViewSampler(photos)
    inputs = [network_input(sampler.batch(8, random)[0]) for _ in range(24)]
    trunk, levels = quantise(detector.trunk, inputs), zip(*map(detector.trunk, inputs), strict=True)
    heads = tuple(
        quantise(head, features, trunk.quantisations[output])
        for head, features, output in zip(detector.heads, levels, trunk.graph.outputs, strict=False)
    )
    look = quantise(close_look, [network_input(views.batch(random)[0]) for _ in range(2)])
    thresholds, biases = np.full(len(heads), -100.0), np.zeros(len(CLASSES))
    weights = ScoreWeights(1, 0, 0, 0)
    return LearnedCascade(
        CLASSES, INPUT_AREA, trunk, heads, look, thresholds, weights, biases, SNAP
    )


def calibrated(cascade: LearnedCascade, validation: list[Photo]) -> LearnedCascade:
    """The weights are fitted where labels are complete, and each bias to its false boxes."""
    judged = [one for photo in validation for one in judge(cascade, photo)]
    terms = np.array([one.finding.terms for one in judged])
    labels = np.array([one.finding.proposal.label for one in judged])
    right, certain = np.array([one[1:] for one in judged]).T
    features = np.c_[terms, np.eye(len(CLASSES))[labels]][certain]
    prior, bounds = np.eye(features.shape[1])[0], [(0, 10)] * 4 + [(-20, 20)] * len(CLASSES)
    weights = fit_logistic(features, right[certain].astype(float), 1.0, prior, 1.0, bounds)[:4]
    weights /= TEMPERATURE
    biases = []
    for label, name in enumerate(CLASSES):
        wrong = np.sort(terms[~right & (labels == label)] @ weights)[::-1]
        biases.append(-wrong[min(round(FALSE_BOXES[name] * len(validation)), len(wrong) - 1)])
    weights = ScoreWeights(*weights.tolist())
    # Where the close look cannot raise a score, a proposal that falls short needs none.
    max_gain = cascade.max_gain if weights.verdict or weights.clarity else 0.0
    return replace(cascade, weights=weights, biases=np.array(biases), max_gain=max_gain)


def search_for(cascade: LearnedCascade, photo: Photo) -> tuple[LearnedSearch, np.ndarray]:
    image = photo.pixels
    shape = input_shape(image.shape[:2], cascade.input_pixels, DefaultHeights(0, 0))
    return LearnedSearch(cascade, image.shape[:2], shape), image


@torch.no_grad()
def first_phase_thresholds(detector: FloatDetector, photos: list[Photo]) -> np.ndarray:
    wanted = []
    for photo in photos:
        image = cv2.cvtColor(photo.pixels, cv2.COLOR_BGR2BGRA)
        shape = input_shape(image.shape[:2], INPUT_AREA, DefaultHeights(0, 0))
        classes, _, objectness = detector(network_input(cv2.resize(image, shape[::-1])[None]))
        likely = classes[0].sigmoid().amax(1) > LIKELY
        wanted.append(torch.stack([cell_centres(*shape)[likely, 2], objectness[0, likely]]))
    strides, objectness = torch.cat(wanted, 1).numpy()
    return np.array([np.quantile(objectness[strides == n], 1 - KEPT) for n in STRIDES], float)


def judge(cascade: LearnedCascade, photo: Photo) -> list[Judged]:
    search, image = search_for(cascade, photo)
    proposals, judged = search.propose(image, Stopwatch()), []
    findings = [search.look(one) for one in proposals if one.peak > -1.5]
    for label, complete in enumerate(photo.complete):
        own = [one for one in findings if one.proposal.label == label]
        objects = photo.boxes[(photo.labels == label) & ~photo.crowd]
        # For a thin thing of no class, any label will do.
        crowds = photo.boxes[(photo.labels == label) & photo.crowd | (photo.labels == len(CLASSES))]
        owners = match(*map(_as_coco, ([one.box for one in own], objects, crowds))).by_iou
        pairs = zip(own, owners, strict=True)
        judged += [
            Judged(one, owner != FALSE, complete) for one, owner in pairs if owner != IGNORED
        ]
    return judged


def _as_coco(boxes) -> list[tuple[float, ...]]:
    return [(x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes]
