"""Growing the cascade: each phase learns from the survivors of those before it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from wiry_detector.errors import InputError
from wiry_detector.kernels.simd import TREE_DEPTH
from wiry_detector.methods.cascade.grid import IMAGE_PLANES, N_PLANES
from wiry_detector.methods.cascade.level import LevelBuffers
from wiry_detector.methods.cascade.phases import SCORE_UNIT, Phase, Trees
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.cascade import cells
from wiry_detector.training.cascade.context import CascadeContext
from wiry_detector.training.scene_trainer import SurvivalRates

KEEP_ALL = -(2**15) + 1
BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.35,
    "max_depth": TREE_DEPTH,
    "num_leaves": 2**TREE_DEPTH,
    "max_bin": 31,
    "bin_construct_sample_cnt": 10_000,
    "feature_fraction": 0.35,
    "min_data_in_leaf": 40,
    "lambda_l2": 10,
    "max_delta_step": 127 / SCORE_UNIT / 0.35,
    "enable_bundle": False,
    "is_enable_sparse": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


def grow_phases(
    context: CascadeContext, scenes: Sequence[TrainingScene], val_scenes: Sequence[TrainingScene]
) -> tuple[tuple[Phase, ...], list[SurvivalRates]]:
    settings = context.settings
    owners = context.workers.map(lambda scene, _: cells.cell_owners(scene), scenes)
    val_owners = [cells.cell_owners(scene) for scene in val_scenes]
    phases: list[Phase] = []
    survivals = []
    counts = first_counts = np.array([len(s) for s in _scores(context, val_scenes, val_owners, [])])
    if not counts.all():
        raise InputError("the held-out images show no edges on the objects, or none elsewhere")
    for number, aperture in enumerate(settings.apertures):
        context.report("cascade", number / len(settings.apertures))
        planes = range(N_PLANES) if phases else IMAGE_PLANES
        probes = cells.draw_probes(
            planes, aperture, settings.probes, context.random("probes", number)
        )
        rates = settings.cells / 2 / (np.maximum(counts, 1) * len(scenes) / len(val_scenes))
        values, truth, prior = _sample(context, scenes, owners, phases, probes, rates)
        if truth.all() or not truth.any():
            break  # nothing is left to tell apart
        phase = _boost(context, values, truth, prior, probes, settings.trees[number])
        on_objects, on_clutter = _scores(context, val_scenes, val_owners, [*phases, phase])
        threshold = int(np.quantile(on_objects, 1 - settings.keep))
        phases.append(replace(phase, threshold=threshold))
        counts = np.array([(on_objects >= threshold).sum(), (on_clutter >= threshold).sum()])
        survivals.append(SurvivalRates(*(counts / first_counts).round(4).tolist()))
    if not phases:
        raise InputError("the training images show no edges on the objects, or none elsewhere")
    return tuple(phases), survivals


def _by_truth(level: LevelBuffers, owners: np.ndarray) -> list[np.ndarray]:
    """The survivors on objects, and those on clutter."""
    return [cells.surviving_cells(level.grid, c) for c in (owners >= 0, owners == cells.CLUTTER)]


def _scores(
    context: CascadeContext,
    scenes: Sequence[TrainingScene],
    owners: Sequence[np.ndarray],
    phases: Sequence[Phase],
) -> list[np.ndarray]:
    def read(number: int, level: LevelBuffers) -> list[np.ndarray]:
        return [level.grid.scores[group] for group in _by_truth(level, owners[number])]

    return context.gather(scenes, phases, read)


def _sample(
    context: CascadeContext,
    scenes: Sequence[TrainingScene],
    owners: Sequence[np.ndarray],
    phases: Sequence[Phase],
    probes: np.ndarray,
    rates: np.ndarray,
) -> list[np.ndarray]:
    """Probe values, truth and the score so far, for a random share of each kind of survivor."""

    def read(number: int, level: LevelBuffers) -> tuple[np.ndarray, ...]:
        grid, random = level.grid, context.random(f"cells {len(phases)}", number)
        on_objects, on_clutter = (
            group[random.random(len(group)) < rate]
            for group, rate in zip(_by_truth(level, owners[number]), rates, strict=True)
        )
        chosen = np.concatenate([on_objects, on_clutter])
        values = cells.read_probes(grid.planes, chosen, grid.offsets(probes))
        return values, np.arange(len(chosen)) < len(on_objects), grid.scores[chosen] / SCORE_UNIT

    return context.gather(scenes, phases, read)


def _boost(
    context: CascadeContext,
    values: np.ndarray,
    truth: np.ndarray,
    prior: np.ndarray,
    probes: np.ndarray,
    n_trees: int,
) -> Phase:
    # Sampling has balanced the classes anew, which moves all log-odds by one amount.
    bias = brentq(lambda shift: expit(prior + shift).mean() - truth.mean(), -600, 600)
    parameters = {**BOOSTING, "seed": context.seed % 2**31, "num_threads": context.workers.threads}
    data = lightgbm.Dataset(values, truth, init_score=prior + bias, params=parameters)
    booster = lightgbm.train(parameters, data, n_trees)
    return Phase(export_booster(booster, probes), round(bias * SCORE_UNIT), KEEP_ALL)


def export_booster(booster: lightgbm.Booster, probes: np.ndarray) -> Trees:
    grown = booster.dump_model()["tree_info"]
    trees = cells.empty_trees(max(len(grown), 1), TREE_DEPTH, (), np.int8)

    def copy(tree: int, node: int, source: dict[str, Any]) -> None:
        if "leaf_value" in source:
            leaf = cells.leftmost_leaf(node, 2**TREE_DEPTH - 1)
            trees.leaves[tree, leaf] = np.clip(round(source["leaf_value"] * SCORE_UNIT), -127, 127)
        else:
            trees.probes[tree, node] = probes[source["split_feature"]]
            trees.thresholds[tree, node] = int(source["threshold"])
            copy(tree, 2 * node + 1, source["left_child"])
            copy(tree, 2 * node + 2, source["right_child"])

    for number, tree in enumerate(grown):
        copy(number, 0, tree["tree_structure"])
    return trees
