"""CSV as spreadsheets save it: any usual delimiter, with titles and blank rows around the table."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS = 50
_SAMPLE_LINES = 200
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
    def names_a_key(self) -> bool:
        return any(cell.lower() in _KEY_COLUMNS for cell in self.cells)


def read_table(
    lines: Iterator[str], field_name: Callable[[str], str], max_cell_chars: int
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header, with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), max_cell_chars))
    head = list(islice(lines, _SAMPLE_LINES))
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(head, delimiter))
    rows = _rows(chain(head, lines), delimiter)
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
        if any(cells[len(names) :]):
            problem = (
                f"this row has {len(cells)} cells, and the header on line {header.line} has {len(names)}."
            )
            raise TableError(line, f"{problem} {_QUOTE_FIX}")
        cells += [""] * (len(names) - len(cells))
        yield line, {name: cell for name, cell in zip(names, cells, strict=False) if name}


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(line, f"this row is not valid CSV ({error}). {_QUOTE_FIX}") from None


def _fit(lines: list[str], delimiter: str) -> tuple[bool, int]:
    """How well a delimiter explains the first lines: by a known column, then by rows of one width."""
    rows: list[_Row] = []
    with suppress(TableError):  # a wrong delimiter trips over quotes, and the sample may end inside a cell
        rows.extend(row for row in islice(_rows(lines, delimiter), _SAMPLE_ROWS) if len(row.cells) > 1)
    widths = Counter(len(row.cells) for row in rows)
    return any(row.names_a_key for row in rows), max(widths.values(), default=0)


def _header_index(rows: list[_Row]) -> int:
    """The header is the first row that names a key column or fills more than half of the table's width."""
    [(width, _)] = Counter(row.filled for row in rows).most_common(1)
    index, header = next((i, row) for i, row in enumerate(rows) if row.names_a_key or row.filled * 2 > width)
    if index and not header.names_a_key:
        title = rows[index - 1]
        if len(title.cells) == 1 and title.line + 1 == header.line and not title.cells[0].startswith("sep="):
            problem = "this may be a title or the header of a single column. Leave a blank row under a title."
            raise TableError(title.line, f"{problem} {_QUOTE_FIX}")
    return index
