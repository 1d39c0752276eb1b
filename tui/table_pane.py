"""The table, with a summary of the selected cell's provenance beside or below it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.geometry import clamp
from textual.message import Message

from unitledger import Job, Row
from unitledger.runtime.views.paging import AllItems, Listing, RowPager, Unreadable
from unitledger.runtime.views.searching import ALL, FILTERS, Found, ItemSearch
from unitledger.runtime.views.text import count
from unitledger.tui import controls
from unitledger.tui.dialogs import Choice, Prompt
from unitledger.tui.explaining import BRIEF_CONTENDERS, Explained, Explainer, summary
from unitledger.tui.grid import Grid
from unitledger.tui.keys import key
from unitledger.tui.lines import Lines, Page
from unitledger.tui.pane import WIDE, Pane
from unitledger.tui.reading import Loader, Reading
from unitledger.tui.session import Place, View
from unitledger.tui.words import DOUBT, line, say

_MARGIN = 3  # rows read on either side of the window, so that the next is ready


class _Window(NamedTuple):
    search: ItemSearch | None
    length: int
    rows: dict[int, Row | Unreadable]
    cursor_moved: int  # rows come and go above the cursor, which stays on its item
    top_moved: int
    searching: bool


class TablePane(Pane[_Window]):
    TITLE = "Table"
    HELP = "✓ admitted   ? contested   ~ partial   ✎ overridden\n· empty, with its reason   » changed by this step"
    BINDINGS = [
        key("slash", "search", "Search the items' ids and values", footer="Search"),
        key("f", "filter", "Filter the items, such as to those that need review", footer="Filter"),
        key("s", "slot", "Go to a slot by its name"),
        key("o", "override", "Override the cell: set, clear or reject", footer="Override"),
    ]

    class Opened(Message):
        """The selected cell's whole provenance is wanted."""

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._grid, self._summary = Grid(list(view.settings.slots)), Page()
        self._pager, self._explainer = RowPager(view.playhead), Explainer(view.playhead, BRIEF_CONTENDERS)
        self._why = Loader(self, view.session.quick, self._plan_why, self._show_why)
        self._filter, self._text, self._searching = ALL, "", False
        self._search: ItemSearch | None = None
        self._sought: str | None = None  # an item to bring into view
        self._explained: Explained | None = None

    def compose(self) -> ComposeResult:
        yield self._grid
        yield self._summary

    def on_resize(self) -> None:
        """A short table leaves its room to the provenance below it."""
        stacked = self.screen.size.width < WIDE
        self._grid.styles.max_height = max(self.view.status.items, 2) + 3 if stacked else None

    def reading(self) -> Callable[[Job], _Window]:
        grid, search, position, past = self._grid, self._search, self.view.position, self.view.past
        cursor, top, room, sought, self._sought = grid.cursor, grid.top, grid.room, self._sought, None
        anchor = sought or (grid.place and grid.place.item)

        def read(job: Job) -> _Window:
            items: Listing = (
                search.advance(job.log, position, present=not past) if search else AllItems(job.log, position)
            )
            length, index = items.size(), items.rank(anchor) if anchor else cursor
            stays = top <= index < top + room and (sought or top == 0)
            new_top = clamp(top if stays else top + index - cursor, 0, max(length - room, 0))
            first = max(new_top - _MARGIN, 0)
            rows = self._pager.rows(job.log, items.page(first, room + 2 * _MARGIN), position)
            searching = isinstance(items, Found) and not items.done
            return _Window(search, length, dict(enumerate(rows, first)), index - cursor, new_top - top, searching)

        return read

    def show(self, window: _Window) -> None:
        if window.search is not self._search:
            return
        grid, step, self._searching = self._grid, self.view.step, window.searching
        grid.hold(window.rows)
        grid.changed = {Place(step.item, slot) for slot in step.changes} if step and step.item else ()
        grid.when_empty = "Searching…" if window.searching else "No item matches." if window.search else "No items yet."
        grid.update(window.length, grid.cursor + window.cursor_moved, grid.top + window.top_moved)
        self.on_lines_moved()
        if window.searching:
            self.reload()

    def on_lines_moved(self) -> None:
        grid = self._grid
        self._select()
        if any(index not in grid.rows for index in range(grid.top, min(grid.top + grid.room + 1, grid.length))):
            self.reload()

    def on_lines_chosen(self, _: Lines.Chosen) -> None:
        self.post_message(self.Opened())

    def _select(self) -> None:
        grid, columns = self._grid, self._grid.columns()
        if grid.place or not grid.length:
            self.view.place = grid.place
        search = [
            self._filter * (self._filter != ALL),
            f'"{self._text}"' * bool(self._text),
            "searching…" * self._searching,
        ]
        grid.border_title = line(count(grid.length, "item"), *(say(part, DOUBT) for part in search), gap=" · ")
        hidden = len(columns) < len(grid.slots)
        grid.border_subtitle = f"← slots {columns.start + 1} to {columns.stop} of {len(grid.slots)} →" * hidden
        self._why.request()

    def _plan_why(self) -> Reading[Explained]:
        name, place, position = self.view.name, self.view.place, self.view.position
        return lambda ledger: self._explainer.explain(ledger.job(name), place, position)

    def _show_why(self, explained: Explained) -> None:
        if explained is not self._explained:
            self._explained, self._summary.border_title = explained, explained.title
            self._summary.show(partial(summary, explained), explained.place)

    def travelled(self) -> None:
        if self.display and (step := self.view.step) and step.item:
            self._sought = step.item
            slot = getattr(step.entry.body, "slot", None) or next(iter(step.changes), None)
            if slot and self._grid.slots[self._grid.column] not in step.changes:
                self._grid.column = self._grid.slots.index(slot)

    def back(self) -> bool:
        searched = self._search is not None
        if searched:
            self._sought = self._grid.place and self._grid.place.item
            self._find(ALL, "")
        return searched

    def _find(self, filter: str, text: str) -> None:
        self._filter, self._text = filter, text
        self._search = ItemSearch(filter, text) if text or filter != ALL else None
        self._grid.hold({})
        self._grid.update(self._grid.length, 0, 0)
        self.reload()

    async def action_search(self) -> None:
        find = partial(self._find, self._filter)
        await self.app.push_screen(Prompt("Search", "Part of an item's id, or of a value", find, self._text))

    async def action_filter(self) -> None:
        await self.app.push_screen(Choice("Show", list(FILTERS), partial(self._find, text=self._text), self._filter))

    async def action_slot(self) -> None:
        await self.app.push_screen(Choice("Go to a slot", self._grid.slots, self._go_to_slot))

    def _go_to_slot(self, slot: str) -> None:
        self._grid.action_sideways(self._grid.slots.index(slot) - self._grid.column)

    async def action_override(self) -> None:
        row, place = self._grid.rows.get(self._grid.cursor), self._grid.place
        if isinstance(row, Row) and place:
            await self.app.push_screen(controls.override(self.view, place, row[place.slot]))
