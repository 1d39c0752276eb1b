"""Settings as the shortest job file that gives them."""

import os
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from unitledger.errors import InputError
from unitledger.events.settings import Settings
from unitledger.runtime.jobfile.loading import load_job
from unitledger.runtime.jobfile.tables import Table
from unitledger.runtime.user_code import GIVEN

# Written even where they are the default: they are what a search chooses, or what the job's cost rests on.
_ALWAYS = {"roles": ("model", "prompt"), "models": ("model", "price"), "run": ("rounds",)}


def job_text(settings: Settings, home: Path) -> str:
    """With paths that work from a file in the folder `home`."""
    if any(name.startswith(GIVEN) for name in _functions(settings)):
        raise InputError('a function that was passed as an object has no name in a file: give it as "file.py:name"')
    tables = _without_defaults(_without_nulls(msgspec.to_builtins(settings)), settings)
    folder = Path(os.path.relpath(tables.pop("folder"), home)).as_posix()
    return tomli_w.dumps(({} if folder == "." else {"folder": folder}) | tables, multiline_strings=True)


def _functions(settings: Settings) -> Iterator[str]:
    yield from (model.function for model in settings.models.values())
    yield from (role.units for role in settings.roles.values())
    yield from (tool.function for tool in settings.tools.values())
    yield from (constraint.function for constraint in settings.constraints)


def _without_nulls(value: Any) -> Any:
    """TOML has no null, and a job file leaves such keys out."""
    if isinstance(value, dict):
        return {key: _without_nulls(part) for key, part in value.items() if part is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list | tuple) else value


def _without_defaults(tables: Table, settings: Settings) -> Table:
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


def _keys(tables: Table) -> Iterator[tuple[Any, ...]]:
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
