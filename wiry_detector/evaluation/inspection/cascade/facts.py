"""A model and a look at an image, as plain data."""

import numpy as np

from wiry_detector.cascade.grid import CELL, SURVIVOR_PLANES
from wiry_detector.cascade.model import CascadeModel
from wiry_detector.cascade.phases import SCORE_UNIT, Phase
from wiry_detector.cascade.pyramid import SHORTEST, TALLEST
from wiry_detector.evaluation.inspection.cascade.look import LevelLook, Look
from wiry_detector.evaluation.inspection.cascade.probes import NEVER, PhaseWalk
from wiry_detector.evaluation.inspection.inspector import Facts


def model_facts(model: CascadeModel) -> Facts:
    voters = model.cascade.voters
    return {
        "phases": [_phase_facts(phase) for phase in model.cascade.phases],
        "voters": {
            "trees": len(voters.leaves),
            "depth": voters.thresholds.shape[1].bit_length(),
            "min_votes": model.cascade.min_votes,
        },
        "weights": {"screen": len(model.screen.weights), "outliner": len(model.outliner.weights)},
        "calibration": model.calibration._asdict(),
    }


def look_facts(look: Look) -> Facts:
    return {
        "detections": [{"score": one.score, "box": list(one.box)} for one in look.detections],
        "levels": [_level_facts(level) for level in look.levels],
        "level": look.shown + 1,
        "pixel": list(look.pixel),
        "walk": [_walk_facts(walk) for walk in look.walks],
    }


def _phase_facts(phase: Phase) -> Facts:
    probes = np.unique(phase.trees.probes[phase.trees.thresholds != NEVER], axis=0)
    return {
        "trees": len(phase.trees.leaves),
        "probes": len(probes),
        "survivor_probes": int(np.isin(probes[:, 0], SURVIVOR_PLANES).sum()),
        "reach": int(abs(probes[:, 1:]).max(initial=0)) * CELL,
        "threshold": phase.threshold / SCORE_UNIT,
    }


def _level_facts(level: LevelLook) -> Facts:
    edges, *survivors = level.survivors.sum(axis=(1, 2)).tolist()
    corners = level.proposals[:, :4] / np.tile(level.scale, 2)
    boxes = np.c_[corners[:, :2], corners[:, 2:] - corners[:, :2]].round(1).tolist()
    return {
        "size": list(level.image.shape[1::-1]),
        "heights": [round(height / level.scale[1]) for height in (SHORTEST, TALLEST)],
        "edges": edges,
        "survivors": survivors,
        "proposals": [
            {"votes": votes, "box": box}
            for votes, box in zip(level.proposals[:, 4].tolist(), boxes, strict=True)
        ],
    }


def _walk_facts(walk: PhaseWalk) -> Facts:
    trees = [
        {
            "log_odds": tree.log_odds,
            "probes": [{"reads": probe.reads, **vars(probe)} for probe in tree.probes],
        }
        for tree in walk.trees
    ]
    return {"score": walk.score, "threshold": walk.threshold, "kept": walk.kept, "trees": trees}
