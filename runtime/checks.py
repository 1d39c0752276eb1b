"""Running the Python and command checks that a job's constraints name."""

import inspect
import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path

import anyio

from unitledger.errors import InputError
from unitledger.events.codec import encode
from unitledger.events.decisions import CheckRequested
from unitledger.events.facts import ItemOpened
from unitledger.events.prompt import as_text
from unitledger.events.settings import Settings
from unitledger.operators.constraints import Constraint
from unitledger.operators.pool import Value
from unitledger.operators.slots import Json, Slot
from unitledger.runtime.commands import resolve_command
from unitledger.runtime.sandbox import run_sandboxed
from unitledger.runtime.user_code import Function, UserCode, awaitable, describe

LONGEST_OBJECTION = 1500  # characters

_VALUES, _FIELDS = "values.json", "fields.json"
_CANNOT_RUN = (126, 127)  # as shells and `env` report it
_NO_MODULE = re.compile(r"\S+: No module named \S+")  # all that `python -m` says then

_Table = Mapping[str, Json]
_Check = Callable[[_Table, _Table], Awaitable[str]]  # from values and fields to an objection


class Checks:
    """Making one raises InputError for a check that cannot run, which must never pass for infeasible values."""

    def __init__(self, settings: Settings, code: UserCode) -> None:
        self._slots = settings.slots
        self._places = anyio.Semaphore(_cores())
        self._checks: dict[int, _Check] = {}
        for index, constraint in enumerate(settings.constraints):
            try:
                if constraint.rule == "python":
                    self._checks[index] = _python_check(constraint, code.load(constraint.function))
                elif constraint.rule == "command":
                    self._checks[index] = _command_check(constraint, settings.slots, code.folder)
            except InputError as error:
                raise InputError(f"constraints[{index}]: {error}") from error

    async def run(self, check: CheckRequested, item: ItemOpened) -> str:
        """The check's objection to the values, or nothing if they pass."""
        values, fields = _by_slot(self._slots, check.values), {"id": item.id} | item.fields
        async with self._places:  # a check that had to share a core might run out of time
            try:
                return await self._checks[check.constraint](values, fields)
            except InputError as error:
                raise InputError(f"constraints[{check.constraint}]: {error}. Fix it, and resume the job") from error


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _by_slot(slots: Mapping[str, Slot], values: Sequence[Value]) -> _Table:
    table: dict[str, Json] = {}
    for value in values:
        if slots[value.slot].keyed:
            table.setdefault(value.slot, {})[value.label] = value.value
        elif slots[value.slot].many:
            table.setdefault(value.slot, []).append(value.value)
        else:
            table[value.slot] = value.value
    return table


def _too_slow(constraint: Constraint) -> str:
    return f"the check did not finish within {constraint.timeout_s:g} s"


def _python_check(constraint: Constraint, function: Function) -> _Check:
    signature, call = inspect.signature(function), awaitable(function)
    wants_fields = "fields" in signature.parameters
    try:
        signature.bind({}, **{"fields": {}} if wants_fields else {})
    except TypeError:
        raise InputError(f"{constraint.function} must take (values) or (values, fields)") from None

    async def check(values: _Table, fields: _Table) -> str:
        with anyio.move_on_after(constraint.timeout_s) as limit:
            try:
                # Copies, as the originals are the item's state.
                answer = await call(deepcopy(values), **{"fields": deepcopy(fields)} if wants_fields else {})
            except (ImportError, NameError) as error:
                if not _raised_by_values(error):
                    raise InputError(f"the check cannot run: {describe(error)}") from error
                return describe(error)
            except (Exception, SystemExit) as error:
                return describe(error)
        return _too_slow(constraint) if limit.cancelled_caught else _objection(answer)

    return check


def _raised_by_values(error: BaseException) -> bool:
    """Whether it comes from code that the check ran with `exec`, which has no file."""
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    name = traceback.tb_frame.f_code.co_filename if traceback else ""
    return not name.startswith("<frozen") and not Path(name).is_file()


def _objection(answer: object) -> str:
    if answer is None or isinstance(answer, str):
        return (answer or "").strip()[:LONGEST_OBJECTION]
    if type(answer).__name__ != "bool":  # NumPy's is no subclass of Python's
        raise InputError(f"the check returned a {type(answer).__name__}, not True, False, None or a message")
    return "" if answer else "the check failed"


def _command_check(constraint: Constraint, slots: Mapping[str, Slot], folder: Path) -> _Check:
    if os.name != "posix":
        raise InputError('a command check needs Linux or macOS. Use WSL, or rule = "python"')
    command = resolve_command(constraint.command, folder, {_VALUES, _FIELDS, "slots/", *map(_slot_file, slots)})
    run = partial(
        run_sandboxed, stdin=_VALUES, job_folder=folder, timeout_s=constraint.timeout_s, memory_mb=constraint.memory_mb
    )

    async def check(values: _Table, fields: _Table) -> str:
        files = {
            _slot_file(name): _slot_text(slots[name], held).encode(errors="replace") for name, held in values.items()
        }
        status, output = await run(command, files | {_VALUES: encode(values), _FIELDS: encode(fields)})
        if status == 0:
            return ""
        output = output.strip()
        tail = output if len(output) <= LONGEST_OBJECTION else f"…{output[1 - LONGEST_OBJECTION :]}"
        if status == "timeout":
            return f"{_too_slow(constraint)}\n{tail}".strip()
        if status in _CANNOT_RUN or _NO_MODULE.fullmatch(output):
            raise InputError(f"the command cannot run (status {status}): {tail}")
        if status < 0:
            return f"the check was killed by signal {-status}\n{tail}".strip()
        return tail or f"the check exited with status {status}"

    return check


def _slot_file(name: str) -> str:
    return "slots/" + re.sub(r"^\.|[/%\0]", lambda unsafe: f"%{ord(unsafe[0]):02X}", name)


def _slot_text(slot: Slot, held: Json) -> str:
    """The slot's values one after another, so that methods make a class's body and hunks a patch."""
    if not slot.keyed:
        parts = held if slot.many else [held]
    elif slot.type == "code":
        parts = [held[entity] for entity in sorted(held, key=_bottom_up)]
    else:
        parts = [f"{entity}: {as_text(value)}" for entity, value in held.items()]
    return "".join(as_text(part).removesuffix("\n") + "\n" for part in parts)


def _bottom_up(entity: str) -> tuple[str, int]:
    """Each hunk is numbered as if it were the only one, which stays true if a file's last is applied first."""
    hunk = re.fullmatch(r"(.*):([0-9]{1,9})", entity)
    return (hunk[1], -int(hunk[2])) if hunk else (entity, 0)
