"""Where a model differs from the first, image by image."""

import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wiry_detector.datasets.coco import Entry
from wiry_detector.datasets.labels.annotation import Annotation
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.datasets.matching import match
from wiry_detector.detections import Detection
from wiry_detector.evaluation.evaluator import Evaluator
from wiry_detector.evaluation.gallery import Gallery, GalleryTile, framed_jpeg
from wiry_detector.evaluation.outcome import Outcome, Pair
from wiry_detector.evaluation.sample import Sample

VERDICTS = WORSE, BETTER, DIFFERENT = "worse", "better", "different"
MOST_IMAGES = 200  # that are listed, since a recording may differ in every frame


class Difference(NamedTuple):
    gained: list[Pair]  # the objects that only this model finds
    lost: list[Pair]
    added: list[Detection]  # the false boxes that only this model gives; with no labels, any
    removed: list[Detection]

    @property
    def errors_saved(self) -> int:
        return len(self.gained) - len(self.lost) - len(self.added) + len(self.removed)

    def names(self) -> dict[str, list[str]]:
        """The classes of each field's objects or boxes."""
        objects = ([pair.labelled.label for pair in own] for own in (self.gained, self.lost))
        boxes = ([one.label for one in own] for own in (self.added, self.removed))
        return dict(zip(self._fields, [*objects, *boxes], strict=True))


class ListedImage(NamedTuple):
    rank: tuple[int, float]  # the worse come first, and of one verdict the most changed
    name: str
    verdict: str
    changes: dict[str, list[str]]


class Comparison:
    """Only the classes that both are judged on count, so that a new class hides no loss."""

    def __init__(self, first: Evaluator, other: Evaluator) -> None:
        self.first, self.other, self.has_labels = first, other, bool(other.classes)
        ours, theirs = (one.classes or one.detector.labels for one in (other, first))
        self.classes = [name for name in ours if fold(name) in map(fold, theirs)]
        self._folded = set(map(fold, self.classes))
        self.n_images = 0
        self.verdicts = Counter(dict.fromkeys(VERDICTS, 0))
        self.changes = Counter(dict.fromkeys(Difference._fields, 0))
        self.images: list[ListedImage] = []
        self.galleries = {name: Gallery() for name in VERDICTS} if other.galleries else {}

    def add(self, sample: Sample, before: Outcome, after: Outcome) -> None:
        self.n_images += 1
        difference = self._difference(before, after)
        if not any(difference):
            return
        saved = difference.errors_saved if self.has_labels else 0
        verdict, names = BETTER if saved > 0 else WORSE if saved else DIFFERENT, difference.names()
        self.verdicts[verdict] += 1
        self.changes.update({change: len(own) for change, own in names.items()})
        old = [pair.found for pair in difference.lost] + difference.removed
        new = [pair.found for pair in difference.gained] + difference.added
        scores = sum(one.score for one in old + new)
        size = abs(saved) + scores / (1 + scores)  # the scores only break ties
        listed = ListedImage((VERDICTS.index(verdict), -size), sample.name, verdict, names)
        bisect.insort(self.images, listed, key=lambda one: one.rank)
        del self.images[MOST_IMAGES:]
        if self.galleries:
            objects = [pair.labelled for pair in difference.gained + difference.lost]
            # One place a second, or a recording's neighbouring frames would fill the gallery.
            self.galleries[verdict].offer(
                int(sample.time), size, lambda: self._tile(sample, names, objects, old, new)
            )

    def describe(self, changes: dict[str, list[str]]) -> str:
        """Of one image."""
        false = "false " if self.has_labels else ""
        titles = {"lost": "lost", "gained": "gained"}
        titles |= {"added": f"{false}boxes added", "removed": f"{false}boxes removed"}
        return "; ".join(
            f"{title}: {_tally(changes[change])}"
            for change, title in titles.items()
            if changes[change]
        )

    def as_data(self) -> Entry:
        images = [{"image": one.name, "verdict": one.verdict, **one.changes} for one in self.images]
        entry = {"against": self.first.name, "classes": self.classes, "compared": self.n_images}
        return {**entry, **self.verdicts, **self.changes, "images": images}

    def _difference(self, before: Outcome, after: Outcome) -> Difference:
        old, new = (
            [one for one in own.false if not model.has_classes or fold(one.label) in self._folded]
            for model, own in ((self.first, before), (self.other, after))
        )
        alike = np.ones((len(new), len(old)), bool)
        if self.first.has_classes and self.other.has_classes:
            for row, one in enumerate(new):
                alike[row] = [fold(one.label) == fold(theirs.label) for theirs in old]
        owners = match([one.box for one in new], [one.box for one in old], [], alike).by_iou
        return Difference(
            _found_among(after.right, before.missed),
            _found_among(before.right, after.missed),
            [one for one, owner in zip(new, owners, strict=True) if owner < 0],
            [one for number, one in enumerate(old) if number not in owners],
        )

    def _tile(
        self,
        sample: Sample,
        changes: dict[str, list[str]],
        objects: list[Annotation],
        old: list[Detection],
        new: list[Detection],
    ) -> GalleryTile:
        framed = [one.box for one in objects] + [one.box for one in old + new]
        before, after = (
            framed_jpeg(sample.image, framed, own, objects, sample.rotation) for own in (old, new)
        )
        text = self.describe(changes)
        return GalleryTile(after, text[0].upper() + text[1:], "", sample.name, before)


def comparisons_of(evaluators: Sequence[Evaluator]) -> list[Comparison]:
    """Of each later model of objects that shares a class with the first."""
    first, *others = evaluators
    pairs = (Comparison(first, one) for one in others if not one.finds_keypoints)
    return [one for one in pairs if one.classes and not first.finds_keypoints]


def _found_among(right: list[Pair], missed: list[Annotation]) -> list[Pair]:
    wanted = set(map(id, missed))
    return [pair for pair in right if id(pair.labelled) in wanted]


def _tally(names: Iterable[str]) -> str:
    return ", ".join(name + f" ({n})" * (n > 1) for name, n in Counter(names).items())
