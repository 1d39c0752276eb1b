"""The lines of a bundle, which is one job as JSON Lines. `docs/log-format.md` specifies it."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from unitledger.events.chain import Record

VERSION = 1
LONGEST_LINE = 128 * 2**20  # bytes

Hex16 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
Hex32 = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
ItemNumber = Annotated[int, Meta(gt=-(2**31), lt=2**31)]
Amount = Annotated[int, Meta(ge=0, lt=2**62)]


class Line(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Manifest(Line, frozen=True):
    format: Literal["unitledger-bundle"]
    version: int
    uid: Hex16
    name: str
    salts: Amount  # how many lines of each sort follow
    events: Amount
    head: Hex32
    withheld: tuple[ItemNumber, ...]


class SaltLine(Line, frozen=True):
    item: ItemNumber
    salt: Hex16


class EventLine(Line, frozen=True):
    position: Amount
    kind: str
    version: Amount
    item: ItemNumber
    quotes: Annotated[str, Meta(pattern=r"\A(-?[0-9]{1,9}(,-?[0-9]{1,9})*+)?\Z")]
    time_us: Annotated[int, Meta(ge=0, le=25 * 10**16)]  # dates end with the year 9999
    input_tokens: Amount
    output_tokens: Amount
    cost_nano_usd: Amount
    hash: Hex32
    body: str | None = None  # JSON inside a string, so that its bytes survive any reader
    commitment: Hex32 | None = None

    @classmethod
    def of(cls, record: Record) -> "EventLine":
        body = None if record.body is None else record.body.decode(errors="replace")
        return cls(*record[:9], record.hash.hex(), body, record.commitment.hex() if record.commitment else None)

    def record(self) -> Record:
        return Record(
            self.position,
            self.kind,
            self.version,
            self.item,
            self.quotes,
            self.time_us,
            self.input_tokens,
            self.output_tokens,
            self.cost_nano_usd,
            None if self.body is None else self.body.encode(),
            bytes.fromhex(self.commitment) if self.commitment and self.body is None else None,
            bytes.fromhex(self.hash),
        )


def is_bundle(path: Path) -> bool:
    """Never ask this of an open database: closing any handle to a file drops the process's locks on it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1024).removeprefix(BOM_UTF8)
    return start.startswith(b"{") and b'"unitledger-bundle"' in start
