"""How the UI reaches the log: always from another thread, so that no key waits for the database."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

from textual.widget import Widget

from unitledger import Ledger
from unitledger.errors import LogError, LogUnavailableError, UnitledgerError
from unitledger.runtime.views.text import harmless

R = TypeVar("R")
Reading = Callable[[Ledger], R]

_MOST_THREADS = 8
_GIVE_WAY_S = 0.1


class Connection:
    """Reads on one connection wait for each other, so whatever is slow or urgent gets its own."""

    def __init__(self, ledger: Ledger, gives_way_to: "Connection | None" = None, *, shared: bool = False) -> None:
        self._ledger, self._gives_way_to, self._shared = ledger, gives_way_to, shared
        self._threads = ThreadPoolExecutor(_MOST_THREADS)
        self._closed, self._busy, self._idle = False, 0, asyncio.Event()

    async def run(self, reading: Reading[R]) -> R:
        # Threads share one interpreter lock, so a long pass would slow every read that a key asks for.
        if (other := self._gives_way_to) and other._busy:
            with suppress(TimeoutError):
                await asyncio.wait_for(other._idle.wait(), _GIVE_WAY_S)
        self._busy += 1
        self._idle.clear()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, self._call, reading)
        finally:
            self._busy -= 1
            if not self._busy:
                self._idle.set()

    def _call(self, reading: Reading[R]) -> R:
        if self._closed:
            raise LogError("the log is closed")
        try:
            return reading(self._ledger)
        except LogUnavailableError:
            self._ledger.close()  # the next read connects again
            raise

    def close(self) -> None:
        """A read that is under way fails at its next page."""
        self._closed = True
        if not self._shared:
            self._ledger.close()


class Loader(Generic[R]):
    """Keeps part of the screen up to date. One read runs at a time, and requests made meanwhile become one more.

    `plan` runs on the UI's loop and notes what to read. What it returns runs in a thread, and `show` gets the result.
    """

    def __init__(
        self,
        owner: Widget,
        connection: Connection,
        plan: Callable[[], Reading[R]],
        show: Callable[[R], None],
        failed: Callable[[str], None] | None = None,
    ) -> None:
        self._owner, self._connection, self._plan, self._show = owner, connection, plan, show
        self._failed = failed or self._notify
        self._wanted = self._running = False
        self.error = ""  # of the last read

    def request(self) -> None:
        self._wanted = True
        if not self._running:
            self._running = True
            self._owner.run_worker(self._run)  # type: ignore[arg-type]

    async def _run(self) -> None:
        while self._wanted and self._owner.is_running:
            self._wanted = False
            try:
                result = await self._connection.run(self._plan())
            except UnitledgerError as error:
                if str(error) != self.error and self._owner.is_running:
                    self._failed(str(error))
                self.error = str(error)
            else:
                self.error = ""
                if self._owner.is_running:
                    self._show(result)
        self._running = False

    def _notify(self, error: str) -> None:
        self._owner.notify(harmless(error), severity="error", markup=False)
