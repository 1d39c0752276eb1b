"""An item as the input gives it, before any of its files is opened."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from unitledger.events.evidence import Document
from unitledger.operators.slots import Json
from unitledger.runtime.inputs.documents import Source, UnreadableDocumentError, read_document
from unitledger.runtime.inputs.records import parse_json


class Entry(Struct, frozen=True):
    """`fields` holds all of a record but its `id` and `documents`."""

    id: str
    fields: dict[str, Json]
    sources: tuple[Source, ...] | None = None  # empty if the record's `documents` hold no text

    @property
    def has_documents(self) -> bool:
        return self.sources is not None


def read_documents(entry: Entry, passage_words: int) -> tuple[Document, ...]:
    """The item's documents, cut into passages. One unreadable file makes the whole item unreadable."""
    if entry.sources is None:
        return ()
    if not entry.sources:
        raise UnreadableDocumentError("the record's documents hold no text")
    return tuple(read_document(source, passage_words) for source in entry.sources)


def item_id(value: Json) -> str:
    """A record's id as text, or ValueError."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # pandas writes 7 as 7.0
    if isinstance(value, bool | list | dict):
        raise ValueError("the id must be a text or a number.")
    if value is None or not (text := str(value).strip()):
        raise ValueError("this record has no id. Give every record an id, or none.")
    return text


def record_sources(documents: Json, folder: Path) -> tuple[Source, ...]:
    """The documents that a record lists, without the blank ones, or ValueError."""
    listed = documents if isinstance(documents, list) else [documents]
    sources = (_source(document, number, folder) for number, document in enumerate(listed, 1))
    return tuple(source for source in sources if isinstance(source.content, Path) or source.content.strip())


def cell_documents(cell: str) -> Json:
    """A CSV cell is one text, unless it is a JSON list of texts or objects."""
    if cell.startswith("["):
        with suppress(ValueError):  # prose may start with a bracket too
            listed = parse_json(cell)
            if all(isinstance(document, str | dict) for document in listed):
                return listed
    return cell


def _source(document: Json, number: int, folder: Path) -> Source:
    given = document if isinstance(document, dict) else {"text": document}
    name = str(given.get("name") or given.get("title") or "")
    match given:
        case {"text": str() | None as text} if text or "path" not in given:
            return Source(name or f"document {number}", text or "")
        case {"path": str(path)}:
            return Source(name or path, _within(folder, path))
    raise ValueError(f'document {number} must be a text, {{"text": "…"}} or {{"path": "…"}}.')


def _within(folder: Path, path: str) -> Path:
    """Records often come from elsewhere, and must not send any file on this machine to a model."""
    file = Path(os.path.realpath(folder / path.replace("\\", "/")))
    if not file.is_relative_to(folder):
        raise ValueError(f"the path {path!r} leads out of {folder}. Move the document into that folder.")
    return file
