"""The chosen candidate as an ordinary job file."""

import os
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import tomli_w
from msgspec.structs import replace

from unitledger.errors import InputError
from unitledger.events.search_settings import Goal
from unitledger.events.settings import Settings
from unitledger.runtime.jobfile.loading import JobFile, load_job
from unitledger.runtime.search.history import History
from unitledger.runtime.search.report import search_report
from unitledger.runtime.views.text import one_line

if TYPE_CHECKING:
    from unitledger.runtime.api import Job

# Written even where they are the default: they are what was chosen, or what its cost rests on.
_ALWAYS = {"roles": ("model", "prompt"), "models": ("model", "price"), "run": ("rounds",)}


def best_job(search: "Job", goal: Goal | None = None) -> JobFile:
    """What `Ledger.run` takes. Raises InputError if the search is unfinished, or nothing meets the goal."""
    report, history = search_report(search, goal), History.of(search.log)
    if report.chosen is None:
        raise InputError(f"{search.name}: {report.verdict}")
    plan, settings = history.plan, history.variant(report.chosen).applied_to(search.settings)
    by = f"{search.name} ({search.log.uid}), candidate {report.chosen}"
    roles = {
        name: role if role.duty == "select" else replace(role, chosen_by=by) for name, role in settings.roles.items()
    }
    settings = replace(settings, roles=roles, limits=plan.limits, gates=plan.gates, reuse=plan.reuse)
    if not settings.merge.calibration:  # which must find the models that it was fitted on
        settings = replace(settings, models=settings.models_in_use)
    return JobFile(settings, f"{search.name}-best", search._loaded.functions if search._loaded else {})


def write_best(search: "Job", out: str | Path, goal: Goal | None = None) -> None:
    """Write the chosen job, with paths that work from where it is written. It replaces no file."""
    job, path = best_job(search, goal), Path(out)
    tables = _plain(msgspec.to_builtins(job.settings))
    if any(repr(name) in repr(tables) for name in job.functions):
        raise InputError('a function that was passed as an object has no name in a file: give it as "file.py:name"')
    tables = _without_defaults(tables, job.settings)
    folder = Path(os.path.relpath(tables.pop("folder"), path.resolve().parent)).as_posix()
    text = tomli_w.dumps(({} if folder == "." else {"folder": folder}) | tables, multiline_strings=True)
    text = f"# From the search {search.name}. {one_line(search_report(search, goal).verdict)}\n\n{text}"
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. `unitledger front --out` tries again") from None


def _plain(value: Any) -> Any:
    """TOML has no null, and a job file leaves such keys out."""
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items() if part is not None}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _without_defaults(tables: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """Leave out each key whose absence changes nothing. The loader itself is the judge of that."""
    for *path, key in list(_keys(tables)):
        shorter = place = deepcopy(tables)
        for name in path:
            place = place[name]
        del place[key]
        try:
            tables = shorter if load_job(shorter).settings == settings else tables
        except InputError:
            continue
    return tables


def _keys(tables: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """The graph first, as it changes the roles' defaults. Then each table's keys, and then the table."""
    yield ("graph",)
    for name, table in tables.items():
        if name in ("slots", "models", "roles", "tools", "constraints"):
            for entry, keys in table.items() if isinstance(table, dict) else enumerate(table):
                yield from ((name, entry, key) for key in keys if not (keys[key] and key in _ALWAYS.get(name, ())))
        elif isinstance(table, dict):
            yield from ((name, key) for key in table if key not in _ALWAYS.get(name, ()))
        if name not in ("folder", "graph", *_ALWAYS):
            yield (name,)
