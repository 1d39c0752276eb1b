"""Owning a job, which a runner must, and so must whoever erases from it."""

from collections.abc import Iterator
from contextlib import contextmanager

from unitledger.errors import JobBusyError
from unitledger.events.facts import CallLost
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.transaction import Transaction
from unitledger.runtime.views.status import calls_in_flight


@contextmanager
def own(log: JobLog) -> Iterator[None]:
    try:
        with log.database.own(log.uid):
            yield
    except JobBusyError as error:
        raise JobBusyError(f"{log.name!r}: {error}. Watch it with `unitledger status`, or halt it") from None


def settle_lost_calls(transaction: Transaction) -> None:
    """For whoever has just taken the lock: any call with no outcome died with the runner before."""
    if transaction.tally.calls_in_flight:
        for record, call in list(calls_in_flight(transaction.log)):
            transaction.append(call.ending(CallLost, call.reserved), record.item)
