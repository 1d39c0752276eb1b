"""The `json` unit map: an object from slot to value."""

import re
from collections.abc import Mapping

from unitledger.operators.slots import Json, Slot
from unitledger.operators.units.base import Unit, UnreadableReplyError
from unitledger.operators.units.json_values import units_in
from unitledger.operators.units.loose_json import find_json, is_unclosed
from unitledger.operators.units.wording import fold, is_placeholder, slot_named

_WRAPPERS = frozenset({"answer", "answers", "finalanswer", "result", "results", "output", "values", "slots"})
_EMPTY = re.compile(r"(?:\A|[:\n]|```(?:json)?)[ \t]*+(?:\{\s*+\}|\[\s*+\])[\s`]*+\Z")


def read_object(value: Json, slots: Mapping[str, Slot]) -> list[Unit] | None:
    """Read a decoded object from slot to value, or return None if it is something else."""
    fields = _fields(value, slots)
    if not fields:
        return None
    units = [unit for name, field in fields for unit in units_in(name, slots[name], field)]
    stated = [unit for unit in units if not is_placeholder(unit.value)]
    return stated if stated or not units else None


def find_object(answer: str, slots: Mapping[str, Slot]) -> list[Unit] | None:
    """Read the last such object in a text: earlier ones are drafts, or echoes of the format."""
    final: list[Unit] | None = None
    final_end = 0
    for value, start, end in find_json(answer):
        units = read_object(value, slots)
        continues = final is not None and not answer[final_end:start].strip(", \t\r\n")
        if is_unclosed(value) and not units and not (continues and final):
            if final is None and units is None:
                return None
            raise UnreadableReplyError("the reply was cut off before any value closed")
        if units is not None:
            final, final_end = (final or []) + units if continues else units, end
    return [] if final is None and _EMPTY.search(answer[-200:]) else final


def _fields(value: Json, slots: Mapping[str, Slot]) -> list[tuple[str, Json]]:
    if isinstance(value, list):
        return [field for part in value if isinstance(part, dict) for field in _fields(part, slots)]
    if not isinstance(value, dict):
        return []
    if fields := [(name, field) for key, field in value.items() if (name := slot_named(key, slots))]:
        return fields
    wrapped = [inner for key, inner in value.items() if fold(key) in _WRAPPERS]
    # The slots of an unclosed object may be still to come, so only a wrapper's name is trusted there.
    inside = wrapped or ([] if is_unclosed(value) else value.values())
    holders = [fields for inner in inside if (fields := _fields(inner, slots))]
    if len(holders) == 1:
        return holders[0]
    if len(slots) == 1 and not holders:
        (name,) = slots
        if len(wrapped) == 1:
            return [(name, wrapped[0])]
        if "value" in value and value.keys() <= {"value", "quote"}:
            return [(name, value)]
    return []
