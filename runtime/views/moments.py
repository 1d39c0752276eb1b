"""A moment in a log, named by its position or by a time."""

from bisect import bisect_right
from datetime import UTC, datetime, timedelta

from unitledger.errors import InputError
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.views.status import as_time

_EPOCH = datetime.fromtimestamp(0, UTC)


def position_at(log: JobLog, at: int | datetime | str) -> int:
    """The last event by then. Text is a position or an ISO time. A time with no zone is in UTC, as `log` prints it."""
    tally, moment = log.tally(), _parse(at) if isinstance(at, str) else at
    if isinstance(moment, int):
        if not 1 <= moment <= tally.position:
            raise InputError(f"{log.name!r} has no position {moment}: its events are 1 to {tally.position}")
        return moment
    time_us = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    if time_us < tally.started_us:
        raise InputError(f"{log.name!r} had not started by then. It did at {as_time(tally.started_us).isoformat()}")

    def time_of(position: int) -> int:  # which never decreases along a log
        return next(log.records(after=position - 1, until=position)).time_us

    return bisect_right(range(1, tally.position + 1), time_us, key=time_of)


def _parse(text: str) -> int | datetime:
    try:
        return int(text) if text.strip().isdecimal() else datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{text!r} is neither a position nor a time such as 2025-03-01T14:30:00+01:00") from None
