"""The `auto` unit map: the slots asked say which forms to expect."""

import re
from collections.abc import Mapping

from unitledger.operators.slots import Slot
from unitledger.operators.units.answer_list import read_list
from unitledger.operators.units.base import Unit
from unitledger.operators.units.calls import read_calls
from unitledger.operators.units.hunks import read_hunks
from unitledger.operators.units.json_object import find_bare
from unitledger.operators.units.methods import read_methods
from unitledger.operators.units.table import read_table

_CODE_BLOCK = re.compile(r"^```(\w*+)[ \t]*+\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read_code(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    if any(slot.type == "call" for slot in slots.values()):
        return read_calls(answer, slots, cut_off)
    if any(slot.type == "code" and slot.keyed for slot in slots.values()):
        return (read_hunks if "\n@@" in answer else read_methods)(answer, slots, cut_off)
    if [slot.type for slot in slots.values()] == ["code"]:
        match _CODE_BLOCK.findall(answer):
            case [(language, code)] if language != "json" and code.strip() and not code.startswith("{"):
                return [Unit(next(iter(slots)), code.rstrip())]
    return None


def read_text(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    if len(slots) == 1:
        ((name, slot),) = slots.items()
        if slot.type in ("call", "code"):
            return None
        if slot.type == "json":
            return find_bare(answer, name, slot)
        if not slot.keyed and (units := read_list(answer, slots, cut_off)) is not None:
            return units
    return read_table(answer, slots, cut_off)
