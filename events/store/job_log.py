"""One job's events: reading them by position, item or kind, and appending to them."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain

from unitledger.errors import LogError
from unitledger.events.chain import Record
from unitledger.events.codec import Event, decode, decode_as, encode
from unitledger.events.facts import ValueProposed
from unitledger.events.fold import fold
from unitledger.events.header import Header
from unitledger.events.item import Item
from unitledger.events.job_events import JOB
from unitledger.events.store.database import Database, Row
from unitledger.events.store.item_cache import ItemCache
from unitledger.events.store.transaction import Transaction
from unitledger.events.tally import Tally, tallied_event

END = 2**62
_PAGE = 1000
_MOST_SALTS = 4096  # kept in memory
_as_record = partial(tuple.__new__, Record)


class JobLog:
    def __init__(self, database: Database, id: int, uid: str, name: str, imported: bool) -> None:
        self.database, self.id, self.uid, self.name, self.imported = database, id, uid, name, bool(imported)
        self.items = ItemCache(database, id)
        self._salts: dict[int, bytes] = {}
        self._written_head = b""

    def records(
        self,
        *,
        after: int = 0,
        until: int | None = None,
        item: int | None = None,
        kinds: Collection[str] = (),
        newest_first: bool = False,
    ) -> Iterator[Record]:
        only = f"AND kind IN ({', '.join('?' * len(kinds))})" if kinds else ""
        pages = self._pages(Record._fields, after, until, item, only, kinds, newest_first=newest_first)
        return map(_as_record, chain.from_iterable(pages))

    def _pages(
        self,
        fields: Iterable[str],
        after: int,
        until: int | None,
        item: int | None,
        condition: str,
        parameters: Collection[object],
        *,
        newest_first: bool = False,
    ) -> Iterator[list[Row]]:
        """A page at a time, so that no reader holds the database or much memory. `position` is the first field."""
        columns = ", ".join(self.database.body_bytes if name == "body" else name for name in fields)
        source, where = "events", f"job = ? AND position > ? AND position <= ? {condition}"
        if item is not None:
            source, where, parameters = self.database.events_by_item, f"{where} AND item = ?", [*parameters, item]
        order = "position DESC" if newest_first else "position"
        sql = f"SELECT {columns} FROM {source} WHERE {where} ORDER BY {order} LIMIT {_PAGE}"
        until = END if until is None else until
        while True:
            yield (rows := self.database.execute(sql, [self.id, after, until, *parameters]))
            if len(rows) < _PAGE:
                return
            after, until = (after, rows[-1][0] - 1) if newest_first else (rows[-1][0], until)

    def header(self, at: int | None = None) -> Header:
        shared = self.database.execute(
            "SELECT item FROM salts WHERE job = ? AND item < 0 ORDER BY item DESC", [self.id]
        )
        own = self.records(item=JOB, until=at, kinds=("job.started", "job.amended", "variant.defined"))
        corpus = (record for (number,) in shared for record in self.records(item=number))
        return Header.of((record.item, record.event()) for record in chain(own, corpus))

    def item(self, header: Header, number: int, at: int | None = None, *, proposals: bool = True) -> Item | None:
        """Without `proposals`, which are most of a log, it has its table but can neither explain nor decide."""
        only = "" if proposals else f"AND kind <> '{ValueProposed.kind}'"
        rows = chain.from_iterable(self._pages(("position", "kind", "version", "body"), 0, at, number, only, ()))
        return fold(header, (None if body is None else decode(kind, version, body) for _, kind, version, body in rows))

    def tally(self) -> Tally:
        rows = self.database.execute("SELECT tally FROM tally_cache WHERE job = ?", [self.id])
        if not rows:
            raise LogError(f"job {self.name!r} was deleted, or its cache was: run `unitledger reindex`")
        return decode_as(Tally, rows[0][0])

    def spend(self, until: int) -> tuple[int, ...]:
        """Calls, input tokens, output tokens and cost, added up from the envelopes."""
        calls = "count(*) FILTER (WHERE kind = 'call.dispatched')"
        sums = f"{calls}, sum(input_tokens), sum(output_tokens), sum(cost_nano_usd)"
        (row,) = self.database.execute(f"SELECT {sums} FROM events WHERE job = ? AND position <= ?", [self.id, until])
        return tuple(int(total or 0) for total in row)

    def cost_by_item(self, until: int) -> dict[int, int]:
        """In nano-dollars, from the envelopes, for the items that cost anything."""
        sql = "SELECT item, sum(cost_nano_usd) FROM events WHERE job = ? AND position <= ? GROUP BY item"
        return {item: int(cost) for item, cost in self.database.execute(sql, [self.id, until]) if cost}

    def save_tally(self, tally: Tally) -> None:
        self.database.execute(
            "INSERT INTO tally_cache VALUES (?, ?) ON CONFLICT (job) DO UPDATE SET tally = excluded.tally",
            [self.id, encode(tally).decode()],
        )

    def salt(self, item: int) -> bytes | None:
        if item not in self._salts:
            rows = self.database.execute("SELECT salt FROM salts WHERE job = ? AND item = ?", [self.id, item])
            return self._remember(item, rows[0][0]) if rows else None
        return self._salts[item]

    def add_salt(self, item: int, salt: bytes) -> bytes:
        self.database.execute("INSERT INTO salts VALUES (?, ?, ?)", [self.id, item, salt])
        return self._remember(item, salt)

    def forget_salts(self) -> None:
        self._salts.clear()

    def _remember(self, item: int, salt: bytes) -> bytes:
        if len(self._salts) >= _MOST_SALTS:
            self._salts.clear()
        self._salts[item] = salt
        return salt

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Append events as one durable commit. No other writer comes between the tally and them."""
        try:
            with self.database.transaction(self.id):
                tally = self.tally()
                if tally.head != self._written_head:
                    self._check_head(tally)
                transaction = Transaction(self, tally)
                yield transaction
                transaction.flush()
                self._written_head = tally.head
        except BaseException:
            self.forget_salts()  # some may have been rolled back
            raise

    def append(self, event: Event, item: int = JOB) -> None:
        with self.transaction() as transaction:
            transaction.append(event, item)

    def _check_head(self, tally: Tally) -> None:
        last = self.database.execute("SELECT hash FROM events WHERE job = ? ORDER BY position DESC LIMIT 1", [self.id])
        if last != [(tally.head,)]:
            raise LogError(f"the events of {self.name!r} were changed from outside: run `unitledger verify`")
        self.forget_salts()  # the other writer may have erased some

    def rebuild_caches(self) -> None:
        with self.database.transaction(self.id):
            tally = Tally()
            self.items.clear()
            for record in self.records():
                event = tallied_event(record)
                tally.advance(record, event)
                self.items.note(record.item, event)
            self.save_tally(tally)
