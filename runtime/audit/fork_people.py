"""What people said to a job, said again to its fork."""

from collections.abc import Iterator

from msgspec.structs import replace

from unitledger.events.codec import Event
from unitledger.events.facts import ItemOpened
from unitledger.events.header import Header
from unitledger.events.item import Item
from unitledger.events.settings import Settings
from unitledger.events.store.job_log import JobLog
from unitledger.events.supervision import ApprovalAnswered, CellOverridden, InboxRead, Mail, RetryRequested
from unitledger.operators.values import with_size
from unitledger.runtime.scheduling.clearance import RUNNER

_CARRIED = ("cell.overridden", "retry.requested")


def gate_answers(parent: JobLog, number: int, settings: Settings, until: int | None) -> list[ApprovalAnswered]:
    """An offline fork waits at no gate, but a refusal stands. A live fork spends money, so it asks again."""
    if settings.reuse.live or not settings.gates.rounds:
        return []
    events = (record.event() for record in parent.records(item=number, until=until, kinds=("approval.answered",)))
    given = {event.request: event for event in events if isinstance(event, ApprovalAnswered)}
    return [
        given.get(request)
        or ApprovalAnswered(by=RUNNER, reason="an offline fork spends nothing", request=request, approved=True)
        for request in (f"round-{round}" for round in settings.gates.rounds)
    ]


def carry_mail(log: JobLog, header: Header, parent: JobLog, until: int) -> bool:
    """Once a fork has finished, give each item the next words that its parent heard. False if none are left.

    Most overrides follow a finished run, so in this order the fork's requests stay the parent's.
    """
    if not parent.tally().count(*_CARRIED):
        return False
    theirs, carried = parent.header(until).settings, False
    for old_number in sorted({record.item for record in parent.records(until=until, kinds=_CARRIED)}):
        if (id := parent.items.id(old_number)) is None or (number := log.items.number(id)) is None:
            continue
        with log.transaction() as transaction:
            item = log.item(header, number)
            for mail in _next_words(item, theirs, _heard(parent, old_number, until)) if item else ():
                transaction.append(mail, number)
                carried = True
    return carried


def _heard(log: JobLog, number: int, until: int) -> Iterator[Event | None]:
    return (r.event() for r in log.records(item=number, until=until, kinds=("item.opened", "inbox.read", *_CARRIED)))


def _next_words(item: Item, theirs: Settings, events: Iterator[Event | None]) -> list[Mail]:
    if not isinstance(opened := next(events, None), ItemOpened) or not _same_content(item.opened, opened):
        return []
    said, words = list(item.inbox), list[Mail]()
    for event in events:
        if isinstance(event, InboxRead) and words:
            break
        mail = _for_fork(event, item.settings, theirs)
        if mail in said:
            said.remove(mail)
        elif isinstance(mail, CellOverridden) or (mail and any(work.needs_retry for work in item.work)):
            words.append(mail)
    # What a person has since said to the fork itself stands.
    own = {mail.slot for mail in said if isinstance(mail, CellOverridden)}
    return [mail for mail in words if not isinstance(mail, CellOverridden) or mail.slot not in own]


def _for_fork(event: Event | None, ours: Settings, theirs: Settings) -> Mail | None:
    if isinstance(event, RetryRequested):
        return event
    if not isinstance(event, CellOverridden) or not ours.reuse.overrides:
        return None
    if (slot := theirs.slots[event.slot]) != ours.slots.get(event.slot):
        return None
    if event.action != "set" or not any(event.slot in constraint.coupled_slots for constraint in ours.constraints):
        return event
    # The constraint may be new, and it weighs a person's values too.
    return replace(event, values=tuple(with_size(slot, value) for value in event.values))


def _same_content(ours: ItemOpened, theirs: ItemOpened) -> bool:
    """A document that was left out does not count as changed."""
    if ours.fields != theirs.fields or len(ours.documents) != len(theirs.documents):
        return False
    return all(a.text in ("", b.text) for a, b in zip(ours.documents, theirs.documents, strict=True))
