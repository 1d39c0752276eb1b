"""A job's salts as a whole, and the two rows of their table that salt nothing."""

from collections.abc import Iterator

from unitledger.errors import InputError
from unitledger.events.store.job_log import JobLog

WITHHELD = b""  # in place of the salt of an item that a bundle did not disclose
FINGERPRINT_KEY = 2**31 - 1  # the item number of the key for erased ids. The chain does not need it
_PAGE = 1000


def salts(log: JobLog) -> Iterator[tuple[int, bytes]]:
    """Each item's number and salt, in order."""
    sql = f"SELECT item, salt FROM salts WHERE job = ? AND item > ? ORDER BY item LIMIT {_PAGE}"
    after = -(2**31)
    while rows := log.database.execute(sql, [log.id, after]):
        yield from rows
        after = rows[-1][0]


def withheld_items(log: JobLog) -> set[int]:
    """The items and shared documents that were left out of the bundle which this job came from."""
    sql = "SELECT item FROM salts WHERE job = ? AND salt = ?"
    return {item for (item,) in log.database.execute(sql, [log.id, WITHHELD])} if log.imported else set()


def require_whole(log: JobLog) -> None:
    """A runner would take withheld items for unread ones, and withheld documents for empty ones."""
    if withheld_items(log):
        raise InputError(f"{log.name!r} came from a bundle that withholds part of it, so it can be read but not run")
