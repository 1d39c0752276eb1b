"""The predicate C: constraints across slots, and the checks that users' code answers."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from unitledger.operators.pool import Value
from unitledger.operators.rules import as_written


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
        """Say why these values cannot stand together, or nothing. Checks run last: they cost."""
        for index, constraint in sorted(enumerate(self.constraints), key=lambda pair: pair[1].runs_code):
            slots = constraint.coupled_slots
            if not any(value.slot in slots for value in chosen):
                continue
            values = [value for value in (*chosen, *self.fixed) if value.slot in slots]
            if constraint.runs_code:
                why = self.answers.get(question(index, values))
                if why is None:
                    raise CheckNeededError(index, values)
            else:
                why = _broken(constraint, values)
            if why:
                return why
        return ""


def _broken(constraint: Constraint, values: Sequence[Value]) -> str:
    names = ", ".join(constraint.slots)
    if constraint.rule == "different":
        return "" if len({v.key for v in values}) == len(values) else f"{names} must all differ"
    sizes: dict[str, list[Fraction]] = {}
    for value in values:
        sizes.setdefault(value.slot, []).append(as_written(value.size))
    if constraint.rule == "sum":
        if any(slot not in sizes for slot in constraint.coupled_slots):
            return ""
        equals = constraint.equals
        total = sum(sizes[equals], Fraction()) if isinstance(equals, str) else as_written(equals)
        excess = sum((size for slot in constraint.slots for size in sizes[slot]), -total)
        return "" if abs(excess) <= as_written(constraint.tolerance) else f"{names} must add up to {equals}"
    strict = constraint.rule == "increasing"
    for before, after in pairwise(slot for slot in constraint.slots if slot in sizes):
        gap = min(sizes[after]) - max(sizes[before])
        if gap < 0 or (strict and gap == 0):
            return f"{before} must come before {after}" if strict else f"{before} must not exceed {after}"
    return ""
