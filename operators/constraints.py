"""The predicate C: constraints across slots, and the checks that users' code answers."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Annotated, Literal, TypeAlias, cast

from msgspec import Meta, Struct

from unitledger.operators.pool import Value, ValueId
from unitledger.operators.rules import as_written

_ORDERS = ("increasing", "nondecreasing")


class Constraint(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One `[[constraints]]` table. It says nothing of a slot that is empty."""

    rule: Literal["increasing", "nondecreasing", "different", "sum", "python", "command"]
    slots: Annotated[tuple[str, ...], Meta(min_length=1)]
    equals: float | str | None = None  # of a sum: a number, or the slot that holds the total
    tolerance: Annotated[float, Meta(ge=0)] = 0.0
    function: str = ""
    command: tuple[str, ...] = ()
    timeout_s: Annotated[float, Meta(gt=0)] = 60.0
    memory_mb: Annotated[int, Meta(ge=1)] = 2048

    @property
    def runs_code(self) -> bool:
        return self.rule in ("python", "command")

    @property
    def coupled_slots(self) -> tuple[str, ...]:
        return (*self.slots, self.equals) if isinstance(self.equals, str) else self.slots


Question: TypeAlias = tuple[int, tuple[tuple[str, str, str], ...]]  # a constraint, and the values put to it


def question(constraint: int, values: Sequence[Value]) -> Question:
    return constraint, tuple(sorted((v.slot, v.entity, v.key) for v in values))


class CheckNeededError(Exception):
    """The merge cannot go on until this check has been run and its answer recorded."""

    def __init__(self, constraint: int, values: Sequence[Value]) -> None:
        self.constraint = constraint
        self.values = sorted(values, key=lambda v: (v.slot, v.id))


class Feasibility(Struct, frozen=True):
    constraints: Sequence[Constraint] = ()
    answers: Mapping[Question, str] = {}  # why a check failed; empty if it passed
    fixed: Sequence[Value] = ()  # set by a person, so the other slots must fit around them

    def groups(self) -> list[frozenset[str]]:
        """Slots that must be solved together."""
        groups: list[frozenset[str]] = []
        for constraint in self.constraints:
            slots = frozenset(constraint.coupled_slots)
            touched = [group for group in groups if group & slots]
            groups = [group for group in groups if group not in touched] + [slots.union(*touched)]
        return groups

    def violation(self, chosen: Sequence[Value]) -> str:
        selection = Selection(self, {value.slot for value in chosen})
        selection.add(selection.among(chosen))
        return selection.violation()


class Selection:
    """The values chosen so far for a group's slots. A rule is checked from running figures, not from every value."""

    def __init__(self, feasibility: Feasibility, slots: Container[str]) -> None:
        own = [(n, c) for n, c in enumerate(feasibility.constraints) if any(s in slots for s in c.coupled_slots)]
        self._constraints = sorted(own, key=lambda pair: pair[1].runs_code)  # checks run last: they cost
        self._answers = feasibility.answers
        self._values: dict[str, dict[ValueId, Value]] = {slot: {} for _, c in own for slot in c.coupled_slots}
        self._sizes: dict[str, list[float]] = {slot: [] for _, c in own if c.rule in _ORDERS for slot in c.slots}
        self._totals = {slot: Fraction() for _, c in own if c.rule == "sum" for slot in c.coupled_slots}
        self._keys = {n: (frozenset(c.coupled_slots), Counter[str]()) for n, c in own if c.rule == "different"}
        self._as_written = cache(as_written)
        self.chosen: Counter[str] = Counter()  # how many values, by slot
        self.add(self.among(feasibility.fixed))
        self.chosen.clear()

    def among(self, values: Iterable[Value]) -> list[Value]:
        """Those that its constraints speak of."""
        return [value for value in values if value.slot in self._values]

    def add(self, values: Iterable[Value]) -> None:
        for value in values:
            self._values[value.slot][value.id] = value
            if value.slot in self._sizes:
                insort(self._sizes[value.slot], cast(float, value.size))
            self._count(value, 1)

    def remove(self, values: Iterable[Value]) -> None:
        for value in values:
            del self._values[value.slot][value.id]
            if sizes := self._sizes.get(value.slot):
                del sizes[bisect_left(sizes, cast(float, value.size))]
            self._count(value, -1)

    def _count(self, value: Value, step: int) -> None:
        self.chosen[value.slot] += step
        if value.slot in self._totals:
            self._totals[value.slot] += step * self._as_written(value.size)
        for slots, keys in self._keys.values():
            if value.slot in slots:
                keys[value.key] += step
                if not keys[value.key]:
                    del keys[value.key]

    def violation(self) -> str:
        """Say why the values cannot stand together, or nothing."""
        for index, constraint in self._constraints:
            if any(self.chosen[slot] for slot in constraint.coupled_slots) and (why := self._broken(index, constraint)):
                return why
        return ""

    def _broken(self, index: int, constraint: Constraint) -> str:
        held = [self._values[slot] for slot in set(constraint.coupled_slots)]
        if constraint.runs_code:
            values = [value for each in held for value in each.values()]
            if (why := self._answers.get(question(index, values))) is None:
                raise CheckNeededError(index, values)
            return why
        if constraint.rule in _ORDERS:
            return self._disorder(constraint)
        names = ", ".join(constraint.slots)
        if constraint.rule == "different":
            return "" if len(self._keys[index][1]) == sum(map(len, held)) else f"{names} must all differ"
        if not all(held):
            return ""
        equals = constraint.equals
        total = self._totals[equals] if isinstance(equals, str) else self._as_written(equals)
        excess = sum((self._totals[slot] for slot in constraint.slots), -total)
        return "" if abs(excess) <= self._as_written(constraint.tolerance) else f"{names} must add up to {equals}"

    def _disorder(self, constraint: Constraint) -> str:
        strict = constraint.rule == "increasing"
        for before, after in pairwise(slot for slot in constraint.slots if self._sizes[slot]):
            highest, lowest = self._sizes[before][-1], self._sizes[after][0]
            if lowest < highest or (strict and lowest == highest):
                return f"{before} must come before {after}" if strict else f"{before} must not exceed {after}"
        return ""
