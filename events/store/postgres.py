"""A log in a Postgres schema."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from unitledger.errors import JobBusyError, LogError, LogUnavailableError
from unitledger.events.chain import Record
from unitledger.events.store.database import Database, Row

_WRITERS = 0x756C6772  # the space of our advisory locks on appends; job 0 stands for the schema


class Postgres(Database):
    body_bytes = "convert_to(body, 'UTF8')"

    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            parts = conninfo_to_dict(url)
        except psycopg.Error:
            raise LogError("the Postgres URL is malformed") from None  # psycopg would quote the password
        self._url, self.name = url, f"postgresql://{parts.get('host', '')}/{parts.get('dbname', '')}"
        with self._errors():
            self._connection = self._connect()

    def _connect(self) -> psycopg.Connection[Row]:
        return psycopg.connect(self._url, autocommit=True, client_encoding="utf8")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            kind = LogUnavailableError if isinstance(error, psycopg.OperationalError) else LogError
            raise kind(f"{self.name}: {error}") from error

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        with self.lock, self._errors():
            cursor = self._connection.execute(sql.replace("?", "%s").encode(), parameters or None)
            return cursor.fetchall() if cursor.description else []

    def insert_events(self, job: int, records: Sequence[Record]) -> None:
        sql = f"COPY events (job, {', '.join(Record._fields)}) FROM STDIN".encode()
        with self._errors(), self._connection.cursor().copy(sql) as copy:
            for record in records:
                copy.write_row((job, *record[:-3], record.body and record.body.decode(), *record[-2:]))

    def begin(self, job: int) -> None:
        self.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
        self.execute("SELECT pg_advisory_xact_lock(?, ?)", [_WRITERS, job])

    def has_table(self, name: str) -> bool:
        return self.execute("SELECT to_regclass(?)", [name])[0][0] is not None

    @contextmanager
    def sqlalchemy(self) -> Iterator[Any]:
        from sqlalchemy import NullPool, create_engine

        engine = create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(self._url), poolclass=NullPool)
        with engine.begin() as connection:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITERS}, 0)")
            yield connection

    @contextmanager
    def own(self, uid: str) -> Iterator[None]:
        with self._errors():
            holder = self._connect()
        try:
            if holder.execute("SELECT pg_try_advisory_lock(%s)", [_key(uid)]).fetchall() != [(True,)]:
                raise JobBusyError("another runner has this job")
            yield
            holder.execute("SELECT pg_advisory_unlock_all()")  # closing would free it a moment too late
        finally:
            holder.close()

    def is_owned(self, uid: str) -> bool:
        held = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = ? AND objid = ? AND objsubid = 1"
        return bool(self.execute(held, divmod(_key(uid), 2**32)))

    def scrub(self) -> None:
        self.execute("VACUUM FULL events, salts, item_cache")

    def close(self) -> None:
        self._connection.close()


def _key(uid: str) -> int:
    return int(uid[:15], 16)
