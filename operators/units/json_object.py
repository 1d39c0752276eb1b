"""The `json` unit map: an object from slot to value."""

import re
from collections.abc import Mapping

from unitledger.operators.slots import Json, Slot
from unitledger.operators.units.base import Unit, UnreadableReplyError
from unitledger.operators.units.call_shapes import as_call
from unitledger.operators.units.json_values import units_in
from unitledger.operators.units.loose_json import find_json, is_unclosed
from unitledger.operators.units.markdown import after_marker
from unitledger.operators.units.wording import is_placeholder, letters, slot_named

NOTHING_CLOSED = "the reply was cut off before any value closed"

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


def find_object(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    """Read the last such object in a text: earlier ones are drafts, or echoes of the format."""
    final: list[Unit] | None = None
    final_start = final_end = 0
    nothing_closed = False
    for value, start, end in find_json(answer):
        units = read_object(value, slots)
        if final and not answer[final_end:start].strip(", \t\r\n"):  # one object on each line
            final, final_end = final + (units or []), end
        elif is_unclosed(value) and not units and (units is not None or final or len(value) == 1):
            nothing_closed, final_start = True, start
        elif units is not None:
            final, final_start, final_end, nothing_closed = units, start, end, False
    rest = answer[final_start if nothing_closed else final_end :]
    if (nothing_closed or final is not None) and after_marker(rest) is not None:
        return None
    if nothing_closed:
        raise UnreadableReplyError(NOTHING_CLOSED)
    return [] if final is None and _EMPTY.search(answer[-200:]) else final


def find_bare(answer: str, name: str, slot: Slot) -> list[Unit] | None:
    """Read the last JSON value that stands on lines of its own as the value of one slot."""
    for value, start, end in reversed(list(find_json(answer, any_array=True))):
        before, after = answer[:start].rstrip(" \t`")[-7:], answer[end:].lstrip(" \t.`")
        if before[-1:] in ("", "\n", ":") or before == "```json":
            if after[:1] not in ("", "\n"):
                continue
            if not (isinstance(value, list) or slot.keyed or slot.type == "json") or _is_error(value):
                return None
            if is_unclosed(value) and not any(units_in(name, slot, value)):
                raise UnreadableReplyError(NOTHING_CLOSED)
            return read_object({name: value}, {name: slot})
    return None


def _is_error(value: Json) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint({"error", "refusal"})


def _fields(value: Json, slots: Mapping[str, Slot]) -> list[tuple[str, Json]]:
    if isinstance(value, list):
        return [field for part in value if isinstance(part, dict) for field in _fields(part, slots)]
    if not isinstance(value, dict):
        return []
    if fields := [(name, field) for key, field in value.items() if (name := slot_named(key, slots))]:
        name, field = fields[0]
        if len(fields) == 1 and "aliases" in value and isinstance(field, str) and slots[name].type == "text":
            return [(name, {"value": field, "aliases": value["aliases"]})]
        return fields
    if as_call(value):  # an argument may share a slot's name
        return []
    wrapped = [inner for key, inner in value.items() if letters(key) in _WRAPPERS]
    # The slots of an unclosed object may be still to come, so only a wrapper's name is trusted there.
    inside = wrapped or ([] if is_unclosed(value) else value.values())
    holders = [fields for inner in inside if (fields := _fields(inner, slots))]
    if len(holders) == 1:
        return holders[0]
    if len(slots) == 1 and not holders:
        (name,) = slots
        if len(wrapped) == 1:
            return _fields({**value, name: wrapped[0]}, slots)
        if "value" in value and value.keys() <= {"value", "quote"}:
            return [(name, value)]
    return []
