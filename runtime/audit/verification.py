"""Verifying a job in a log: its chain, and that the caches which readers go through tell the same story."""

from collections.abc import Iterator

from msgspec.structs import replace

from unitledger.errors import InputError, LogError
from unitledger.events.chain import Record
from unitledger.events.facts import ItemOpened
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.salts import withheld_items
from unitledger.events.verify import Verification, verify_chain


def verify(log: JobLog, head: str | None = None) -> Verification:
    try:
        noted = None if head is None else bytes.fromhex(head)
    except ValueError:
        noted = b""
    if noted is not None and len(noted) != 32:
        raise InputError("a head is the 64 hexadecimal digits that `verify` printed")
    withheld = withheld_items(log)
    try:
        tally = log.tally()  # before the events, which a runner may be adding to
    except LogError:
        return verify_chain(log.uid, log.records(), log.salt, head=noted, withheld=withheld)
    doubts: list[tuple[int, str]] = []

    def records() -> Iterator[Record]:
        spend = 0
        for record in log.records():
            yield record  # first, so that only a sound record is read here
            spend += record.cost_nano_usd
            opened = record.event() if record.kind == "item.opened" else None
            if isinstance(opened, ItemOpened) and log.items.number(opened.id) != record.item:
                doubts.append((record.position, "the item is missing from the cache: run `unitledger reindex`"))
            if record.position == tally.position and (record.hash, spend) != (tally.head, tally.cost_nano_usd):
                doubts.append((record.position, "the cached head or spend differs: run `unitledger reindex`"))

    log.forget_salts()
    result = verify_chain(log.uid, records(), log.salt, head=noted, withheld=withheld)
    if result.events < tally.position:
        doubts.append((result.events + 1, f"the log once had {tally.position} events: its end was removed"))
    return replace(result, ok=False, position=doubts[0][0], problem=doubts[0][1]) if result.ok and doubts else result
