"""What the decider decided about an item. Replay makes each of these again."""

from typing import Literal

from msgspec import Struct

from unitledger.events.codec import Event, event
from unitledger.operators.pool import PassageId, Value
from unitledger.operators.residual import Gap
from unitledger.operators.solver import Method
from unitledger.operators.stop import StopReason, Supply
from unitledger.operators.table import Standing


class Decision(Event):
    __slots__ = ()


class Task(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One worker's work in one round. Retries and tools can make it several calls."""

    number: int  # from 0, over all the item's rounds
    role: str
    step: str = ""  # if it is not named as its role
    worker: int = 0
    slots: tuple[str, ...]
    passages: tuple[PassageId, ...] = ()
    after: tuple[int, ...] = ()  # tasks whose replies it sees
    critiques: tuple[int, ...] = ()  # tasks whose critiques it sees
    retries: int | None = None  # the failed task that it stands in for
    claim: Value | None = None  # what a checker is asked about


@event("round.opened")
class RoundOpened(Struct, Decision, frozen=True):
    round: int
    tasks: tuple[Task, ...]


@event("role.selected")
class RoleSelected(Struct, Decision, frozen=True):
    """`first_unused` is the rule for a selector that names no role."""

    role: str
    rule: Literal["chosen", "first_unused", "last_step"]
    tasks: tuple[Task, ...]


@event("claims.raised")
class ClaimsRaised(Struct, Decision, frozen=True):
    """The round's new values go to the checker before the merge."""

    tasks: tuple[Task, ...]


@event("check.requested")
class CheckRequested(Struct, Decision, frozen=True):
    constraint: int
    values: tuple[Value, ...]


@event("group.solved")
class GroupSolved(Struct, Decision, frozen=True):
    slots: tuple[str, ...]
    method: Method


@event("value.admitted")
class ValueAdmitted(Standing, Decision, frozen=True, kw_only=True):
    """A value enters the table, or stays in it with a new score."""


@event("value.displaced")
class ValueDisplaced(Standing, Decision, frozen=True, kw_only=True):
    pass


@event("value.rejected")
class ValueRejected(Standing, Decision, frozen=True, kw_only=True):
    pass


@event("round.merged")
class RoundMerged(Struct, Decision, frozen=True):
    """The rulings since the round opened take effect together."""

    round: int
    supply: Supply


@event("residual.found")
class ResidualFound(Struct, Decision, frozen=True):
    round: int
    gaps: dict[str, Gap]


@event("gate.reached")
class GateReached(Struct, Decision, frozen=True):
    request: str
    question: str


@event("item.stopped")
class ItemStopped(Struct, Decision, frozen=True):
    reason: StopReason
    review: bool  # some slot is left unfilled, infeasible, doubtful or unchecked


@event("item.reopened")
class ItemReopened(Struct, Decision, frozen=True):
    pass
