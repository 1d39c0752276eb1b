"""The store: finds, creates and lists the jobs of one log."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unitledger.errors import InputError, did_you_mean, missing_extra
from unitledger.events.store.database import Database
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.transaction import Transaction
from unitledger.events.tally import Tally

_PATH = re.compile(r"^\.?[/\\]|(^|[/\\])\.\.([/\\]|$)")


def is_url(location: str) -> bool:
    return "://" in location


class Store:
    def __init__(self, location: str) -> None:
        """Open a path or a `postgresql://` URL, creating or migrating the log if need be.

        A bundle opens as a read-only log of one job, but only if all of it verifies.
        """
        self.location = location
        self.database = _connect(location)
        try:
            if not self.database.is_current():
                self.database.migrate()
        except BaseException as error:
            self.close()
            if not (isinstance(error, InputError) and self._open_bundle(Path(location).expanduser())):
                raise

    def _open_bundle(self, path: Path) -> bool:
        from unitledger.events.store.bundle_format import is_bundle
        from unitledger.events.store.bundle_reader import BundleReader
        from unitledger.events.store.scratch import Scratch

        if not is_bundle(path):
            return False
        with path.open("rb") as file:
            reader = BundleReader(file, str(path))
            self.database = scratch = Scratch(str(path))
            try:
                with self.create(reader.manifest.name, uid=reader.manifest.uid) as transaction:
                    reader.load(transaction)
            except BaseException:
                self.close()
                raise
        scratch.freeze()
        return True

    def close(self) -> None:
        self.database.close()

    def jobs(self) -> list[JobLog]:
        return jobs_in(self.database)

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
        if not name.strip() or not name.isprintable() or len(name) > 200 or _PATH.search(name):
            raise InputError(f"{name[:201]!r} cannot name a job: use 1 to 200 printable characters, and no path")
        with self.database.transaction(0):
            if uid and (same := self.database.execute("SELECT name FROM jobs WHERE uid = ?", [uid])):
                raise InputError(f"{self.database.name} already holds this very job, as {same[0][0]!r}")
            stem, number = name, 1
            while self.find(name):
                if not numbered:
                    advice = "give another with --name" if uid else "resume it, or choose another name"
                    raise InputError(f"there is already a job named {name!r}: {advice}")
                number += 1
                name = f"{stem}-{number}"
            row = [uid or secrets.token_hex(16), name, bool(uid)]
            self.database.execute("INSERT INTO jobs (uid, name, imported) VALUES (?, ?, ?)", row)
            transaction = Transaction(self.job(name), Tally())
            yield transaction
            transaction.flush()

    def delete(self, log: JobLog) -> None:
        """Remove a job whole. A trigger takes its events, salts and caches with it."""
        with self.database.transaction(log.id):
            self.database.execute("DELETE FROM jobs WHERE id = ?", [log.id])

    def rebuild_caches(self) -> None:
        """Make the cache tables again from the events, even if they were dropped."""
        from sqlmodel import SQLModel

        from unitledger.events.store import tables

        caches = [SQLModel.metadata.tables[str(t.__tablename__)] for t in (tables.TallyCacheRow, tables.ItemCacheRow)]
        with self.database.sqlalchemy() as connection:
            SQLModel.metadata.create_all(connection, caches)
        for log in self.jobs():
            log.rebuild_caches()


def jobs_in(database: Database) -> list[JobLog]:
    return [JobLog(database, *row) for row in database.execute("SELECT id, uid, name, imported FROM jobs ORDER BY id")]


def _connect(location: str) -> Database:
    if not is_url(location):
        from unitledger.events.store.sqlite import Sqlite

        return Sqlite(Path(location).expanduser())
    if not location.startswith(("postgresql://", "postgres://")):
        raise InputError("a log is a file's path or a postgresql:// URL")
    try:
        from unitledger.events.store.postgres import Postgres
    except ImportError as error:
        raise missing_extra("Postgres", "postgres") from error
    return Postgres(location)
