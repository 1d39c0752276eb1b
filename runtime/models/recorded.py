"""Recorded replies as a model: a JSONL or CSV file with `item` and `text`, and maybe `worker` and `model`."""

import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Annotated

import anyio
import msgspec

from unitledger.errors import InputError
from unitledger.events.codec import encode
from unitledger.events.messages import Reply, Usage
from unitledger.events.model_settings import Model
from unitledger.events.prompt import as_text
from unitledger.operators.slots import Json
from unitledger.runtime.inputs import read_records
from unitledger.runtime.inputs.entries import item_id
from unitledger.runtime.models.base import CallError, Client, Request

_Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**9)]


class Recording(msgspec.Struct, frozen=True, kw_only=True):
    item: str = ""
    worker: str = ""
    model: str = ""
    text: str
    cut_off: bool = False
    input_tokens: _Tokens | None = None
    output_tokens: _Tokens | None = None

    @classmethod
    def of(cls, record: dict[str, Json]) -> "Recording":
        """Raises ValidationError."""
        keys = {str(key).strip().lower(): value for key, value in record.items()}
        names = {key: item_id(keys[key]) for key in ("item", "worker", "model") if keys.get(key) not in (None, "")}
        text = {"text": as_text(keys["text"] if keys["text"] is not None else "")} if "text" in keys else {}
        given = {key: value for key, value in keys.items() if value not in (None, "")}
        return msgspec.convert(given | names | text, cls, strict=False)

    @property
    def reply(self) -> Reply:
        known = self.input_tokens is not None or self.output_tokens is not None
        usage = Usage(self.input_tokens or 0, self.output_tokens or 0) if known else None
        return Reply(self.text, usage, cut_off=self.cut_off, model=self.model)


def read_recordings(path: Path) -> Iterator[Recording]:
    for line, record in read_records(path):
        try:
            recording = Recording.of(record)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        if not recording.item:
            raise InputError(f"{path}, line {line}: the reply has no `item`")
        yield recording


def check(model: Model, folder: Path) -> None:
    path = folder / model.replies
    if not any(model.model in ("", recording.model) for recording in read_recordings(path)):
        raise InputError(f"{path} has no reply" + f" of the model {model.model!r}" * bool(model.model))


@asynccontextmanager
async def connect(model: Model, folder: Path) -> AsyncIterator[Client]:
    # A nameless database is a scratch file, so the replies need not fit in memory.
    with closing(sqlite3.connect("", check_same_thread=False)) as scratch:
        yield await anyio.to_thread.run_sync(_RecordedClient, scratch, folder / model.replies, model.model)


class _RecordedClient:
    """A role that is named after a recorded worker gets that worker's reply. Otherwise worker n gets the nth."""

    def __init__(self, scratch: sqlite3.Connection, path: Path, model: str) -> None:
        self._scratch = scratch
        wanted = (r for r in read_recordings(path) if model in ("", r.model))
        scratch.execute("CREATE TABLE replies (item, worker, reply)")
        scratch.executemany(
            "INSERT INTO replies VALUES (?, ?, ?)", ((r.item, r.worker, encode(r.reply)) for r in wanted)
        )
        scratch.execute("CREATE INDEX by_item ON replies (item)")
        self._workers = {worker for (worker,) in scratch.execute("SELECT DISTINCT worker FROM replies")}

    async def complete(self, request: Request) -> Reply:
        worker = request.role if request.role in self._workers else None
        query = (
            "SELECT reply FROM replies WHERE item = ? AND worker = COALESCE(?, worker) ORDER BY rowid LIMIT 1 OFFSET ?"
        )
        if (row := self._scratch.execute(query, (request.item, worker, request.worker)).fetchone()) is None:
            raise CallError("no reply was recorded for this item and worker", "skip")
        return msgspec.json.decode(row[0], type=Reply)
