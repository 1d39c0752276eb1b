"""Markdown tables."""

import re
from collections.abc import Iterator, Mapping

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.markdown import plain
from unitledger.operators.units.separators import units_on_line
from unitledger.operators.units.wording import letters, slot_named

_BAR = re.compile(r"(?<!\\)\|")
_DASHES = re.compile(r":?-+:?")
_ROW_NUMBERS = frozenset({"#", "no", "no.", "rank", "index"})

Row = list[str]


def grids_in(text: str, cut_off: bool) -> Iterator[tuple[Row, list[Row]]]:
    """Yield each table's header and its rows, without a row that was cut off."""
    lines = text.split("\n")
    if cut_off and not lines[-1].rstrip().endswith("|"):
        lines.pop()
    run: list[Row] = []
    for line in [*lines, ""]:
        if "|" in line:
            cells = _BAR.split(line.strip().removeprefix("|").removesuffix("|"))
            run.append([cell.replace("\\|", "|").strip() for cell in cells])
            continue
        if len(run) > 1 and all(map(_DASHES.fullmatch, run[1])):
            yield [plain(cell) for cell in run[0]], run[2:]
        run = []


def read_grids(text: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    readings = [_read_grid(header, rows, slots) for header, rows in grids_in(text, cut_off)]
    read = [units for units in readings if units is not None]
    return [unit for units in read for unit in units] if read else None


def _read_grid(header: Row, rows: list[Row], slots: Mapping[str, Slot]) -> list[Unit] | None:
    columns = {i: name for i, title in enumerate(header) if (name := slot_named(title, slots))}
    others = [i for i in range(len(header)) if i not in columns]
    if len(others) > 1 and header[others[0]].casefold() in _ROW_NUMBERS:
        others = others[1:] if columns or len(others) > 2 or not _any_keyed(slots) else others
    if not columns:
        labelled = [(name, row[1]) for row in rows if len(row) > 1 and (name := slot_named(row[0], slots))]
        if labelled and not _any_keyed(slots):
            return [unit for name, cell in labelled for unit in units_on_line(name, slots[name], cell)]
        if len(slots) != 1:
            return None
        ((name, slot),) = slots.items()
        column = _column_asked(header, others[1:] if slot.keyed else others, slot)
        if column is None:
            return None
        columns = {column: name}
    if not others and _any_keyed(slots):
        return None
    units: list[Unit] = []
    for row in rows:
        for column, name in columns.items():
            key = others[0] if slots[name].keyed else column
            if max(key, column) < len(row):
                entity = plain(row[key]) if slots[name].keyed else ""
                units += units_on_line(name, slots[name], row[column], entity=entity)
    return units


def _column_asked(header: Row, candidates: list[int], slot: Slot) -> int | None:
    """Choose the only column, or else the only one whose title is in the question."""
    if len(candidates) > 1:
        asked = {letters(word) for word in slot.ask.split() if len(word) > 2} - {"the", "and"}
        candidates = [i for i in candidates if not asked.isdisjoint(map(letters, header[i].split()))]
    return candidates[0] if len(candidates) == 1 else None


def _any_keyed(slots: Mapping[str, Slot]) -> bool:
    return any(slot.keyed for slot in slots.values())
