"""What happened to an item: what was read, sent and answered. Replay takes these as given."""

from typing import Any, TypeAlias, TypeVar

from msgspec import Struct

from unitledger.events.codec import Event, event
from unitledger.events.evidence import Document, Span
from unitledger.events.messages import Reply, Usage
from unitledger.events.model_settings import Price
from unitledger.operators.pool import PassageId, Proposal
from unitledger.operators.slots import Json

Ending = TypeVar("Ending", bound="CallEnded")


class Fact(Struct, Event, frozen=True, kw_only=True, omit_defaults=True):
    pass


@event("item.opened")
class ItemOpened(Fact, frozen=True, kw_only=True):
    id: str
    fields: dict[str, Json] = {}
    documents: tuple[Document, ...] = ()
    ranking: dict[str, tuple[PassageId, ...]] = {}  # for each slot, the relevant passages, best first
    unreadable: str = ""
    variant: int = 0  # in a search, the settings under which it runs

    @property
    def name(self) -> str:
        """What tells it from the job's other items."""
        return f"{self.id}@{self.variant}" if self.variant else self.id


@event("item.claimed")
class ItemClaimed(Fact, frozen=True, kw_only=True):
    """In a fleet, only the worker that claimed an item last may write to it."""

    turn: tuple[int, int]  # the runner's epoch, and its count of the items that it has handed out
    by: str
    pid: int


@event("text.stored")
class TextStored(Fact, frozen=True, kw_only=True):
    """A part of the item's prompts, written once however many calls repeat it."""

    text: str


class ReplyOf(Struct, frozen=True):
    task: int


# A piece of a prompt: itself, a stored text (the item's from 0 up, the job's from -1 down),
# a stretch of a document, or another task's reply.
Part: TypeAlias = str | int | Span | ReplyOf


class Charge(Struct, frozen=True, omit_defaults=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cost_nano_usd: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class CallMade(Fact, frozen=True, kw_only=True):
    task: int
    model: str  # its name in the job
    model_id: str = ""  # its name at the endpoint
    request: str  # a digest of all that shapes the reply
    fill: dict[str, tuple[Part, ...]]  # the role's prompt with these in its placeholders is the exact prompt
    price: Price | None = None


@event("call.dispatched")
class CallDispatched(CallMade, frozen=True, kw_only=True):
    reserved: Charge  # the worst case

    def ending(self, kind: type[Ending], charge: Charge, **details: Any) -> Ending:
        return kind(task=self.task, model=self.model, released=self.reserved, charge=charge, **details)


@event("call.reused")
class CallReused(CallMade, frozen=True, kw_only=True):
    """Another job had paid for this very request."""

    job: str
    reply: Reply


class CallEnded(Fact, frozen=True, kw_only=True):
    task: int
    model: str
    released: Charge  # the reservation
    charge: Charge


@event("call.returned")
class CallReturned(CallEnded, frozen=True, kw_only=True):
    reply: Reply


@event("call.failed")
class CallFailed(CallEnded, frozen=True, kw_only=True):
    reason: str
    wait_s: float = 0.0  # no call to the model starts for this long
    final: bool = False  # the task is given up
    usage: Usage | None = None


@event("call.cancelled")
class CallCancelled(CallEnded, frozen=True, kw_only=True):
    pass


@event("call.abandoned")
class CallAbandoned(CallEnded, frozen=True, kw_only=True):
    """A synchronous function cannot be stopped, so it was left to run."""


@event("call.lost")
class CallLost(CallEnded, frozen=True, kw_only=True):
    """Its runner died before the outcome was committed."""


@event("reply.missing")
class ReplyMissing(Fact, frozen=True, kw_only=True):
    """No reply could be reused, and the job may make no call."""

    task: int


@event("failure.reused")
class FailureReused(Fact, frozen=True, kw_only=True):
    """Another job gave this very request up, and this one may make no call."""

    task: int
    request: str
    job: str
    reason: str


@event("task.skipped")
class TaskSkipped(Fact, frozen=True, kw_only=True):
    """A fork leaves out its worker, its model or a document that it reads."""

    task: int
    reason: str


@event("value.proposed")
class ValueProposed(Proposal, Event, frozen=True, kw_only=True):
    pass


@event("reply.read")
class ReplyRead(Fact, frozen=True, kw_only=True):
    """Ends a task: its proposals, if any, are all in the log."""

    task: int
    unreadable: str = ""
    critique: str = ""
    choice: str = ""  # a selector's role, or a checker's yes or no


class ToolEvent(Fact, frozen=True, kw_only=True):
    task: int
    call: int  # which of the task's calls asked for it
    index: int  # which of that reply's tool calls it is
    name: str


@event("tool.started")
class ToolStarted(ToolEvent, frozen=True, kw_only=True):
    pass


@event("tool.returned")
class ToolReturned(ToolEvent, frozen=True, kw_only=True):
    text: str
    failed: bool = False


@event("check.returned")
class CheckReturned(Fact, frozen=True, kw_only=True):
    """The answer to the item's latest `check.requested`."""

    objection: str = ""
