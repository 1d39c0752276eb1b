"""What-if: a new job that starts from another's log, and reuses every reply whose request is unchanged."""

from collections.abc import Collection, Iterable
from datetime import datetime

from msgspec.structs import replace

from unitledger.errors import InputError
from unitledger.events.job_events import Parent
from unitledger.events.settings import Reuse
from unitledger.runtime import creation
from unitledger.runtime.api import Job
from unitledger.runtime.audit.fork_items import Copy
from unitledger.runtime.audit.fork_settings import changed_job, check_foreign, leaving_out
from unitledger.runtime.jobfile.loading import Changes, JobFile, JobSource
from unitledger.runtime.views.moments import position_at


def fork(
    job: Job,
    changes: Changes | None = None,
    *,
    name: str | None = None,
    at: int | datetime | str | None = None,
    live: bool = False,
    reread: bool = False,
    job_file: "JobSource | None" = None,
    items: Collection[str] | None = None,
    reuse: Iterable[Job] = (),
    without_workers: Collection[str] = (),
    without_models: Collection[str] = (),
    without_documents: Collection[str] = (),
    overrides: bool = True,
) -> Job:
    """Log a fork of `job`, without starting it: `resume` does that.

    It takes its items (all, or those in `items`) from the log, or with `reread` from the input files. Replies come
    from `job`, as far as position or time `at`, and from the jobs in `reuse`. Only a `live` fork makes calls.
    """
    log, store = job.log, job.ledger.store
    position = None if at is None else position_at(log, at)
    header = log.header(position)
    if header.started.search:
        raise InputError(f"{job.name!r} is a search, which cannot be forked. Search again with --reuse {job.name}")
    foreign = job_file is None and (log.imported or header.settings.reuse.foreign)
    loaded = changed_job(JobFile(header.settings), job._loaded, job_file, changes or {})
    if foreign:
        check_foreign(job.name, header.settings, loaded.settings, acts=live or reread)
    if not reread and not {"input.path", "input.corpus"}.isdisjoint(changes or ()):
        raise InputError("a fork takes its items from the log. To read another input, add --reread")
    if reread and (items is not None or without_documents):
        raise InputError("a fork that reads the input again takes all of it: leave documents or items out of the input")

    jobs, until = _sources(job, header.settings.reuse, loaded.settings.reuse, reuse, position)
    plan = replace(loaded.settings.reuse, jobs=jobs, until=until, live=live, overrides=overrides, foreign=foreign)
    settings = leaving_out(log, replace(loaded.settings, reuse=plan), without_workers, without_models)
    loaded = JobFile(settings, name or f"{job.name[:180]}-fork", loaded.functions)

    tip = next(log.records(after=(position or log.tally().position) - 1))
    parent = Parent(job.name, log.uid, tip.position, tip.hash.hex())
    if reread:
        prepared = creation.prepare(loaded, loaded.name, parent)
        return Job(job.ledger, creation.create(store, prepared, numbered=not name), loaded)

    copy = Copy(log, header, settings, items, without_documents, position)
    prepared = creation.prepare_with(loaded, loaded.name, len(copy.numbers), copy.corpus(), parent)
    return Job(job.ledger, creation.create(store, prepared, numbered=not name, fill=copy.into), loaded)


def _sources(
    parent: Job, logged: Reuse, wanted: Reuse, others: Iterable[Job], position: int | None
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The jobs whose replies count, and how far. A fork of a fork may find in them what its parent had no use for."""
    named = [parent.name, *(other.name for other in others), *(n for n in wanted.jobs if n not in logged.jobs)]
    if position is not None or parent.log.imported:
        return tuple(dict.fromkeys(named)), {parent.name: position} if position else {}
    inherited = [name for name in logged.jobs if name not in named and parent.ledger.store.find(name)]
    return (*dict.fromkeys(named), *inherited), {name: logged.until[name] for name in inherited if name in logged.until}
