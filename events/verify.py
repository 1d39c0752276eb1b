"""Checking a job's hash chain. It needs only the records and their salts."""

from collections.abc import Callable, Container, Iterable

from msgspec import Struct

from unitledger.events.chain import GENESIS, Record, commit_to, link
from unitledger.events.job_events import JOB, ItemErased


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    events: int  # how many were found sound
    head: str  # the hash of the last of those
    erased: int = 0  # events whose bodies are rightly missing
    position: int | None = None  # of the first fault
    problem: str = ""


def verify_chain(
    uid: str,
    records: Iterable[Record],
    salt: Callable[[int], bytes | None],
    *,
    head: bytes | None = None,
    withheld: Container[int] = (),
) -> Verification:
    """Check every link, and that the history holds `head`, a hash that was noted earlier."""
    previous, sound, bodiless = GENESIS, 0, 0
    excused: set[int] = set()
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
                salts = b"".join(salt(i) or b"" for i in record.items) if quotes else salt(item) or b""
                commitment = commit_to(salts, body)
            intact = link(previous, uid, record[:9], commitment or b"") == stored
        except (TypeError, ValueError):  # a column holds the wrong type
            intact = False
        if not intact:
            return fault(position, "the event does not match its hash: it was edited, moved or forged")
        if kind == "item.erased" and isinstance(erasure := record.event(), ItemErased):
            excused.update(erasure.items)
        if stored == head:
            head = None
        previous, sound = stored, position

    for items, position in unexcused.items():
        if not any(item != JOB and (item in excused or item in withheld) for item in items):
            return fault(position, "the event's body is missing, and no erasure was logged")
    if head is not None or not sound:
        return fault(sound + 1, "the history does not reach the expected head: it was shortened or rewritten")
    return Verification(ok=True, events=sound, head=previous.hex(), erased=bodiless)
