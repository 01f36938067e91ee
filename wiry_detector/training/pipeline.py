"""Training, from labelled images to a calibrated model."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from wiry_detector.cascade.model import Calibration, Cascade, CascadeModel
from wiry_detector.cascade.pyramid import DEFAULT_SHARES
from wiry_detector.errors import InputError
from wiry_detector.training.box_samples import search_scenes
from wiry_detector.training.calibration import calibrate, vote_threshold
from wiry_detector.training.examples import Example
from wiry_detector.training.loading import load_examples
from wiry_detector.training.mining import Miner
from wiry_detector.training.networks import train_outliner, train_screen
from wiry_detector.training.phases import grow_phases
from wiry_detector.training.scene import Scene
from wiry_detector.training.scenes import SHAPES, SceneMaker
from wiry_detector.training.settings import Settings
from wiry_detector.training.stock import Stock
from wiry_detector.training.training_set import TrainingSet
from wiry_detector.training.verdict import held_out_verdict
from wiry_detector.training.voters import grow_voters
from wiry_detector.training.workshop import Report, Workshop

# Each step, with roughly its share of the time.
STEPS = {
    "images": 1,
    "scenes": 6,
    "cascade": 14,
    "votes": 3,
    "screen": 36,
    "outliner": 38,
    "scores": 2,
}
MIN_SHARE = 1 / 12  # searching down to this costs six times as much as down to a fifth


def steps_for(data: TrainingSet) -> dict[str, int]:
    has_boxes = any(not a.segmentation for image in data.images for a in image.objects)
    return STEPS | {"images": 30} if has_boxes else STEPS  # their bars have to be found first


# BLAS's own threads would fight ours, and sum in any order.
@threadpool_limits.wrap(limits=1, user_api="blas")
def train(
    data: TrainingSet,
    settings: Settings,
    seed: int = 0,
    report: Report = lambda *_: None,
    stock: Stock | None = None,
) -> CascadeModel:
    """The same data, settings and seed give the same model, on any number of cores.

    With a stock, the data may be backgrounds alone.
    """
    shop = Workshop(settings, seed, min(len(os.sched_getaffinity(0)), 8), report)
    report("images", 0)
    growing, held_out = load_examples(shop, *data.split(settings.held_out, shop.random("split")))
    report("scenes", 0)
    maker, trial_maker = SceneMaker(growing, stock), SceneMaker(held_out, stock)
    scenes = _make_scenes(shop, "scenes", maker.make, settings.scenes)
    n_trials = max(settings.scenes // 6, 50)
    trials = _make_scenes(shop, "held-out scenes", trial_maker.make, n_trials)

    phases, survivals = grow_phases(shop, scenes, trials)
    cascade = Cascade(phases, grow_voters(shop, scenes, phases), min_votes=0.0)
    searched, searched_trials = (search_scenes(shop, part, cascade) for part in (scenes, trials))
    cascade = replace(cascade, min_votes=vote_threshold(searched_trials, settings.voted_out))

    if not any(scene.proposed_objects for scene in searched):
        raise InputError(
            f"no {data.label} stands out from its images; check that the labels fit them"
        )

    aspect = _usual_aspect(growing, scenes if stock else [])
    miner = Miner(shop, maker, cascade)
    screen = train_screen(shop, searched, aspect, miner)
    miner.mine(screen)
    outliner = train_outliner(shop, searched, aspect, miner.mistakes(screen, searched))

    report("scores", 0)
    summary: dict[str, Any] = {
        "images": len(growing),
        "held_out_images": len(held_out),
        "objects": data.n_objects,
        "cells_left": [asdict(survival) for survival in survivals],
    }
    provenance = {"settings": settings.model_dump(), "seed": seed, "summary": summary}
    share = _smallest_share([*growing, *held_out])
    model = CascadeModel(data.label, cascade, screen, outliner, Calibration(), share, provenance)
    empty = _make_scenes(shop, "held-out empty scenes", trial_maker.make_empty, 2 * n_trials)
    model = calibrate(shop, model, trials + empty)
    summary["held_out"] = asdict(held_out_verdict(shop, model, held_out, trial_maker))
    shop.workers.close()
    return model


def _make_scenes(
    shop: Workshop, name: str, make: Callable[[np.random.Generator], Scene], count: int
) -> list[Scene]:
    return shop.workers.map(lambda number, _: make(shop.random(name, number)), range(count))


def _usual_aspect(examples: Sequence[Example], rendered: Sequence[Scene]) -> float:
    """The objects' width against their height."""
    sizes = [c.size for example in examples for c in example.cutouts if not c.crowd]
    roomy = (scene for scene in rendered if scene.shape == SHAPES[0])
    sizes += [i.box[2:] - i.box[:2] for scene in roomy for i in scene.instances if i.wanted]
    return float(np.median([width / height for width, height in sizes]))


def _smallest_share(examples: Sequence[Example]) -> float:
    shares = [
        float(cutout.size[1] / len(example.photo.pixels))
        for example in examples
        for cutout in example.cutouts
        if cutout.whole and not cutout.crowd
    ]
    return max(min(shares, default=DEFAULT_SHARES[0]), MIN_SHARE)
