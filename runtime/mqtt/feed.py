"""Reading one job for a bridge: the events that the broker lacks, and a status when one is due."""

import math
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from unitledger.events.chain import Record
from unitledger.events.codec import encode
from unitledger.events.job_events import JOB
from unitledger.events.store.database import Watch
from unitledger.runtime.api import Job
from unitledger.runtime.mqtt.memory import Cursor
from unitledger.runtime.mqtt.messages import EventMessage, StatusMessage
from unitledger.runtime.notices import warn

BATCH = 500  # events between two saves of the cursor, so the most that a crash repeats
REFRESH_S = 20.0
VALID_S = 60.0


class News(NamedTuple):
    status: bytes | None
    events: list[bytes]
    cursor: Cursor  # once those events are acknowledged


class Feed:
    """It lasts as long as one connection, so it starts from the saved cursor and with a status."""

    def __init__(self, job: Job, cursor: Cursor, presence_topic: str, most_bytes: int, *, bodies: bool) -> None:
        self.job, self._presence_topic, self._most_bytes, self._bodies = job, presence_topic, most_bytes, bodies
        self.behind = True
        self._cursor = self._checked(cursor)
        self._watch: Watch | None = None  # only while a runner works: on Postgres each takes a connection
        self._told: tuple[int, str] = 0, ""
        self._told_at = -math.inf

    def _checked(self, cursor: Cursor) -> Cursor:
        last = self.job.log.records(after=cursor.position - 1, until=cursor.position)
        if cursor.position and [record.hash.hex() for record in last] != [cursor.hash]:
            warn("the log no longer holds what was published, so the job is published again", job=self.job.name)
            return Cursor()
        return cursor

    def stirred(self) -> bool:
        return self.behind or (self._watch is not None and self._watch.wait(0))

    def read(self, *, thorough: bool) -> News:
        """Only a thorough look, or an event about the whole job, is worth the cost of a status."""
        log, after = self.job.log, self._cursor.position
        end = log.tally().position
        records = list(log.records(after=after, until=min(end, after + BATCH))) if end > after else []
        self.behind = end > after + BATCH
        if records:
            self._cursor = Cursor(records[-1].position, records[-1].hash.hex())
        due = thorough or any(record.item == JOB for record in records)
        return News(self._status(end) if due else None, list(map(self._payload, records)), self._cursor)

    def _payload(self, record: Record) -> bytes:
        message = EventMessage.of(self.job.log, record, bodies=self._bodies)
        payload = encode(message)
        if self._bodies and len(payload) > self._most_bytes:  # the broker would hang up on it for ever
            return encode(replace(message, body=UNSET, body_too_large=True))
        return payload

    def _status(self, position: int) -> bytes | None:
        fresh = time.monotonic() < self._told_at + REFRESH_S
        if fresh and position == self._told[0] and not self._watch:  # a runner's death leaves no event
            return None
        status = self.job.status()
        if not status.has_runner:
            self.close()
        elif not self._watch:
            self._watch = self.job.log.database.watch(self.job.log.id)
        if fresh and (status.position, status.state) == self._told:
            return None
        self._told, self._told_at = (status.position, status.state), time.monotonic()
        valid_until = datetime.now(UTC) + timedelta(seconds=VALID_S)
        message = StatusMessage.of(self.job.log.uid, status, self._presence_topic, valid_until, bodies=self._bodies)
        payload = encode(message)
        return payload if len(payload) <= self._most_bytes else encode(replace(message, body=UNSET))

    def close(self) -> None:
        if self._watch:
            self._watch.close()
        self._watch = None
