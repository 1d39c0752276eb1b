"""The one reader of JSONL, CSV and TSV files."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from unitledger.errors import InputError
from unitledger.operators.slots import Json
from unitledger.runtime.inputs.tables import MAX_RECORD_CHARS, TableError, read_table
from unitledger.runtime.inputs.text import encoding_of, storable

JSONL_SUFFIXES = (".jsonl", ".ndjson")
RECORD_SUFFIXES = (*JSONL_SUFFIXES, ".csv", ".tsv")
MAX_NESTING = 64

_KEYS = ("id", "documents")  # recognized in any letter case
_TOO_DEEP = f"it nests more than {MAX_NESTING} levels deep"


def read_records(path: Path) -> Iterator[tuple[int, dict[str, Json]]]:
    """Each record, with the line that it starts on. A CSV cell is always text."""
    suffix = path.suffix.lower()
    if suffix not in RECORD_SUFFIXES:
        raise InputError(f"{path} is not a file of records. Save it as one of {', '.join(RECORD_SUFFIXES)}.")
    if suffix in JSONL_SUFFIXES:
        yield from _read_jsonl(path)
        return
    try:
        yield from read_table(_lines(path), "\t" if suffix == ".tsv" else ",", _field_name)
    except TableError as error:
        raise error_at(path, error.line, error.problem) from None


def error_at(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")


def parse_json(text: str) -> Json:
    """A storable value, or ValueError. NaN, which pandas writes for a missing value, becomes null."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    plain = "\\u" not in text and text.count("[") + text.count("{") <= MAX_NESTING
    return value if plain else _storable_json(value, MAX_NESTING)


def _read_jsonl(path: Path) -> Iterator[tuple[int, dict[str, Json]]]:
    fix = "Write one JSON object on each line."
    for number, line in enumerate(_lines(path), 1):
        if not (line := line.strip()):
            continue
        try:
            record = parse_json(line)
            if not isinstance(record, dict):
                raise error_at(path, number, f"this is not a JSON object. {fix}")
            record = _without_repeats([(_field_name(key), value) for key, value in record.items()])
        except json.JSONDecodeError as error:
            problem = f"this is not valid JSON ({error.msg}: column {error.colno}). {fix}"
            raise error_at(path, number, problem) from None
        except ValueError as error:
            raise error_at(path, number, f"the record is refused, as {error}.") from None
        yield number, record


def _field_name(name: str) -> str:
    name = name.strip()
    return name.lower() if name.lower() in _KEYS else name


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"it has the key {key!r} twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=lambda _: None, strict=False)


def _storable_json(value: Json, levels: int) -> Json:
    if isinstance(value, str):
        return storable(value)
    if not isinstance(value, list | dict):
        return value
    if not levels:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, list):
        return [_storable_json(member, levels - 1) for member in value]
    return {storable(key): _storable_json(member, levels - 1) for key, member in value.items()}


def _lines(path: Path) -> Iterator[str]:
    not_text = f"{path} is not text, holds NUL bytes or mixes encodings. Save it as UTF-8."
    try:
        encoding = encoding_of(path)
        if encoding is None:
            raise InputError(not_text)
        with path.open(encoding=encoding) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_CHARS + 1), ""), 1):
                if len(line) > MAX_RECORD_CHARS:
                    raise error_at(path, number, f"a record holds at most {MAX_RECORD_CHARS:,} characters.")
                yield line.removeprefix("\ufeff").replace("\0", "")
    except UnicodeError:
        raise InputError(not_text) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
