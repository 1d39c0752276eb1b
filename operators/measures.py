"""Measures of a table against gold labels.

Each gives an item a ratio, and a job the sum of the numerators over the sum of the denominators. So a mean
over items and a measure over all values are added up, and resampled, in the same way.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

RECALL_CAP = 5
ANSWER_CAP = 20


class Counts(NamedTuple):
    """One cell against its gold."""

    hits: int
    given: int
    wanted: int
    early_hits: int  # among the first ANSWER_CAP values

    @classmethod
    def of(cls, right: Sequence[bool], wanted: int) -> "Counts":
        return cls(sum(right), len(right), wanted, sum(right[:ANSWER_CAP]))


class Ratio(NamedTuple):
    part: float
    whole: float

    @property
    def value(self) -> float:
        """Where there was nothing to get wrong, 1."""
        return self.part / self.whole if self.whole else 1.0


def total(ratios: Collection[Ratio]) -> Ratio:
    return Ratio(sum(ratio.part for ratio in ratios), sum(ratio.whole for ratio in ratios))


class Measure(NamedTuple):
    title: str
    ratio: Callable[[Counts], Ratio]
    pooled: bool  # over all values, rather than a mean over items
    charges: bool  # for a wrong value

    def of(self, cells: Iterable[Counts]) -> Ratio:
        """One item's ratio. With no labelled cell it has no weight."""
        columns = list(zip(*cells, strict=True))
        if not columns:
            return Ratio(0, 0)
        ratio = self.ratio(Counts(*map(sum, columns)))
        return ratio if self.pooled else Ratio(ratio.value, 1)


def _f1(counts: Counts) -> Ratio:
    return Ratio(2 * counts.hits, counts.given + counts.wanted)


def _exact(counts: Counts) -> Ratio:
    return Ratio(counts.hits == counts.given == counts.wanted, 1)


def _precision(counts: Counts) -> Ratio:
    return Ratio(counts.hits, counts.given)


def _recall(counts: Counts) -> Ratio:
    return Ratio(counts.hits, counts.wanted)


def _capped_recall(counts: Counts) -> Ratio:
    return Ratio(min(counts.early_hits, RECALL_CAP), min(counts.wanted, RECALL_CAP))


MEASURES = {
    "set_f1": Measure("set F1", _f1, pooled=False, charges=True),
    "cell_f1": Measure("cell F1", _f1, pooled=True, charges=True),
    "exact": Measure("exact match", _exact, pooled=False, charges=True),
    "coverage": Measure("coverage", _recall, pooled=False, charges=False),
    "recall_5": Measure("recall capped at five", _capped_recall, pooled=False, charges=False),
    "precision": Measure("precision", _precision, pooled=True, charges=True),
    "recall": Measure("recall", _recall, pooled=True, charges=False),
}
DEFAULT_MEASURE = "set_f1"
