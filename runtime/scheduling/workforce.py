"""Who works on a job's items: this process, unless the job is placed on a fleet."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import anyio

from unitledger.errors import LogError
from unitledger.events.header import Header
from unitledger.events.item import Item
from unitledger.events.settings import Reuse
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.opening import Opener
from unitledger.runtime.scheduling.item_run import ItemRun
from unitledger.runtime.scheduling.journal import Journal
from unitledger.runtime.scheduling.recall import Recall, Sources
from unitledger.runtime.scheduling.services import Services, open_services
from unitledger.runtime.user_code import UserCode


@dataclass(frozen=True)
class Shift:
    """One process's time on a job."""

    log: JobLog
    header: Header
    journal: Journal
    code: UserCode
    opener: Opener
    reused: Sequence[JobLog]

    async def load(self, number: int) -> Item:
        if (item := await anyio.to_thread.run_sync(self.log.item, self.header, number)) is None:
            raise LogError(f"item {number} is missing from the log: run `unitledger verify`")
        return item


class Workforce(Protocol):
    async def drive(self, number: int, item: Item | None) -> bool:
        """Take an item as far as it can go, and say whether it stopped. Without `item`, the log has it."""

    def notify_mail(self, number: int) -> None: ...


Placement: TypeAlias = Callable[[Shift], AbstractAsyncContextManager[Workforce]]


class LocalWorkforce:
    def __init__(self, shift: Shift, services: Services) -> None:
        self._shift, self._services = shift, services
        self._sources = None if shift.header.settings.reuse == Reuse() else Sources(shift.reused, shift.header)
        self._runs: dict[int, ItemRun] = {}

    async def drive(self, number: int, item: Item | None) -> bool:
        shift, item = self._shift, item or await self._shift.load(number)
        services, recall = await self._equip(item)
        self._runs[number] = ItemRun(services, shift.journal, shift.log, number, item, recall)
        try:
            await self._runs[number].run()
        finally:
            del self._runs[number]
        return item.stop is not None

    async def _equip(self, item: Item) -> tuple[Services, Recall | None]:
        return self._services, await anyio.to_thread.run_sync(self._sources.recall, item) if self._sources else None

    def notify_mail(self, number: int) -> None:
        if run := self._runs.get(number):
            run.notify_mail()


@asynccontextmanager
async def here(shift: Shift) -> AsyncIterator[Workforce]:
    async with open_services(shift.header, shift.code, shift.opener) as services:
        yield LocalWorkforce(shift, services)
