"""Lines such as "slot: value", which answer several questions in one reply."""

import re
from collections.abc import Mapping

from unitledger.operators.slots import Slot
from unitledger.operators.units.answer_list import read_block
from unitledger.operators.units.base import Unit
from unitledger.operators.units.json_object import find_bare
from unitledger.operators.units.markdown import Line, final_part, lines_of, plain
from unitledger.operators.units.pairs import read_pairs
from unitledger.operators.units.separators import unit_of, units_on_line
from unitledger.operators.units.wording import is_placeholder, is_refusal, slot_named

_LABEL = re.compile(r"([^:=]{1,80}?)(?::|=|\s[-\u2013\u2014]\s|\Z)\s*+(.*)")


def read_slot_lines(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    # A slot may itself be named "answer", and then its label is no mark.
    lines = lines_of(answer if slot_named("answer", slots) else final_part(answer), cut_off)
    if any(line.text.startswith("{") for line in lines):  # the inside of broken JSON looks like such lines
        return None
    labels = [(i, *label) for i, line in enumerate(lines) if (label := _label(line, slots))]
    readings = []
    entity, previous = "", -1
    for (i, name, value), end in zip(labels, [i for i, _, _ in labels[1:]] + [len(lines)], strict=False):
        slot, line = slots[name], lines[i]
        if i - 1 > previous:  # the line above a run of labels names their entity
            entity = plain(lines[i - 1].text.removesuffix(":"))
        previous = i
        if not value:
            readings.append(_read_section(name, slot, line, lines[i + 1 : end]))
        elif not (is_placeholder(value) or is_refusal(value)):
            readings.append(_read_value(name, slot, line._replace(text=value), entity))
    read = [units for units in readings if units is not None]
    return [unit for units in read for unit in units] if read else None


def _label(line: Line, slots: Mapping[str, Slot]) -> tuple[str, str] | None:
    label = _LABEL.fullmatch(line.text)
    if not label or "{" in label[1] or not (name := slot_named(label[1], slots)):
        return None
    return name, label[2]


def _read_value(name: str, slot: Slot, line: Line, entity: str) -> list[Unit] | None:
    if line.text.startswith(("[", "{")) and (units := find_bare(line.text, name, slot)) is not None:
        return units
    if slot.keyed and not entity and unit_of(name, slot, line.text):
        return read_pairs(name, slot, [line._replace(text=part) for part in line.text.split("; ")])
    return units_on_line(name, slot, line.text, closed=line.closed, entity=entity if slot.keyed else "")


def _read_section(name: str, slot: Slot, label: Line, below: list[Line]) -> list[Unit] | None:
    if label.bullet:
        below = [line for line in below if line.indent > label.indent]
    if not below or is_refusal(below[0].text) or (not slot.is_set and ": " in below[0].text):
        return None
    return read_pairs(name, slot, below) if slot.keyed else read_block(name, slot, below)
