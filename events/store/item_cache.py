"""The cache that finds a job's items by id or state without reading their events."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from unitledger.events.codec import Event
from unitledger.events.decisions import GateReached, ItemReopened, ItemStopped
from unitledger.events.facts import CallDispatched, CallReturned, ItemOpened
from unitledger.events.job_events import ItemErased
from unitledger.events.store.database import Database
from unitledger.events.supervision import ApprovalRequested, InboxRead, Mail

# `asked`: it has put a question to a person, which may since have been answered.
ItemState = Literal["open", "asked", "settled", "review"]
UNFINISHED: tuple[ItemState, ...] = ("open", "asked")
_PAGE = 500
_UP_TO = "item + 0 <= ?"  # the sum keeps the planner on the index of ids


class ItemEntry(NamedTuple):
    number: int
    id: str
    state: ItemState


class ItemCache:
    def __init__(self, database: Database, job: int) -> None:
        self._execute, self._job = database.execute, job

    def note(self, item: int, event: Event | None) -> None:
        if isinstance(event, (CallDispatched, CallReturned)):  # spares the commonest every case below
            return
        match event:
            case ItemOpened():
                row = [self._job, item, _key(event.name)]
                self._execute("INSERT INTO item_cache VALUES (?, ?, ?, 'open', 0)", row)
            case ItemStopped():
                self._set(item, "state = ?", "review" if event.review else "settled")
            case ItemReopened():
                self._set(item, "state = ?", "open")
            case ApprovalRequested() | GateReached():
                self._set(item, "state = ?", "asked")
            case Mail():
                self._set(item, "unread_mail = unread_mail + ?", 1)
            case InboxRead():
                self._set(item, "unread_mail = unread_mail - ?", event.count)
            case ItemErased():
                for erased in event.items:
                    self._execute("DELETE FROM item_cache WHERE job = ? AND item = ?", [self._job, erased])

    def _set(self, item: int, change: str, value: object) -> None:
        self._execute(f"UPDATE item_cache SET {change} WHERE job = ? AND item = ?", [value, self._job, item])

    def number(self, id: str) -> int | None:
        rows = self._execute("SELECT item FROM item_cache WHERE job = ? AND id = ?", [self._job, _key(id)])
        return rows[0][0] if rows else None

    def id(self, number: int) -> str | None:
        rows = self._execute("SELECT id FROM item_cache WHERE job = ? AND item = ?", [self._job, number])
        return rows[0][0].decode(errors="surrogatepass") if rows else None

    def entries(self, states: Collection[ItemState] = (), after_id: str = "") -> Iterator[ItemEntry]:
        """In the order of their ids."""
        only = f"AND state IN ({', '.join('?' * len(states))})" if states else ""
        sql = f"SELECT item, id, state FROM item_cache WHERE job = ? AND id > ? {only} ORDER BY id LIMIT {_PAGE}"
        after = _key(after_id)
        while rows := self._execute(sql, [self._job, after, *states]):
            yield from (ItemEntry(item, id.decode(errors="surrogatepass"), state) for item, id, state in rows)
            after = rows[-1][1]

    def last_opened(self, at: int) -> int:
        """The number of the last item that had been opened at a position, or 0."""
        sql = "SELECT item FROM events WHERE job = ? AND position <= ? AND kind = ? ORDER BY position DESC LIMIT 1"
        rows = self._execute(sql, [self._job, at, ItemOpened.kind])
        return rows[0][0] if rows else 0

    def count(self, last: int) -> int:
        """How many items are numbered up to `last`."""
        sql = "SELECT count(*) FROM item_cache WHERE job = ? AND item <= ?"
        return int(self._execute(sql, [self._job, last])[0][0])

    def rank(self, id: str, last: int) -> int:
        """How many of those have an id before this one."""
        sql = f"SELECT count(*) FROM item_cache WHERE job = ? AND id < ? AND {_UP_TO}"
        return int(self._execute(sql, [self._job, _key(id), last])[0][0])

    def page(self, offset: int, limit: int, last: int) -> list[tuple[str, int]]:
        """Some of their ids, in order, each with its number."""
        sql = f"SELECT id, item FROM item_cache WHERE job = ? AND {_UP_TO} ORDER BY id LIMIT ? OFFSET ?"
        rows = self._execute(sql, [self._job, last, limit, offset])
        return [(id.decode(errors="surrogatepass"), item) for id, item in rows]

    def in_states(self, states: Collection[ItemState]) -> list[int]:
        sql = f"SELECT item FROM item_cache WHERE job = ? AND state IN ({', '.join('?' * len(states))})"
        return sorted(item for (item,) in self._execute(sql, [self._job, *states]))

    def with_unread_mail(self) -> list[int]:
        sql = "SELECT item FROM item_cache WHERE job = ? AND unread_mail > 0 ORDER BY item"
        return [item for (item,) in self._execute(sql, [self._job])]

    def clear(self) -> None:
        self._execute("DELETE FROM item_cache WHERE job = ?", [self._job])


def _key(id: str) -> bytes:
    return id.encode(errors="surrogatepass")
