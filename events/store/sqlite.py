"""A log in one SQLite file."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unitledger.errors import InputError, JobBusyError, LogError, LogUnavailableError, UnitledgerError
from unitledger.events.chain import Record
from unitledger.events.store.database import Database, Row
from unitledger.migrations.snapshot import SNAPSHOT

if TYPE_CHECKING:
    from filelock import BaseFileLock

PATIENCE_S = 30.0  # for other connections
_PASSING_FAULTS = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_BLOBS = [slice(1 + Record._fields.index(name), None, len(Record._fields)) for name in ("body", "commitment", "hash")]


class Sqlite(Database):
    body_bytes = "CAST(body AS BLOB)"
    events_by_item = "events INDEXED BY events_by_item"  # or the planner would scan the whole job

    def __init__(self, path: Path) -> None:
        if path.is_dir():
            raise InputError(f"{path} is a folder, and a log is a file: name one, such as {path / 'unitledger.db'}")
        super().__init__()
        self.name, self.path = str(path), path.resolve()
        # On read-only media SQLite cannot make its shared-memory file, and nobody can be writing.
        frozen = path.exists() and not os.access(self.path.parent, os.W_OK) and not self._beside("-wal").exists()
        self._connection = self.connect(self.path.as_uri() + ("?immutable=1" if frozen else ""))

    def connect(self, uri: str) -> sqlite3.Connection:
        try:
            return sqlite3.connect(uri, uri=True, timeout=PATIENCE_S, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise LogError(f"cannot open {self.name}: {error}. Does its folder exist?") from error

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        try:
            with self.lock:
                return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def _explained(self, error: sqlite3.Error) -> UnitledgerError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return self.not_a_log()
        return (LogUnavailableError if code in _PASSING_FAULTS else LogError)(f"{self.name}: {error}")

    def insert_events(self, job: int, records: Sequence[Record]) -> None:
        # Many rows a statement: executemany gives up the GIL at each row, and then waits for the
        # busy event loop to hand it back. Powers of two keep the statements few enough to cache.
        start = 0
        while start < len(records):
            size = min(512, 1 << (len(records) - start).bit_length() - 1)
            self.execute(_insert(size), _parameters(job, records[start : start + size]))
            start += size

    def begin(self, job: int) -> None:
        self.execute("BEGIN IMMEDIATE")

    def has_table(self, name: str) -> bool:
        return bool(self.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def is_current(self) -> bool:
        # SQLite takes a file of one byte for an empty database, and would overwrite it.
        foreign = self.execute("SELECT 1 FROM sqlite_master LIMIT 1") or self.path.stat().st_size == 1
        if foreign and not self.has_table("alembic_version"):
            raise self.not_a_log()
        current = super().is_current()
        self.execute("PRAGMA synchronous = FULL")
        self.execute("PRAGMA secure_delete = ON")
        return current

    def migrate(self) -> None:
        with self._lock_file("schema"):  # two processes cannot both switch on WAL
            self.execute("PRAGMA page_size = 8192")  # less is left unused after a long reply
            self.execute("PRAGMA journal_mode = WAL")
            if self.has_table("alembic_version"):
                super().migrate()
            else:
                self._create_schema()

    def _create_schema(self) -> None:
        try:
            self._connection.executescript(SNAPSHOT.read_text())
        except sqlite3.Error as error:
            raise self._explained(error) from error

    @contextmanager
    def sqlalchemy(self) -> Iterator[Any]:
        from sqlalchemy import StaticPool, create_engine

        engine = create_engine("sqlite://", creator=lambda: self._connection, poolclass=StaticPool)
        with self.lock, engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def own(self, uid: str) -> Iterator[None]:
        try:
            held = self._lock_file(uid).acquire(timeout=0.5)  # long enough to outlast a look by `is_owned`
        except TimeoutError:
            raise JobBusyError("another runner has this job") from None
        with held:
            yield

    def is_owned(self, uid: str) -> bool:
        try:
            with self._lock_file(uid).acquire(timeout=0):
                return False
        except (TimeoutError, PermissionError):  # a reader who may not look takes the log's word
            return True

    def scrub(self) -> None:
        self.execute("VACUUM")
        deadline = time.monotonic() + PATIENCE_S
        while self.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:  # it waits for readers, but not for a checkpoint
            if time.monotonic() > deadline:
                raise LogError(f"a reader of {self.name} keeps its write-ahead log from being emptied")
            time.sleep(0.05)

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def _lock_file(self, name: str) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self._beside(".locks") / name, thread_local=False)

    def _beside(self, suffix: str) -> Path:
        return self.path.with_name(self.path.name + suffix)


@cache
def _insert(rows: int) -> str:
    row = "(?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, CAST(NULLIF(?, 0) AS TEXT), NULLIF(?, 0), ?)"
    # OR FAIL spares SQLite a journal for the statement: an error rolls the whole transaction back anyway.
    return f"INSERT OR FAIL INTO events (job, {', '.join(Record._fields)}) VALUES {', '.join([row] * rows)}"


def _parameters(job: int, records: Sequence[Record]) -> list[Any]:
    """The driver searches for an adapter for each `bytes` and `None`, but binds a `bytearray` or 0 at once."""
    parameters: list[Any] = [job, *chain.from_iterable(records)]
    for column in _BLOBS:
        parameters[column] = [0 if blob is None else bytearray(blob) for blob in parameters[column]]
    return parameters
