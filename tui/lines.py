"""Two scrolling widgets that draw only the lines in view: a page of text, and a list with a cursor."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from rich.segment import Segment
from textual import events
from textual.content import Content
from textual.geometry import Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from unitledger.tui.keys import key
from unitledger.tui.words import BLANK, FAINT, quote


class _Drawn(ScrollView, can_focus=True):
    @property
    def width(self) -> int:
        return self.scrollable_content_region.width

    def draw(self, content: Content) -> Strip:
        base = self.visual_style
        pieces = content.truncate(self.width, ellipsis=True).render(base, end="", parse_style=_parse)
        segments = [Segment(text, (base + style).rich_style) for text, style in pieces]
        return Strip(segments).adjust_cell_length(self.width, base.rich_style)


def _parse(style: str | Style) -> Style:
    return Style.parse(style) if isinstance(style, str) else style


class Block(NamedTuple):
    """Text with a margin that is repeated on each of its lines."""

    text: Content
    margin: str


class Page(_Drawn):
    """Wraps its text in a thread, as a prompt or a reply can be very long."""

    BINDINGS = [key("k", "scroll_up"), key("j", "scroll_down")]

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._write: Callable[[int], Iterable[Content | Block]] = lambda _: ()
        self._subject: object = None
        self._wrapped: list[Content] = []
        self._stale = self._wrapping = False

    def show(self, write: Callable[[int], Iterable[Content | Block]], subject: object = None) -> None:
        """`write` is given the width. The page goes back to its top when the subject changes."""
        if subject != self._subject:
            self.scroll_to(y=0, animate=False, immediate=True)
        self._write, self._subject = write, subject
        self.on_resize()

    def on_resize(self) -> None:
        self._stale = True
        if not self._wrapping:
            self._wrapping = True
            self.run_worker(self._wrap)  # type: ignore[arg-type]

    async def _wrap(self) -> None:
        while self._stale and self.width > 0:
            self._stale = False
            self._wrapped = await asyncio.to_thread(list, _lines(self._write, self.width))
            self.virtual_size = Size(0, len(self._wrapped))
            self.refresh()
        self._wrapping = False

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        return self.draw(self._wrapped[index] if index < len(self._wrapped) else BLANK)


def _lines(write: Callable[[int], Iterable[Content | Block]], width: int) -> Iterator[Content]:
    for part in write(width):
        text, margin = part if isinstance(part, Block) else (part, "")
        room = max(width - len(margin), 2)
        for paragraph in text.split(allow_blank=True):
            expanded = paragraph.expand_tabs(4)
            wrapped = [expanded] if expanded.cell_length <= room else expanded.wrap(room)
            yield from (quote(margin, FAINT) + piece for piece in wrapped)


class Lines(_Drawn):
    """A list of any length under a heading. Its owner says what each line holds."""

    BINDINGS = [
        key("up,k", "move(-1)"),
        key("down,j", "move(1)"),
        key("pageup", "move_pages(-1)"),
        key("pagedown", "move_pages(1)"),
        key("home", "move_to_end(-1)"),
        key("end", "move_to_end(1)"),
        key("enter", "choose"),
    ]

    class Moved(Message):
        """The cursor has moved, or other lines have come into view."""

    class Chosen(Message):
        """By Enter or a double click."""

    def __init__(self, heading: Callable[[], Content], text: Callable[[int], Content], id: str | None = None) -> None:
        super().__init__(id=id)
        self._heading, self._text = heading, text
        self.length = self.cursor = 0
        self.when_empty = ""

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    @property
    def room(self) -> int:
        return max(self.size.height - 1, 1)

    def update(self, length: int, cursor: int | None = None, top: int | None = None) -> None:
        self.length, self.virtual_size = length, Size(0, length + 1)
        self.cursor = clamp(self.cursor if cursor is None else cursor, 0, max(length - 1, 0))
        self.scroll_to(y=self.top if top is None else top, animate=False, immediate=True, force=True)
        self.refresh()

    def move_to(self, index: int) -> None:
        index = clamp(index, 0, max(self.length - 1, 0))
        self.update(self.length, index, clamp(self.top, index - self.room + 1, index))
        self.post_message(self.Moved())

    def action_move(self, lines: int) -> None:
        self.move_to(self.cursor + lines)

    def action_move_pages(self, pages: int) -> None:
        self.action_move(pages * self.room)

    def action_move_to_end(self, direction: int) -> None:
        self.action_move(direction * self.length)

    def action_choose(self) -> None:
        if self.length:
            self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) and 0 < spot.y <= self.length - self.top:
            self.move_to(self.top + spot.y - 1)
            if event.chain > 1:
                self.action_choose()

    def on_resize(self) -> None:
        self.post_message(self.Moved())

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.post_message(self.Moved())

    def render_line(self, y: int) -> Strip:
        index = self.top + y - 1
        if y == 0:
            return self.draw(self._heading().stylize_before("bold"))
        if index >= self.length:
            return self.draw(quote(f" {self.when_empty}", FAINT) if y == 1 else BLANK)
        return self.draw(self.selected(self._text(index)) if index == self.cursor else self._text(index))

    def selected(self, text: Content) -> Content:
        return (quote("▸") + text[1:]).truncate(self.width, ellipsis=True, pad=True).stylize_before("on $primary 25%")
