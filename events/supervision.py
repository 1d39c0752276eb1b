"""What people are asked, and what they say.

They write to an item at any moment, from any process. So that no decision is ever logged after a
word that it did not know of, their events wait in the item's inbox until the runner logs `inbox.read`.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from unitledger.events.codec import Event, event
from unitledger.operators.pool import Value, ValueId


@event("approval.requested")
class ApprovalRequested(Struct, Event, frozen=True):
    request: str
    question: str


class Mail(Struct, Event, frozen=True, kw_only=True):
    by: str
    reason: str = ""


@event("approval.answered")
class ApprovalAnswered(Mail, frozen=True, kw_only=True):
    request: str
    approved: bool


@event("cell.overridden")
class CellOverridden(Mail, frozen=True, kw_only=True):
    slot: str
    action: Literal["set", "clear", "reject"]
    values: tuple[Value, ...] = ()
    reopen: bool = False  # the slot goes back to the residual


@event("retry.requested")
class RetryRequested(Mail, frozen=True, kw_only=True):
    """Ask again for the item's failed calls."""


@event("inbox.read")
class InboxRead(Struct, Event, frozen=True):
    count: int


class Override(Struct, frozen=True):
    """All that people have said of one cell."""

    last: CellOverridden
    pinned: tuple[Value, ...] | None  # the cell's whole content, whatever the models say
    vetoed: frozenset[ValueId]


def overrides(inbox: Iterable[Mail]) -> dict[str, Override]:
    cells: dict[str, Override] = {}
    for mail in inbox:
        if not isinstance(mail, CellOverridden):
            continue
        before = cells.get(mail.slot, Override(mail, None, frozenset()))
        if mail.action != "reject":
            cells[mail.slot] = Override(mail, mail.values, before.vetoed)
            continue
        vetoed = before.vetoed | {value.id for value in mail.values}
        handed_back = before.pinned is None or mail.reopen
        kept = tuple(value for value in before.pinned or () if value.id not in vetoed)
        cells[mail.slot] = Override(mail, None if handed_back else kept, vetoed)
    return cells
