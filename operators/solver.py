"""Choosing values for coupled units: exactly if there are few ways, otherwise in score order."""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import Literal, NamedTuple

from unitledger.operators.candidates import Candidate

MOST_WAYS = 4096
MOST_CHECKED_WAYS = 64  # each may run a user's test suite
MOST_ONE_BY_ONE = 256  # more candidates are tried in batches, which grow while they pass

Method = Literal["exact", "score_order"]
Violation = Callable[[Sequence[Candidate]], str]


class Solution(NamedTuple):
    chosen: Sequence[Candidate]
    method: Method


def solve(units: Sequence[Sequence[Candidate]], violation: Violation, most_ways: int) -> Solution:
    """Pick at most one candidate for each unit. Units and their candidates come best first."""
    leaders = [rivals[0] for rivals in units]
    if not violation(leaders):
        return Solution(leaders, "exact")
    # Each unit at least doubles the ways, so a few are enough to tell.
    if prod(len(rivals) + 1 for rivals in units[: most_ways.bit_length()]) <= most_ways:
        return Solution(_best_way(units, violation), "exact")
    return Solution(_in_score_order(units, violation), "score_order")


def _best_way(units: Sequence[Sequence[Candidate]], violation: Violation) -> Sequence[Candidate]:
    ways = ([c for c in way if c] for way in product(*([*rivals, None] for rivals in units)))
    # The sort is stable, so equal ways keep the order of their normalized values.
    ranked = sorted(ways, key=lambda way: (-sum(c.score for c in way), -len(way)))
    return next(way for way in ranked if not violation(way))


def _in_score_order(units: Sequence[Sequence[Candidate]], violation: Violation) -> Sequence[Candidate]:
    chosen: dict[int, Candidate] = {}
    queue = [(unit, candidate) for unit, rivals in enumerate(units) for candidate in rivals]
    queue.sort(key=lambda pair: -pair[1].score)
    growth = 2 if len(queue) > MOST_ONE_BY_ONE else 1
    start, stride = 0, 1
    while start < len(queue):
        batch: dict[int, Candidate] = {}
        for unit, candidate in queue[start : start + stride]:
            if unit not in chosen:
                batch.setdefault(unit, candidate)
        if not batch or not violation([*chosen.values(), *batch.values()]):
            chosen |= batch
            start, stride = start + stride, stride * growth
        elif stride > 1:
            stride //= 2
        else:
            start += 1
    return list(chosen.values())
