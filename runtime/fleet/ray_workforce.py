"""Handing items to Ray actors. Ray places them, restarts those that die, and sends their items again."""

import logging
import math
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from itertools import count
from typing import Any

import anyio
import ray
from anyio.abc import TaskGroup
from ray.exceptions import RayError, RayTaskError

from unitledger.errors import InputError, JobBusyError, UnitledgerError
from unitledger.events.item import Item
from unitledger.runtime.fleet.private_cluster import private_cluster
from unitledger.runtime.fleet.worker import Orders, Worker
from unitledger.runtime.notices import warn
from unitledger.runtime.scheduling.workforce import Shift, Workforce

_CPUS_EACH = 0.5  # a worker mostly waits, and its replacement needs room beside a frozen one
_CLOSING_S = 5.0


@asynccontextmanager
async def on_ray(
    shift: Shift, location: str, address: str | None, workers: int | None, patience_s: float
) -> AsyncIterator[Workforce]:
    ours = not ray.is_initialized()
    if ours:
        await anyio.to_thread.run_sync(_connect, address)
    try:
        settings, epoch = shift.header.settings, shift.journal.tally.epoch
        orders = Orders(location, shift.log.name, epoch, settings, shift.code.given, patience_s)
        async with anyio.create_task_group() as watchers:
            size = workers or max(1, math.floor(ray.cluster_resources().get("CPU", 1)))
            workforce = _RayWorkforce(shift, orders, watchers, min(size, settings.run.items_in_flight))
            try:
                yield workforce
            finally:
                watchers.cancel_scope.cancel()
                with anyio.move_on_after(_CLOSING_S, shield=True):
                    await workforce.close()
    finally:
        if ours:
            ray.shutdown()


def _connect(address: str | None) -> None:
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    try:
        with private_cluster() if address == "local" else nullcontext():
            ray.init(address, logging_level=logging.WARNING)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"cannot reach Ray at {address}: {error}") from error


class _Seat:
    """An actor, and the items that it has been handed."""

    def __init__(self, orders: Orders) -> None:
        options = {"max_restarts": -1, "max_task_retries": -1, "max_concurrency": 10_000}
        actor_class: Any = ray.remote(Worker)
        self.actor = actor_class.options(num_cpus=_CPUS_EACH, scheduling_strategy="SPREAD", **options).remote(orders)
        self.waits: set[anyio.CancelScope] = set()
        self.answers = False


class _RayWorkforce:
    def __init__(self, shift: Shift, orders: Orders, watchers: TaskGroup, size: int) -> None:
        self._shift, self._orders, self._watchers = shift, orders, watchers
        self._seats: list[_Seat] = []
        self._turns = count(1)
        self._seated = anyio.Event()
        for _ in range(size):
            self._add_seat()

    async def drive(self, number: int, item: Item | None) -> bool:
        await self._shift.journal.committed()  # workers read the item from the log
        while True:
            while not (seats := [seat for seat in self._seats if seat.answers]):
                await self._seated.wait()
            seat = min(seats, key=lambda seat: len(seat.waits))
            with anyio.CancelScope() as wait:
                seat.waits.add(wait)
                try:
                    return bool(await seat.actor.drive.remote(number, next(self._turns)))
                except RayTaskError as error:
                    if not isinstance(error.cause, JobBusyError):
                        raise error.cause if isinstance(error.cause, UnitledgerError) else error from None
                    self._replace(seat, "it has lost its claim")
                finally:
                    seat.waits.discard(wait)

    def notify_mail(self, number: int) -> None:
        """Workers hear of it from the log."""

    async def close(self) -> None:
        for closing in [seat.actor.close.remote() for seat in self._seats if seat.answers]:
            with suppress(RayError):
                await closing

    def _add_seat(self) -> None:
        self._seats.append(seat := _Seat(self._orders))
        self._watchers.start_soon(self._watch, seat)

    async def _watch(self, seat: _Seat) -> None:
        """Ray notices a dead process or node, but not a frozen process."""
        patience_s = self._orders.patience_s
        await seat.actor.ping.remote()  # however long Ray takes to find it a place
        seat.answers = True
        self._seated.set()
        self._seated = anyio.Event()
        while seat.answers:
            await anyio.sleep(patience_s / 4)
            with anyio.move_on_after(patience_s):
                await seat.actor.ping.remote()
                continue
            self._replace(seat, f"it has not answered for {patience_s:g} s")

    def _replace(self, seat: _Seat, why: str) -> None:
        """Its items go to others, whose claims shut it out of the log."""
        if seat.answers:
            warn("a worker is replaced", cause=why)
            seat.answers = False
            self._seats.remove(seat)
            self._add_seat()
            for wait in seat.waits:
                wait.cancel()
