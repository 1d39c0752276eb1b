"""Picking one point of the front, and when the search has paid for itself."""

from collections.abc import Iterable
from math import ceil, inf

from unitledger.operators.search.marks import Point


def best(points: Iterable[Point]) -> Point:
    return min(points, key=lambda p: (-p.quality, p.cost, p.candidate))


def choose(points: Iterable[Point], min_quality: float | None, max_cost: float = inf) -> Point | None:
    """The cheapest that is good enough or, with only a cost given, the best within it."""
    fitting = [p for p in points if p.cost <= max_cost and p.quality >= (min_quality or 0)]
    if not fitting:
        return None
    return best(fitting) if min_quality is None else min(fitting, key=lambda p: (p.cost, -p.quality, p.candidate))


def payback(search_cost: float, saving: float) -> int | None:
    """After how many items a saving on each has covered the search. None if it never does."""
    return ceil(search_cost / saving) if saving > 0 else None
