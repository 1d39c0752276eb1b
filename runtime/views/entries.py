"""Events as people and programs read them."""

from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import islice

from msgspec import Struct

from unitledger.events.chain import Record
from unitledger.events.codec import Event
from unitledger.events.store.job_log import JobLog
from unitledger.events.tally import NANO
from unitledger.runtime.views.status import as_time

_STEP = 500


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
    """For followers: each step gives what is new, which may be nothing. It ends when the job has stopped."""
    while True:
        tally = log.tally()
        records = list(islice(log.records(after=after, until=tally.position, item=item, kinds=kinds), _STEP))
        yield list(map(entry_of, records))
        after = records[-1].position if len(records) == _STEP else max(after, tally.position)
        stopped = tally.epoch and not (tally.runner and log.database.is_owned(log.uid))
        if stopped and after >= log.tally().position:
            return
