"""The table a screenful at a time. Only the rows that are asked for are folded, and only when they have changed."""

from typing import NamedTuple, Protocol

from unitledger.errors import LogError, LogUnavailableError
from unitledger.events.header import Header
from unitledger.events.job_events import JOB, JobHalted
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.views.table import Row, halt_at, row_of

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


class Unreadable(NamedTuple):
    """Stands for a row whose events cannot be folded, so that the rest of a damaged log can still be read."""

    item: str
    problem: str


class RowPager:
    def __init__(self) -> None:
        self._context: Context | None = None
        self._rows: dict[Listed, Row | Unreadable] = {}
        self._position = 0

    def rows(self, log: JobLog, items: list[Listed], position: int) -> list[Row | Unreadable]:
        """A row that has not changed since the last call is the same object."""
        if (context := Context.at(log, position, self._context)) is not self._context:
            self._context, self._rows = context, {}
        self._rows = {
            listed: self._rows[listed]
            if listed in self._rows and not changed(log, listed[1], self._position, position)
            else _fold(log, context, listed, position)
            for listed in items
        }
        self._position = position
        return list(self._rows.values())


def _fold(log: JobLog, context: Context, listed: Listed, position: int) -> Row | Unreadable:
    id, number = listed
    try:
        item = log.item(context.header, number, position)
    except LogUnavailableError:
        raise
    except LogError as error:
        return Unreadable(id, str(error))
    return row_of(item, context.halt) if item else Unreadable(id, "the log has no body for this item here")
