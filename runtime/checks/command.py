"""A command as a check. It finds the values as files in a scratch folder, and passes with status 0."""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from unitledger.errors import InputError
from unitledger.events.codec import encode
from unitledger.events.prompt import as_text
from unitledger.operators.constraints import Constraint
from unitledger.operators.slots import Json, Slot
from unitledger.runtime.checks.base import LONGEST_OBJECTION, Check, Table, too_slow
from unitledger.runtime.checks.sandbox import run_sandboxed
from unitledger.runtime.commands import resolve_command

_VALUES, _FIELDS = "values.json", "fields.json"
_CANNOT_RUN = (126, 127)  # as shells and `env` report it
_NO_MODULE = re.compile(r"\S+: No module named \S+")  # all that `python -m` says then


def command_check(constraint: Constraint, slots: Mapping[str, Slot], folder: Path) -> Check:
    if os.name != "posix":
        raise InputError('a command check needs Linux or macOS. Use WSL, or rule = "python"')
    command = resolve_command(constraint.command, folder, {_VALUES, _FIELDS, "slots/", *map(_slot_file, slots)})
    run = partial(
        run_sandboxed, stdin=_VALUES, job_folder=folder, timeout_s=constraint.timeout_s, memory_mb=constraint.memory_mb
    )

    async def check(values: Table, fields: Table) -> str:
        files = {
            _slot_file(name): _slot_text(slots[name], held).encode(errors="replace") for name, held in values.items()
        }
        status, output = await run(command, files | {_VALUES: encode(values), _FIELDS: encode(fields)})
        if status == 0:
            return ""
        output = output.strip()
        tail = output if len(output) <= LONGEST_OBJECTION else f"…{output[1 - LONGEST_OBJECTION :]}"
        if status == "timeout":
            return f"{too_slow(constraint)}\n{tail}".strip()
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
