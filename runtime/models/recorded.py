"""Recorded replies as a model: a JSONL or CSV file with `item` and `text`, and maybe `worker` and `model`."""

import sqlite3
import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path

import anyio
import msgspec

from unitledger.errors import InputError, did_you_mean
from unitledger.events.codec import encode
from unitledger.events.messages import Reply, Usage
from unitledger.events.model_settings import Model
from unitledger.runtime.models.base import CallError, Client, Request
from unitledger.runtime.models.recordings import Seat, name_seats, read_recordings

# A worker need not have answered every item. That casts no vote, and is no failure: asking again cannot help.
_SILENCE = Reply("", Usage(0, 0), reasoning="no reply was recorded for this item and worker")
_decode = msgspec.json.Decoder(Reply).decode


class Archive:
    """A file of replies, indexed in a scratch database so that it need not fit in memory."""

    def __init__(self, path: Path) -> None:
        self._scratch = scratch = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, scratch.close)
        self.has_passages = False
        scratch.execute("CREATE TABLE replies (item, worker, model, reply)")
        scratch.executemany("INSERT INTO replies VALUES (?, ?, ?, ?)", self._rows(path))
        scratch.execute("CREATE INDEX by_item ON replies (item)")
        most = scratch.execute(
            "SELECT worker, model, MAX(n) FROM"
            " (SELECT worker, model, COUNT(*) AS n, MIN(rowid) AS first FROM replies GROUP BY item, worker, model)"
            " GROUP BY worker, model ORDER BY MIN(first)"
        )
        self.seats = name_seats(Seat(worker, model, nth) for worker, model, n in most for nth in range(n))

    def _rows(self, path: Path) -> Iterator[tuple[str, str, str, bytes]]:
        for recording in read_recordings(path):
            self.has_passages |= bool(recording.passages)
            yield recording.item, recording.worker, recording.model, encode(recording.reply)

    def items(self) -> Iterator[str]:
        return (item for (item,) in self._scratch.execute("SELECT item FROM replies GROUP BY item ORDER BY MIN(rowid)"))

    def texts(self) -> Iterator[str]:
        return (_decode(reply).text for (reply,) in self._scratch.execute("SELECT reply FROM replies"))

    def find(self, item: str, worker: str | None, model: str | None, nth: int) -> Reply | None:
        """None stands for any worker, or any model."""
        row = self._scratch.execute(
            "SELECT reply FROM replies WHERE item = ? AND worker = COALESCE(?, worker) AND model = COALESCE(?, model)"
            " ORDER BY rowid LIMIT 1 OFFSET ?",
            (item, worker, model, nth),
        ).fetchone()
        return _decode(row[0]) if row else None


def archive_of(path: Path) -> Archive:
    """A job's models often share one file, which is read once."""
    if not path.is_file():
        raise InputError(f"there is no file of replies at {path}")
    status = path.stat()
    return _archive(path.absolute(), (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _archive(path: Path, _version: tuple[int, int]) -> Archive:
    return Archive(path)


def check(model: Model, folder: Path) -> None:
    path = folder / model.replies
    models = {seat.model for seat in archive_of(path).seats.values()}
    if not models:
        raise InputError(f"{path} holds no replies")
    if model.model and model.model not in models:
        others = did_you_mean(model.model, sorted(models - {""}))
        raise InputError(f"{path} has no reply of the model {model.model!r}. {others}")


@asynccontextmanager
async def connect(model: Model, folder: Path) -> AsyncIterator[Client]:
    yield _RecordedClient(await anyio.to_thread.run_sync(archive_of, folder / model.replies), model.model)


class _RecordedClient:
    """A role that is named after a recorded worker gets that worker's reply. Otherwise worker n gets the nth."""

    def __init__(self, archive: Archive, model: str) -> None:
        self._archive, self._model = archive, model

    async def complete(self, request: Request) -> Reply:
        seat = self._archive.seats.get(request.role)
        if seat and self._model in ("", seat.model):
            return self._archive.find(request.item, seat.worker, seat.model, seat.nth + request.worker) or _SILENCE
        if reply := self._archive.find(request.item, None, self._model or None, request.worker):
            return reply
        raise CallError(_SILENCE.reasoning, "skip")
