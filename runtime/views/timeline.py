"""A job as it was at any position: its figures then, and what the event there changed."""

from collections import Counter
from copy import deepcopy
from typing import NamedTuple

from msgspec import Struct

from unitledger.events.codec import KINDS
from unitledger.events.decisions import ResidualFound, RoundOpened
from unitledger.events.job_events import JOB, JobHalted
from unitledger.events.settings import Limits
from unitledger.events.store.job_log import JobLog
from unitledger.events.tally import NANO, UNTALLIED, Tally
from unitledger.runtime.views.entries import LogEntry, entry_of
from unitledger.runtime.views.playhead import Playhead
from unitledger.runtime.views.rounds import RoundsFold, RoundSummary
from unitledger.runtime.views.status import State
from unitledger.runtime.views.table import Cell

_STRIDE = 2000  # events between checkpoints, at first
_MOST_CHECKPOINTS = 128


class Moment(Struct, frozen=True, kw_only=True):
    """Where a field has the name of one in `Status`, it has its meaning."""

    position: int
    state: State
    halt: JobHalted | None
    items: int
    items_done: int
    calls: int
    calls_in_flight: int
    cost_usd: float
    unpriced: tuple[str, ...]
    limits: Limits
    rounds: list[RoundSummary]
    in_flight: Counter[str]
    stops: Counter[str]


class _Folds(NamedTuple):
    tally: Tally
    rounds: RoundsFold


class Timeline:
    """Folds the log once, and keeps checkpoints, so that a step either way costs little."""

    def __init__(self) -> None:
        self._folds = _Folds(Tally(), RoundsFold())
        self._checkpoints = [deepcopy(self._folds)]  # one for each stride
        self._stride = _STRIDE

    def approach(self, log: JobLog, position: int) -> Moment:
        """Fold towards a position by one stride at most. The moment says how far it has come."""
        nearest = self._checkpoints[min(position // self._stride, len(self._checkpoints) - 1)]
        if not nearest.tally.position <= self._folds.tally.position <= position:
            self._folds = deepcopy(nearest)
        tally, rounds = self._folds
        until = min(position, (tally.position // self._stride + 1) * self._stride)
        kinds = {kind for kind, _ in KINDS} - UNTALLIED
        for record in log.records(after=tally.position, until=until, kinds=kinds):
            event = record.event()
            tally.advance(record, event)
            rounds.advance(record, event)
        tally.position = until
        if until == len(self._checkpoints) * self._stride:
            self._checkpoints.append(deepcopy(self._folds))
        if len(self._checkpoints) > _MOST_CHECKPOINTS:
            self._checkpoints, self._stride = self._checkpoints[::2], self._stride * 2
        return _moment(tally, rounds)


def _moment(tally: Tally, rounds: RoundsFold) -> Moment:
    return Moment(
        position=tally.position,
        state=_state_then(tally),
        halt=tally.halt,
        items=tally.items,
        items_done=tally.items_done,
        calls=tally.calls,
        calls_in_flight=tally.calls_in_flight,
        cost_usd=tally.cost_nano_usd / NANO,
        unpriced=tally.spend_leaves_out,
        limits=tally.limits,
        rounds=rounds.rounds,
        in_flight=+rounds.in_flight,
        stops=+rounds.stops,
    )


def _state_then(tally: Tally) -> State:
    if tally.finished:
        return "finished"
    if tally.halt:
        return "halting" if tally.runner else "halted"
    return "running" if tally.epoch else "created"


class Change(NamedTuple):
    before: Cell
    after: Cell


class Step(Struct, frozen=True):
    """An event, and the cells that it changed. The end of a round stands for the whole round."""

    entry: LogEntry
    item: str | None
    changes: dict[str, Change]


def step_at(log: JobLog, playhead: Playhead, position: int) -> Step | None:
    """None if the log has no such event."""
    if (record := next(log.records(after=position - 1, until=position), None)) is None:
        return None
    since = position - 1
    if record.kind == ResidualFound.kind:
        openings = log.records(item=record.item, until=position, kinds=[RoundOpened.kind], newest_first=True)
        since = next(openings, record).position
    changes, context = {}, playhead.context(log, position)
    if record.item > JOB and (old := playhead.row(log, record.item, since, context)):
        before, after = old.cells, (playhead.row(log, record.item, position, context) or old).cells
        changes = {slot: Change(before[slot], cell) for slot, cell in after.items() if cell != before[slot]}
    return Step(entry_of(record), log.items.id(record.item), changes)


def round_end(log: JobLog, position: int, item: str | None, *, forward: bool) -> int | None:
    """The nearest end of a round after or before a position: of this item's if it has one, or else of any."""
    after, until = (position, None) if forward else (0, position - 1)
    for number in (log.items.number(item) if item else None, None):
        ends = log.records(after=after, until=until, item=number, kinds=[ResidualFound.kind], newest_first=not forward)
        if end := next(ends, None):
            return end.position
    return None
