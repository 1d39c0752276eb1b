"""A log in a Postgres schema. A connection that drops is made again, with its locks and its listening."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from unitledger.errors import JobBusyError, LogError, LogUnavailableError
from unitledger.events.chain import Record
from unitledger.events.store.database import Database, Row, Watch

PATIENCE_S = 60.0  # how long a statement outside a transaction waits for the server to come back
_LOOK_ANYWAY_S = 1.0  # a notification can be lost with its connection
_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 15, "keepalives_interval": 5}
_WRITERS = 0x756C6772  # the space of our advisory locks on appends; job 0 stands for the schema
# Until a young table is analysed, the planner would sort all of a job's events again for each page of them.
# With sorting off, one that cannot be avoided looks dear enough to compile, so that is off too.
_PLANNING = "SET enable_sort = off; SET jit = off"
_TYPES = "int8", "text", "int4", "int4", "text", "int8", "int8", "int8", "int8", "bytea", "bytea", "bytea"
# Arrays, not COPY: no timeout ends a COPY whose client has frozen, and it would keep the job's lock.
_INSERT = f"""
    WITH added AS (
        INSERT INTO events (job, {", ".join(Record._fields)})
        SELECT %s, {", ".join("convert_from(body, 'UTF8')" if name == "body" else name for name in Record._fields)}
        FROM unnest({", ".join(f"%b::{kind}[]" for kind in _TYPES)}) AS batch ({", ".join(Record._fields)})
    ) SELECT pg_notify(%s, '')
"""


class Postgres(Database):
    body_bytes = "convert_to(body, 'UTF8')"

    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            parts = conninfo_to_dict(url)
        except psycopg.Error:
            raise LogError("the Postgres URL is malformed") from None  # psycopg would quote the password
        self._url, self.name = url, f"postgresql://{parts.get('host', '')}/{parts.get('dbname', '')}"
        self._options: dict[str, Any] = {key: value for key, value in _DEFAULTS.items() if key not in parts}
        self._owned: set[str] = set()
        self._session = [_PLANNING]
        self._in_transaction = self._closed = False
        with self._errors():
            self._reconnect()

    def connect(self) -> psycopg.Connection[Row]:
        return psycopg.connect(self._url, autocommit=True, client_encoding="utf8", **self._options)

    def _reconnect(self) -> None:
        self._connection = self.connect()
        for statement in self._session:
            self._connection.execute(statement.encode())
        for uid in self._owned:  # if another runner got it first, the epoch stops this one
            self._connection.execute("SELECT pg_try_advisory_lock(%s)", [_key(uid)])

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            passing = isinstance(error, psycopg.OperationalError | psycopg.errors.IdleInTransactionSessionTimeout)
            raise (LogUnavailableError if passing else LogError)(f"{self.name}: {error}") from error

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        deadline = time.monotonic() + PATIENCE_S
        with self.lock, self._errors():
            while True:
                may_retry = not (self._in_transaction or self._closed)
                try:
                    if may_retry and self._connection.closed:
                        self._reconnect()
                    cursor = self._connection.execute(sql.replace("?", "%s").encode(), parameters or None, binary=True)
                    return cursor.fetchall() if cursor.description else []
                except psycopg.OperationalError:
                    if not (may_retry and self._connection.closed) or time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)

    def insert_events(self, job: int, records: Sequence[Record]) -> None:
        self.execute(_INSERT, [job, *map(list, zip(*records, strict=True)), _channel(job)])

    def begin(self, job: int) -> None:
        self.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
        self._in_transaction = True
        self.execute("SELECT pg_advisory_xact_lock(?, ?)", [_WRITERS, job])

    def end(self, *, commit: bool) -> None:
        try:
            if self._in_transaction:
                super().end(commit=commit)
        finally:
            self._in_transaction = False

    def limit_idling(self, seconds: float) -> None:
        """Have the server end this connection if it freezes in a transaction, so that others can write."""
        statement = f"SET idle_in_transaction_session_timeout = {round(seconds * 1000)}"
        self._session.append(statement)
        self.execute(statement)

    def watch(self, job: int) -> Watch:
        return _Listener(self, job)

    def has_table(self, name: str) -> bool:
        return bool(self.execute("SELECT to_regclass(?) IS NOT NULL", [name])[0][0])

    @contextmanager
    def sqlalchemy(self) -> Iterator[Any]:
        from sqlalchemy import NullPool, create_engine
        from sqlalchemy.exc import DBAPIError

        engine = create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(self._url), poolclass=NullPool)
        try:
            with engine.begin() as connection:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITERS}, 0)")
                yield connection
        except DBAPIError as error:
            raise LogError(f"{self.name}: only the log's owner can set it up or migrate it: {error.orig}") from error

    @contextmanager
    def own(self, uid: str) -> Iterator[None]:
        with self.lock:
            if uid in self._owned or not self.execute("SELECT pg_try_advisory_lock(?)", [_key(uid)])[0][0]:
                raise JobBusyError("another runner has this job")
            self._owned.add(uid)
        try:
            yield
        finally:
            with self.lock, suppress(psycopg.OperationalError):  # then the lock went with the connection
                self._owned.remove(uid)
                self._connection.execute("SELECT pg_advisory_unlock(%s)", [_key(uid)])

    def is_owned(self, uid: str) -> bool:
        held = """
            SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = database AND datname = current_database()
            WHERE locktype = 'advisory' AND classid = ? AND objid = ? AND objsubid = 1
        """
        return bool(self.execute(held, divmod(_key(uid), 2**32)))

    def scrub(self) -> None:
        self.execute("VACUUM (FULL, ANALYZE) events, salts, item_cache")  # statistics hold samples of rows

    def close(self) -> None:
        self._closed = True
        self._connection.close()


class _Listener(Watch):
    def __init__(self, database: Postgres, job: int) -> None:
        self._database, self._job = database, job
        self._connection: psycopg.Connection[Row] | None = None
        self._looked = 0.0

    def wait(self, seconds: float) -> bool:
        try:
            changed = self._hear(seconds)
        except psycopg.OperationalError:
            self.close()
            changed = super().wait(seconds)
        if changed := changed or time.monotonic() > self._looked + _LOOK_ANYWAY_S:
            self._looked = time.monotonic()
        return changed

    def _hear(self, seconds: float) -> bool:
        if self._connection is None:
            self._connection = self._database.connect()
            self._connection.execute(f"LISTEN {_channel(self._job)}".encode())
            return True  # anything may have been written while nobody listened
        return bool(list(self._connection.notifies(timeout=seconds, stop_after=1)))

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _key(uid: str) -> int:
    return int(uid[:15], 16)


def _channel(job: int) -> str:
    return f"unitledger_{job}"
