"""What is taken for what: the labelled classes against the model's."""

from collections import Counter
from collections.abc import Sequence

from wiry_detector.datasets.coco import Entry
from wiry_detector.datasets.labels.folders import fold
from wiry_detector.evaluation.outcome import Outcome

Name = str | None  # None is no object in a row, and no box in a column


class ConfusionMatrix:
    """A judged class's row adds up to its objects, and its column to its right and false boxes.

    Any other class has a row or a column only where it was confused with a judged one.
    """

    def __init__(self, classes: Sequence[str] = (), labels: Sequence[str] = ()) -> None:
        """The judged `classes` of the set, and the model's `labels` for them: one, or one each."""
        self._classes, self._labels = list(classes), list(labels)
        self._spellings = {fold(name): name for name in classes}
        self._counts: Counter[tuple[Name, Name]] = Counter()

    def add(self, outcome: Outcome) -> None:
        for labelled, found, _ in outcome.right + outcome.confused:
            self._counts[self._spelled(labelled.label), found.label] += 1
        paired = {id(one) for pair in outcome.confused for one in pair[:2]}
        self._counts.update(
            (self._spelled(one.label), None) for one in outcome.missed if id(one) not in paired
        )
        self._counts.update((None, one.label) for one in outcome.false if id(one) not in paired)

    @property
    def rows(self) -> list[Name]:
        return self._names(self._classes, 0)

    @property
    def columns(self) -> list[Name]:
        return self._names(self._labels, 1)

    @property
    def largest(self) -> int:
        return max(self._counts.values(), default=0)

    def count(self, row: Name, column: Name) -> int | None:
        """None where neither is judged."""
        is_counted = row in self._classes or column in self._labels
        return self._counts[row, column] if is_counted else None

    def is_right(self, row: Name, column: Name) -> bool:
        are_judged = row in self._classes and column in self._labels
        return are_judged and (row == column or len(self._labels) == 1)

    def as_data(self) -> list[Entry]:
        return [
            {"labelled": row, "detected": column, "count": count}
            for row in self.rows
            for column in self.columns
            if (count := self.count(row, column))
        ]

    def _spelled(self, name: str) -> str:
        return self._spellings.setdefault(fold(name), name)

    def _names(self, judged: list[str], axis: int) -> list[Name]:
        others = {name for cell in self._counts if (name := cell[axis]) is not None} - {*judged}
        return [*judged, *sorted(others), None]
