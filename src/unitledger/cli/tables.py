"""A job's table as text, CSV or JSON lines."""

import csv
import sys
from collections.abc import Iterable, Sequence

from unitledger.cli.app import show_json
from unitledger.cli.grid import print_grid
from unitledger.events.prompt import as_text
from unitledger.runtime.views.table import Cell, Entry, Row
from unitledger.runtime.views.text import MARKS, entry_text, harmless, not_a_formula, reason_text

_MOST_COLUMNS = 6  # with more slots, each cell gets a line of its own


def print_text(slots: Sequence[str], rows: Iterable[Row]) -> None:
    if len(slots) <= _MOST_COLUMNS:
        print_grid(["item", *slots], ([row.item, *map(_lines, row.cells.values())] for row in rows))
    else:
        cells = ([row.item, slot, _lines(cell)] for row in rows for slot, cell in row.cells.items())
        print_grid(["item", "slot", "value"], cells)


def _lines(cell: Cell) -> list[str]:
    mark = "" if cell.state == "admitted" else f" {MARKS[cell.state]} {cell.state}"
    return [entry_text(entry) + mark for entry in cell.entries] or [f"{MARKS['empty']} {reason_text(cell)}"]


def print_csv(slots: Sequence[str], rows: Iterable[Row]) -> None:
    """A row for each item. The last column says which cells are empty, contested or overridden."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_text_cell, ["item", *slots, "notes"]))
    for row in rows:
        notes = (f"{slot}: {reason_text(c) or c.state}" for slot, c in row.cells.items() if c.state != "admitted")
        writer.writerow([_text_cell(row.item), *map(_csv_cell, row.cells.values()), _text_cell("; ".join(notes))])


def _csv_cell(cell: Cell) -> str:
    text = "; ".join(map(entry_text, cell.entries))
    is_number = len(cell.entries) == 1 and isinstance(cell.value, int | float) and not cell.entries[0].entity
    return text if is_number else _text_cell(text)


def _text_cell(text: str) -> str:
    return not_a_formula(harmless(text))


def print_jsonl(_: Sequence[str], rows: Iterable[Row]) -> None:
    for row in rows:
        for slot, cell in sorted(row.cells.items()):
            for entry in sorted(cell.entries, key=_by_value):
                line = {"item": row.item, "slot": slot, "value": entry.value, "score": entry.score, "state": cell.state}
                show_json(line | ({"entity": entry.entity} if entry.entity else {}))


def _by_value(entry: Entry) -> tuple[float, str, str]:
    return entry.value if isinstance(entry.value, int | float) else 0, as_text(entry.value), entry.entity


PRINTERS = {"text": print_text, "csv": print_csv, "jsonl": print_jsonl}
