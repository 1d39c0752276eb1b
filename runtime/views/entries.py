"""Events as people and programs read them."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import datetime
from itertools import islice

from msgspec import Struct

from unitledger.events.chain import Record
from unitledger.events.codec import Event
from unitledger.events.store.job_log import JobLog
from unitledger.events.tally import NANO
from unitledger.runtime.views.status import as_time

_STEP = 500
_WAIT_S = 0.05
_GRACE_S = 3.0  # for a runner to take its lock again after the database has restarted


class LogEntry(Struct, frozen=True):
    position: int
    kind: str
    time: datetime
    item: int  # its number: 0 for the job, and below that for a shared document
    input_tokens: int
    output_tokens: int
    cost_usd: float
    hash: str
    body: Event | None  # None if it was erased or withheld


def entry_of(record: Record) -> LogEntry:
    return LogEntry(
        record.position,
        record.kind,
        as_time(record.time_us),
        record.item,
        record.input_tokens,
        record.output_tokens,
        record.cost_nano_usd / NANO,
        record.hash.hex(),
        record.event(),
    )


def new_entries(log: JobLog, after: int, item: int | None, kinds: Collection[str]) -> Iterator[list[LogEntry]]:
    """For followers: each step gives what is new, or nothing after a short wait. It ends when the job has stopped."""
    with closing(log.database.watch(log.id)) as watch:
        orphaned_since = math.inf
        while True:
            tally = log.tally()
            records = list(islice(log.records(after=after, until=tally.position, item=item, kinds=kinds), _STEP))
            yield list(map(entry_of, records))
            if len(records) == _STEP:
                after = records[-1].position
                continue
            after = max(after, tally.position)
            orphaned = tally.runner and not log.database.is_owned(log.uid)
            orphaned_since = min(orphaned_since, time.monotonic()) if orphaned else math.inf
            if (tally.runner is None and (tally.epoch or tally.halt)) or time.monotonic() > orphaned_since + _GRACE_S:
                return
            while not watch.wait(_WAIT_S):
                yield []
