"""The steps between a pyramid and detections, with the buffers that each thread needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from wiry_detector.cascade import boxes
from wiry_detector.cascade.grid import SURVIVORS
from wiry_detector.cascade.level import Level
from wiry_detector.cascade.model import Model
from wiry_detector.cascade.outline import Outline, Outliner, paste
from wiry_detector.cascade.screen import Screen
from wiry_detector.detections import Detection
from wiry_detector.stopwatch import Stopwatch

MIN_SCREEN_ODDS = -3.0
# The outliner may raise the screen's log-odds by no more than this. A box that could not reach
# the score asked for then needs no outline, and skipping it changes no result.
MAX_RAISE = 1.0
SAME_OBJECT = 0.45  # boxes that overlap more than this
SAME_BARS = 0.5  # masks of which more than this share is another's


@dataclass(eq=False)
class Candidate:
    """A box that passed the screen, with what the outliner needs from its level."""

    model: Model
    image: np.ndarray
    survivors: np.ndarray
    to_frame: np.ndarray  # the factors that take a box from the level to the frame
    seen: np.ndarray  # the screen's box, in the level
    box: np.ndarray  # the best box so far, in the frame
    screen_odds: float
    odds: float = 0.0  # the best log-odds so far
    outline: Outline | None = None

    @property
    def score(self) -> float:
        return float(expit(self.odds))

    def may_reach(self, score: float) -> bool:
        return bool(expit(self.screen_odds + MAX_RAISE) >= score)

    def detection(self, frame_shape: tuple[int, int]) -> Detection:
        assert self.outline is not None, "the outliner looks first"
        box = boxes.clip(self.box, frame_shape)
        x0, y0, x1, y1 = box.tolist()
        patch, origin = paste(self.outline.bars, self.seen * self.to_frame, box)
        return Detection(
            self.model.label, self.score, (x0, y0, x1 - x0, y1 - y0), patch, origin, frame_shape
        )


class Searcher:
    """Serves one thread."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.stopwatch = Stopwatch()
        self._screens = {model: Screen(model.screen) for model in models}
        self._outliners = {model: Outliner(model.outliner) for model in models}

    def search(
        self, level: Level, image: np.ndarray, frame_shape: tuple[int, int]
    ) -> list[Candidate]:
        """Run every model's cascade, votes and screen on one image of the pyramid."""
        lap, shape = self.stopwatch.lap, level.grid.image_shape
        to_frame = np.array([frame_shape[1] / shape[1], frame_shape[0] / shape[0]] * 2)
        candidates = []
        level.load(image)
        lap("channels")
        for model, screen in self._screens.items():
            level.filter_edges(model.cascade.phases)
            lap("cascade")
            proposals = level.propose(model.cascade)
            lap("votes")
            checks = (screen.check(level.sharp_planes, proposal, shape) for proposal in proposals)
            passed = [check for check in checks if check and check[1] >= MIN_SCREEN_ODDS]
            if passed:
                survivors = level.sharp_planes[SURVIVORS].copy()  # the next model overwrites them
                candidates += [
                    Candidate(
                        model, image, survivors, to_frame, box, box * to_frame, odds, odds=odds
                    )
                    for box, odds in passed
                ]
            lap("screen")
        return candidates

    def outline(self, candidate: Candidate) -> Outline:
        """Give a candidate its bars, its final box and its calibrated odds."""
        outliner, weights = self._outliners[candidate.model], candidate.model.calibration
        found = candidate.outline = outliner.look(
            candidate.image, candidate.survivors, candidate.seen
        )
        candidate.box = (found.box + weights.snap * found.to_bars) * candidate.to_frame
        mixed = (
            weights.screen * candidate.screen_odds
            + weights.outliner * found.odds
            + weights.clarity * found.clarity
            + weights.constant
        )
        candidate.odds = min(mixed, candidate.screen_odds + MAX_RAISE)
        self.stopwatch.lap("outlines")
        return found

    def exercise(self) -> None:
        """Reach every kernel, including those that a frame with no object would not."""
        shape, box = (32, 32), np.array([4.0, 4.0, 28.0, 28.0])
        level, image = Level(shape), np.zeros((*shape, 3), np.uint8)
        self.search(level, image, shape)
        model, screen = next(iter(self._screens.items()))
        screen.check(level.sharp_planes, box, shape)
        survivors = level.sharp_planes[SURVIVORS].copy()
        candidate = Candidate(model, image, survivors, np.ones(4), box, box, 0.0)
        self.outline(candidate)
        without_repeats([candidate, candidate])[0].detection(shape)


def without_repeats(candidates: Sequence[Candidate]) -> list[Candidate]:
    """The surest candidate for each object, surest first."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.odds):
        rivals = (other for other in kept if other.model is candidate.model)
        if all(boxes.overlap(candidate.box, rival.box) <= SAME_OBJECT for rival in rivals):
            kept.append(candidate)
    return kept


def share_out_bars(detections: Sequence[Detection]) -> list[Detection]:
    """Give each pixel to the first detection of a label that marks it, and drop those that are
    mostly another's bars: a part of an object, or an object together with clutter."""
    kept: list[Detection] = []
    for found in detections:
        rivals = [(other, shared) for other in kept if (shared := _shared_bars(found, other))]
        n_bars = np.count_nonzero(found.patch)
        if n_bars and all(
            np.count_nonzero(found.patch[window] & taken)
            <= SAME_BARS * min(n_bars, np.count_nonzero(other.patch))
            for other, (window, taken) in rivals
        ):
            for _, (window, taken) in rivals:
                found.patch[window] &= ~taken
            kept.append(found)
    return kept


def _shared_bars(found: Detection, other: Detection) -> tuple[tuple[slice, ...], np.ndarray] | None:
    """The window of one patch that a rival's covers, and the rival's bars there."""
    spans = [
        (max(own.start, its.start), min(own.stop, its.stop))
        for own, its in zip(found.window, other.window, strict=True)
    ]
    if found.label != other.label or any(low >= high for low, high in spans):
        return None
    own, its = (
        tuple(
            slice(low - at, high - at)
            for (low, high), at in zip(spans, d.origin[::-1], strict=True)
        )
        for d in (found, other)
    )
    return own, other.patch[its]
