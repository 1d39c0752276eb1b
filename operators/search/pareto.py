"""Pareto fronts over quality and cost, and the beam that is kept by them."""

from collections.abc import Collection, Iterable, Mapping

from unitledger.operators.search.marks import Point

BEAM_WIDTH = 2


def dominates(one: Point, other: Point) -> bool:
    return one.quality >= other.quality and one.cost <= other.cost and one[1:] != other[1:]


def front(points: Iterable[Point]) -> list[Point]:
    """From cheap to good. Of equal points, the earliest stands for all."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda p: (p.cost, -p.quality, p.candidate)):
        if not kept or point.quality > kept[-1].quality:
            kept.append(point)
    return kept


def ranks(points: Collection[Point]) -> dict[int, int]:
    """For each candidate, how many fronts lie before its own."""
    found: dict[int, int] = {}
    for point in sorted(points, key=lambda p: (p.cost, -p.quality)):  # so all that dominate it have their rank
        found[point.candidate] = max((found[p.candidate] + 1 for p in points if dominates(p, point)), default=0)
    return found


def beam(points: Collection[Point], scores: Mapping[int, float], *, by_fronts: bool = True) -> list[int]:
    """The best few: by fronts, and then by cumulative score."""
    rank = ranks(points) if by_fronts else dict.fromkeys(scores, 0)
    return sorted(scores, key=lambda candidate: (rank[candidate], -scores[candidate], candidate))[:BEAM_WIDTH]
