"""A fleet's worker. It claims each item that it is handed, and commits for all of them in batches."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import anyio

from unitledger.errors import JobBusyError
from unitledger.events.facts import CallDispatched, CallLost, ItemClaimed
from unitledger.events.fold import evolve
from unitledger.events.settings import Settings
from unitledger.events.store.postgres import Postgres
from unitledger.events.store.store import Store
from unitledger.events.tally import Tally
from unitledger.runtime.control import whoami
from unitledger.runtime.jobfile.loading import JobFile
from unitledger.runtime.opening import Opener
from unitledger.runtime.scheduling.journal import Journal
from unitledger.runtime.scheduling.runner import first_error
from unitledger.runtime.scheduling.workforce import Shift, Workforce, here
from unitledger.runtime.scheduling.writer import Writer
from unitledger.runtime.user_code import Function


class Orders(NamedTuple):
    location: str
    name: str
    epoch: int  # of the runner that hands out the items
    settings: Settings
    functions: Mapping[str, Function]
    patience_s: float


class Worker:
    """Ray runs this as an actor, and each call of a method as a task on its event loop."""

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._items: asyncio.Queue[tuple[int, int, asyncio.Future[bool]] | None] = asyncio.Queue()
        self._serving: asyncio.Task[None] | None = None
        self._workforce: Workforce | None = None

    async def ping(self) -> None:
        pass

    async def drive(self, number: int, turn: int) -> bool:
        """Say whether the item has stopped. The runner bounds how many of these are under way."""
        self._serving = self._serving or asyncio.create_task(self._serve())
        stopped: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._items.put_nowait((number, turn, stopped))
        either: list[asyncio.Future[Any]] = [stopped, self._serving]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not stopped.done():
            self._serving.result()  # its error, unless it ended on a halt
        return stopped.done() and stopped.result()

    async def close(self) -> None:
        """End what is under way, and return when all that was recorded is durable."""
        if self._serving:
            self._items.put_nowait(None)
            await asyncio.wait([self._serving])

    async def _serve(self) -> None:
        orders = self._orders
        with closing(await anyio.to_thread.run_sync(Store, orders.location)) as store:
            assert isinstance(store.database, Postgres)
            store.database.limit_idling(orders.patience_s)
            log = store.job(orders.name)
            header, tally = await anyio.to_thread.run_sync(lambda: (log.header(), log.tally()))
            if tally.epoch != orders.epoch:
                raise JobBusyError("another runner has taken this job over")
            header.settings, code = orders.settings, JobFile(orders.settings, functions=orders.functions).code
            writer = Writer(log, tally, header.settings.gates)
            reused = list(filter(None, map(store.find, header.settings.reuse.jobs)))
            shift = Shift(log, header, Journal(writer, self._hear), code, Opener(header), reused)
            try:
                async with shift.journal.serving():
                    with shift.journal.until_halted:
                        await self._take_items(shift, writer)
            except BaseExceptionGroup as group:
                raise first_error(group) from None

    def _hear(self, _: Tally, mail: list[int]) -> None:
        for number in mail:
            if self._workforce:
                self._workforce.notify_mail(number)

    async def _take_items(self, shift: Shift, writer: Writer) -> None:
        async def take(workforce: Workforce, number: int, turn: int, stopped: asyncio.Future[bool]) -> None:
            stopped.set_result(await self._claim_and_drive(shift, workforce, number, turn))
            writer.claimed.discard(number)

        async with here(shift) as self._workforce, anyio.create_task_group() as items:
            while handed := await self._items.get():
                items.start_soon(take, self._workforce, *handed)
            items.cancel_scope.cancel()

    async def _claim_and_drive(self, shift: Shift, workforce: Workforce, number: int, turn: int) -> bool:
        shift.journal.record(number, ItemClaimed(turn=(self._orders.epoch, turn), by=whoami(), pid=os.getpid()))
        await shift.journal.committed()
        item = await shift.load(number)
        for call in [call for work in item.work for call in work.calls if call.in_flight]:
            assert isinstance(call.made, CallDispatched)
            lost = call.made.ending(CallLost, call.made.reserved)  # with the worker that had the item before
            evolve(item, lost)
            shift.journal.record(number, lost)
        return await workforce.drive(number, item)
