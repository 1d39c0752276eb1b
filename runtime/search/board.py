"""What the method knows as it goes, and the steps that all its stages share.

The method is a generator. It yields decisions, and a question is sent the fact that answers it. It reads no clock, file
or reply, so the same facts lead to the same decisions: a live run, a resume and a replay all just feed it.
"""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

from unitledger.events.job_events import JobStarted
from unitledger.events.search_events import (
    CandidateDropped,
    CandidateProposed,
    EvaluationRequested,
    Origin,
    Question,
    SearchDecision,
)
from unitledger.events.search_settings import Design
from unitledger.events.settings import Limits
from unitledger.events.tally import NANO
from unitledger.operators.search.marks import Mark, Point, point
from unitledger.operators.search.pareto import front
from unitledger.operators.search.racing import beaten_by, heats
from unitledger.runtime.search.space import Space

T = TypeVar("T")
Steps: TypeAlias = Generator[SearchDecision, Any, T]

_HEADROOM = 0.05  # of the budget, since a call must have room for its worst case


def budget_of(limits: Limits) -> int:
    return round((limits.cost or 0) * NANO)


class Board:
    def __init__(self, started: JobStarted) -> None:
        assert started.search
        self.plan, self.space = started.search, Space(started.settings, started.search)
        self.designs: list[Design] = []
        self.numbers: dict[Design, int] = {}
        self.marks: dict[int, dict[int, Mark]] = {}  # by candidate, then item
        self.points: dict[int, Point] = {}  # of those that have met all of `items`
        self.baselines: dict[str, int] = {}  # by model
        self.items: list[int] = []  # on which candidates are compared
        self.held_back: list[int] = []
        self.budget = self._first_budget = budget_of(started.settings.limits)
        self.spent = 0
        self._judging = 0.0  # the most that an evaluation has cost on an item, beyond the candidate's own calls
        self._asking = 0  # the most that a comparison or advice has cost

    def ask(self, question: Question) -> Steps[Any]:
        fact = yield question
        self.budget = self._first_budget + fact.added_nano_usd
        paid = self.budget - fact.left_nano_usd - self.spent
        self.spent += paid
        if isinstance(question, EvaluationRequested):
            own = sum(mark.cost_nano_usd for mark in fact.marks)
            self._judging = max(self._judging, (paid - own) / len(question.items))
        elif self.items:
            self._asking = max(self._asking, paid)
        return fact

    def propose(self, design: Design, origin: Origin, parent: int | None = None) -> Steps[int]:
        if design not in self.numbers:
            number = self.numbers[design] = len(self.designs)
            self.designs.append(design)
            self.marks[number] = {}
            yield CandidateProposed(number=number, design=design, origin=origin, parent=parent)
        return self.numbers[design]

    def measure(self, candidate: int, items: Iterable[int], *, paying: bool = True) -> Steps[bool]:
        """False if it was not to pay, and would have had to."""
        if not (new := tuple(item for item in items if item not in self.marks[candidate])):
            return True
        fact = yield from self.ask(EvaluationRequested(candidate=candidate, items=new, paying=paying))
        self.marks[candidate].update(zip(new, fact.marks, strict=False))
        return bool(fact.marks)

    def race(self, candidate: int, rivals: Iterable[int], like: int) -> Steps[bool]:
        """Measure a candidate, and say whether it lasted. At first it is taken to cost as much as `like`."""
        cost, seen = self.points[like].cost, 0
        against = {rival: self.marks_on(rival, self.items) for rival in rivals}
        for size in heats(len(self.items)):
            paying = self.can_pay((cost + self._judging) * (len(self.items) - seen + len(self.held_back)))
            if not (yield from self.measure(candidate, self.items[:size], paying=paying)):
                yield CandidateDropped(candidate=candidate, rival=None)
                return False
            marks = self.marks_on(candidate, self.items[:size])
            cost, seen = point(candidate, marks).cost, size
            if self.plan.has("racing") and size < len(self.items) and (rival := beaten_by(marks, against)) is not None:
                yield CandidateDropped(candidate=candidate, rival=rival)
                return False
        self.points[candidate] = point(candidate, marks)
        return True

    def can_pay(self, nano_usd: float) -> bool:
        """Whether that leaves enough for the last check."""
        unchecked = (p for p in self.front() if self.held_back[-1] not in self.marks[p.candidate])
        last_check = sum(p.cost + self._judging for p in unchecked) * len(self.held_back)
        return nano_usd + 2 * self._asking + last_check + _HEADROOM * self.budget <= self.budget - self.spent

    def marks_on(self, candidate: int, items: Sequence[int]) -> list[Mark]:
        return [self.marks[candidate][item] for item in items]

    def front(self) -> list[Point]:
        return front(self.points.values())
