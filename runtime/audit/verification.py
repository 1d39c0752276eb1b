"""Verifying a job in a log: its chain, and that the caches which readers go through tell the same story."""

from collections.abc import Iterator

from msgspec.structs import replace

from unitledger.errors import InputError, LogError
from unitledger.events.facts import ItemOpened
from unitledger.events.job_events import JOB
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.salts import withheld_items
from unitledger.events.tally import Tally, tally_of
from unitledger.events.verify import Verification, verify_chain

_CONTROL = "limits", "halt", "finished", "epoch", "asking", "approved", "input_ended"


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
    log.forget_salts()
    result = verify_chain(log.uid, log.records(), log.salt, head=noted, withheld=withheld)
    if result.ok and (doubt := next(_doubts(log, tally, result.events), None)):
        return replace(result, ok=False, position=doubt[0], problem=doubt[1])
    return result


def _doubts(log: JobLog, cached: Tally, events: int) -> Iterator[tuple[int, str]]:
    if events < cached.position:
        yield events + 1, f"the log once had {cached.position} events: its end was removed"
    for record in log.records(kinds=[ItemOpened.kind], until=events):
        if isinstance(opened := record.event(), ItemOpened) and log.items.number(opened.name) != record.item:
            yield record.position, "the item is missing from the cache: run `unitledger reindex`"
    folded = tally_of(log.records(item=JOB, until=cached.position))
    heads = [record.hash for record in log.records(after=cached.position - 1, until=cached.position)]
    if (
        any(getattr(cached, name) != getattr(folded, name) for name in _CONTROL)
        or (cached.calls, cached.input_tokens, cached.output_tokens, cached.cost_nano_usd) != log.spend(cached.position)
        or [cached.head] != heads
    ):
        yield cached.position, "the cached state or spend differs from the events: run `unitledger reindex`"
