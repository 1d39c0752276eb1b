"""Choosing values for coupled units: exactly if there are few ways, otherwise in score order."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from math import prod
from typing import Literal, NamedTuple

from unitledger.operators.candidates import Candidate
from unitledger.operators.constraints import Feasibility, Selection
from unitledger.operators.table import Verdict

MOST_WAYS = 4096
MOST_CHECKED_WAYS = 64  # each may run a user's test suite
MOST_ONE_BY_ONE = 256  # more candidates are tried in batches, which grow while they pass

Method = Literal["exact", "score_order"]
Keeps = Callable[[Collection[Candidate]], bool]


class Solution(NamedTuple):
    chosen: Sequence[Candidate]
    method: Method


class Trial:
    """Tries candidates beside those that are kept, at a cost that does not grow with how many are."""

    def __init__(self, feasibility: Feasibility, most: Mapping[str, int | None]) -> None:
        """`most` has each slot of the group, with its budget."""
        self._selection = Selection(feasibility, most)
        self._most = {slot: budget for slot, budget in most.items() if budget}
        self.objections: dict[int, tuple[Verdict, str]] = {}  # the first that each candidate met, by its id()

    def keeps(self, candidates: Collection[Candidate]) -> bool:
        """Keep them all, if they can stand with the others."""
        selection = self._selection
        selection.add(candidate.proposal for candidate in candidates)
        if any(selection.chosen[slot] > most for slot, most in self._most.items()):
            objection: tuple[Verdict, str] = "over_budget", ""
        elif why := selection.violation():
            objection = "infeasible", why
        else:
            return True
        selection.remove(candidate.proposal for candidate in candidates)
        for candidate in candidates:
            self.objections.setdefault(id(candidate), objection)
        return False

    def could_replace(self, rival: Candidate, kept: Candidate) -> bool:
        self._selection.remove([kept.proposal])
        if could := self.keeps([rival]):
            self._selection.remove([rival.proposal])
        self._selection.add([kept.proposal])
        return could


def solve(units: Sequence[Sequence[Candidate]], keeps: Keeps, most_ways: int) -> Solution:
    """Pick at most one candidate for each unit. Units and their candidates come best first."""
    leaders = [rivals[0] for rivals in units]
    if keeps(leaders):
        return Solution(leaders, "exact")
    # Each unit at least doubles the ways, so a few are enough to tell.
    if prod(len(rivals) + 1 for rivals in units[: most_ways.bit_length()]) <= most_ways:
        return Solution(_best_way(units, keeps), "exact")
    return Solution(_in_score_order(units, keeps), "score_order")


def _best_way(units: Sequence[Sequence[Candidate]], keeps: Keeps) -> Sequence[Candidate]:
    ways = ([c for c in way if c] for way in product(*([*rivals, None] for rivals in units)))
    # The sort is stable, so equal ways keep the order of their normalized values.
    ranked = sorted(ways, key=lambda way: (-sum(c.score for c in way), -len(way)))
    return next(way for way in ranked if keeps(way))


def _in_score_order(units: Sequence[Sequence[Candidate]], keeps: Keeps) -> Sequence[Candidate]:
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
        if not batch or keeps(batch.values()):
            chosen |= batch
            start, stride = start + stride, stride * growth
        elif stride > 1:
            stride //= 2
        else:
            start += 1
    return list(chosen.values())
