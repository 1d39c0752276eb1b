"""The job-level fold: progress, spend and control state.

Counts and spend come from envelopes alone, so they stand when an item is erased.
"""

from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from unitledger.events.chain import GENESIS, Record
from unitledger.events.codec import Event
from unitledger.events.facts import CallDispatched, CallEnded, Charge
from unitledger.events.job_events import (
    JOB,
    InputEnded,
    JobAmended,
    JobFinished,
    JobHalted,
    JobResumed,
    JobStarted,
    RunnerStarted,
    RunnerStopped,
)
from unitledger.events.load import Load
from unitledger.events.model_settings import Model
from unitledger.events.settings import Limits
from unitledger.events.supervision import ApprovalAnswered, ApprovalRequested

NANO = 10**9

# The bulk of a log, which moves nothing here but the head.
UNTALLIED = frozenset({"value.proposed", "value.admitted", "value.rejected", "value.displaced", "reply.read"})
MAIL = ("approval.answered", "cell.overridden", "retry.requested")
_BY_PEOPLE = frozenset(
    {*MAIL, "job.halted", "job.resumed", "job.amended", "item.erased", "relative.deleted", "call.lost"}
)
OUTCOMES = frozenset({"call.returned", "call.failed", "call.cancelled", "call.abandoned", "call.lost"})


class Tally(Struct):
    position: int = 0
    head: bytes = GENESIS
    started_us: int = 0
    time_us: int = 0
    running_us: int = 0  # time with a runner
    runner_seen_us: int = 0

    counts: dict[str, int] = field(default_factory=dict)  # events by kind, but for the untallied
    items: int = 0
    last_item: int = 0
    input_ended: bool = False

    input_tokens: int = 0
    output_tokens: int = 0
    cost_nano_usd: int = 0
    unpriced: list[str] = field(default_factory=list)  # endpoints whose calls may have cost something
    reserved_tokens: int = 0
    reserved_nano_usd: int = 0
    limits: Limits = Limits()
    loads: dict[str, Load] = field(default_factory=dict)  # by model

    epoch: int = 0
    runner: RunnerStarted | None = None  # started and not stopped; it may have died
    halt: JobHalted | None = None
    finished: bool = False
    asking: ApprovalRequested | None = None  # a gate that holds the whole job
    approved: list[str] = field(default_factory=list)

    def count(self, *kinds: str) -> int:
        return sum(self.counts.get(kind, 0) for kind in kinds)

    @property
    def calls(self) -> int:
        return self.counts.get("call.dispatched", 0)

    @property
    def spend_leaves_out(self) -> tuple[str, ...]:
        return tuple(self.unpriced) if self.calls else ()

    @property
    def calls_in_flight(self) -> int:
        return self.calls - self.count(*OUTCOMES)

    @property
    def items_done(self) -> int:
        # An item that was erased before it stopped never will, and the job finishes without it.
        return self.items if self.finished else self.count("item.stopped") - self.count("item.reopened")

    def advance(self, record: Record, event: Event | None) -> None:
        self.position, self.head, self.time_us = record.position, record.hash, record.time_us
        if record.kind in UNTALLIED:
            return
        if record.kind not in _BY_PEOPLE:
            self.running_us += self.time_us - self.runner_seen_us if self.runner else 0
            self.runner_seen_us = self.time_us
        self.counts[record.kind] = self.counts.get(record.kind, 0) + 1
        if record.item > self.last_item:
            self.last_item, self.items = record.item, max(self.items, self.count("item.opened"))  # a search adds some
        self.input_tokens += record.input_tokens
        self.output_tokens += record.output_tokens
        self.cost_nano_usd += record.cost_nano_usd
        if isinstance(event, CallDispatched):
            self._reserve(event.reserved, 1)
            self.loads[event.model].start(event, self.time_us)
        elif isinstance(event, CallEnded):
            self._reserve(event.released, -1)
            self.loads[event.model].end(event, self.time_us)
        elif record.item == JOB:
            self._control(event)

    def _reserve(self, charge: Charge, sign: int) -> None:
        self.reserved_tokens += sign * charge.tokens
        self.reserved_nano_usd += sign * charge.cost_nano_usd

    def _limit(self, limits: Limits, models: Mapping[str, Model]) -> None:
        self.limits = limits
        for name, model in models.items():
            self.loads.setdefault(name, Load()).limit_to(model)
            if model.is_endpoint and model.price is None and name not in self.unpriced:
                self.unpriced.append(name)

    def _control(self, event: Event | None) -> None:
        match event:
            case JobStarted():
                self.started_us, self.items = self.time_us, event.items
                self._limit(event.settings.limits, event.settings.models)
            case JobAmended():
                self._limit(event.limits, event.models)
            case InputEnded():
                self.input_ended, self.items = True, self.count("item.opened")
            case RunnerStarted():
                self.epoch, self.runner = event.epoch, event
            case RunnerStopped():
                self.runner = None
            case JobHalted():
                # A drain never softens a halt.
                self.halt = self.halt if self.halt and event.drain else event
            case JobResumed():
                self.halt, self.finished, self.runner = None, False, None
            case JobFinished():
                self.halt, self.finished = None, True
            case ApprovalRequested():
                self.asking = event
            case ApprovalAnswered():
                self.asking = None
                self.approved += [event.request] * event.approved


def tallied_event(record: Record) -> Event | None:
    """The event, decoded only if the tally or a cache would look at it."""
    return None if record.kind in UNTALLIED else record.event()


def tally_of(records: Iterable[Record]) -> Tally:
    tally = Tally()
    for record in records:
        tally.advance(record, tallied_event(record))
    return tally
