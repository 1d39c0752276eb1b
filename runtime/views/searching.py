"""Searches of the table and of the events. Each advances in short steps, and keeps only what it has found."""

import shlex
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from unitledger.errors import InputError
from unitledger.events.codec import KINDS
from unitledger.events.item import Item
from unitledger.events.store.item_cache import UNFINISHED, ItemState
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.views.paging import Listed
from unitledger.runtime.views.playhead import Context
from unitledger.runtime.views.table import Row, find_item, row_of
from unitledger.runtime.views.text import entry_text

_ITEMS_A_STEP = 100
_IDS_A_STEP = 10_000
_EVENTS_A_STEP = 20_000


class Filter(NamedTuple):
    keeps: Callable[[Item, Row], bool]
    states: tuple[ItemState, ...] = ()  # in the present, no item in another state need be read


def _needs_review(item: Item, row: Row) -> bool:
    """It stopped with a slot unfilled, infeasible or doubtful, on which no person has ruled."""
    unsettled = (slot for slot, gap in item.gaps.items() if gap.reason != "open")
    return bool(item.stop and item.stop.review) and any(row[slot].state != "overridden" for slot in unsettled)


def _has(state: str) -> Filter:
    return Filter(lambda _, row: any(cell.state == state for cell in row.cells.values()))


ALL = "all items"
FILTERS = {
    ALL: Filter(lambda *_: True),
    "needs review": Filter(_needs_review, ("review",)),
    "waiting for a person": Filter(lambda item, _: bool(item.unanswered), ("asked",)),
    "unfinished": Filter(lambda item, _: item.stop is None, UNFINISHED),
    "contested": _has("contested"),
    "overridden": _has("overridden"),
    "empty cells": _has("empty"),
    "failed calls": Filter(lambda _, row: row.failed_calls > 0),
}


class Found(NamedTuple):
    """What a search has found so far, as a `Listing`."""

    items: list[Listed]
    done: bool

    def size(self) -> int:
        return len(self.items)

    def rank(self, id: str) -> int:
        return bisect_left(self.items, (id, 0))

    def page(self, offset: int, limit: int) -> list[Listed]:
        return self.items[offset : offset + limit]


class ItemSearch:
    """The items that pass a filter, and have some text in their id or in a value, whatever its case."""

    def __init__(self, filter: str, text: str) -> None:
        self._filter, self._text = FILTERS[filter], text.casefold()
        self._context: Context | None = None
        self._position = 0
        self._restart()

    def _restart(self) -> None:
        self._matches: dict[int, str] = {}
        self._passes = ["ids", "rows"] if self._text else ["rows"]  # ids are quick, so they come first
        self._after_id = ""

    def advance(self, log: JobLog, position: int, *, present: bool) -> Found:
        context = Context.at(log, position, self._context)
        low, high = sorted((self._position, position))
        if context is not self._context or high - low > _EVENTS_A_STEP:
            self._restart()
        else:
            self._look_at(log, context, {r.item for r in log.records(after=low, until=high) if r.item > 0}, position)
        self._context, self._position = context, position
        if self._passes:
            self._scan(log, context, position, present=present)
        return Found(sorted((id, number) for number, id in self._matches.items()), not self._passes)

    def _scan(self, log: JobLog, context: Context, position: int, *, present: bool) -> None:
        by_id = self._passes[0] == "ids"
        entries = log.items.entries(self._filter.states if present else (), self._after_id)
        wanted, last_id = set[int](), None
        for number, last_id, _ in islice(entries, _IDS_A_STEP):
            if not self._text or (self._text in last_id.casefold()) == by_id:
                wanted.add(number)
            if len(wanted) == _ITEMS_A_STEP:
                break
        else:
            last_id = last_id if next(entries, None) else None
        self._look_at(log, context, wanted, position)
        self._after_id, self._passes = (last_id, self._passes) if last_id else ("", self._passes[1:])

    def _look_at(self, log: JobLog, context: Context, numbers: set[int], position: int) -> None:
        for number in numbers:
            self._matches.pop(number, None)
            item = log.item(context.header, number, position, proposals=False)
            if item and self._keeps(item, row_of(item, context.halt)):
                self._matches[number] = item.opened.name

    def _keeps(self, item: Item, row: Row) -> bool:
        values = (entry_text(entry) for cell in row.cells.values() for entry in cell.entries)
        return self._filter.keeps(item, row) and (
            self._text in row.item.casefold() or any(self._text in value.casefold() for value in values)
        )


class EventSearch:
    """A query is words: kinds or their first halves (`call`, `value.admitted`), `item:ID`, and text in the body."""

    def __init__(self, query: str) -> None:
        self._kinds: set[str] = set()
        self._item: str | None = None
        self._words: list[str] = []
        for word in _split(query):
            if word.startswith("item:"):
                self._item = word.removeprefix("item:")
            elif kinds := {kind for kind, _ in KINDS if word.rstrip(".") in (kind, kind.partition(".")[0])}:
                self._kinds |= kinds
            else:
                self._words.append(word.casefold())
        self.positions = array("q")
        self.scanned = 0  # the position up to which `positions` is whole

    def advance(self, log: JobLog, position: int) -> int:
        """Scan towards a position, and say how many of the events up to it are known to match."""
        if self.scanned < position:
            number = None if self._item is None else find_item(log, self._item)[0]
            until = position if number else min(position, self.scanned + _EVENTS_A_STEP)
            records = log.records(after=self.scanned, until=until, item=number, kinds=self._kinds)
            self.positions.extend([record.position for record in records if self._is_in(record.body or b"")])
            self.scanned = until
        return bisect_right(self.positions, position)

    def _is_in(self, body: bytes) -> bool:
        return all(word in body.decode(errors="replace").casefold() for word in self._words)


def _split(query: str) -> list[str]:
    words = shlex.shlex(query, posix=True)
    words.whitespace_split, words.quotes, words.commenters, words.escape = True, '"', "", ""
    try:
        return list(words)
    except ValueError:
        raise InputError("a double quote in the filter is not closed") from None
