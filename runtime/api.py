"""The public API. The command line and the terminal UI use nothing that it does not offer."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypedDict, TypeVar, Unpack

from unitledger.errors import InputError
from unitledger.events.settings import Settings
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.store import Store, is_url
from unitledger.events.verify import Verification
from unitledger.operators.slots import Json
from unitledger.runtime import control
from unitledger.runtime.audit.verification import verify
from unitledger.runtime.collector import collecting_seldom
from unitledger.runtime.views.entries import LogEntry, entry_of, new_entries
from unitledger.runtime.views.provenance import Explanation, explain
from unitledger.runtime.views.requests import OpenRequest, open_requests
from unitledger.runtime.views.status import Status, status_of
from unitledger.runtime.views.table import Row, find_item, halt_at, row_of, rows

if TYPE_CHECKING:  # what runs a job is slow to import, and reading one needs none of it
    from unitledger.runtime.audit.replay import Replay
    from unitledger.runtime.fleet.placement import Ray
    from unitledger.runtime.jobfile.loading import Changes, JobFile, JobSource
    from unitledger.runtime.lifecycle import OnProgress

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

DEFAULT_LOG = "unitledger.db"


async def _in_thread(function: Callable[P, R], *arguments: P.args, **keywords: P.kwargs) -> R:
    from anyio import to_thread

    return await to_thread.run_sync(partial(function, *arguments, **keywords))


def _async(method: Callable[Concatenate[T, P], R]) -> Callable[Concatenate[T, P], Awaitable[R]]:
    async def twin(self: T, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        return await _in_thread(method, self, *arguments, **keywords)

    return twin


def _refuse_running_loop() -> None:
    import asyncio

    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise InputError("an event loop is already running, as in a notebook: await arun() or aresume() instead")


class Running(TypedDict, total=False):
    """How a job is run this time."""

    on_progress: "OnProgress | None"  # called after each commit
    on: "Ray | None"
    by: str | None  # who asked for it, for the log
    keep_halt: bool  # a halt that was logged since the job was created holds, as it does for `run`
    retry_failed: bool  # ask again for the calls that were given up


class Ledger:
    """A log of jobs: a SQLite file or a `postgresql://` URL. By default `UNITLEDGER_DB`, or ./unitledger.db."""

    def __init__(self, location: str | Path | None = None) -> None:
        given = str(location or os.environ.get("UNITLEDGER_DB") or DEFAULT_LOG)
        self.location = given if is_url(given) else str(Path(given).expanduser().absolute())

    @cached_property
    def store(self) -> Store:
        return Store(self.location)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if store := vars(self).pop("store", None):
            store.close()

    def _exists(self) -> bool:
        return is_url(self.location) or Path(self.location).exists()

    def jobs(self) -> list["Job"]:
        return [Job(self, log) for log in self.store.jobs()] if self._exists() else []

    def job(self, name: str) -> "Job":
        if not self._exists():
            raise InputError(f"there is no log at {self.location}. Name yours with --db or UNITLEDGER_DB")
        return Job(self, self.store.job(name))

    def create(
        self, job: "JobSource", *, name: str | None = None, changes: "Changes | None" = None, on: "Ray | None" = None
    ) -> "Job":
        """Check a job and log it, without starting it: `resume` does that."""
        from unitledger.runtime import creation
        from unitledger.runtime.jobfile.loading import load_job

        if on:
            on.placement(self.location)
        loaded = load_job(job, changes)
        prepared = creation.prepare(loaded, name or loaded.name)
        return Job(self, creation.create(self.store, prepared, numbered=not name), loaded)

    def run(
        self, job: "JobSource", *, name: str | None = None, changes: "Changes | None" = None, **how: Unpack[Running]
    ) -> "Job":
        """Run a job file, or the same tables as a dict, until it finishes or is halted. Ctrl-C halts it."""
        _refuse_running_loop()
        created = self.create(job, name=name, changes=changes, on=how.get("on"))
        created.resume(**Running(keep_halt=True) | how)
        return created

    async def arun(
        self, job: "JobSource", *, name: str | None = None, changes: "Changes | None" = None, **how: Unpack[Running]
    ) -> "Job":
        """As `run`, but cancelling it is what halts it."""
        created = await _in_thread(self.create, job, name=name, changes=changes, on=how.get("on"))
        await created.aresume(**Running(keep_halt=True) | how)
        return created

    def reindex(self) -> None:
        """Rebuild the log's caches from its events."""
        self.store.rebuild_caches()

    ajobs = _async(jobs)
    ajob = _async(job)


class Job:
    """One job of a log, whichever process runs it. Each method has an async twin, such as `astatus`."""

    def __init__(self, ledger: Ledger, log: JobLog, loaded: "JobFile | None" = None) -> None:
        self.ledger, self.log, self.name = ledger, log, log.name
        self._loaded = loaded  # it holds the functions that were passed as objects

    def __repr__(self) -> str:
        return f"Job({self.name!r})"

    # Reading. `at` is a position in the log: the answer is what it would have been then.

    @property
    def settings(self) -> Settings:
        return self.log.header().settings

    def status(self) -> Status:
        return status_of(self.log)

    def rows(self, at: int | None = None) -> Iterator[Row]:
        """The table a row at a time, by item id."""
        return rows(self.log, at)

    @collecting_seldom()
    def table(self, at: int | None = None) -> dict[str, Row]:
        return {row.item: row for row in self.rows(at)}

    def row(self, item: str, at: int | None = None) -> Row:
        return row_of(find_item(self.log, item, at=at)[1], halt_at(self.log, at))

    @collecting_seldom()
    def why(self, item: str, slot: str, at: int | None = None) -> Explanation:
        return explain(find_item(self.log, item, slot, at)[1], slot, halt_at(self.log, at))

    def events(
        self, *, after: int = 0, until: int | None = None, item: str | None = None, kinds: Collection[str] = ()
    ) -> Iterator[LogEntry]:
        return map(entry_of, self.log.records(after=after, until=until, item=self._number(item), kinds=kinds))

    def _number(self, item: str | None) -> int | None:
        return None if item is None else find_item(self.log, item)[0]

    def follow(self, after: int = 0, *, item: str | None = None, kinds: Collection[str] = ()) -> Iterator[LogEntry]:
        """Every event, old and new, until the job stops."""
        for entries in new_entries(self.log, after, self._number(item), kinds):
            yield from entries

    async def afollow(
        self, after: int = 0, *, item: str | None = None, kinds: Collection[str] = ()
    ) -> AsyncIterator[LogEntry]:
        steps = new_entries(self.log, after, self._number(item), kinds)
        while (entries := await _in_thread(lambda: next(steps, None))) is not None:
            for entry in entries:
                yield entry

    def requests(self) -> list[OpenRequest]:
        """What waits for `approve` or `deny`."""
        return list(open_requests(self.log))

    # Checking

    def verify(self, head: str | None = None) -> Verification:
        """Check the hash chain, and that it passes through `head`, a hash that was noted earlier."""
        return verify(self.log, head)

    @collecting_seldom()
    def replay(self) -> "Replay":
        """Make every decision again from the recorded replies."""
        from unitledger.runtime.audit.replay import replay

        return replay(self.log)

    # Running

    def resume(
        self, job: "JobSource | None" = None, *, changes: "Changes | None" = None, **how: Unpack[Running]
    ) -> Status:
        """Carry on from the log. A `job` or `changes` may differ from it in limits and models only."""
        from anyio import run

        _refuse_running_loop()
        with collecting_seldom():
            return run(partial(self._run, job, changes, how, handle_signals=True))

    async def aresume(
        self, job: "JobSource | None" = None, *, changes: "Changes | None" = None, **how: Unpack[Running]
    ) -> Status:
        return await self._run(job, changes, how, handle_signals=False)

    async def _run(
        self, job: "JobSource | None", changes: "Changes | None", how: Running, *, handle_signals: bool
    ) -> Status:
        from unitledger.runtime import lifecycle

        self._loaded = loaded = await _in_thread(lifecycle.job_to_resume, self.log, job, self._loaded, changes)
        await lifecycle.run(self.ledger.location, self.name, loaded, handle_signals=handle_signals, **how)
        return await self.astatus()

    # Supervising. `by` defaults to the user and host of this process.

    def halt(self, reason: str = "", *, drain: bool = False, by: str | None = None) -> bool:
        """Log a halt: no call starts after it. False if the job had already finished."""
        return control.halt(self.log, by or control.whoami(), reason, drain=drain)

    def approve(self, *requests: str, reason: str = "", by: str | None = None) -> None:
        control.answer(self.log, requests, by or control.whoami(), reason, approved=True)

    def deny(self, *requests: str, reason: str = "", by: str | None = None) -> None:
        control.answer(self.log, requests, by or control.whoami(), reason, approved=False)

    def override(
        self,
        item: str,
        slot: str,
        action: control.Action,
        *values: Json,
        reason: str,
        reopen: bool = False,
        by: str | None = None,
    ) -> None:
        """Set a cell to `values`, clear it, or reject those values. With `reopen`, the models are asked again."""
        control.override(self.log, item, slot, action, values, by or control.whoami(), reason, reopen=reopen)

    astatus = _async(status)
    atable = _async(table)
    arow = _async(row)
    awhy = _async(why)
    arequests = _async(requests)
    averify = _async(verify)
    areplay = _async(replay)
    ahalt = _async(halt)
    aapprove = _async(approve)
    adeny = _async(deny)
    aoverride = _async(override)
