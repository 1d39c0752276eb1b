"""CSV as spreadsheets save it: any usual delimiter, with titles and blank rows around the table."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import copy
from itertools import chain, islice, tee, zip_longest
from typing import NamedTuple

MAX_RECORD_CHARS = 50_000_000

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 50
_FENCE = re.compile(r"```\w*")  # around a table that was copied from a chat
_KEY_COLUMNS = {"id", "documents", "item"}  # a row that names one of these is no title
_QUOTE_FIX = 'Put a cell that holds a delimiter or a quote in "quotes", and double the quotes inside it.'


class TableError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        self.line = line
        self.problem = problem


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def reach(self) -> int:
        return max(column for column, cell in enumerate(self.cells, 1) if cell)

    @property
    def names_a_key(self) -> bool:
        return any(cell.lower() in _KEY_COLUMNS for cell in self.cells)


def read_table(
    lines: Iterator[str], usual_delimiter: str, field_name: Callable[[str], str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header, with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    [lines] = tee(lines, 1)  # so that each delimiter can be tried on a copy
    delimiter = max(usual_delimiter + _DELIMITERS, key=lambda delimiter: _fit(copy(lines), delimiter))
    rows = _rows(lines, delimiter)
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not sample:
        return
    first = _header_index(sample)
    header = sample[first]
    names = [field_name(cell) for cell in header.cells]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise TableError(header.line, f"{count} columns are named {name!r}. Rename all but one.")
    for line, cells in chain(sample[first + 1 :], rows):
        record = {}
        for column, (name, cell) in enumerate(zip_longest(names, cells, fillvalue=""), 1):
            if name:
                record[name] = cell
            elif cell and not (column == 1 and cell.isdigit()):  # pandas leaves its row numbers unnamed
                problem = f"column {column} holds {cell[:40]!r}, but has no name on line {header.line}."
                raise TableError(line, f"{problem} Name it, or remove any title above the header. {_QUOTE_FIX}")
        yield line, record


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells) and not (len(cells) == 1 and _FENCE.fullmatch(cells[0])):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(line, f"this row is not valid CSV ({error}). {_QUOTE_FIX}") from None


def _fit(lines: Iterable[str], delimiter: str) -> tuple[bool, float]:
    """How well a delimiter explains the first rows: by a key column, then by the share of one width."""
    rows: list[_Row] = []
    with suppress(TableError):  # a wrong delimiter trips over quotes
        rows.extend(islice(_rows(lines, delimiter), _SAMPLE_ROWS))
    split = [row for row in rows if len(row.cells) > 1]
    alike = max(Counter(len(row.cells) for row in split).values(), default=0)
    is_pattern = len(split) > 1 and len(split) * 2 >= len(rows)  # not a stray semicolon in a single column
    return any(row.names_a_key for row in split), alike / len(rows) if is_pattern else 0


def _header_index(rows: list[_Row]) -> int:
    """The first row that names a key column under narrower rows, or else that fills most of the columns."""
    reach = 0
    for index, row in enumerate(rows):
        if row.names_a_key and row.reach > reach:
            return index
        reach = max(reach, row.reach)
    most_filled = max(row.filled for row in rows)
    index, header = next((i, row) for i, row in enumerate(rows) if row.filled * 2 > most_filled)
    if index:
        title = rows[index - 1]
        set_apart = title.line + 1 < header.line or len(title.cells) >= len(header.cells)
        if not set_apart and not title.cells[0].startswith(("sep=", "# ")):
            problem = "this may be a title, or a header with too few columns. Leave a blank row under a title."
            raise TableError(title.line, f"{problem} {_QUOTE_FIX}")
    return index
