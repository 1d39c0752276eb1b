"""One commit to a job: it numbers, salts and chains events, and keeps the caches in step."""

import secrets
import time
from collections.abc import Collection
from typing import TYPE_CHECKING

from unitledger.events.chain import Record, commit_to, link
from unitledger.events.codec import Event, encode
from unitledger.events.facts import CallEnded, Charge
from unitledger.events.job_events import JOB
from unitledger.events.tally import UNTALLIED, Tally

if TYPE_CHECKING:
    from unitledger.events.store.job_log import JobLog

_FREE = Charge()


class Transaction:
    def __init__(self, log: "JobLog", tally: Tally) -> None:
        self.log = log
        self.tally = tally  # up to date after every append
        self.time_us = max(time.time_ns() // 1000, tally.time_us)  # a log's time never runs backwards
        self._records: list[Record] = []

    def append(self, event: Event, item: int = JOB, quotes: Collection[int] = ()) -> None:
        """Add an event of `item`. It is also erased with any other item that it `quotes`."""
        tally, body = self.tally, encode(event)
        charge = event.charge if isinstance(event, CallEnded) else _FREE
        salt, quoted = self._salt(item), ""
        if quotes:
            others = sorted(set(quotes) - {item})
            salt, quoted = salt + b"".join(map(self._salt, others)), ",".join(map(str, others))
        envelope = (
            tally.position + 1,
            event.kind,
            event.version,
            item,
            quoted,
            self.time_us,
            charge.input_tokens,
            charge.output_tokens,
            charge.cost_nano_usd,
        )
        hash = link(tally.head, self.log.uid, envelope, commit_to(salt, body))
        self.put(tuple.__new__(Record, (*envelope, body, None, hash)), event)

    def put(self, record: Record, event: Event | None) -> None:
        """Add a record that is already chained."""
        self._records.append(record)
        self.tally.advance(record, event)
        if record.kind not in UNTALLIED:
            self.log.items.note(record.item, event)

    def flush(self) -> None:
        if self._records:
            self.log.database.insert_events(self.log.id, self._records)
            self.log.save_tally(self.tally)
            self._records = []

    def _salt(self, item: int) -> bytes:
        return self.log.salt(item) or self.log.add_salt(item, secrets.token_bytes(16))
