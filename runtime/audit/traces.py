"""Where an item or a shared document shows outside its own events."""

import re
from collections.abc import Iterable

from unitledger.events.decisions import ClaimsRaised, RoleSelected, RoundOpened, Task
from unitledger.events.evidence import Span
from unitledger.events.facts import CallMade
from unitledger.events.job_events import JOB
from unitledger.events.store.job_log import JobLog

_ASKING = ("round.opened", "role.selected", "claims.raised", "call.dispatched", "call.reused")
_SHORT_ID = 4


def documents_sent(log: JobLog, number: int) -> set[int]:
    """The shared documents of which some passage went into one of the item's calls."""
    tasks: dict[int, Task] = {}
    sent: set[int] = set()
    for record in log.records(item=number, kinds=_ASKING):
        match event := record.event():
            case RoundOpened() | RoleSelected() | ClaimsRaised():
                tasks.update((task.number, task) for task in event.tasks)
            case CallMade():
                sent.update(document for document, _ in tasks[event.task].passages)
                # A checker's passages are retrieved for its call, not dealt to its task.
                sent.update(part.document for parts in event.fill.values() for part in parts if isinstance(part, Span))
    return {document for document in sent if document < 0}


def mentions(text: str, id: str) -> bool:
    """A short id, such as 7, counts only as a word of its own."""
    text, id = text.casefold(), id.casefold()
    return id in text and (len(id) >= _SHORT_ID or bool(re.search(rf"(?<!\w){re.escape(id)}(?!\w)", text)))


def remarks_naming(log: JobLog, ids: Iterable[str]) -> list[int]:
    """Positions of job-level events whose reason, which someone typed, names one of the ids. Those never go."""
    reasons = {record.position: getattr(record.event(), "reason", "") for record in log.records(item=JOB)}
    said = [pair for pair in reasons.items() if pair[1] and isinstance(pair[1], str)]
    return sorted({position for id in (ids if said else ()) for position, text in said if mentions(text, id)})
