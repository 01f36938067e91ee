"""A model and a look at an image, as plain data."""

from pathlib import Path
from typing import Any

import numpy as np

from wiry_detector.cascade.grid import CELL, SURVIVOR_PLANES
from wiry_detector.cascade.model import Model
from wiry_detector.cascade.phases import SCORE_UNIT, Phase
from wiry_detector.cascade.pyramid import SHORTEST, TALLEST
from wiry_detector.evaluation.inspection.look import LevelLook, Look
from wiry_detector.evaluation.inspection.probes import NEVER, PhaseWalk

Facts = dict[str, Any]


def model_facts(model: Model, path: Path) -> Facts:
    card, voters = path.with_suffix(".md"), model.cascade.voters
    return {
        "label": model.label,
        "file": str(path),
        "bytes": path.stat().st_size,
        "card": card.read_text("utf-8-sig", "replace") if card.is_file() else None,
        "phases": [_phase_facts(phase) for phase in model.cascade.phases],
        "voters": {
            "trees": len(voters.leaves),
            "depth": voters.thresholds.shape[1].bit_length(),
            "min_votes": model.cascade.min_votes,
        },
        "weights": {"screen": len(model.screen.weights), "outliner": len(model.outliner.weights)},
        "calibration": model.calibration._asdict(),
        "smallest_share": model.smallest_share,
        "provenance": model.provenance,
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
