"""The `table` unit map: a value for each of an open set of entities."""

from collections.abc import Mapping

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.grids import grids_in, read_grids
from unitledger.operators.units.json_object import find_bare
from unitledger.operators.units.markdown import final_part, is_only_reasoning, lines_of
from unitledger.operators.units.pairs import read_pairs
from unitledger.operators.units.slot_lines import read_slot_lines
from unitledger.operators.units.wording import is_refusal, says_none


def read_table(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    text = final_part(answer)
    units = read_grids(text, slots, cut_off)
    if units is None:
        units = read_slot_lines(answer, slots, cut_off)
    if units is not None:
        return units
    first_paragraph = text.strip().partition("\n\n")[0]
    if first_paragraph and "\n" not in first_paragraph and all(says_none(first_paragraph, s) for s in slots.values()):
        return []
    if len(slots) != 1:
        return None
    ((name, slot),) = slots.items()
    if not slot.keyed or is_only_reasoning(answer) or any(grids_in(text, cut_off)):
        return None
    units = find_bare(text, name, slot)
    if units is not None:
        return units if all(unit.entity for unit in units) else None
    lines = lines_of(text, cut_off)
    if not lines or text.lstrip().startswith("{") or (is_refusal(lines[0].text) and not lines[0].heading):
        return None
    return read_pairs(name, slot, lines)
