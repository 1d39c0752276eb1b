"""The private database through which a bundle is read."""

from typing import Any

from unitledger.errors import InputError
from unitledger.events.store.database import Database
from unitledger.events.store.sqlite import Sqlite


class Scratch(Sqlite):
    """SQLite keeps it in a temporary file with no name, so that not even a crash leaves it behind."""

    def __init__(self, source: str) -> None:
        Database.__init__(self)
        self.name, self._filled = source, False
        self._connection = self.connect("")
        self._create_schema()

    def freeze(self) -> None:
        self._filled = True
        self.execute("PRAGMA query_only = ON")

    def _refusal(self) -> InputError:
        return InputError(f"{self.name} is a bundle, which cannot be changed: `unitledger import` it into a log first")

    def begin(self, job: int) -> None:
        if self._filled:
            raise self._refusal()
        super().begin(job)

    def sqlalchemy(self) -> Any:
        if self._filled:
            raise self._refusal()
        return super().sqlalchemy()

    def own(self, uid: str) -> Any:
        raise self._refusal()

    def is_owned(self, uid: str) -> bool:
        return False

    def scrub(self) -> None:
        raise self._refusal()
