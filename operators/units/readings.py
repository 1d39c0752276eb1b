"""The `readings` unit map: the answer to each reading of an ambiguous question, with its other names."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from unitledger.operators.slots import Slot
from unitledger.operators.units.answer_list import read_list
from unitledger.operators.units.base import Unit
from unitledger.operators.units.markdown import plain
from unitledger.operators.units.separators import split_members
from unitledger.operators.units.slot_lines import read_slot_lines
from unitledger.operators.units.table import read_table
from unitledger.operators.units.wording import says_none

_ALIASES = re.compile(
    r"[(\[](?:also(?: known as| called)?|a\.?k\.?a\.?|alias(?:es)?|or)[: ]\s*+([^()\[\]]++)[)\]]",
    re.IGNORECASE,
)
_ANSWER_LINE = re.compile(r"^[ \t*-]*+answer(?: \d++)?\**+:\**+(.+\n?)", re.IGNORECASE | re.MULTILINE)
_READING_LABEL = re.compile(r"(?:reading|interpretation) \d", re.IGNORECASE)
_AFTER_READING = re.compile(r"(?:[^():]|\([^()]*+\))++:\s++(.+)")


def read_readings(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    answer_lines = _ANSWER_LINE.findall(answer)
    if len(answer_lines) > 1 and _READING_LABEL.search(answer):  # each reading has its own "Answer:"
        answer = "".join(f"- {line}" for line in answer_lines)
    keyed = any(slot.keyed for slot in slots.values())
    units = (read_table if keyed else read_list)(answer, slots, cut_off)
    if units is None:
        units = read_slot_lines(answer, slots, cut_off)
    if units is None:
        return None
    answers = [_with_aliases(unit, slots[unit.slot]) for unit in units]
    return [unit for unit in answers if not (isinstance(unit.value, str) and says_none(unit.value, slots[unit.slot]))]


def _with_aliases(unit: Unit, slot: Slot) -> Unit:
    if not isinstance(unit.value, str):
        return unit
    labelled = None if slot.keyed else _AFTER_READING.fullmatch(unit.value)
    text = labelled[1] if labelled else unit.value
    listed = [alias for names in _ALIASES.findall(text) for alias in split_members(names, slot)]
    value, *others = _ALIASES.sub("", text).split(" / ")
    return replace(unit, value=plain(value), aliases=(*unit.aliases, *filter(None, map(plain, others + listed))))
