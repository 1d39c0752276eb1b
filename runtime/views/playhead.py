"""A job at a position that moves. A step on folds only the new events, and a step back reads none again."""

import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager

from unitledger.events.codec import Event
from unitledger.events.fold import evolve, fold
from unitledger.events.header import Header
from unitledger.events.item import Item
from unitledger.events.job_events import JOB, ItemErased, JobHalted
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.views.table import Row, halt_at, row_of

_MOST_ITEMS = 8


def changed(log: JobLog, item: int, one: int, other: int) -> bool:
    """Whether an item has an event between two positions."""
    return one != other and any(log.records(item=item, after=min(one, other), until=max(one, other)))


class Context:
    """What all of a job's rows depend on, read again only when the job has had an event of its own."""

    def __init__(self, log: JobLog, position: int) -> None:
        self._position = position
        self.header: Header = log.header(position)
        self.halt: JobHalted | None = halt_at(log, position)

    @classmethod
    def at(cls, log: JobLog, position: int, known: "Context | None") -> "Context":
        if known is None or changed(log, JOB, known._position, position):
            return cls(log, position)
        known._position = position
        return known


class Track:
    """One item's events as far as they have been read, and the item after some of them."""

    def __init__(self, context: Context, number: int) -> None:
        self.context, self._number = context, number
        self.item: Item | None = None  # None if it is yet to be opened, or erased
        self._row: Row | None = None
        self._positions: list[int] = []
        self._events: list[Event | None] = []
        self._read_to = self._folded = 0

    @property
    def row(self) -> Row | None:
        if self.item and not self._row:
            self._row = row_of(self.item, self.context.halt)
        return self._row

    def move(self, log: JobLog, position: int) -> None:
        for record in log.records(item=self._number, after=self._read_to, until=position):
            self._events.append(record.event())
            self._positions.append(record.position)
        self._read_to = max(self._read_to, position)
        if (count := bisect_right(self._positions, position)) != self._folded:
            if not self._advance(count):
                self.item = fold(self.context.header, self._events[:count])
            self._folded, self._row = count, None

    def _advance(self, count: int) -> bool:
        if self.item is None or count < self._folded:
            return False
        try:
            for event in filter(None, self._events[self._folded : count]):
                evolve(self.item, event)
        except LookupError:  # `fold` says what is wrong
            return False
        return True


class Playhead:
    """Keeps the tracks of the last few items that were looked at. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._context: Context | None = None
        self._tracks: dict[int, Track] = {}  # the latest last
        self._version: object = None

    def context(self, log: JobLog, position: int) -> Context:
        """The same object for as long as what was read with it holds."""
        with self._lock:
            version = log.uid, log.tally().count(ItemErased.kind)  # only an erasure changes the past
            if version != self._version:
                self._version, self._context, self._tracks = version, None, {}
            self._context = Context.at(log, position, self._context)
            return self._context

    @contextmanager
    def track(self, log: JobLog, number: int, position: int, context: Context) -> Iterator[Track]:
        """The track moves again once the block ends, so its item must not be kept."""
        with self._lock:
            track = self._tracks.pop(number, None)
            if track is None or track.context is not context:
                track = Track(context, number)
            track.move(log, position)  # one that fails is not put back
            self._tracks[number] = track
            if len(self._tracks) > _MOST_ITEMS:
                del self._tracks[next(iter(self._tracks))]
            yield track

    def row(self, log: JobLog, number: int, position: int, context: Context) -> Row | None:
        with self.track(log, number, position, context) as track:
            return track.row
