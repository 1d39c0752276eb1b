"""Putting an item's values to a check, with no more running at once than there are cores."""

import os
from collections.abc import Mapping, Sequence

import anyio

from unitledger.errors import InputError
from unitledger.events.decisions import CheckRequested
from unitledger.events.facts import ItemOpened
from unitledger.events.settings import Settings
from unitledger.operators.pool import Value
from unitledger.operators.slots import Json, Slot
from unitledger.runtime.checks.base import Check, Table
from unitledger.runtime.checks.command import command_check
from unitledger.runtime.checks.python import python_check
from unitledger.runtime.user_code import UserCode


class Checks:
    """Making one raises InputError for a check that cannot run, which must never pass for infeasible values."""

    def __init__(self, settings: Settings, code: UserCode) -> None:
        self._slots = settings.slots
        self._places = anyio.Semaphore(_cores())
        self._checks: dict[int, Check] = {}
        for index, constraint in enumerate(settings.constraints):
            try:
                if constraint.rule == "python":
                    self._checks[index] = python_check(constraint, code.load(constraint.function))
                elif constraint.rule == "command":
                    self._checks[index] = command_check(constraint, settings.slots, code.folder)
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


def _by_slot(slots: Mapping[str, Slot], values: Sequence[Value]) -> Table:
    table: dict[str, Json] = {}
    for value in values:
        if slots[value.slot].keyed:
            table.setdefault(value.slot, {})[value.label] = value.value
        elif slots[value.slot].many:
            table.setdefault(value.slot, []).append(value.value)
        else:
            table[value.slot] = value.value
    return table
