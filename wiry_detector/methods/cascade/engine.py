"""The steps between a pyramid and detections, with the buffers that each thread needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wiry_detector.detections import Detection
from wiry_detector.methods.base import boxes
from wiry_detector.methods.base.pyramid import OCTAVE
from wiry_detector.methods.base.pyramid_engine import PyramidEngine, PyramidSearch
from wiry_detector.methods.cascade.grid import SURVIVORS
from wiry_detector.methods.cascade.level import LevelBuffers
from wiry_detector.methods.cascade.mask_head import MaskHead, MaskPrediction, paste
from wiry_detector.methods.cascade.model import CascadeModel
from wiry_detector.methods.cascade.proposal_classifier import ProposalClassifier
from wiry_detector.util.odds import expit
from wiry_detector.util.stopwatch import Stopwatch
from wiry_detector.util.workers import Workers

MIN_PROPOSAL_LOG_ODDS = -4.0


@dataclass(frozen=True, eq=False)
class ScoredProposal:
    """A box that the proposal classifier passed, with what the mask head needs from its level."""

    model: CascadeModel
    box: np.ndarray  # in the frame
    log_odds: float
    to_frame: np.ndarray  # the factors that take a box from the level to the frame
    image: np.ndarray
    survivors: np.ndarray

    @property
    def score(self) -> float:
        """The most that it can score once refined."""
        return expit(self.log_odds)


@dataclass(frozen=True, eq=False)
class RefinedProposal:
    """A proposal after the mask head, with its final box and calibrated log-odds."""

    model: CascadeModel
    box: np.ndarray
    log_odds: float
    candidate: ScoredProposal
    mask: MaskPrediction

    @property
    def score(self) -> float:
        return expit(self.log_odds)

    def detection(self, frame_shape: tuple[int, int]) -> Detection:
        box = boxes.clip(self.box, frame_shape)
        x0, y0, x1, y1 = box.tolist()
        patch, origin = paste(self.mask.bars, self.candidate.box, box)
        return Detection(
            self.model.label, self.score, (x0, y0, x1 - x0, y1 - y0), patch, origin, frame_shape
        )


class CascadeSearcher:
    """Serves one thread."""

    span = OCTAVE

    def __init__(self, models: Sequence[CascadeModel]) -> None:
        self.stopwatch = Stopwatch()
        self._classifiers = {model: ProposalClassifier(model.screen) for model in models}
        self._mask_heads = {model: MaskHead(model.outliner) for model in models}

    def new_level(self, image_shape: tuple[int, int]) -> LevelBuffers:
        return LevelBuffers(image_shape)

    def search(
        self, level: LevelBuffers, image: np.ndarray, frame_shape: tuple[int, int]
    ) -> list[ScoredProposal]:
        """Run every model's cascade, votes and proposal classifier on one image of the pyramid."""
        lap, shape = self.stopwatch.lap, level.grid.image_shape
        to_frame = np.array([frame_shape[1] / shape[1], frame_shape[0] / shape[0]] * 2)
        candidates = []
        level.load(image)
        lap("channels")
        for model, screen in self._classifiers.items():
            level.filter_edges(model.cascade.phases)
            lap("cascade")
            proposals = level.propose(model.cascade)
            lap("votes")
            passed = screen.check(level.sharp_planes, proposals, shape, MIN_PROPOSAL_LOG_ODDS)
            if passed:
                survivors = level.sharp_planes[SURVIVORS].copy()  # the next model overwrites them
                candidates += [
                    ScoredProposal(model, box * to_frame, log_odds, to_frame, image, survivors)
                    for box, log_odds in passed
                ]
            lap("screen")
        return candidates

    def refine(self, candidate: ScoredProposal) -> RefinedProposal:
        model, weights = candidate.model, candidate.model.calibration
        seen = boxes.clip(candidate.box / candidate.to_frame, candidate.image.shape[:2])
        found = self._mask_heads[model].predict(candidate.image, candidate.survivors, seen)
        box = (found.box + weights.snap * found.to_bars) * candidate.to_frame
        log_odds = (
            weights.screen * candidate.log_odds
            + weights.outliner * found.log_odds
            + weights.clarity * found.clarity
            + weights.constant
        )
        self.stopwatch.lap("outlines")
        # Never above the classifier's, so a proposal below the score asked for needs no mask.
        return RefinedProposal(model, box, min(log_odds, candidate.log_odds), candidate, found)

    def warm_up(self) -> None:
        """Reach every kernel, including those that a frame with no object would not."""
        shape, box = (32, 32), np.array([4.0, 4.0, 28.0, 28.0])
        level, image = LevelBuffers(shape), np.zeros((*shape, 3), np.uint8)
        self.search(level, image, shape)
        model = next(iter(self._classifiers))
        survivors = level.sharp_planes[SURVIVORS].copy()
        self.refine(ScoredProposal(model, box, 0.0, np.ones(4), image, survivors)).detection(shape)


class CascadeEngine(PyramidEngine):
    """All models share one pyramid and its channels."""

    def __init__(
        self, models: Sequence[CascadeModel], workers: Workers, stopwatch: Stopwatch
    ) -> None:
        searchers = [CascadeSearcher(models) for _ in range(workers.threads)]
        super().__init__([PyramidSearch(searchers, workers, stopwatch)])
