"""Commands and their acknowledgements, and the signature that both travel under."""

import hashlib
import hmac
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from unitledger.errors import UnitledgerError
from unitledger.events.codec import encode

MOST_BYTES = 16_384
FRESH_S = 60  # how far a command's time may lie from the bridge's clock, either way

T = TypeVar("T")
Action = Literal["halt", "drain", "resume", "approve", "deny"]
Refusal = Literal["off", "oversized", "malformed", "unsigned", "retained", "stale", "future", "repeated", "failed"]


class RefusedError(UnitledgerError):
    """A command was not carried out."""

    def __init__(self, refusal: Refusal, detail: str) -> None:
        super().__init__(detail)
        self.refusal = refusal


class Command(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    job: str
    action: Action
    by: Annotated[str, Meta(min_length=1, max_length=200)]
    time: Annotated[int, Meta(ge=0, lt=2**53)]  # seconds since 1970
    nonce: Annotated[str, Meta(min_length=16, max_length=128)]
    reason: str = ""
    requests: tuple[str, ...] = ()
    all: bool = False  # every request that waits


class Acknowledgement(Struct, frozen=True):
    command: str  # the digest of the payload that it answers
    refusal: Refusal | None
    detail: str


class _Signed(Struct, frozen=True):
    message: str  # JSON as text, so that no two languages need to agree on how to write it
    signature: str = ""


def digest(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()


def _signature(key: bytes, topic: str, text: str) -> str:
    """It covers the topic, so a message is no good under another prefix, for another job or in the other direction."""
    return hmac.new(key, f"{topic}\n{text}".encode(), "sha256").hexdigest()


def sign(key: bytes | None, topic: str, message: Command | Acknowledgement) -> bytes:
    text = encode(message).decode()
    return encode(_Signed(text, _signature(key, topic, text) if key else ""))


def read_signed(key: bytes, topic: str, payload: bytes, kind: type[T]) -> T:
    signed = _decode(payload, _Signed)
    if not hmac.compare_digest(signed.signature.encode(), _signature(key, topic, signed.message).encode()):
        raise RefusedError("unsigned", "its signature is missing, or was not made with the bridge's key")
    return _decode(signed.message.encode(), kind)


def read_unchecked(payload: bytes, kind: type[T]) -> T:
    """What a message claims. Anyone may have written it."""
    return _decode(_decode(payload, _Signed).message.encode(), kind)


def _decode(text: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RefusedError("malformed", f"it is malformed: {str(error)[:200]}") from None
