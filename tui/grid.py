"""The table's grid. It holds the rows in view, and draws the columns that fit."""

from collections.abc import Collection

from textual import events
from textual.content import Content
from textual.geometry import clamp

from unitledger import Row
from unitledger.runtime.views.paging import Unreadable
from unitledger.tui.keys import key
from unitledger.tui.lines import Lines
from unitledger.tui.session import Place
from unitledger.tui.words import BAD, FAINT, HIGHLIGHT, cell_text, fit, fit_id, line, quote, say

_NARROWEST, _WIDEST = 18, 48
_CURSOR = "bold $block-cursor-foreground on $block-cursor-background"


class Grid(Lines):
    BINDINGS = [
        key("left", "sideways(-1)"),
        key("right", "sideways(1)"),
        key("shift+left", "sideways(-10)"),
        key("shift+right", "sideways(10)"),
    ]

    def __init__(self, slots: list[str]) -> None:
        super().__init__(self._slot_names, self._row)
        self.slots = slots
        self.rows: dict[int, Row | Unreadable] = {}  # by index
        self.changed: Collection[Place] = ()
        self.column = self._first = 0
        self._longest_id = len("item")

    @property
    def place(self) -> Place | None:
        row = self.rows.get(self.cursor)
        return Place(row.item, self.slots[self.column]) if row else None

    def hold(self, rows: dict[int, Row | Unreadable]) -> None:
        self.rows = rows
        self._longest_id = max([self._longest_id, *(say(row.item).cell_length for row in rows.values())])

    @property
    def _id_width(self) -> int:
        return min(self._longest_id + 1, self.width // 3)

    def columns(self) -> range:
        """Those in view, which include the cursor's."""
        fitting = clamp((self.width - self._id_width - 1) // _NARROWEST, 1, len(self.slots))
        self._first = min(clamp(self._first, self.column - fitting + 1, self.column), len(self.slots) - fitting)
        return range(self._first, self._first + fitting)

    @property
    def _column_width(self) -> int:
        return clamp((self.width - self._id_width - 1) // len(self.columns()), 2, _WIDEST)

    def _slot_names(self) -> Content:
        width = self._column_width
        names = (fit(say(self.slots[column]), width - 1) for column in self.columns())
        return quote(" ") + line(fit(say("item"), self._id_width), *names, gap=" ")

    def _row(self, index: int) -> Content:
        if (row := self.rows.get(index)) is None:
            return quote(" …", FAINT)
        id = quote(" ") + fit_id(row.item, self._id_width)
        if isinstance(row, Unreadable):
            return line(id, say(f"✗ {row.problem}", BAD), gap=" ")
        width = self._column_width
        return Content().join([id, *(self._cell(row, index, column, width) for column in self.columns())])

    def _cell(self, row: Row, index: int, column: int, width: int) -> Content:
        slot = self.slots[column]
        text, changed = fit(cell_text(row[slot]), width - 1), (row.item, slot) in self.changed
        if (index, column) == (self.cursor, self.column):
            text = quote(text.plain, _CURSOR)
        elif changed:
            text = text.stylize(HIGHLIGHT)
        return quote("»" if changed else " ", "bold $text-warning") + text

    def action_sideways(self, columns: int) -> None:
        self.column = clamp(self.column + columns, 0, len(self.slots) - 1)
        self.action_move(0)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if spot := event.get_content_offset(self):
            columns = self.columns()
            self.column = columns[clamp((spot.x - self._id_width - 1) // self._column_width, 0, len(columns) - 1)]

    def on_mouse_scroll_left(self) -> None:
        self.action_sideways(-1)

    def on_mouse_scroll_right(self) -> None:
        self.action_sideways(1)
