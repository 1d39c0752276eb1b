"""A job at a glance: its state, progress and spend, and what it is waiting for."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import Struct

from unitledger.events.chain import Record
from unitledger.events.facts import CallDispatched, CallEnded
from unitledger.events.job_events import JobHalted
from unitledger.events.settings import Limits
from unitledger.events.store.item_cache import UNFINISHED
from unitledger.events.store.job_log import JobLog
from unitledger.events.tally import NANO, OUTCOMES, Tally
from unitledger.runtime.views.requests import OpenRequest, open_requests

MOST_REQUESTS = 20  # listed in a status

State = Literal[
    "created",  # no runner has started
    "running",
    "waiting",  # for a person, with no call in flight
    "halting",  # the halt is logged, but the runner has not stopped yet
    "halted",
    "dead",  # its runner went away without a word
    "finished",
]


class OldestCall(Struct, frozen=True):
    item: str | None
    model: str
    age_s: float


class Status(Struct, frozen=True, kw_only=True):
    name: str
    state: State
    halt: JobHalted | None
    runner: str | None
    started: datetime
    updated: datetime
    position: int
    head: str

    items: int
    items_done: int
    calls: int
    calls_in_flight: int
    calls_failed: int  # attempts, whether or not a retry then worked
    calls_reused: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    unpriced: tuple[str, ...]  # the job's endpoints with no known price, which `cost_usd` leaves out
    reserved_usd: float
    limits: Limits

    running_s: float
    calls_per_minute: float
    time_left_s: float | None  # at the pace so far
    oldest_call: OldestCall | None
    waiting: tuple[OpenRequest, ...]

    @property
    def goes_on(self) -> bool:
        """Whether a runner will act on what a person says now."""
        return self.state in ("running", "waiting")

    @property
    def has_runner(self) -> bool:
        return self.goes_on or self.state == "halting"


def as_time(time_us: int) -> datetime:
    return datetime.fromtimestamp(time_us / 1e6, UTC)


def status_of(log: JobLog) -> Status:
    tally = log.tally()
    alive = tally.runner is not None and log.database.is_owned(log.uid)
    if tally.runner and not alive:
        tally = log.tally()  # it may have stopped in good order since the first look
    now_us = time.time_ns() // 1000
    running_s = (tally.running_us + (now_us - tally.runner_seen_us if alive else 0)) / 1e6
    waiting = tuple(islice(open_requests(log), MOST_REQUESTS))
    done, left = tally.items_done, tally.items - tally.items_done
    return Status(
        name=log.name,
        state=_state(tally, alive=alive, asking=bool(waiting)),
        halt=tally.halt,
        runner=f"{tally.runner.by} (pid {tally.runner.pid})" if tally.runner else None,
        started=as_time(tally.started_us),
        updated=as_time(tally.time_us),
        position=tally.position,
        head=tally.head.hex(),
        items=tally.items,
        items_done=done,
        calls=tally.calls,
        calls_in_flight=tally.calls_in_flight,
        calls_failed=tally.count("call.failed"),
        calls_reused=tally.count("call.reused"),
        input_tokens=tally.input_tokens,
        output_tokens=tally.output_tokens,
        cost_usd=tally.cost_nano_usd / NANO,
        unpriced=tally.spend_leaves_out,
        reserved_usd=tally.reserved_nano_usd / NANO,
        limits=tally.limits,
        running_s=running_s,
        calls_per_minute=60 * tally.calls / running_s if running_s else 0.0,
        time_left_s=running_s * left / done if done and alive else None,
        oldest_call=_oldest_call(log, now_us) if tally.calls_in_flight else None,
        waiting=waiting,
    )


def _state(tally: Tally, *, alive: bool, asking: bool) -> State:
    if tally.finished:
        return "finished"
    if tally.halt:
        return "halting" if alive else "halted"
    if not alive:
        return "dead" if tally.epoch else "created"
    return "waiting" if asking and not tally.calls_in_flight else "running"


def _oldest_call(log: JobLog, now_us: int) -> OldestCall | None:
    if (oldest := min(calls_in_flight(log), key=lambda flight: flight.record.position, default=None)) is None:
        return None
    return OldestCall(log.items.id(oldest.record.item), oldest.call.model, (now_us - oldest.record.time_us) / 1e6)


class InFlight(NamedTuple):
    record: Record
    call: CallDispatched


def calls_in_flight(log: JobLog) -> Iterator[InFlight]:
    """Calls with no outcome yet. If their runner is dead, they are lost."""
    unfound = log.tally().calls_in_flight
    # Items that wait for a person come last: they can be many, and seldom have a call.
    for number in (number for state in UNFINISHED for number in log.items.in_states([state])):
        calls: dict[int, InFlight] = {}
        for record in log.records(item=number, kinds=("call.dispatched", *OUTCOMES)):
            match record.event():
                case CallDispatched() as call:
                    calls[call.task] = InFlight(record, call)
                case CallEnded() as ending:
                    del calls[ending.task]
        yield from calls.values()
        if (unfound := unfound - len(calls)) <= 0:
            return
