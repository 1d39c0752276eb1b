"""The store: finds, creates and lists the jobs of one log."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unitledger.errors import InputError, LogError, did_you_mean
from unitledger.events.store.database import Database
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.transaction import Transaction
from unitledger.events.tally import Tally


def is_url(location: str) -> bool:
    return "://" in location


class Store:
    def __init__(self, location: str) -> None:
        """Open a path or a `postgresql://` URL, creating or migrating the log if need be."""
        self.location = location
        self.database = _connect(location)
        try:
            if not self.database.is_current():
                self.database.migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.database.close()

    def jobs(self) -> list[JobLog]:
        rows = self.database.execute("SELECT id, uid, name, imported FROM jobs ORDER BY id")
        return [JobLog(self.database, *row) for row in rows]

    def find(self, name: str) -> JobLog | None:
        if not name.isprintable():
            return None
        rows = self.database.execute("SELECT id, uid, name, imported FROM jobs WHERE name = ?", [name])
        return JobLog(self.database, *rows[0]) if rows else None

    def job(self, name: str) -> JobLog:
        if log := self.find(name):
            return log
        names = [log.name for log in self.jobs()]
        raise InputError(f"{self.database.name} has no job named {name!r}. {did_you_mean(name, names)}")

    @contextmanager
    def create(self, name: str, *, uid: str = "", numbered: bool = False) -> Iterator[Transaction]:
        """Add a job, whole with its first events or not at all.

        Only an imported job brings its own `uid`. If `numbered`, a taken name gets a number.
        """
        if not name.strip() or not name.isprintable() or len(name) > 200:
            raise InputError(f"{name!r} cannot name a job: use 1 to 200 printable characters")
        with self.database.transaction(0):
            stem, number = name, 1
            while self.find(name):
                if not numbered:
                    raise InputError(f"there is already a job named {name!r}: resume it, or choose another name")
                number += 1
                name = f"{stem}-{number}"
            row = [uid or secrets.token_hex(16), name, bool(uid)]
            self.database.execute("INSERT INTO jobs (uid, name, imported) VALUES (?, ?, ?)", row)
            transaction = Transaction(self.job(name), Tally())
            yield transaction
            transaction.flush()

    def rebuild_caches(self) -> None:
        """Make the cache tables again from the events, even if they were dropped."""
        from sqlmodel import SQLModel

        from unitledger.events.store import tables

        caches = [SQLModel.metadata.tables[str(t.__tablename__)] for t in (tables.TallyCacheRow, tables.ItemCacheRow)]
        with self.database.sqlalchemy() as connection:
            SQLModel.metadata.create_all(connection, caches)
        for log in self.jobs():
            log.rebuild_caches()


def _connect(location: str) -> Database:
    if not is_url(location):
        from unitledger.events.store.sqlite import Sqlite

        return Sqlite(Path(location).expanduser())
    if not location.startswith(("postgresql://", "postgres://")):
        raise InputError("a log is a file's path or a postgresql:// URL")
    try:
        from unitledger.events.store.postgres import Postgres
    except ImportError as error:
        raise LogError('Postgres needs an extra. In unitledger\'s folder: pip install ".[postgres]"') from error
    return Postgres(location)
