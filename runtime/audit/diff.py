"""How two jobs differ: in settings, cells, stops and cost, and at which decision each item parted."""

from collections.abc import Iterator
from heapq import merge
from itertools import groupby, zip_longest
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import msgspec
from msgspec import Struct

from unitledger.events.codec import encode
from unitledger.events.decisions import Decision
from unitledger.events.facts import CallReused, ValueProposed
from unitledger.events.fold import fold
from unitledger.events.item import Item
from unitledger.events.store.job_log import JobLog
from unitledger.events.tally import NANO
from unitledger.runtime.api import Job
from unitledger.runtime.budget import charge_for
from unitledger.runtime.views.table import Cell, Row, row_of

T = TypeVar("T")


class Pair(Struct, Generic[T], frozen=True):
    a: T
    b: T


class Decided(Struct, frozen=True):
    position: int
    kind: str
    body: Decision


class Parting(Struct, frozen=True):
    """An item's first decisions that differ. None on a side that made no more."""

    item: str
    a: Decided | None
    b: Decided | None


class Spend(Struct, frozen=True):
    calls: int
    calls_reused: int
    tokens: int
    cost_usd: float
    full_cost_usd: float  # had it paid for the replies that it reused


class SettingDifference(Struct, frozen=True, tag="setting"):
    key: str
    a: Any
    b: Any


class ItemDifference(Struct, frozen=True, tag="item"):
    item: str
    cells: dict[str, Pair[Cell | None]]  # None for a slot that the job lacks
    stops: Pair[str | None]
    full_cost_usd: Pair[float]
    parting: Parting | None  # None if every decision agrees, as when a person made the difference


class LoneItem(Struct, frozen=True, tag="lone_item"):
    item: str
    only_in: str  # "a" or "b"


class Totals(Struct, frozen=True, tag="totals"):
    items: int  # that both jobs have
    lone_items: int
    cells: int  # that differ
    stops: int
    spend: Pair[Spend]
    first_parting: Parting | None  # the earliest in the first job's log


Difference: TypeAlias = SettingDifference | ItemDifference | LoneItem | Totals


def diff(a: Job, b: Job) -> Iterator[Difference]:
    """Settings, then items by id, and last the totals. One item of each job is in memory at a time."""
    sides = _Side(a.log), _Side(b.log)
    yield from _settings("", *(msgspec.to_builtins(side.header.settings) for side in sides))
    items = lone = cells = stops = 0
    first: Parting | None = None
    for _, group in groupby(merge(sides[0].ids(0), sides[1].ids(1)), key=lambda entry: entry[0]):
        found = {side: story for _, side, number in group if (story := sides[side].story(number))}
        if len(found) < 2:
            lone += len(found)
            yield from (LoneItem(story.row.item, "ab"[side]) for side, story in found.items())
            continue
        items += 1
        if difference := _compare(found[0], found[1]):
            cells += len(difference.cells)
            stops += difference.stops.a != difference.stops.b
            first = min(filter(None, (first, difference.parting)), key=_earliness, default=None)
            yield difference
    yield Totals(items, lone, cells, stops, Pair(sides[0].spend(), sides[1].spend()), first)


def _settings(key: str, a: Any, b: Any) -> Iterator[SettingDifference]:
    if isinstance(a, dict) and isinstance(b, dict):
        for name in a | b:
            yield from _settings(f"{key}.{name}".lstrip("."), a.get(name), b.get(name))
    elif a != b:
        yield SettingDifference(key, a, b)


class _Story(NamedTuple):
    row: Row
    decisions: list[Decided]
    full_cost_nano_usd: int


class _Side:
    def __init__(self, log: JobLog) -> None:
        self._log, self._tally, self.header = log, log.tally(), log.header()
        self._saved_nano_usd = 0

    def ids(self, side: int) -> Iterator[tuple[bytes, int, int]]:
        """As bytes, which is how the log orders them."""
        return ((entry.id.encode(errors="surrogatepass"), side, entry.number) for entry in self._log.items.entries())

    def story(self, number: int) -> _Story | None:
        records = [
            r for r in self._log.records(item=number, until=self._tally.position) if r.kind != ValueProposed.kind
        ]
        events = [record.event() for record in records]
        if (item := fold(self.header, events)) is None:
            return None
        decisions = [
            Decided(r.position, r.kind, e) for r, e in zip(records, events, strict=True) if isinstance(e, Decision)
        ]
        saved = _saved_nano_usd(item)
        self._saved_nano_usd += saved
        return _Story(row_of(item, self._tally.halt), decisions, saved + sum(r.cost_nano_usd for r in records))

    def spend(self) -> Spend:
        tally = self._tally
        tokens, full = tally.input_tokens + tally.output_tokens, tally.cost_nano_usd + self._saved_nano_usd
        return Spend(tally.calls, tally.count(CallReused.kind), tokens, tally.cost_nano_usd / NANO, full / NANO)


def _saved_nano_usd(item: Item) -> int:
    reused = (call.made for work in item.work for call in work.calls if isinstance(call.made, CallReused))
    return sum(charge_for(call.reply.usage, call.price).cost_nano_usd for call in reused if call.reply.usage)


def _compare(a: _Story, b: _Story) -> ItemDifference | None:
    pairs = {slot: Pair(a.row.cells.get(slot), b.row.cells.get(slot)) for slot in a.row.cells | b.row.cells}
    cells = {slot: pair for slot, pair in pairs.items() if _content(pair.a) != _content(pair.b)}
    steps = zip_longest(a.decisions, b.decisions)
    parting = next((Parting(a.row.item, x, y) for x, y in steps if not (x and y and x.body == y.body)), None)
    if not cells and not parting and a.full_cost_nano_usd == b.full_cost_nano_usd:
        return None
    costs = Pair(a.full_cost_nano_usd / NANO, b.full_cost_nano_usd / NANO)
    return ItemDifference(a.row.item, cells, Pair(a.row.stop, b.row.stop), costs, parting)


def _content(cell: Cell | None) -> bytes | None:
    """Scores are left out: under another rule every one differs."""
    return encode((cell.state, cell.reason, [(e.entity, e.value) for e in cell.entries])) if cell else None


def _earliness(parting: Parting) -> tuple[bool, int]:
    decided = parting.a or parting.b
    return parting.a is None, decided.position if decided else 0
