"""The runner: it owns a job, and keeps a bounded number of its items going until all have stopped."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from unitledger.errors import LogError, UnitledgerError
from unitledger.events.header import Header
from unitledger.events.item import Item
from unitledger.events.job_events import JOB, InputEnded, JobFinished, JobHalted, RunnerStopped
from unitledger.events.store.item_cache import UNFINISHED
from unitledger.events.store.job_log import JobLog
from unitledger.events.tally import Tally
from unitledger.runtime.control import fingerprint, whoami
from unitledger.runtime.inputs import Entry, scan
from unitledger.runtime.notices import warn
from unitledger.runtime.scheduling.clearance import RUNNER
from unitledger.runtime.scheduling.item_run import ItemRun
from unitledger.runtime.scheduling.journal import Journal
from unitledger.runtime.scheduling.reuse import paid_replies
from unitledger.runtime.scheduling.services import Services, open_services
from unitledger.runtime.user_code import UserCode

_ENTRIES_AT_ONCE = 32


class Runner:
    """The caller holds the job's lock, and has logged `runner.started`: `tally` is from that commit."""

    def __init__(
        self,
        log: JobLog,
        header: Header,
        tally: Tally,
        code: UserCode,
        reused: Sequence[JobLog],
        on_progress: Callable[[Tally], None] | None,
    ) -> None:
        self.journal = Journal(log, tally, header.settings.gates, self._hear)
        self._log, self._header, self._code, self._reused, self._on_progress = (log, header, code, reused, on_progress)
        self._work = anyio.CancelScope()
        self._changed = anyio.Event()
        self._due: dict[int, None] = {}  # items of the log to take up again, in order
        self._active: dict[int, ItemRun | None] = {}  # None while it loads
        self._waiting: set[int] = set()  # for a person. Only their numbers stay in memory
        self._entries: list[Entry] = []
        self._input = None if tally.input_ended else self._unopened_entries(resumed=tally.last_item > 0)
        self._last_item = tally.last_item

    async def run(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.journal.serve)
                try:
                    await self._run_until_halted()
                finally:
                    self.journal.record(JOB, RunnerStopped())
                    self.journal.close()
        except BaseExceptionGroup as group:
            raise _first_error(group) from None

    async def _run_until_halted(self) -> None:
        try:
            with self._work:
                async with open_services(self._header, self._code) as services, anyio.create_task_group() as items:
                    await self._feed(services, items)
        except anyio.get_cancelled_exc_class():
            self.journal.halt(JobHalted(whoami(), "the program cancelled the run", "signal"))
            raise
        except BaseException as error:
            # Only its kind: the message may quote an item, which a job-level event must not.
            cause = type(_first_error(error)).__name__
            self.journal.halt(JobHalted(RUNNER, f"the runner stopped on {cause}", "error"))
            raise

    def _hear(self, tally: Tally, mail: list[int]) -> None:
        if tally.halt and not tally.halt.drain:
            self._work.cancel()
        for number in mail:
            if run := self._active.get(number):
                run.notify_mail()
            else:
                self._due[number] = None
        if mail or tally.halt:
            self._changed.set()
        if self._on_progress:
            self._on_progress(tally)

    async def _feed(self, services: Services, items: TaskGroup) -> None:
        self._due |= dict.fromkeys(await anyio.to_thread.run_sync(self._unfinished_items))
        while not self.journal.tally.halt:
            self._changed = anyio.Event()
            has_room = len(self._active) < self._header.settings.run.items_in_flight
            if has_room and (number := next((n for n in self._due if n not in self._active), None)):
                del self._due[number]
                self._active[number] = None
                items.start_soon(self._drive, services, number, None)
            elif has_room and self._input:
                await self._open_next(services, items, self._input)
            elif self._active or self._waiting:
                await self._changed.wait()
            else:
                self.journal.record(JOB, JobFinished())
                return

    def _unfinished_items(self) -> list[int]:
        return [*self._log.items.in_states(UNFINISHED), *self._log.items.with_unread_mail()]

    def _unopened_entries(self, *, resumed: bool) -> Iterator[Entry]:
        erased = {mark for erasure in self._header.erasures for mark in erasure.fingerprints}
        for entry in scan(Path(self._header.settings.folder, self._header.settings.input.path)):
            if not resumed or not (self._log.items.number(entry.id) or fingerprint(self._log, entry.id) in erased):
                yield entry

    async def _open_next(self, services: Services, items: TaskGroup, entries: Iterator[Entry]) -> None:
        if not self._entries:
            batch = islice(entries, _ENTRIES_AT_ONCE)
            self._entries = (await anyio.to_thread.run_sync(list, batch, abandon_on_cancel=True))[::-1]
        if not self._entries:
            self._input = None
            self.journal.record(JOB, InputEnded())
            return
        entry = self._entries.pop()
        if entry.has_documents or self._header.passages:
            opened = await anyio.to_thread.run_sync(services.opener.open, entry, abandon_on_cancel=True)
        else:
            opened = services.opener.open(entry)
        if opened.unreadable:
            warn("an item cannot be read", item=opened.id, cause=opened.unreadable)
        self._last_item += 1
        self._active[self._last_item] = None
        self.journal.record(self._last_item, opened)
        items.start_soon(self._drive, services, self._last_item, Item(self._header, opened))

    async def _drive(self, services: Services, number: int, item: Item | None) -> None:
        if (item := item or await anyio.to_thread.run_sync(self._log.item, self._header, number)) is None:
            raise LogError(f"item {number} is missing from the log: run `unitledger verify`")
        paid = await anyio.to_thread.run_sync(paid_replies, self._reused, item.opened.id) if self._reused else {}
        run = self._active[number] = ItemRun(services, self.journal, self._log, number, item, paid)
        await run.run()
        del self._active[number]
        if run.has_mail:
            self._due[number] = None
        (self._waiting.discard if item.stop else self._waiting.add)(number)
        self._changed.set()


def _first_error(error: BaseException) -> BaseException:
    """Task groups wrap errors. An operating error is unwrapped for the user; a bug keeps its group."""
    leaf = error
    while isinstance(leaf, BaseExceptionGroup):
        leaf = leaf.exceptions[0]
    return leaf if isinstance(leaf, UnitledgerError) else error
