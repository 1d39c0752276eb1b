"""Supply, and the rule that stops an item."""

from collections.abc import Callable, Collection, Mapping
from typing import Literal

from msgspec import Struct

from unitledger.operators.pool import Pool, unit_of
from unitledger.operators.residual import Gap
from unitledger.operators.rules import ONE, exact
from unitledger.operators.slots import Slot

StopReason = Literal[
    "complete",  # the residual is empty
    "round_limit",
    "supply",
    "repeat",  # another round would only repeat earlier requests
    "unreadable",  # the item's file
    "denied",  # at a gate
    "no_reply",  # a fork that may make no call lacks a reply
]


class Supply(Struct, frozen=True):
    """The share of a round's values that fall on units for which no earlier round proposed anything."""

    new: int
    values: int

    def at_most(self, tau: float) -> bool:
        return self.new * ONE <= exact(tau) * self.values


def supply(slots: Mapping[str, Slot], pools: Mapping[str, Pool]) -> Supply:
    new = values = 0
    for name, pool in pools.items():
        many = slots[name].many
        values += len(pool.fresh)
        new += sum(unit_of(value, many=many) not in pool.earlier_units for value in pool.fresh)
    return Supply(new, values)


def worth_asking(
    residual: Mapping[str, Gap], supply: Supply | None, tau: float, is_untried: Callable[[str, Gap], bool]
) -> dict[str, Gap]:
    """The whole residual while supply lasts. After that, the slots with unread passages or a role yet to try."""
    if supply is None or not supply.at_most(tau):
        return dict(residual)
    return {slot: gap for slot, gap in residual.items() if is_untried(slot, gap)}


def stop(residual: Collection[str], worth: Collection[str], *, last_round: bool) -> StopReason | None:
    if not residual:
        return "complete"
    if last_round:
        return "round_limit"
    return None if worth else "supply"
