"""What the store needs of a database, and the check that it holds a log that we can read."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from unitledger import migrations
from unitledger.errors import InputError, LogError
from unitledger.events.chain import Record

Row = tuple[Any, ...]


class Watch:
    """Tells a follower when to look at a job again. With no notifications to go by, that is every time."""

    def wait(self, seconds: float) -> bool:
        if seconds:
            time.sleep(seconds)
        return True

    def close(self) -> None:
        pass


class Database(ABC):
    """One connection, which threads take turns to use. SQL is written with `?` for parameters."""

    name: str  # for messages, so without a password
    body_bytes: str  # the SQL for an event's body as the bytes that were hashed
    events_by_item = "events"  # the table, in a query for one item

    def __init__(self) -> None:
        self.lock = threading.RLock()

    @abstractmethod
    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]: ...

    @abstractmethod
    def insert_events(self, job: int, records: Sequence[Record]) -> None: ...

    @abstractmethod
    def begin(self, job: int) -> None:
        """Start a transaction, after every other writer to this job has ended its own."""

    @abstractmethod
    def own(self, uid: str) -> AbstractContextManager[None]:
        """Hold a job's lock, which dies with its holder. Raises JobBusyError."""

    @abstractmethod
    def is_owned(self, uid: str) -> bool: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def sqlalchemy(self) -> AbstractContextManager[Any]:
        """A SQLAlchemy connection in a transaction that excludes others like it, to change the schema."""

    @abstractmethod
    def scrub(self) -> None:
        """After an erasure, remove the old rows from the database's own files, as far as it allows."""

    @abstractmethod
    def close(self) -> None: ...

    def end(self, *, commit: bool) -> None:
        self.execute("COMMIT" if commit else "ROLLBACK")

    def watch(self, job: int) -> Watch:
        return Watch()

    @contextmanager
    def transaction(self, job: int) -> Iterator[None]:
        with self.lock:
            try:
                self.begin(job)
                yield
                self.end(commit=True)
            except BaseException:
                with suppress(LogError):  # the database may have rolled back already
                    self.end(commit=False)
                raise

    def is_current(self) -> bool:
        """Tell a current log from an older or empty one, and refuse anything else."""
        if not self.has_table("alembic_version"):
            if self.has_table("events") or self.has_table("jobs"):
                raise self.not_a_log()
            return False
        revision = next((row[0] for row in self.execute("SELECT version_num FROM alembic_version")), "")
        if revision in migrations.REVISIONS:
            return revision == migrations.REVISIONS[-1]
        if self.has_table("salts"):
            raise InputError(f"{self.name} was written by a newer unitledger (format {revision}): upgrade it")
        raise self.not_a_log()

    def migrate(self) -> None:
        with self.sqlalchemy() as connection:
            migrations.upgrade(connection)

    def not_a_log(self) -> InputError:
        return InputError(f"{self.name} is not a unitledger log, and was left as it is")
