"""A job's table as text, CSV, JSON lines or a workbook."""

import csv
import sys
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import unitledger
from unitledger import Cell, Job, Row
from unitledger.cli.app import show_json
from unitledger.cli.grid import print_grid
from unitledger.errors import InputError
from unitledger.events.prompt import as_text
from unitledger.runtime.collector import collecting_seldom
from unitledger.runtime.report.files import replacing
from unitledger.runtime.views.table import Entry
from unitledger.runtime.views.text import (
    MARKS,
    entry_text,
    harmless,
    not_a_formula,
    notes_text,
    reason_text,
    values_text,
)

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
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_text_cell, ["item", *slots, "notes"]))
    for row in rows:
        writer.writerow([_text_cell(row.item), *map(_csv_cell, row.cells.values()), _text_cell(notes_text(row))])


def _csv_cell(cell: Cell) -> str:
    text = values_text(cell)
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


def print_json(_: Sequence[str], rows: Iterable[Row]) -> None:
    for row in rows:
        show_json(row)


PRINTERS = {"text": print_text, "csv": print_csv, "jsonl": print_jsonl, "json": print_json}


def _format_of(out: Path | None) -> str:
    if out is None or (ending := out.suffix.lower()[1:]) in ("", "txt"):
        return "text"
    if ending not in (*PRINTERS, "xlsx"):
        raise InputError(f"a table cannot be saved as {out.suffix}. End its name in .csv or .xlsx, or give --format")
    return ending


@collecting_seldom()
def put_table(job: Job, at: int | None, format: str | None, out: Path | None) -> None:
    format = format or _format_of(out)
    if format == "xlsx":
        if out is None:
            raise InputError("a workbook is not text: name its file, as with --out table.xlsx")
        unitledger.write_workbook(job, out, at)
    elif out is None:
        PRINTERS[format](list(job.settings.slots), job.rows(at))
    else:
        encoding = "utf-8-sig" if format == "csv" else "utf-8"  # without the mark, Excel assumes a legacy code page
        with (
            replacing(out, job) as draft,
            draft.open("w", encoding=encoding, newline="") as file,
            redirect_stdout(file),
        ):
            PRINTERS[format](list(job.settings.slots), job.rows(at))
