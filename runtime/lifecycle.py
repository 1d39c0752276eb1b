"""Running a job: one runner after another takes it over, until it finishes."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from types import FrameType

import anyio
from msgspec.structs import replace

from unitledger.errors import InputError
from unitledger.events.header import Header
from unitledger.events.job_events import (
    JobAmended,
    JobHalted,
    JobResumed,
    RunnerStarted,
)
from unitledger.events.settings import Reuse, Settings
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.salts import require_whole
from unitledger.events.store.store import Store
from unitledger.events.tally import Tally
from unitledger.runtime import control
from unitledger.runtime.audit import seals
from unitledger.runtime.audit.fork_people import carry_mail
from unitledger.runtime.deciding.decider import require_known_rules
from unitledger.runtime.fleet.placement import Ray
from unitledger.runtime.jobfile.consistency import check_models
from unitledger.runtime.jobfile.loading import Changes, JobFile, JobSource, load_job
from unitledger.runtime.ownership import own, settle_lost_calls
from unitledger.runtime.scheduling.intake import Source
from unitledger.runtime.scheduling.journal import Journal
from unitledger.runtime.scheduling.runner import Runner
from unitledger.runtime.scheduling.services import check_services
from unitledger.runtime.scheduling.workforce import Placement, Shift, here

OnProgress = Callable[[Tally], None]


def job_to_resume(log: JobLog, named: "JobSource | None", known: JobFile | None, changes: Changes | None) -> JobFile:
    """The job file that the user names, or else the settings in the log."""
    require_whole(log)
    if named is not None and (header := log.header()).started.search:  # its budget is not the file's
        file, own = load_job(named), header.settings
        named = JobFile(replace(file.settings, limits=own.limits, gates=own.gates, reuse=own.reuse), "", file.functions)
    if named is not None:
        loaded, reuse = load_job(named, changes), log.header().settings.reuse
        if loaded.settings.reuse == Reuse():  # it came from a command's options, so the file cannot know of it
            return JobFile(replace(loaded.settings, reuse=reuse), loaded.name, loaded.functions)
        return loaded
    if log.imported and known is None:
        raise InputError(f"{log.name!r} was imported, so it runs only from a job file of yours: give --job")
    settings = log.header().settings
    logged = JobFile(replace(settings, folder=known.settings.folder), log.name, known.functions) if known else None
    return load_job(logged or JobFile(settings, log.name), changes)


async def run(
    location: str,
    name: str,
    job: JobFile,
    *,
    handle_signals: bool,
    retry_failed: bool = False,
    keep_halt: bool = False,
    by: str | None = None,
    on_progress: OnProgress | None = None,
    on: Ray | None = None,
) -> None:
    """Run a job until it finishes or is halted. `job` may differ from the log in its limits and models."""
    placement = on.placement(location) if on else here
    # A connection of the runner's own, so that no reader in this process can hold up a commit.
    with closing(await anyio.to_thread.run_sync(Store, location)) as store, own(log := store.job(name)):
        await anyio.to_thread.run_sync(partial(_check_search, log, on_fleet=bool(on), retrying=retry_failed))
        _amendment(log.header().settings, job.settings, "")  # refused even if there is nothing left to do
        if retry_failed:
            await anyio.to_thread.run_sync(control.request_retries, log, by or control.whoami())
        while await anyio.to_thread.run_sync(_has_work, store, log):
            header, tally = await anyio.to_thread.run_sync(_take_over, log, job, by, keep_halt)
            reused = [other for other in map(store.find, header.settings.reuse.jobs) if other]
            runner = Runner(log, header, tally, job.code, reused, on_progress, *_crew(header, placement))
            with _halting_on_signals(runner.journal, enabled=handle_signals):
                try:
                    await runner.run()
                finally:
                    with anyio.CancelScope(shield=True):  # a cancellation is a halt, and is sealed like any other
                        await anyio.to_thread.run_sync(seals.seal_if_configured, log)
            if not runner.journal.tally.finished or not header.started.parent:
                return


def _crew(header: Header, placement: Placement) -> tuple[Placement, Callable[[Shift], Source] | None]:
    """Who works on the items, and where they come from if not from the input."""
    if not header.started.search:
        return placement, None
    from unitledger.runtime.search.running import Searcher

    searcher = Searcher()
    return searcher.placement, searcher.source


def _check_search(log: JobLog, *, on_fleet: bool, retrying: bool) -> None:
    if log.header().started.search:
        from unitledger.runtime.search.running import check_resumable

        check_resumable(log, on_fleet=on_fleet, retrying=retrying)


def _has_work(store: Store, log: JobLog) -> bool:
    """A fork that has finished goes on if people had more to say to its parent."""
    if not log.tally().finished or log.items.with_unread_mail():
        return True
    header = log.header()
    if not (origin := header.started.parent) or not (parent := store.find(origin.name)) or parent.uid != origin.uid:
        return False
    return carry_mail(log, header, parent, origin.position)


def _take_over(log: JobLog, job: JobFile, asker: str | None, keep_halt: bool) -> tuple[Header, Tally]:
    header, by = log.header(), control.whoami()
    require_known_rules(header.started.rules)
    seals.check_configured_key()
    amendment = _amendment(header.settings, job.settings, asker or by)
    before = log.tally()
    if before.epoch or amendment:
        check_services(job.settings, job.code)
    with log.transaction() as transaction:
        if before.epoch or ((before.halt or asker) and not keep_halt):
            transaction.append(JobResumed(asker or by))
        if amendment:
            transaction.append(amendment)
        transaction.append(RunnerStarted(transaction.tally.epoch + 1, by, os.getpid()))
        settle_lost_calls(transaction)
    header.evolve(0, amendment)
    header.settings = replace(header.settings, folder=job.settings.folder)  # the job's files may have moved
    return header, transaction.tally


def _amendment(logged: Settings, wanted: Settings, by: str) -> JobAmended | None:
    amendment = JobAmended(by, wanted.limits, wanted.models, wanted.run.items_in_flight)
    amended, wanted = amendment.applied_to(logged), replace(wanted, folder=logged.folder)
    if changed := [name for name in Settings.__struct_fields__ if getattr(amended, name) != getattr(wanted, name)]:
        raise InputError(f"only limits and models can change on resume, but [{changed[0]}] differs: fork the job")
    check_models(amended)
    return None if amended == logged else amendment


@contextmanager
def _halting_on_signals(journal: Journal, *, enabled: bool) -> Iterator[None]:
    def halt(number: int, _: FrameType | None) -> None:
        journal.halt(JobHalted(control.whoami(), f"received {signal.Signals(number).name}", "signal"))

    handled = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # not under nohup
        handled.append(signal.SIGHUP)
    allowed = enabled and threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, halt) for number in handled if allowed}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
