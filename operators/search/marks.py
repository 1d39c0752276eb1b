"""What a candidate did on each item, and what that adds up to."""

from collections.abc import Collection, Sequence
from math import fsum, sqrt
from typing import NamedTuple

_STANDARD_ERRORS = 2


class Mark(NamedTuple):
    """Quality is a ratio, as in `measures`. Cost is at list price, whether or not the calls were reused."""

    part: float
    whole: float
    cost_nano_usd: int

    @property
    def quality(self) -> float:
        return self.part / self.whole if self.whole else 1.0


class Point(NamedTuple):
    candidate: int
    quality: float
    cost: float  # nano-USD an item


def point(candidate: int, marks: Collection[Mark]) -> Point:
    parts, wholes, costs = zip(*marks, strict=True)
    return Point(candidate, round(Mark(fsum(parts), fsum(wholes), 0).quality, 9), sum(costs) / len(marks))


def clearly_worse(own: Sequence[Mark], rival: Sequence[Mark]) -> bool:
    """A paired test on the same items. It takes five outright losses with no win."""
    gains = [mine.quality - theirs.quality for mine, theirs in zip(own, rival, strict=True)]
    return fsum(gains) + _STANDARD_ERRORS * sqrt(fsum(gain * gain for gain in gains)) < 0
