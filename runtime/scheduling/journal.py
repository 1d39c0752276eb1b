"""The runner's one way into the log. It commits events in batches, and hears what others write."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import anyio

from unitledger.errors import JobBusyError, LogUnavailableError
from unitledger.events.codec import Event
from unitledger.events.facts import CallDispatched, ToolStarted
from unitledger.events.job_events import JOB, JobHalted
from unitledger.events.settings import Gates
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.transaction import Transaction
from unitledger.events.tally import MAIL, Tally
from unitledger.runtime import budget
from unitledger.runtime.notices import warn
from unitledger.runtime.scheduling.clearance import RUNNER, Clearance, clear

POLL_S = 0.02  # how soon an idle runner sees a halt
PATIENCE_S = 600.0  # how long paid replies are held for a log that is away


class HaltedError(Exception):
    """No more calls may start. It unwinds a task, which `resume` takes up again."""


@dataclass(slots=True)
class _Ticket:
    call: CallDispatched | ToolStarted
    clearance: Clearance = "refuse"
    settled: anyio.Event = field(default_factory=anyio.Event)


class _News(NamedTuple):
    tally: Tally
    mail: list[int]  # items that people have written to


_Entry = tuple[int, Event | _Ticket]


class Journal:
    """Its queue is bounded by the items in flight, as each waits for its commits before it goes on."""

    def __init__(self, log: JobLog, tally: Tally, gates: Gates, on_news: Callable[[Tally, list[int]], None]) -> None:
        self.tally = tally  # as last committed
        self.halted = anyio.Event()
        self._log, self._epoch, self._gates, self._on_news = log, tally.epoch, gates, on_news
        self._queue: list[_Entry] = []
        self._held: list[_Entry] = []
        self._halts: list[JobHalted] = []
        self._writing: anyio.Event | None = None
        self._next_commit = anyio.Event()
        self._wake = anyio.Event()
        self._closing = False
        self._broken = False

    def record(self, item: int, event: Event) -> None:
        """Queue an event. This never waits, so a cancelled task can still say what became of its call."""
        self._queue.append((item, event))
        self._wake.set()

    def halt(self, halt: JobHalted) -> None:
        """Log a halt ahead of all that is queued. A signal handler may call this."""
        self._halts.append(halt)

    async def committed(self) -> None:
        """Wait until all that has been recorded so far is durable."""
        if commit := self._next_commit if self._queue else self._writing:
            await commit.wait()

    async def dispatch(self, item: int, call: CallDispatched | ToolStarted) -> None:
        """Log a call durably, or raise HaltedError. Not cancellable, so that no logged call goes unnoticed."""
        if self.tally.halt or self._broken:
            raise HaltedError
        ticket = _Ticket(call)
        self._queue.append((item, ticket))
        self._wake.set()
        with anyio.CancelScope(shield=True):
            await ticket.settled.wait()
        if ticket.clearance != "go":
            raise HaltedError

    async def pause(self, seconds: float) -> None:
        with anyio.move_on_after(seconds):
            await self.halted.wait()
            raise HaltedError

    def close(self) -> None:
        self._closing = True
        self._wake.set()

    async def serve(self) -> None:
        """Commit until closed, whatever is cancelled around it."""
        batch: list[_Entry] = []
        with anyio.CancelScope(shield=True):
            try:
                while self._queue or self._halts or not self._closing:
                    await self._gather()
                    batch, self._queue, self._held = self._held + self._queue, [], []
                    await self._serve(batch)
            finally:
                self._broken = True
                for _, entry in (*batch, *self._held, *self._queue):
                    if isinstance(entry, _Ticket) and not entry.settled.is_set():
                        entry.clearance = "refuse"
                        entry.settled.set()

    async def _gather(self) -> None:
        if not self._queue and not self._halts:
            self._wake = anyio.Event()
            with anyio.move_on_after(POLL_S):
                await self._wake.wait()
        await anyio.lowlevel.checkpoint()  # tasks that are ready to run join this commit
        ahead_us = time.time_ns() // 1000 - self.tally.runner_seen_us + int(3 * POLL_S * 1e6)
        reason = budget.out_of_time(self.tally, ahead_us)
        if reason and not self._closing and (self.tally.halt is None or self.tally.halt.drain):
            self.halt(JobHalted(RUNNER, reason, "budget"))

    async def _serve(self, batch: list[_Entry]) -> None:
        halts, self._halts = self._halts, []
        self._writing, self._next_commit = self._next_commit, anyio.Event()
        news = await self._persist(halts, batch)
        self._writing.set()
        self._writing = None
        for item, entry in batch:
            if isinstance(entry, _Ticket):
                if entry.clearance == "hold":
                    self._held.append((item, entry))
                else:
                    entry.settled.set()
        if news.tally.position != self.tally.position:
            self.tally = news.tally
            if self.tally.halt:
                self.halted.set()
            self._on_news(*news)

    async def _persist(self, halts: list[JobHalted], batch: list[_Entry]) -> _News:
        deadline = None
        while True:
            try:
                return await anyio.to_thread.run_sync(self._commit, halts, batch)
            except LogUnavailableError as error:
                if deadline is None:
                    deadline = anyio.current_time() + PATIENCE_S
                    warn("the log is away: no call starts, and replies are held until it is back", cause=str(error))
                if self._halts or anyio.current_time() > deadline:
                    raise
                await anyio.sleep(0.25)

    def _commit(self, halts: list[JobHalted], batch: list[_Entry]) -> _News:
        if not halts and not batch:
            return self._catch_up(self._log.tally())
        with self._log.transaction() as transaction:
            news = self._catch_up(transaction.tally)
            for halt in halts:
                if (before := transaction.tally.halt) is None or (before.drain and not halt.drain):
                    transaction.append(halt, JOB)
            self._append(transaction, batch)
        return news

    def _append(self, transaction: Transaction, batch: list[_Entry]) -> None:
        for item, entry in batch:
            if not isinstance(entry, _Ticket):
                transaction.append(entry, item)
                continue
            entry.clearance = clear(transaction, entry.call, self._gates)
            if entry.clearance == "go":
                transaction.append(entry.call, item)

    def _catch_up(self, tally: Tally) -> _News:
        if tally.epoch != self._epoch:
            raise JobBusyError("another runner has taken this job over")
        if tally.position == self.tally.position:
            return _News(tally, [])
        mail = self._log.records(after=self.tally.position, until=tally.position, kinds=MAIL)
        return _News(tally, [record.item for record in mail if record.item != JOB])
