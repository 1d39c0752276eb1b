"""Driving one item: decide, start whatever is ready, and decide again when something ends."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cached_property

import anyio
from anyio.abc import TaskGroup

from unitledger.events.facts import CheckReturned
from unitledger.events.fold import evolve
from unitledger.events.item import Item, Work
from unitledger.events.messages import Reply
from unitledger.events.settings import Settings
from unitledger.events.store.job_log import JobLog
from unitledger.events.supervision import InboxRead
from unitledger.events.tally import MAIL
from unitledger.operators.pool import PassageId
from unitledger.operators.units import UNIT_MAPS
from unitledger.runtime.deciding.decider import decide
from unitledger.runtime.opening import Search
from unitledger.runtime.replies import Met, read_reply
from unitledger.runtime.scheduling.caller import Caller
from unitledger.runtime.scheduling.journal import HaltedError, Journal
from unitledger.runtime.scheduling.recall import Recall
from unitledger.runtime.scheduling.scribe import Scribe
from unitledger.runtime.scheduling.services import Services
from unitledger.runtime.scheduling.tool_steps import ToolSteps, wants_tools

_CHECK = -1  # stands among the task numbers for the check that is running
_LONGEST_INLINE_REPLY = 4000


class ItemRun:
    def __init__(
        self, services: Services, journal: Journal, log: JobLog, number: int, item: Item, recall: Recall | None
    ) -> None:
        self.item = item
        self._has_mail = False
        self._services, self._journal, self._log, self._number = services, journal, log, number
        self._recall = recall
        scribe = Scribe(journal, number, item)
        self._record = scribe.record
        self._caller, self._tools = Caller(services, scribe, recall), ToolSteps(services.toolbox, scribe)
        self._met: Met = {}
        self._running: set[int] = set()
        self._stuck: set[int] = set()  # on a person or a halt
        self._changed = anyio.Event()

    def notify_mail(self) -> None:
        self._has_mail = True
        self._changed.set()

    async def run(self) -> None:
        """Return when the item has stopped, or can do nothing until a person acts."""
        async with anyio.create_task_group() as tasks:
            while True:
                self._changed = anyio.Event()
                if self._has_mail:
                    await self._fetch_mail()
                self._decide()
                self._start_ready(tasks)
                if not self._running:
                    break
                await self._changed.wait()
        await self._journal.committed()

    def _decide(self) -> None:
        item = self.item
        if (unread := len(item.inbox) - item.heard) and not item.staged:
            self._record(InboxRead(unread))
            self._stuck.clear()
        while decisions := decide(item):
            for decision in decisions:
                self._record(decision)

    async def _fetch_mail(self) -> None:
        self._has_mail = False
        records = await anyio.to_thread.run_sync(list, self._log.records(item=self._number, kinds=MAIL))
        for record in records[len(self.item.inbox) :]:
            if mail := record.event():
                evolve(self.item, mail)

    def _start_ready(self, tasks: TaskGroup) -> None:
        item = self.item
        for number in sorted(item.pending - self._running - self._stuck):
            task = item.work[number].task
            if item.pending.isdisjoint(task.after) and item.pending.isdisjoint(task.critiques):
                self._running.add(number)
                tasks.start_soon(self._track, number, self._perform, name="task")
        if item.check and not self._running and not self._journal.tally.halt:
            self._running.add(_CHECK)
            tasks.start_soon(self._track, _CHECK, self._check)

    async def _track(self, number: int, perform: Callable[[int], Awaitable[None]]) -> None:
        with suppress(HaltedError):
            await perform(number)
        self._running.remove(number)
        if number in self.item.pending:
            self._stuck.add(number)
        self._changed.set()

    async def _perform(self, number: int) -> None:
        """Take a task on from wherever the log left it."""
        work = self.item.work[number]
        passages = await self._passages_for(work) if work.task.claim else work.task.passages
        while number in self.item.pending:
            if (reply := work.reply) and not wants_tools(self.item, work):
                await self._read(work, reply)
            elif reply and not await self._tools.run(work):
                return
            else:
                await self._caller.ask(work, passages)

    async def _read(self, work: Work, reply: Reply) -> None:
        await self._journal.turn_to_read()
        arguments = self.item, work, reply, self._services.unit_maps[work.task.role], self._met
        if _is_quickly_read(self.item.settings, work, reply):
            events = read_reply(*arguments)
        else:
            await self._journal.committed()  # whatever becomes of the reader, the reply is kept
            events = await anyio.to_thread.run_sync(read_reply, *arguments, abandon_on_cancel=True)
        for event in events[min(len(work.proposals), len(events) - 1) :]:  # a log may end amid proposals
            self._record(event)

    async def _check(self, _: int) -> None:
        assert self.item.check is not None
        if self._recall and self.item.settings.reuse.foreign:
            self._record(CheckReturned(objection=self._recall.objection(self.item.check)))
            return
        await self._journal.committed()  # whatever the user's code does, the replies are kept
        self._record(CheckReturned(objection=await self._services.checks.run(self.item.check, self.item.opened)))

    @cached_property
    def _search(self) -> Search:
        return self._services.opener.searcher(self.item.opened.documents)

    async def _passages_for(self, work: Work) -> Sequence[PassageId]:
        """A checker reads what retrieval finds for the value, not what its proposer read."""
        claim, opened = work.task.claim, self.item.opened
        if claim is None or not self.item.passages:
            return ()
        query = f"{claim.label} {claim.value} {self._services.opener.query(claim.slot, opened.id, opened.fields)}"
        return await anyio.to_thread.run_sync(self._search, query, self.item.settings.roles[work.task.role].window)


def _is_quickly_read(settings: Settings, work: Work, reply: Reply) -> bool:
    """With no passages to search, and no unit map or pattern of a user's to run."""
    task = work.task
    if task.passages or work.tool_passages or len(reply.text) > _LONGEST_INLINE_REPLY:
        return False
    return settings.roles[task.role].units in UNIT_MAPS and not any(settings.slots[s].pattern for s in task.slots)
