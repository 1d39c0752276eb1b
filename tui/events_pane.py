"""The event stream, with the selected event in full."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content

from unitledger import Job
from unitledger.errors import InputError
from unitledger.events.codec import encode
from unitledger.runtime.views.entries import LogEntry
from unitledger.runtime.views.gist import gist
from unitledger.runtime.views.searching import EventSearch
from unitledger.runtime.views.text import charge_text, count
from unitledger.tui.dialogs import Prompt
from unitledger.tui.keys import key
from unitledger.tui.lines import Lines, Page
from unitledger.tui.pane import Pane
from unitledger.tui.replay import Travel
from unitledger.tui.session import View
from unitledger.tui.words import BAD, DOUBT, FAINT, fit, fit_id, kind_text, line, quote, say

_QUERY = 'Kinds (call, value.admitted), item:ID, and words or "phrases" in the body'
_KIND_WIDTH = 18


class _Event(NamedTuple):
    entry: LogEntry
    item: str
    gist: str


class _Window(NamedTuple):
    search: EventSearch | None
    length: int
    events: dict[int, _Event | None]  # by index. None if it is missing from the log
    searching: bool
    problem: str = ""


class EventsPane(Pane[_Window]):
    TITLE = "Events"
    HELP = "The stream follows the log while the cursor is on its last line. Enter shows the job as it was at an event."
    SLOW = True
    BINDINGS = [key("slash,f", "filter", "Filter the events by kind, item or text", footer="Filter")]

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._list, self._detail = Lines(self._heading, self._line), Page()
        self._query, self._window = "", _Window(None, 0, {}, searching=False)
        self._search: EventSearch | None = None
        self._detailed: _Event | None = None

    def compose(self) -> ComposeResult:
        yield self._list
        yield self._detail

    @property
    def _following(self) -> bool:
        return self._list.cursor >= self._list.length - 1 and self._list.top + self._list.room >= self._list.length

    def reading(self) -> Callable[[Job], _Window]:
        top = None if self._following else self._list.top
        return partial(_read, search=self._search, position=self.view.position, top=top, room=self._list.room)

    def show(self, window: _Window) -> None:
        if window.search is not self._search:
            return
        end, self._window = window.length if self._following else None, window
        self._list.when_empty = window.problem or ("Searching…" if window.searching else "No event matches.")
        notes = (say(note, DOUBT) for note in (self._query, "searching…" * window.searching))
        self._list.border_title = line(count(window.length, "event"), *notes, gap=" · ")
        self._list.update(window.length, end, end)
        self.on_lines_moved()
        if window.searching:
            self.reload()

    def on_lines_moved(self) -> None:
        lines = self._list
        self._show_detail()
        if any(
            index not in self._window.events for index in range(lines.top, min(lines.top + lines.room, lines.length))
        ):
            self.reload()

    def on_lines_chosen(self) -> None:
        if event := self._window.events.get(self._list.cursor):
            self.post_message(Travel(event.entry.position))

    def travelled(self) -> None:
        self._list.move_to(self._list.length)

    def _show_detail(self) -> None:
        if (event := self._window.events.get(self._list.cursor)) != self._detailed and (event or not self._list.length):
            self._detailed = event
            self._detail.show(partial(_detail, event), event and event.entry.position)

    def _heading(self) -> Content:
        return self._columns("position", "UTC", "item", say("kind"), "")

    def _columns(self, position: str, time: str, item: str, kind: Content, gist: str) -> Content:
        narrow = self._list.width < 100  # the time is then left to the page below
        when = f" {position:>{max(len(f'{self.view.position:,}'), 8)}}" + f"  {time:<8}" * (not narrow)
        return line(quote(when, FAINT), fit_id(item, 14 if narrow else 24), fit(kind, _KIND_WIDTH), say(gist))

    def _line(self, index: int) -> Content:
        if (event := self._window.events.get(index)) is None:
            return quote(" ✗ missing from the log", BAD) if index in self._window.events else quote(" …", FAINT)
        entry, item, gist = event
        return self._columns(f"{entry.position:,}", f"{entry.time:%T}", item, kind_text(entry.kind), gist)

    async def action_filter(self) -> None:
        await self.app.push_screen(Prompt("Filter the events", _QUERY, self._find, self._query))

    def _find(self, query: str) -> None:
        self._search, self._query = EventSearch(query) if query else None, query
        self._list.update(0)
        self.reload()

    def back(self) -> bool:
        searched = self._search is not None
        if searched:
            self._find("")
        return searched


def _read(job: Job, search: EventSearch | None, position: int, top: int | None, room: int) -> _Window:
    try:
        length = search.advance(job.log, position) if search else position
    except InputError as error:
        return _Window(search, 0, {}, searching=False, problem=str(error))
    first = max(min(length if top is None else top, length - room), 0)
    events: dict[int, _Event | None] = {}
    for index in range(max(first - 2, 0), min(first + room + 2, length)):
        wanted = search.positions[index] if search else index + 1
        events[index] = None
        for entry in job.events(after=wanted - 1, until=wanted):
            item = job.log.items.id(entry.item) or f"#{entry.item}" * bool(entry.item)
            events[index] = _Event(entry, item, gist(entry))
    return _Window(search, length, events, searching=bool(search and search.scanned < position))


def _detail(event: _Event | None, _width: int) -> Iterator[Content]:
    if event is None:
        return
    entry = event.entry
    charge = charge_text(entry) if entry.input_tokens else ""
    yield line(kind_text(entry.kind), say(event.item), f"{entry.time:%F %T} UTC", charge)
    yield say(f"hash {entry.hash}", FAINT)
    if entry.body is None:
        yield say(event.gist, FAINT)
        return
    for name, value in json.loads(encode(entry.body)).items():
        yield quote(f"{name}: ", FAINT) + quote(json.dumps(value, ensure_ascii=False))
