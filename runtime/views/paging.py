"""The table a screenful at a time. Only the rows that are asked for are folded, and only when they have changed."""

from typing import NamedTuple, Protocol

from unitledger.errors import LogError, LogUnavailableError
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.views.playhead import Context, Playhead, changed
from unitledger.runtime.views.table import Row

Listed = tuple[str, int]  # an item's id and number


class Listing(Protocol):
    """Some of a job's items, in the order of their ids."""

    def size(self) -> int: ...

    def rank(self, id: str) -> int:
        """The index that this id has, or would have."""

    def page(self, offset: int, limit: int) -> list[Listed]: ...


class AllItems:
    """Those that had been opened at a position."""

    def __init__(self, log: JobLog, position: int) -> None:
        self._items, self._last = log.items, log.items.last_opened(position)

    def size(self) -> int:
        return self._items.count(self._last)

    def rank(self, id: str) -> int:
        return self._items.rank(id, self._last)

    def page(self, offset: int, limit: int) -> list[Listed]:
        return self._items.page(offset, limit, self._last)


class Unreadable(NamedTuple):
    """Stands for a row whose events cannot be folded, so that the rest of a damaged log can still be read."""

    item: str
    problem: str


class RowPager:
    def __init__(self, playhead: Playhead) -> None:
        self._playhead = playhead
        self._context: Context | None = None
        self._rows: dict[Listed, Row | Unreadable] = {}
        self._position = 0

    def rows(self, log: JobLog, items: list[Listed], position: int) -> list[Row | Unreadable]:
        """A row that has not changed since the last call is the same object."""
        if (context := self._playhead.context(log, position)) is not self._context:
            self._context, self._rows = context, {}
        self._rows = {
            listed: self._rows[listed]
            if listed in self._rows and not changed(log, listed[1], self._position, position)
            else self._fold(log, context, listed, position)
            for listed in items
        }
        self._position = position
        return list(self._rows.values())

    def _fold(self, log: JobLog, context: Context, listed: Listed, position: int) -> Row | Unreadable:
        id, number = listed
        try:
            row = self._playhead.row(log, number, position, context)
        except LogUnavailableError:
            raise
        except LogError as error:
            return Unreadable(id, str(error))
        return row or Unreadable(id, "the log has no body for this item here")
