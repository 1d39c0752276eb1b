"""Racing: a candidate meets ever more items, and is dropped as soon as it is hopeless."""

from collections.abc import Mapping, Sequence

from unitledger.operators.search.marks import Mark, clearly_worse

FIRST_HEAT = 8
_AS_DEAR = 1.1  # a prompt of a few words less is no reason to go on


def heats(items: int) -> list[int]:
    """How many items have been seen after each heat."""
    return [size for doubling in range(items.bit_length()) if (size := FIRST_HEAT << doubling) < items] + [items]


def beaten_by(own: Sequence[Mark], rivals: Mapping[int, Sequence[Mark]]) -> int | None:
    """A rival that, on the items seen so far, is hardly dearer and clearly better."""
    cost = _AS_DEAR * _cost(own)
    seen = ((rival, marks[: len(own)]) for rival, marks in rivals.items())
    return next((rival for rival, marks in seen if _cost(marks) <= cost and clearly_worse(own, marks)), None)


def _cost(marks: Sequence[Mark]) -> int:
    return sum(mark.cost_nano_usd for mark in marks)
