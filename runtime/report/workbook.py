"""The table as an Excel workbook, written a row at a time."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import XlsxFileError

from unitledger.errors import InputError, UnitledgerError
from unitledger.events.item import Item
from unitledger.events.prompt import as_text
from unitledger.operators.slots import Json, Slot
from unitledger.runtime.api import Job
from unitledger.runtime.collector import collecting_seldom
from unitledger.runtime.report.files import replacing
from unitledger.runtime.views.provenance import explain_row
from unitledger.runtime.views.status import as_time
from unitledger.runtime.views.table import Cell, Row, halt_at, row_of
from unitledger.runtime.views.text import harmless, notes_text, reason_text, values_text

# Excel's limits.
MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
MOST_UNITS = 32_767  # of UTF-16, in a cell
_FIRST_DAY = date(1900, 3, 1)  # it has no earlier year, and believes in 29 February 1900
_DIGITS = 15

_PART = 16_000  # characters, each of which may take two units
_SOURCES = {"item": 28, "slot": 18, "entity": 12, "value": 32, "state": 12, "reason": 16, "detail": 36, "score": 8}
_SOURCES |= {"workers": 24, "models": 16, "document": 28, "page": 7, "start": 8, "end": 8, "source text": 48}

Content = str | int | float | date | None


@collecting_seldom()
def write_workbook(job: Job, path: str | Path, at: int | None = None) -> None:
    log = job.log
    at = log.tally().position if at is None else at
    header, halt = log.header(at), halt_at(log, at)
    slots = header.settings.slots
    if len(slots) + 2 > MOST_COLUMNS:
        raise InputError(f"Excel has {MOST_COLUMNS:,} columns, too few for {len(slots):,} slots: use jsonl")
    tip = next(log.records(after=at - 1))
    try:
        with replacing(Path(path), job) as draft, _Book(draft) as book:
            table = _Sheet(book, "table", [("item", 28), *((name, 24) for name in slots), ("notes", 48)])
            sources = _Sheet(book, "provenance", list(_SOURCES.items()))
            about = _Sheet(book, "about", [("job", 16), (job.name, 70)])
            about.add(["position", tip.position])
            about.add(["time", as_time(tip.time_us).isoformat()])
            about.add(["head", tip.hash.hex()])
            for entry in log.items.entries():
                if item := log.item(header, entry.number, at):
                    row = row_of(item, halt)
                    table.add([entry.id, *(_cell(slot, row[name]) for name, slot in slots.items()), notes_text(row)])
                    for source in _sources(item, row):
                        sources.add(source)
    except XlsxFileError as error:
        raise UnitledgerError(f"cannot write {path}: {error}") from error


def _cell(slot: Slot, cell: Cell) -> Content:
    if len(cell.entries) == 1 and not cell.entries[0].entity:
        return _typed(slot, cell.value)
    return values_text(cell)


def _typed(slot: Slot, value: Json) -> Content:
    """What Excel would round or misdate stays text."""
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float) and 1e-307 < abs(value or 1) < 1e307 and float(f"{value:.{_DIGITS}g}") == value:
        return value
    if slot.type == "date" and re.fullmatch(r"\d{4}-\d\d-\d\d", value) and date.fromisoformat(value) >= _FIRST_DAY:
        return date.fromisoformat(value)
    return as_text(value)


def _sources(item: Item, row: Row) -> Iterator[list[Content]]:
    """A row for each value in the table, and one for each empty cell."""
    for why in explain_row(item, row):
        name, slot, cell = why.slot, item.settings.slots[why.slot], why.cell
        if not cell.entries:
            yield [why.item, name, None, None, cell.state, reason_text(cell), cell.detail]
        winners = {(c.entity, as_text(c.value)): c.sources for c in why.contenders if c.admitted}
        for entry in cell.entries:
            sources = winners.get((entry.entity, as_text(entry.value)), ())
            workers = ", ".join(dict.fromkeys(source.worker for source in sources))
            models = ", ".join(dict.fromkeys(why.calls[source.task].model for source in sources))
            found = next((source.evidence for source in sources if source.evidence), None)
            place = (found.document, found.page, found.start, found.end, found.text) if found else ()
            held = entry.entity, _typed(slot, entry.value), cell.state, None, cell.detail, entry.score
            yield [why.item, name, *held, workers, models, *place]


class _Book(Workbook):  # type: ignore[misc]
    def __init__(self, path: Path) -> None:
        super().__init__(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
        # The prefix keeps a cell text even after someone has edited it.
        self.text = self.add_format({"quote_prefix": True})
        self.heading = self.add_format({"quote_prefix": True, "bold": True, "bottom": 1})
        self.day = self.add_format({"num_format": "yyyy-mm-dd"})
        self._long_texts: _Sheet | None = None
        self._long_count = 0

    def fitted(self, text: str) -> str:
        """A text that is too long for a cell goes whole to a sheet of its own, in parts."""
        if len(text.encode("utf-16-le")) <= 2 * MOST_UNITS:
            return text
        self._long_count += 1
        self._long_texts = self._long_texts or _Sheet(self, "long texts", [("text", 8), ("part", 8), ("content", 120)])
        for part, start in enumerate(range(0, len(text), _PART), 1):
            self._long_texts.add([self._long_count, part, text[start : start + _PART]])
        return f"[too long for a cell: see text {self._long_count} on the sheet 'long texts'] {text[:1000]}…"


class _Sheet:
    """When a sheet is full, it goes on in another."""

    def __init__(self, book: _Book, name: str, columns: Sequence[tuple[str, int]]) -> None:
        self._book, self._name, self._columns = book, name, columns
        self._pages = 0
        self._turn_page()

    def _turn_page(self) -> None:
        self._pages += 1
        self._sheet = self._book.add_worksheet(self._name + f" {self._pages}" * (self._pages > 1))
        self._sheet.freeze_panes(1, 1)
        self._row = 0
        for column, (heading, width) in enumerate(self._columns):
            self._sheet.set_column(column, column, width)
            self._write_text(column, heading, self._book.heading)

    def add(self, contents: Sequence[Content]) -> None:
        if self._row + 1 == MOST_ROWS:
            self._turn_page()
        self._row += 1
        for column, content in enumerate(contents):
            match content:
                case str() if content:
                    self._write_text(column, content, self._book.text)
                case bool():
                    self._sheet.write_boolean(self._row, column, content)
                case int() | float():
                    self._sheet.write_number(self._row, column, content)
                case date():
                    self._sheet.write_datetime(self._row, column, content, self._book.day)

    def _write_text(self, column: int, text: str, style: Any) -> None:
        self._sheet.write_string(self._row, column, self._book.fitted(harmless(text)), style)
