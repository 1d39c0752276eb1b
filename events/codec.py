"""Events as JSON text, and the register of their kinds."""

import json
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import msgspec

from unitledger.errors import LogError


class Event:
    """Mixed into every event's struct."""

    __slots__ = ()
    kind: ClassVar[str]
    version: ClassVar[int]


E = TypeVar("E", bound=Event)
T = TypeVar("T")
KINDS: dict[tuple[str, int], type[Event]] = {}
_decoders: dict[tuple[str, int], Callable[[bytes], Event]] = {}
_encode = msgspec.json.Encoder().encode


def event(kind: str, version: int = 1) -> Callable[[type[E]], type[E]]:
    def register(cls: type[E]) -> type[E]:
        cls.kind, cls.version = kind, version
        KINDS[kind, version] = cls
        return cls

    return register


def encode(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        # A lone surrogate, which only the standard library will write, as an escape.
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def decode(kind: str, version: int, body: bytes) -> Event:
    try:
        return _decoders[kind, version](body)
    except (KeyError, msgspec.DecodeError):
        return _decode_slowly(kind, version, body)


def decode_as(cls: type[T], text: bytes | str) -> T:
    try:
        return msgspec.json.decode(text, type=cls)
    except msgspec.DecodeError:  # a lone surrogate, which only the standard library will read
        return msgspec.convert(json.loads(text), cls)


def _decode_slowly(kind: str, version: int, body: bytes) -> Event:
    """Serve a kind's first use, and bodies with lone surrogates."""
    if (cls := KINDS.get((kind, version))) is None:
        raise LogError(f"the log has a {kind!r} event of version {version}, which needs a newer unitledger")
    _decoders[kind, version] = msgspec.json.Decoder(cls).decode
    try:
        return decode_as(cls, body)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise LogError(f"a {kind} event is damaged: {error}") from error
