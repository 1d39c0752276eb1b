"""Checking a job's hash chain. It needs only the records and their salts."""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from unitledger.errors import LogError
from unitledger.events.chain import GENESIS, Record, commit_to, link
from unitledger.events.job_events import JOB, ItemErased

SALT_BYTES = 16


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    events: int  # how many were found sound
    head: str  # the hash of the last of those
    erased: int = 0  # events whose bodies are rightly missing
    withheld: tuple[int, ...] = ()  # the items and shared documents that a bundle left out
    sealed: int | None = None  # the last position that a seal vouches for
    position: int | None = None  # of the first fault
    problem: str = ""


def verify_chain(
    uid: str,
    records: Iterable[Record],
    salt: Callable[[int], bytes | None],
    *,
    head: bytes | None = None,
    withheld: Collection[int] = (),
) -> Verification:
    """Check every link, and that the history holds `head`, a hash that was noted earlier."""
    previous, sound, bodiless = GENESIS, 0, 0
    salts, salted, quoted = b"", None, None
    erasures: dict[int, int] = {}  # their positions, by item
    unexcused: dict[tuple[int, ...], int] = {}  # an erasure is logged after the events that it empties

    def fault(position: int, problem: str) -> Verification:
        return Verification(ok=False, events=sound, head=previous.hex(), position=position, problem=problem)

    for record in records:
        position, kind, _, item, quotes, _, _, _, _, body, commitment, stored = record
        if position != sound + 1:
            return fault(sound + 1, "the event is missing")
        try:
            if body is None:
                bodiless += 1
                unexcused.setdefault(tuple(record.items), position)
            else:
                if item != salted or quotes != quoted:  # an item's events come in runs
                    salts, salted, quoted = _salts_of(record, salt), item, quotes
                commitment = salts and commit_to(salts, body)
            # A link to no commitment would vouch for any body.
            intact = link(previous, uid, record[:9], commitment) == stored if commitment else False
        except (TypeError, ValueError):  # a column holds the wrong type
            intact = False
        if not intact:
            return fault(position, "the event does not match its hash: it was edited, moved or forged")
        if kind == "item.erased":
            erasures |= dict.fromkeys(_erased_by(record), position)
        if stored == head:
            head = None
        previous, sound = stored, position

    for items, position in unexcused.items():
        if not any(item != JOB and (item in erasures or item in withheld) for item in items):
            return fault(position, "the event's body is missing, and no erasure was logged")
    for item, position in erasures.items():
        if salt(item):  # so some of its events could be shown, and others hidden
            return fault(position, f"item {item} is logged as erased, but is still there")
    if head is not None or not sound:
        return fault(sound + 1, "the history does not reach the expected head: it was shortened or rewritten")
    return Verification(ok=True, events=sound, head=previous.hex(), erased=bodiless, withheld=tuple(sorted(withheld)))


def _salts_of(record: Record, salt: Callable[[int], bytes | None]) -> bytes:
    """Nothing unless they are whole, or part of a body could pose as salt."""
    items = record.items
    salts = b"".join([salt(item) or b"" for item in items])
    return salts if len(salts) == SALT_BYTES * len(items) else b""


def _erased_by(record: Record) -> list[int]:
    try:
        erasure = record.event()
    except LogError:  # it excuses nothing
        return []
    return [item for item in erasure.items if abs(item) < 2**31] if isinstance(erasure, ItemErased) else []
