"""The runner's one way into the log. It commits events in batches, and hears what others write."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio

from unitledger.errors import LogUnavailableError
from unitledger.events.codec import Event
from unitledger.events.facts import CallCancelled, CallDispatched, Charge, ToolStarted
from unitledger.events.job_events import JobHalted
from unitledger.events.tally import Tally
from unitledger.runtime import budget
from unitledger.runtime.notices import warn
from unitledger.runtime.scheduling.clearance import RUNNER
from unitledger.runtime.scheduling.writer import Batch, News, Ticket, Writer

POLL_S = 0.02  # how soon an idle runner sees a halt
PATIENCE_S = 600.0  # how long paid replies are held for a log that is away
RETRY_S = 0.25
READS_A_COMMIT = 64
_TURNS_A_ROUND = 3  # of the event loop, from a round's last reply to the next round's first call


class HaltedError(Exception):
    """No more calls may start. It unwinds a task, which `resume` takes up again."""


class Journal:
    """Its queue is bounded by the items in flight, as each waits for its commits before it goes on."""

    def __init__(self, writer: Writer, on_news: Callable[[Tally, list[int]], None]) -> None:
        self.tally = writer.tally  # as last committed
        self.until_halted = anyio.CancelScope()  # a halt cancels it, unless it lets the calls in flight drain
        self._writer, self._on_news = writer, on_news
        self._queue: Batch = []
        self._held: Batch = []  # calls that wait for room under a limit, or at a gate
        self._turns_to_read = anyio.Semaphore(READS_A_COMMIT, fast_acquire=True)
        self._halts: list[JobHalted] = []
        self._halted = anyio.Event()
        self._writing: anyio.Event | None = None
        self._next_commit = anyio.Event()
        self._wake: anyio.Event | None = None
        self._closing = False
        self._ended = anyio.Event()

    def record(self, item: int, event: Event | Ticket) -> None:
        """Queue an event. This never waits, so a cancelled task can still say what became of its call."""
        self._queue.append((item, event))
        if self._wake:
            self._wake.set()
            self._wake = None

    def halt(self, halt: JobHalted) -> None:
        """Log a halt ahead of all that is queued. A signal handler may call this."""
        self._halts.append(halt)

    async def committed(self) -> None:
        """Wait until all that has been recorded so far is durable."""
        if commit := self._next_commit if self._queue else self._writing:
            await commit.wait()

    async def turn_to_read(self) -> None:
        """A burst of replies is read a part at a time, so that the first items' next calls need not wait for it all."""
        await self._turns_to_read.acquire()

    async def dispatch(self, item: int, call: CallDispatched | ToolStarted) -> bool:
        """Log a call durably, once the limits allow it, or raise HaltedError. False if it is too late to send."""
        if self.tally.halt or self._ended.is_set():
            raise HaltedError
        self.record(item, ticket := Ticket(call))
        try:
            await ticket.settled.wait()
        except anyio.get_cancelled_exc_class():
            ticket.withdrawn = True
            with anyio.CancelScope(shield=True):  # it may be in the commit that is being written
                await ticket.settled.wait()
            raise
        finally:
            if ticket.withdrawn and ticket.clearance == "go" and isinstance(call, CallDispatched):
                self.record(item, call.ending(CallCancelled, Charge()))  # never sent, so free
        if ticket.withdrawn or ticket.clearance != "go":
            raise HaltedError
        return not ticket.late

    async def pause(self, seconds: float) -> None:
        with anyio.move_on_after(seconds):
            await self._halted.wait()
            raise HaltedError

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Commit for as long as the block runs, and then all that is left, whatever is cancelled."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._serve)
            try:
                yield
            finally:
                self._closing = True

    async def _serve(self) -> None:
        batch: Batch = []
        with anyio.CancelScope(shield=True), self._writer:
            try:
                while self._queue or self._halts or not self._closing:
                    await self._gather()
                    batch, self._queue, self._held = self._held + self._queue, [], []
                    await self._commit(batch)
            finally:
                self._ended.set()
                for _, entry in (*batch, *self._held, *self._queue):
                    if isinstance(entry, Ticket) and not entry.settled.is_set():
                        entry.clearance = "refuse"
                        entry.settled.set()

    async def _gather(self) -> None:
        if not (self._queue or self._halts):
            self._wake = anyio.Event()
            with anyio.move_on_after(POLL_S):
                await self._wake.wait()
        for _ in range(_TURNS_A_ROUND):  # tasks that are ready to run join this commit
            await anyio.lowlevel.checkpoint()
        ahead_us = time.time_ns() // 1000 - self.tally.runner_seen_us + int(3 * POLL_S * 1e6)
        reason = budget.out_of_time(self.tally, ahead_us)
        if reason and not self._closing and (self.tally.halt is None or self.tally.halt.drain):
            self.halt(JobHalted(RUNNER, reason, "budget"))

    async def _commit(self, batch: Batch) -> None:
        halts, self._halts = self._halts, []
        self._writing, self._next_commit = self._next_commit, anyio.Event()
        news = await self._persist(halts, batch)
        self._writing.set()
        self._writing = None
        for _ in range(READS_A_COMMIT - self._turns_to_read.value):
            self._turns_to_read.release()
        for item, entry in batch:
            if isinstance(entry, Ticket):
                if entry.clearance == "hold":
                    self._held.append((item, entry))
                else:
                    entry.settled.set()
        if news.tally.position != self.tally.position:
            self.tally = news.tally
            if self.tally.halt:
                self._halted.set()
                if not self.tally.halt.drain:
                    self.until_halted.cancel()
            self._on_news(*news)

    async def _persist(self, halts: list[JobHalted], batch: Batch) -> News:
        deadline = None
        while True:
            try:
                return await anyio.to_thread.run_sync(self._writer.write, halts, batch, limiter=self._writer.thread)
            except LogUnavailableError as error:
                if deadline is None:
                    deadline = anyio.current_time() + PATIENCE_S
                    warn("the log is away: no call starts, and replies are held until it is back", cause=str(error))
                if any(halt.cause == "signal" for halt in self._halts) or anyio.current_time() > deadline:
                    raise
                await anyio.sleep(RETRY_S)
