"""A file of replies to many items, as a job like any other."""

import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from unitledger.errors import InputError
from unitledger.events.codec import encode
from unitledger.runtime.drop_in.tables import infer_slots, refuse_checker, slot_tables, worker_tables
from unitledger.runtime.inputs import scan
from unitledger.runtime.jobfile.loading import Changes, JobFile, JobSource, load_job
from unitledger.runtime.jobfile.tables import Table
from unitledger.runtime.models.recorded import Archive, archive_of
from unitledger.runtime.notices import warn
from unitledger.runtime.user_code import Function

if TYPE_CHECKING:
    from unitledger.runtime.api import Job, Ledger
    from unitledger.runtime.lifecycle import OnProgress

MOST_WORKERS = 500  # each is a task for every item


def merge_file(
    ledger: "Ledger",
    replies: str | Path,
    slots: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    job: "JobSource | None" = None,
    items: str | Path | None = None,
    units: str | None = None,
    name: str | None = None,
    changes: Changes | None = None,
    on_progress: "OnProgress | None" = None,
) -> "Job":
    """Log and run the merge. A `job` lends its slots, rules, constraints, input, unit map and prices."""
    path = Path(replies).absolute()
    archive = _usable(path)
    if job is not None and slots is not None:
        raise InputError("give the slots or a job file, not both")
    source = Path(items).absolute() if items else None
    with ExitStack() as cleanup:
        scratch = tempfile.mkdtemp(prefix="unitledger-")
        cleanup.callback(shutil.rmtree, scratch)
        listed = _list_items(archive, Path(scratch))
        if job is None:
            named = slot_tables(infer_slots(archive.texts()) if slots is None else slots)
            tables = {"input": {"path": source or listed}, "slots": named}
            tables |= worker_tables(archive.seats, str(path), units or "auto")
            functions: Mapping[str, Function] = {}
        else:
            lender = _lender(job, source, listed)
            tables, functions = _borrowed(lender, archive, path, units), lender.functions
        loaded = load_job(tables, changes)
        settings = loaded.settings
        refuse_checker(settings)
        _check_items(archive, Path(settings.folder, settings.input.path))
        merged = ledger.create(JobFile(settings, path.stem, {**functions, **loaded.functions}), name=name)
        removal = cleanup.pop_all()  # until the job has finished, a resume needs the list
    if merged.resume(on_progress=on_progress).state == "finished":
        removal.close()
    return merged


def _usable(path: Path) -> Archive:
    archive = archive_of(path)
    if not archive.seats:
        raise InputError(f"{path} holds no replies")
    if len(archive.seats) > MOST_WORKERS:
        raise InputError(
            f"{path} has {len(archive.seats):,} workers, and the limit is {MOST_WORKERS}. "
            "A worker's name should be the same in every item"
        )
    if archive.has_passages:
        raise InputError(
            f"{path} gives each worker its own `passages`, which only merge() in Python takes. "
            "Remove them, and give documents that all workers saw with --items"
        )
    return archive


def _list_items(archive: Archive, folder: Path) -> Path:
    """The ids in the replies, as a job's input."""
    with (listed := folder / "items.jsonl").open("wb") as file:
        file.writelines(encode({"id": item}) + b"\n" for item in archive.items())
    return listed


def _lender(job: JobSource, items: Path | None, listed: Path) -> JobFile:
    try:
        return load_job(job, {"input.path": items} if items else None)
    except InputError:  # here it needs no [input]; any other mistake shows again
        return load_job(job, {"input.path": items or listed})


def _borrowed(job: JobFile, archive: Archive, path: Path, units: str | None) -> Table:
    settings = job.settings
    refuse_checker(settings)
    maps = sorted({role.units for role in settings.roles.values() if role.duty == "propose"})
    if not units and len(maps) != 1:
        raise InputError(f"the job's roles differ in their unit maps ({', '.join(maps)}): choose one with --units")
    tables = worker_tables(archive.seats, str(path), units or maps[0])
    prices = {model.model or name: model.price for name, model in settings.models.items()}
    for name, model in tables["models"].items():
        model["price"] = msgspec.to_builtins(prices.get(name))
    lent = ("folder", "input", "slots", "merge", "constraints")
    return tables | {key: msgspec.to_builtins(getattr(settings, key)) for key in lent}


def _check_items(archive: Archive, source: Path) -> None:
    answered = set(archive.items())
    left_out = answered.difference(entry.id for entry in scan(source))
    if left_out == answered:
        raise InputError(f"{source} has none of the items that the replies name, such as {min(answered)!r}")
    if left_out:
        warn("replies to items that the input lacks are left out", items=len(left_out), example=min(left_out))
