"""What a bridge publishes. Each field is listed here, so that nothing added to a view reaches a broker by accident."""

from datetime import datetime
from typing import Annotated, Any, Self

from msgspec import UNSET, Meta, Struct

from unitledger.events.chain import Record
from unitledger.events.job_events import HaltCause
from unitledger.events.settings import Limits
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.views.entries import entry_of
from unitledger.runtime.views.status import State, Status

Time = Annotated[datetime, Meta(tz=True)]


class Presence(Struct, frozen=True):
    online: bool


class EventMessage(Struct, frozen=True, omit_defaults=True):
    job: str
    uid: str
    position: int
    kind: str
    time: Time
    item: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    hash: str
    body: Any = UNSET  # None if it was erased or withheld
    body_too_large: bool = False  # for this broker

    @classmethod
    def of(cls, log: JobLog, record: Record, *, bodies: bool) -> Self:
        entry = entry_of(record if bodies else record._replace(body=None))
        return cls(
            log.name,
            log.uid,
            entry.position,
            entry.kind,
            entry.time,
            entry.item,
            entry.input_tokens,
            entry.output_tokens,
            entry.cost_usd,
            entry.hash,
            entry.body if bodies else UNSET,
        )


class StatusMessage(Struct, frozen=True, kw_only=True):
    job: str
    uid: str
    bridge: str  # the topic of its presence, which holds its last will
    valid_until: Time  # a bridge that lives sends another before then
    state: State
    halt_cause: HaltCause | None
    waiting: tuple[str, ...]  # the ids of requests
    updated: Time
    position: int
    head: str
    items: int
    items_done: int
    calls: int
    calls_in_flight: int
    calls_failed: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    reserved_usd: float
    limits: Limits
    body: Any = UNSET

    @classmethod
    def of(cls, uid: str, status: Status, bridge: str, valid_until: datetime, *, bodies: bool) -> Self:
        return cls(
            job=status.name,
            uid=uid,
            bridge=bridge,
            valid_until=valid_until,
            state=status.state,
            halt_cause=status.halt.cause if status.halt else None,
            waiting=tuple(request.id for request in status.waiting),
            updated=status.updated,
            position=status.position,
            head=status.head,
            items=status.items,
            items_done=status.items_done,
            calls=status.calls,
            calls_in_flight=status.calls_in_flight,
            calls_failed=status.calls_failed,
            input_tokens=status.input_tokens,
            output_tokens=status.output_tokens,
            cost_usd=status.cost_usd,
            reserved_usd=status.reserved_usd,
            limits=status.limits,
            body=status if bodies else UNSET,
        )
