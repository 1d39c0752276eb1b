"""A fork's settings: the parent's, with the user's changes, less what is left out."""

from collections.abc import Collection
from typing import Any

import msgspec
from msgspec.structs import replace

from unitledger.errors import InputError, did_you_mean
from unitledger.events.decisions import RoleSelected, RoundOpened
from unitledger.events.settings import Settings
from unitledger.events.store.job_log import JobLog
from unitledger.operators.units import UNIT_MAPS
from unitledger.runtime.jobfile.loading import Changes, JobFile, JobSource, load_job
from unitledger.runtime.jobfile.tables import mistake
from unitledger.runtime.jobfile.topologies import TOPOLOGIES


def changed_job(logged: JobFile, known: JobFile | None, named: "JobSource | None", changes: Changes) -> JobFile:
    """`known` is the job as this process loaded it, with any functions that were passed as objects."""
    for key in changes:
        if key.partition(".")[0] == "reuse" and key != "reuse.jobs":
            raise mistake(key, "the fork's own options set this: see `unitledger fork --help`")
    if named is not None:
        return load_job(named, changes)
    settings = replace(logged.settings, folder=known.settings.folder) if known else logged.settings
    base = JobFile(settings, functions=known.functions if known else {})
    return load_job(base, _undoing(settings, changes) | dict(changes))


def _undoing(settings: Settings, changes: Changes) -> dict[str, Any]:
    """Remove what the old topology or checker resolved to, which would otherwise outlive it."""
    checker = settings.merge.checker
    keeps_checker = changes.get("merge.checker", checker) == checker
    undone: dict[str, Any] = {f"roles.{checker}": None} if checker and not keeps_checker else {}
    topology = changes.get("run.topology", settings.run.topology)
    if topology == settings.run.topology or topology not in TOPOLOGIES:
        if topology != settings.run.topology and "graph" not in changes:
            return {"graph": None}  # so that the unknown name is refused
        return undone
    roles: dict[str, Any] = {checker: msgspec.to_builtins(settings.roles[checker])} if checker and keeps_checker else {}
    # The new roles are given the models that did the work, and not whichever the job file also lists.
    working = {role.model for name, role in settings.roles.items() if name != checker}
    _, members, others = TOPOLOGIES[topology]
    if len(working) == 1 and not any(key.partition(".")[0] in ("roles", "models") for key in changes):
        roles |= {name: {"model": min(working)} for name in members | others}
    return {"graph": None, "roles": roles}


def check_foreign(name: str, logged: Settings, wanted: Settings, *, acts: bool) -> None:
    """An imported log may name any code, path or endpoint, so nothing in it is trusted."""
    own_code = [f"roles.{role}.units" for role, keys in wanted.roles.items() if keys.units not in UNIT_MAPS]
    new_checks = ["its new check" for c in wanted.constraints if c.runs_code and c not in logged.constraints]
    if needs := ["--live or --reread"] * acts + own_code + new_checks:
        raise InputError(
            f"{name!r} comes from an imported log, so a fork runs no code, reads no file and calls no model "
            f"that it names. For {needs[0]}, name a job file of yours with --job"
        )


def leaving_out(log: JobLog, settings: Settings, workers: Collection[str], models: Collection[str]) -> Settings:
    """Their tasks are still planned, and then skipped, so that the other workers' requests do not change."""
    if unused := set(models) - settings.models_in_use.keys():
        model = min(unused)
        raise InputError(f"no role uses a model {model!r}. {did_you_mean(model, settings.models_in_use)}")
    _check_workers(log, settings, workers)
    reuse = replace(
        settings.reuse,
        without_workers=tuple(sorted({*settings.reuse.without_workers, *workers})),
        without_models=tuple(sorted({*settings.reuse.without_models, *models})),
    )
    kept = {name: replace(m, fallback="") if m.fallback in models else m for name, m in settings.models.items()}
    return replace(settings, reuse=reuse, models=kept)


def _check_workers(log: JobLog, settings: Settings, workers: Collection[str]) -> None:
    known = dict.fromkeys(settings.roles)
    for name, role in settings.roles.items():
        known |= {f"{name}#{n + 1}": None for n in range(role.count or 0) if role.count != 1}
    unknown = set(workers) - known.keys()
    # A role with no count has as many workers as its longest item needed.
    for record in log.records(kinds=("round.opened", "role.selected")) if unknown else ():
        if isinstance(event := record.event(), RoundOpened | RoleSelected):
            uncounted = (t for t in event.tasks if t.role in settings.roles and not settings.roles[t.role].count)
            known |= {f"{task.role}#{task.worker + 1}": None for task in uncounted}
        if not (unknown := unknown - known.keys()):
            return
    if unknown:
        worker = min(unknown)
        raise InputError(f"{log.name!r} has no worker {worker!r}. {did_you_mean(worker, known)}")
