"""The items of an input path, as a stream."""

import os
from array import array
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from unitledger.errors import InputError
from unitledger.events.evidence import Document
from unitledger.runtime.inputs.documents import READERS, Source, UnreadableDocumentError, read_document
from unitledger.runtime.inputs.entries import Entry, cell_documents, item_id, record_sources
from unitledger.runtime.inputs.records import JSONL_SUFFIXES, RECORD_SUFFIXES, error_at, read_records

_LITTER_PREFIXES = (".", "~$")
_LITTER_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "icon\r", "$recycle.bin"}
_OUR_OWN = (".toml", ".db", ".db-wal", ".db-shm", ".db.locks")  # a job file or a log among the documents
_BUCKETS = 256


class Survey(Struct, frozen=True):
    items: int
    fields: frozenset[str]  # those that every item has, apart from `id` and `documents`
    has_documents: bool  # whether any item has


def scan(path: Path) -> Iterator[Entry]:
    """Each item of a folder, a file of records or a single document, in a stable order."""
    return (entry for _, entry in _entries(path))


def survey(path: Path) -> Survey:
    """Check the whole input, without opening a document. It keeps eight bytes for each item."""
    id_hashes = [array("q") for _ in range(_BUCKETS)]
    fields: set[str] | None = None
    has_documents = False
    for _, entry in _entries(path):
        id_hash = hash(entry.id)
        id_hashes[id_hash % _BUCKETS].append(id_hash)
        fields = set(entry.fields) if fields is None else entry.fields.keys() & fields
        has_documents |= entry.has_documents
    if fields is None:
        fix = "Put documents in it." if path.is_dir() else "Add records (in CSV, under a header row)."
        raise InputError(f"{path} holds no items. {fix}")
    if repeated := {value for bucket in id_hashes for value, count in Counter(bucket).items() if count > 1}:
        _refuse_duplicate(path, repeated)
    return Survey(sum(map(len, id_hashes)), frozenset(fields), has_documents)


def read_corpus(path: Path, passage_words: int) -> Iterator[Document]:
    """The documents that all items share. Any item might need any of them, so all must be readable."""
    source = None
    for source in _files(path):
        try:
            yield read_document(source, passage_words)
        except UnreadableDocumentError as error:
            raise InputError(f"In the corpus {path}, {error}. Replace or remove that file.") from None
    if source is None:
        raise InputError(f"The corpus {path} is empty. Put documents in it.")


def _refuse_duplicate(path: Path, id_hashes: set[int]) -> None:
    first_lines: dict[str, int] = {}
    for line, entry in _entries(path):
        if hash(entry.id) in id_hashes and (first := first_lines.setdefault(entry.id, line)) != line:
            raise error_at(path, line, f"the id {entry.id!r} is also on line {first}. Give each its own.")


def _entries(path: Path) -> Iterator[tuple[int, Entry]]:
    suffix = path.suffix.lower()
    if not path.is_dir() and suffix in RECORD_SUFFIXES:
        return _record_entries(path)
    if path.is_file() and suffix not in READERS:
        kinds = ", ".join([*RECORD_SUFFIXES, *READERS])
        raise InputError(f"{path} is not a kind of file that can be read. Save it as one of {kinds}.")
    return enumerate((Entry(source.name, {}, (source,)) for source in _files(path)), 1)


def _record_entries(path: Path) -> Iterator[tuple[int, Entry]]:
    folder = path.parent.resolve()
    in_cells = path.suffix.lower() not in JSONL_SUFFIXES
    numbered = False
    for number, (line, record) in enumerate(read_records(path), 1):
        if number == 1:
            numbered = "id" not in record
        if numbered and "id" in record:
            problem = "this record has an id, but the first has none. Give every record an id, or none."
            raise error_at(path, line, problem)
        try:
            name = str(number) if numbered else item_id(record.pop("id", None))
            sources = None
            if "documents" in record:
                documents = record.pop("documents")
                sources = record_sources(cell_documents(documents) if in_cells else documents, folder)
        except ValueError as error:
            raise error_at(path, line, str(error)) from None
        yield line, Entry(name, record, sources)


def _files(path: Path) -> Iterator[Source]:
    if not path.exists():
        raise InputError(f"{path} does not exist. A path in a job file is relative to that file.")
    if path.is_dir():
        yield from _walk(path, "", ())
    else:
        yield Source(_printable(path.name), path)


def _walk(folder: Path, prefix: str, ancestors: tuple[Path, ...]) -> Iterator[Source]:
    real = folder.resolve()
    if real in ancestors:  # a link back up the tree
        return
    try:
        names = sorted(path.name for path in folder.iterdir())
        for name in names:
            if name.startswith(_LITTER_PREFIXES) or name.lower() in _LITTER_NAMES or name.endswith(_OUR_OWN):
                continue
            path = folder / name
            if path.is_dir():
                yield from _walk(path, f"{prefix}{name}/", (*ancestors, real))
            else:
                yield Source(_printable(prefix + name), path)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read: {error.strerror}.") from None


def _printable(name: str) -> str:
    """A file's name need not be UTF-8. Escapes keep two such names apart."""
    return os.fsencode(name).decode(errors="backslashreplace")
