"""Reading a job file, or the same tables from Python."""

import math
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from unitledger.errors import InputError
from unitledger.events.model_settings import Model
from unitledger.events.settings import Gates, Input, Limits, Reuse, Run, Settings, Tool
from unitledger.operators.calibration import Calibration
from unitledger.operators.constraints import Constraint
from unitledger.operators.rules import Rules
from unitledger.operators.slots import Slot
from unitledger.runtime.inputs.records import MAX_NESTING
from unitledger.runtime.inputs.text import FormatError, read_text
from unitledger.runtime.jobfile.consistency import check_settings
from unitledger.runtime.jobfile.models import resolve_models
from unitledger.runtime.jobfile.roles import resolve_roles
from unitledger.runtime.jobfile.tables import Table, convert, listed_tables, mistake, refuse_unknown, table, tables
from unitledger.runtime.user_code import GIVEN, Function, UserCode

JobSource: TypeAlias = "str | Path | Mapping[str, Any] | JobFile"
Changes: TypeAlias = Mapping[str, Any]  # values by dotted key, such as {"limits.cost": 5}

_SUPPORT = {"boolean": "quote", "choice": "quote", "call": "none", "code": "none", "json": "none"}


@dataclass(frozen=True)
class JobFile:
    settings: Settings
    name: str = "job"  # for a job that is given none
    functions: Mapping[str, Function] = field(default_factory=dict)  # those passed as objects

    @property
    def code(self) -> UserCode:
        return UserCode(Path(self.settings.folder), self.functions)


def load_job(source: JobSource, changes: Changes | None = None) -> JobFile:
    """Resolve every default and check the result. Relative paths start at the file, or for tables here."""
    functions: dict[str, Function] = {}
    if isinstance(source, JobFile):
        if not changes:
            return source
        given, name, functions = msgspec.to_builtins(source.settings), source.name, dict(source.functions)
        changes = dict.fromkeys(_stale(source.settings, changes)) | dict(changes)
    elif isinstance(source, Mapping):
        given, name = {"folder": str(Path.cwd())} | dict(source), "job"
    else:
        path = Path(source).absolute()
        given = _read_toml(Path(source))
        given["folder"] = str((path.parent / _folder(given)).resolve())
        name = path.parent.resolve().name if path.stem == "job" else path.stem
    given = _plain(given, "", functions)
    for key, value in (changes or {}).items():
        _change(given, key, _plain(value, key, functions, depth=key.count(".") + 1))
    try:
        return JobFile(_resolve(given), name or "job", functions)
    except InputError as error:
        if isinstance(source, str | Path):
            raise InputError(f"{source}: {error}") from None
        raise


def parse_change(text: str) -> tuple[str, Any]:
    """KEY=VALUE from a command line. The value is TOML, or else plain text."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{text!r} should be KEY=VALUE, such as limits.cost=5")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value


def _stale(settings: Settings, changes: Changes) -> Iterator[str]:
    """Keys whose resolved values followed from something that now changes. Without them, defaults apply again."""
    for name, model in settings.models.items():
        if changes.get(f"models.{name}.model", model.model) != model.model:
            yield f"models.{name}.price"
        if f"models.{name}.concurrency" in changes and settings.run.items_in_flight == _enough_items(settings.models):
            yield "run.items_in_flight"
    for name, slot in settings.slots.items():
        by_default = slot.support != slot.support_without_documents
        if f"slots.{name}.support" in changes:
            yield f"slots.{name}.support_without_documents"
        elif by_default and changes.get(f"slots.{name}.type", slot.type) != slot.type:
            yield f"slots.{name}.support"
    if "merge.calibration" in changes and settings.merge.score in ("agreement", "calibrated"):
        yield "merge.score"


def _enough_items(models: Mapping[str, Model]) -> int:
    """To keep every model busy while other items are being merged or opened."""
    return min(2 * sum(model.concurrency for model in models.values()), 2048)


def _read_toml(path: Path) -> Table:
    if (path / "job.toml").is_file():
        raise InputError(f"{path} is a folder: name its job file, {path / 'job.toml'}")
    if not path.is_file():
        raise InputError(f"there is no job file at {path}. `unitledger init` writes one to start from")
    try:
        return tomllib.loads(read_text(path))
    except FormatError as error:
        raise InputError(f"{path} {error}") from None
    except (ValueError, RecursionError) as error:
        hint = "Text goes in straight quotes, a Windows path in 'single' ones, and true and false in lower case"
        given_twice = str(error).startswith("Cannot")  # a table or key
        raise InputError(f"{path} is not valid TOML: {error}." + ("" if given_twice else f" {hint}")) from None


def _folder(given: Table) -> str:
    if not isinstance(folder := given.get("folder", ""), str) or "\0" in folder:
        raise mistake("folder", "expected a path in quotes")
    return folder


def _plain(value: Any, key: str, functions: dict[str, Function], depth: int = 0) -> Any:
    """A copy of plain data, in which each function is replaced by a name for it."""
    if depth > MAX_NESTING:
        raise mistake(key[:100], f"it nests more than {MAX_NESTING} levels deep")
    if isinstance(value, Mapping):
        return {str(n): _plain(part, f"{key}.{n}".lstrip("."), functions, depth + 1) for n, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part, f"{key}.{index}", functions, depth + 1) for index, part in enumerate(value)]
    if callable(value):
        name = f"{GIVEN}{getattr(value, '__qualname__', type(value).__qualname__)}@{key}"
        functions[name] = value
        return name
    # JSON has no inf or nan, so the log could not hold the job. TOML's whole numbers have 64 bits.
    if isinstance(value, int | float) and not abs(value) < (2**63 if isinstance(value, int) else math.inf):
        raise mistake(key, "expected a finite number, and a whole one under 2**63")
    return value if isinstance(value, str | int | float | None) else str(value)  # paths and dates


def _change(given: Table, key: str, value: Any) -> None:
    """Set a dotted key. None removes it, which brings back its default."""
    *path, last = key.split(".")
    place: Any = given
    try:
        for name in path:
            place = place[int(name)] if isinstance(place, list) else place.setdefault(name, {})
        index = int(last) if isinstance(place, list) else last
        place[index] = value
        if value is None:
            del place[index]
    except (LookupError, ValueError, TypeError, AttributeError):
        raise mistake(key, "the job has no such table") from None


def _resolve(given: Table) -> Settings:
    refuse_unknown(given, Settings.__struct_fields__, "")
    source = convert(given.get("input", {}), Input, "input")
    slots = {name: _slot(keys, f"slots.{name}") for name, keys in tables(given.get("slots", {}), "slots").items()}
    models = resolve_models(tables(given.get("models", {}), "models"))
    own_graph = listed_tables(given.get("graph", []), "graph")
    run_defaults = {"topology": "graph" if own_graph else "independent", "items_in_flight": _enough_items(models)}
    run = convert(run_defaults | table(given.get("run", {}), "run"), Run, "run")
    merge = _merge(table(given.get("merge", {}), "merge"), Path(_folder(given)))
    roles, graph = resolve_roles(
        tables(given.get("roles", {}), "roles"), own_graph, run.topology, merge.checker, models
    )
    constraints = listed_tables(given.get("constraints", []), "constraints")
    settings = Settings(
        folder=_folder(given),
        input=source,
        slots=slots,
        models=models,
        roles=roles,
        graph=graph,
        run=run,
        merge=merge,
        constraints=tuple(convert(keys, Constraint, f"constraints[{i}]") for i, keys in enumerate(constraints)),
        limits=convert(given.get("limits", {}), Limits, "limits"),
        gates=convert(given.get("gates", {}), Gates, "gates"),
        tools={n: convert(keys, Tool, f"tools.{n}") for n, keys in tables(given.get("tools", {}), "tools").items()},
        reuse=convert(given.get("reuse", {}), Reuse, "reuse"),
    )
    check_settings(settings)
    return settings


def _merge(keys: Table, folder: Path) -> Rules:
    if isinstance(name := keys.get("calibration"), str):
        keys["calibration"] = _read_calibration(folder / name)
    rules = convert(keys, Rules, "merge")
    if "score" not in keys and rules.calibration and rules.calibration.is_labelled:
        return msgspec.structs.replace(rules, score="calibrated")
    return rules


def _read_calibration(path: Path) -> Any:
    if not path.is_file():
        raise mistake("merge.calibration", f"there is no file at {path}. `unitledger calibrate` writes one")
    try:
        return msgspec.to_builtins(msgspec.json.decode(read_text(path), type=Calibration))
    except (FormatError, msgspec.DecodeError) as error:
        raise mistake("merge.calibration", f"{path} is not from `unitledger calibrate`: {error}") from None


def _slot(keys: Table, key: str) -> Slot:
    defaults = {"support": _SUPPORT.get(str(keys.get("type")), "value")}
    if "support" in keys:  # asked for by name, it is required even of an item with no documents
        defaults["support_without_documents"] = keys["support"]
    return convert(defaults | keys, Slot, key)
