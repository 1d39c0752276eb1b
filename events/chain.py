"""The hash chain. `docs/log-format.md` specifies it, and a released version of it never changes."""

from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from unitledger.events.codec import Event, decode

GENESIS = bytes(32)
_as_json = msgspec.json.Encoder().encode


class Record(NamedTuple):
    """An event as stored. All before `body` is its envelope, which is free of content."""

    position: int
    kind: str
    version: int
    item: int
    quotes: str  # the numbers of other items that the body quotes, with commas between
    time_us: int
    input_tokens: int
    output_tokens: int
    cost_nano_usd: int
    body: bytes | None
    commitment: bytes | None  # stored only once the body is gone
    hash: bytes

    def event(self) -> Event | None:
        """None if it was erased or withheld."""
        return None if self.body is None else decode(self.kind, self.version, self.body)

    @property
    def items(self) -> list[int]:
        """Every item with which this event is erased."""
        return [self.item, *map(int, self.quotes.split(","))] if self.quotes else [self.item]


def commit_to(salt: bytes, body: bytes) -> bytes:
    return sha256(salt + body).digest()


def link(previous: bytes, uid: str, envelope: tuple[Any, ...], commitment: bytes) -> bytes:
    return sha256(previous + commitment + _as_json((uid, envelope))).digest()
