"""A search under the ordinary runner: the method is its source of items, and each runs under its own variant."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace as replace_fields
from functools import cached_property
from itertools import chain

import anyio
from msgspec.structs import replace

from unitledger.errors import InputError, JobBusyError, LogError
from unitledger.events.facts import ItemOpened
from unitledger.events.item import Item
from unitledger.events.job_events import JOB, ItemErased
from unitledger.events.search_settings import Plan
from unitledger.events.settings import Role, Settings
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.prompts import PromptKit
from unitledger.runtime.replies import unit_map
from unitledger.runtime.scheduling.recall import Recall
from unitledger.runtime.scheduling.services import Services, open_services
from unitledger.runtime.scheduling.workforce import LocalWorkforce, Shift, Workforce
from unitledger.runtime.search.history import History
from unitledger.runtime.search.lab import Lab
from unitledger.runtime.search.progress import STEPS, Progress
from unitledger.runtime.search.replies import Recollection, Replies

_SLICE_S = 0.1  # of work in memory between commits, and so between looks at a halt


class Searcher:
    """Give a runner its `placement` and its `source`."""

    _shift: Shift  # from `placement`, which the runner enters before it asks for an item

    def __init__(self) -> None:
        self.ended = False
        self._queue: list[ItemOpened] = []

    def source(self, _: Shift) -> "Searcher":
        return self

    @asynccontextmanager
    async def placement(self, shift: Shift) -> AsyncIterator[Workforce]:
        assert shift.header.started.search
        header, self._shift = copy(shift.header), shift
        header.settings = with_every_model(header.settings, shift.header.started.search)
        await anyio.to_thread.run_sync(self._replies.catch_up)
        async with open_services(header, shift.code, shift.opener) as services:
            yield _Trialists(shift, services, self._replies)

    @property
    def waits(self) -> bool:
        return not self._queue

    async def open_next(self) -> ItemOpened | None:
        if not self._queue:
            await self._shift.journal.committed()
            self._queue = await anyio.to_thread.run_sync(self._advance)
        return self._queue.pop() if self._queue else None

    @cached_property
    def _replies(self) -> Replies:
        return Replies(self._shift.log, self._shift.reused)

    @cached_property
    def _state(self) -> tuple[Progress, History, Lab]:
        """A resume feeds the method what the log holds, and then carries on."""
        log = self._shift.log
        progress, history = Progress(self._shift.header.started), History.of(log)
        for record in log.records(item=JOB, kinds=STEPS):
            if progress.check(record.event()):
                raise LogError(f"the search took another course at position {record.position}: run `unitledger replay`")
        return progress, history, Lab(self._shift, history, self._replies)

    def _advance(self) -> list[ItemOpened]:
        """Take the steps that need no call, log them, and return the items that the next one needs."""
        (progress, history, lab), deadline = self._state, time.monotonic() + _SLICE_S
        to_log, wanted = lab.trials.to_log, lab.trials.wanted
        self._replies.catch_up()
        while (progress.due or progress.question) and not wanted and time.monotonic() < deadline:
            logged = len(to_log)
            if step := lab.answer(progress.question) if progress.question else progress.due:
                to_log.append((step, ()))
                progress.evolve(step)
            for event, _ in to_log[logged:]:
                history.evolve(event)
        with self._shift.log.transaction() as transaction:
            if transaction.tally.epoch != self._shift.journal.tally.epoch:
                raise JobBusyError("another runner has taken this job over")
            for event, quotes in to_log:
                transaction.append(event, quotes=quotes)
        self.ended, queue = not (progress.due or progress.question), list(reversed(wanted.values()))
        to_log.clear()
        wanted.clear()
        return queue


class _Trialists(LocalWorkforce):
    def __init__(self, shift: Shift, services: Services, replies: Replies) -> None:
        super().__init__(shift, services)
        self._replies = replies

    async def _equip(self, item: Item) -> tuple[Services, Recall | None]:
        if self._shift.reused:
            await anyio.to_thread.run_sync(self._replies.borrow, item.opened.id)
        unit_maps = {name: unit_map(role.units, self._shift.code) for name, role in item.settings.roles.items()}
        services = replace_fields(self._services, unit_maps=unit_maps, prompts=PromptKit(item.header))
        return services, Recollection(item, self._replies)


def with_every_model(settings: Settings, plan: Plan) -> Settings:
    """Settings under which all models that a trial may need are checked and opened."""
    names = {plan.optimizer, plan.judge, *chain(*plan.allowed.values())} - {""}
    return replace(settings, roles={f"model {name}": Role(model=name, prompt="") for name in names} | settings.roles)


def check_resumable(log: JobLog, *, on_fleet: bool, retrying: bool) -> None:
    if retrying:
        raise InputError(f"a search does not score a candidate again. Search anew with --reuse {log.name}")
    if on_fleet:
        raise InputError("a search runs on one machine: leave out --on ray")
    erasures = (record.event() for record in log.records(item=JOB, kinds=[ItemErased.kind]))
    if not log.tally().finished and any(isinstance(erasure, ItemErased) and erasure.items for erasure in erasures):
        raise InputError(
            f"{log.name!r} cannot go on, as it was comparing candidates on an item that is now erased. "
            f"Search again with --reuse {log.name}, which keeps the replies that are left"
        )
