"""The runner: it owns a job, and keeps a bounded number of its items going until all have stopped."""

from collections.abc import Callable, Sequence

import anyio
from anyio.abc import TaskGroup

from unitledger.errors import InputError, UnitledgerError
from unitledger.events.header import Header
from unitledger.events.item import Item
from unitledger.events.job_events import JOB, InputEnded, JobFinished, JobHalted, RunnerStopped
from unitledger.events.store.item_cache import UNFINISHED
from unitledger.events.store.job_log import JobLog
from unitledger.events.tally import Tally
from unitledger.runtime.control import whoami
from unitledger.runtime.opening import Opener
from unitledger.runtime.scheduling.clearance import RUNNER
from unitledger.runtime.scheduling.intake import Intake, Source
from unitledger.runtime.scheduling.journal import Journal
from unitledger.runtime.scheduling.workforce import Placement, Shift, Workforce, here
from unitledger.runtime.scheduling.writer import Writer
from unitledger.runtime.user_code import UserCode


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
        placement: Placement = here,
        source: Callable[[Shift], Source] | None = None,
    ) -> None:
        self.journal = Journal(Writer(log, tally, header.settings.gates), self._hear)
        self._shift = Shift(log, header, self.journal, code, Opener(header), reused)
        self._on_progress, self._placement = on_progress, placement
        self._workforce: Workforce | None = None
        self._intake: Source | None = None
        if not tally.input_ended:
            self._intake = (
                source(self._shift) if source else Intake(log, header, self._shift.opener, resumed=tally.last_item > 0)
            )
        self._last_item = tally.last_item
        self._changed = anyio.Event()
        self._due: dict[int, None] = {}  # items of the log to take up again, in order
        self._active: set[int] = set()
        self._waiting: set[int] = set()  # for a person. Only their numbers stay in memory

    async def run(self) -> None:
        try:
            async with self.journal.serving():
                try:
                    await self._run_until_halted()
                finally:
                    self.journal.record(JOB, RunnerStopped())
        except BaseExceptionGroup as group:
            raise first_error(group) from None

    async def _run_until_halted(self) -> None:
        bad_input = None
        try:
            with self.journal.until_halted:
                async with self._placement(self._shift) as self._workforce, anyio.create_task_group() as items:
                    try:
                        await self._feed(self._workforce, items)
                    except InputError as error:  # the calls in flight are paid for, so they finish first
                        bad_input = error
                        self.journal.halt(JobHalted(RUNNER, "the input could not be read", "error", drain=True))
        except anyio.get_cancelled_exc_class():
            self.journal.halt(JobHalted(whoami(), "the program cancelled the run", "signal"))
            raise
        except BaseException as error:
            # Only its kind: the message may quote an item, which a job-level event must not.
            cause = type(first_error(error)).__name__
            self.journal.halt(JobHalted(RUNNER, f"the runner stopped on {cause}", "error"))
            raise
        if bad_input:
            raise bad_input

    def _hear(self, tally: Tally, mail: list[int]) -> None:
        for number in mail:
            self._due[number] = None  # even if it is active: it may be about to stop
            if self._workforce:
                self._workforce.notify_mail(number)
        if mail or tally.halt:
            self._changed.set()
        if self._on_progress:
            self._on_progress(tally)

    async def _feed(self, workforce: Workforce, items: TaskGroup) -> None:
        def start(number: int, item: Item | None) -> None:
            self._active.add(number)
            items.start_soon(self._drive, workforce, number, item)

        header = self._shift.header
        self._due |= dict.fromkeys(await anyio.to_thread.run_sync(self._unfinished_items))
        while not self.journal.tally.halt:
            self._changed = anyio.Event()
            has_room = len(self._active) < header.settings.run.items_in_flight
            if has_room and (number := next((n for n in self._due if n not in self._active), None)):
                del self._due[number]
                start(number, None)
            elif has_room and self._intake and not (self._intake.waits and (self._active or self._waiting)):
                if opened := await self._intake.open_next():
                    self._last_item += 1
                    self.journal.record(self._last_item, opened)
                    start(self._last_item, Item(header, opened))
                elif self._intake.ended:
                    self._intake = None
                    self.journal.record(JOB, InputEnded())
            elif self._active or self._waiting:
                await self._changed.wait()
            else:
                self.journal.record(JOB, JobFinished())
                return

    def _unfinished_items(self) -> list[int]:
        items = self._shift.log.items
        return [*items.in_states(UNFINISHED), *items.with_unread_mail()]

    async def _drive(self, workforce: Workforce, number: int, item: Item | None) -> None:
        stopped = await workforce.drive(number, item)
        self._active.remove(number)
        (self._waiting.discard if stopped else self._waiting.add)(number)
        self._changed.set()


def first_error(error: BaseException) -> BaseException:
    """Task groups wrap errors. An operating error is unwrapped for the user; a bug keeps its group."""
    leaf = error
    while isinstance(leaf, BaseExceptionGroup):
        leaf = leaf.exceptions[0]
    return leaf if isinstance(leaf, UnitledgerError) else error
