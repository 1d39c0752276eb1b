"""Writing one batch: the transaction that checks ownership, halts and limits, and logs what passes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeAlias

import anyio

from unitledger.errors import JobBusyError
from unitledger.events.codec import Event
from unitledger.events.facts import CallDispatched, ItemClaimed, ToolStarted
from unitledger.events.job_events import JOB, JobHalted
from unitledger.events.settings import Gates
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.transaction import Transaction
from unitledger.events.tally import MAIL, Tally
from unitledger.runtime.scheduling.clearance import Clearance, clear


@dataclass(slots=True)
class Ticket:
    """A call that asks to be logged."""

    call: CallDispatched | ToolStarted
    clearance: Clearance = "refuse"
    withdrawn: bool = False
    late: bool = False  # it was logged a while ago, so its model's rate limit would stop counting it too soon
    settled: anyio.Event = field(default_factory=anyio.Event)


Batch: TypeAlias = list[tuple[int, Event | Ticket]]


class News(NamedTuple):
    tally: Tally
    mail: list[int]  # items that people have written to


class Writer:
    """`write` blocks, so the journal calls it in a thread, one batch at a time."""

    def __init__(self, log: JobLog, tally: Tally, gates: Gates) -> None:
        self.tally = tally
        self.thread = anyio.CapacityLimiter(1)  # its own, so that busy readers never delay a commit
        self.claimed: set[int] = set()  # in a fleet, the items that this worker owns
        self._log, self._epoch, self._gates = log, tally.epoch, gates
        self._watch = log.database.watch(log.id)
        self._in_doubt: News | None = None  # a commit whose acknowledgement did not arrive

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._watch.close()

    def write(self, halts: Sequence[JobHalted], batch: Batch) -> News:
        """After LogUnavailableError it may be called again with the same batch, which is logged only once."""
        changed = self._watch.wait(0)
        if not halts and not batch:
            news = self._catch_up(self._log.tally() if changed else self.tally)
        else:
            with self._log.transaction() as transaction:
                if landed := self._landed():
                    _reconsider(batch, landed.tally, transaction.tally)
                news = landed or self._append(transaction, halts, batch)
        self.tally, self._in_doubt = news.tally, None
        self.claimed.update([item for item, entry in batch if type(entry) is ItemClaimed])
        return news

    def _landed(self) -> News | None:
        if self._in_doubt:
            tally = self._in_doubt.tally
            last = self._log.records(after=tally.position - 1, until=tally.position)
            if [record.hash for record in last] == [tally.head]:
                return self._in_doubt
        return None

    def _append(self, transaction: Transaction, halts: Sequence[JobHalted], batch: Batch) -> News:
        tally = transaction.tally
        news, start = self._catch_up(tally), tally.position
        for halt in halts:
            if tally.halt is None or (tally.halt.drain and not halt.drain):
                transaction.append(halt)
        for item, entry in batch:
            if isinstance(entry, Ticket):
                entry.clearance = "refuse" if entry.withdrawn else clear(transaction, entry.call, self._gates)
                if entry.clearance == "go":
                    transaction.append(entry.call, item)
                continue
            if type(entry) is ItemClaimed:
                self._check_turn(item, entry)
            transaction.append(entry, item)
        self._in_doubt = news if tally.position > start else None
        return news

    def _catch_up(self, tally: Tally) -> News:
        if tally.epoch != self._epoch:
            raise JobBusyError("another runner has taken this job over")
        kinds = (*MAIL, ItemClaimed.kind) if self.claimed else MAIL
        if tally.position == self.tally.position or tally.count(*kinds) == self.tally.count(*kinds):
            return News(tally, [])
        others = list(self._log.records(after=self.tally.position, until=tally.position, kinds=kinds))
        if any(record.kind == ItemClaimed.kind and record.item in self.claimed for record in others):
            raise JobBusyError("another worker has taken this one's items over")
        return News(tally, [record.item for record in others if record.kind in MAIL and record.item != JOB])

    def _check_turn(self, item: int, claim: ItemClaimed) -> None:
        """A worker that wakes from a freeze must not take back what was handed on meanwhile."""
        for record in self._log.records(item=item, kinds=[ItemClaimed.kind]):
            if isinstance(other := record.event(), ItemClaimed) and other.turn > claim.turn:
                raise JobBusyError("this worker's turn with the item has passed")


def _reconsider(batch: Batch, then: Tally, now: Tally) -> None:
    """The batch's calls were cleared before the log went away."""
    for ticket in (entry for _, entry in batch if isinstance(entry, Ticket)):
        if now.halt != then.halt:
            ticket.withdrawn = True
        elif ticket.clearance == "go" and isinstance(ticket.call, CallDispatched):
            ticket.late = bool(now.loads[ticket.call.model].requests_per_minute)
