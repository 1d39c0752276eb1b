"""A job's life: it is created, and then run by one runner after another until it finishes."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import anyio
from msgspec.structs import replace

from unitledger import __version__
from unitledger.errors import InputError, JobBusyError
from unitledger.events.evidence import Document
from unitledger.events.facts import CallLost
from unitledger.events.header import Header
from unitledger.events.job_events import (
    DocumentShared,
    JobAmended,
    JobHalted,
    JobResumed,
    JobStarted,
    Parent,
    RunnerStarted,
)
from unitledger.events.settings import Settings
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.store import Store
from unitledger.events.store.transaction import Transaction
from unitledger.events.tally import Tally
from unitledger.runtime import control
from unitledger.runtime.deciding.decider import RULES, require_known_rules
from unitledger.runtime.inputs import read_corpus, survey
from unitledger.runtime.jobfile.consistency import check_against_input, check_models
from unitledger.runtime.jobfile.loading import Changes, JobFile, JobSource, load_job
from unitledger.runtime.prompts import shared_texts
from unitledger.runtime.scheduling.journal import Journal
from unitledger.runtime.scheduling.runner import Runner
from unitledger.runtime.scheduling.services import check_services
from unitledger.runtime.views.status import calls_in_flight

OnProgress = Callable[[Tally], None]


class Prepared(NamedTuple):
    started: JobStarted
    corpus: list[Document]


def prepare(job: JobFile, name: str, parent: Parent | None = None) -> Prepared:
    """Read through the input and try the job's parts, so that mistakes show before anything is logged."""
    settings, source = job.settings, job.settings.input
    found = survey(Path(settings.folder, source.path))
    check_against_input(settings, found)
    check_services(settings, job.code)
    corpus = list(read_corpus(Path(settings.folder, source.corpus), source.passage_words)) if source.corpus else []
    started = JobStarted(
        name=name,
        by=control.whoami(),
        settings=settings,
        rules=RULES,
        texts=shared_texts(settings),
        items=found.items,
        corpus=tuple(len(document.passages) for document in corpus),
        release=__version__,
        parent=parent,
    )
    return Prepared(started, corpus)


def create(store: Store, prepared: Prepared, *, numbered: bool) -> JobLog:
    started, corpus = prepared
    for reused in started.settings.reuse.jobs:
        store.job(reused)
    with store.create(started.name, numbered=numbered) as transaction:
        transaction.append(replace(started, name=transaction.log.name))
        for number, document in enumerate(corpus, 1):
            transaction.append(DocumentShared(document), -number)
    return transaction.log


def job_to_resume(log: JobLog, named: "JobSource | None", known: JobFile | None, changes: Changes | None) -> JobFile:
    """The job file that the user names, or else the settings in the log."""
    if named is not None:
        return load_job(named, changes)
    if log.imported and known is None:
        raise InputError(f"{log.name!r} was imported, so it runs only from a job file of yours: give --job")
    settings = log.header().settings
    logged = JobFile(replace(settings, folder=known.settings.folder), log.name, known.functions) if known else None
    return load_job(logged or JobFile(settings, log.name), changes)


async def run(
    location: str, name: str, job: JobFile, retry_failed: bool, on_progress: OnProgress | None, handle_signals: bool
) -> None:
    """Run a job until it finishes or is halted. `job` may differ from the log in its limits and models."""
    # A connection of the runner's own, so that no reader in this process can hold up a commit.
    with closing(await anyio.to_thread.run_sync(Store, location)) as store, own(log := store.job(name)):
        if retry_failed:
            await anyio.to_thread.run_sync(control.request_retries, log, control.whoami())
        if log.tally().finished and not log.items.with_unread_mail():
            return
        header, tally = await anyio.to_thread.run_sync(_take_over, log, job)
        reused = [other for other in map(store.find, header.settings.reuse.jobs) if other]
        runner = Runner(log, header, tally, job.code, reused, on_progress)
        with _halting_on_signals(runner.journal, enabled=handle_signals):
            await runner.run()


@contextmanager
def own(log: JobLog) -> Iterator[None]:
    try:
        with log.database.own(log.uid):
            yield
    except JobBusyError as error:
        raise JobBusyError(f"{log.name!r}: {error}. Watch it with `unitledger status`, or halt it") from None


def settle_lost_calls(transaction: Transaction) -> None:
    """For whoever has just taken the lock: any call with no outcome died with the runner before."""
    if transaction.tally.calls_in_flight:
        for record, call in list(calls_in_flight(transaction.log)):
            transaction.append(CallLost(task=call.task, released=call.reserved, charge=call.reserved), record.item)


def _take_over(log: JobLog, job: JobFile) -> tuple[Header, Tally]:
    header, by = log.header(), control.whoami()
    require_known_rules(header.started.rules)
    amendment = _amendment(header.settings, job.settings, by)
    before = log.tally()
    if before.epoch or amendment:
        check_services(job.settings, job.code)
    with log.transaction() as transaction:
        if before.epoch or before.halt:
            transaction.append(JobResumed(by))
        if amendment:
            transaction.append(amendment)
        transaction.append(RunnerStarted(transaction.tally.epoch + 1, by, os.getpid()))
        settle_lost_calls(transaction)
    header.evolve(0, amendment)
    header.settings = replace(header.settings, folder=job.settings.folder)  # the job's files may have moved
    return header, transaction.tally


def _amendment(logged: Settings, wanted: Settings, by: str) -> JobAmended | None:
    amended = replace(logged, limits=wanted.limits, models=wanted.models)
    wanted = replace(wanted, folder=logged.folder, run=replace(wanted.run, items_in_flight=logged.run.items_in_flight))
    if changed := [name for name in Settings.__struct_fields__ if getattr(amended, name) != getattr(wanted, name)]:
        raise InputError(f"only limits and models can change on resume, but [{changed[0]}] differs: fork the job")
    check_models(amended)
    return None if amended == logged else JobAmended(by, amended.limits, amended.models)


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
