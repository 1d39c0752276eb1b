"""Rows of text in aligned columns, printed as they come."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import chain, islice, zip_longest

import typer
from rich.cells import cell_len

from unitledger.runtime.views.text import one_line

_SAMPLE = 200  # rows that set the widths
_WIDEST = 60
_GAP = "  "

Row = Sequence[str | Sequence[str]]  # a cell is a line, or several


def print_grid(heads: Sequence[str], rows: Iterable[Row]) -> None:
    """On a terminal, long cells wrap. Elsewhere they stay whole, for grep."""
    cells = ([[one_line(line) for line in ([cell] if isinstance(cell, str) else cell)] for cell in row] for row in rows)
    sample = [[[one_line(head)] for head in heads], *islice(cells, _SAMPLE)]
    widths = [min(_WIDEST, max(1, *map(cell_len, chain(*column)))) for column in zip(*sample, strict=True)]
    wrap = sys.stdout.isatty()
    while wrap and sum(widths) + len(_GAP) * len(widths) > shutil.get_terminal_size().columns and max(widths) > 8:
        widths[widths.index(max(widths))] -= 1

    def lines(row: list[list[str]]) -> str:
        if wrap:
            row = [
                [part for line in cell for part in textwrap.wrap(line, width)]
                for cell, width in zip(row, widths, strict=True)
            ]
        return "\n".join(
            _GAP.join(text + " " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)).rstrip()
            for line in zip_longest(*row, fillvalue="")
        )

    typer.secho(lines(sample[0]), bold=True)
    print(_GAP.join("─" * width for width in widths))
    for row in chain(sample[1:], cells):
        print(lines(row))
