"""Erasing an item or a shared document from a job and all its relatives, while their chains still verify."""

import secrets
from collections.abc import Collection, Iterable
from itertools import chain

from msgspec import Struct

from unitledger.errors import InputError, JobBusyError, LogError, did_you_mean
from unitledger.events.chain import Record
from unitledger.events.evidence import Document
from unitledger.events.job_events import DocumentShared, ItemErased
from unitledger.events.store.database import Database
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.salts import FINGERPRINT_KEY
from unitledger.events.verify import SALT_BYTES
from unitledger.runtime import ownership
from unitledger.runtime.api import Job
from unitledger.runtime.audit.bundles import without_body
from unitledger.runtime.audit.lineage import ErasedIds, Lineage, document_id
from unitledger.runtime.audit.traces import documents_sent, mentions, remarks_naming
from unitledger.runtime.control import fingerprint, whoami
from unitledger.runtime.search.erasing import Finder, with_derived
from unitledger.runtime.views.table import find_item


class Loss(Struct, frozen=True):
    """What an erasure takes from one job."""

    job: str
    items: tuple[str, ...]
    documents: tuple[str, ...]
    remarks: tuple[int, ...]  # positions of job-level events whose reasons name it. They stay


def erase_item(job: Job, id: str, *, reason: str = "", by: str | None = None, dry_run: bool = False) -> list[Loss]:
    """Erase an item wherever the job or a relative holds it. After a crash, call it again."""

    def find(log: JobLog) -> dict[int, str]:
        return {number: id} if (number := log.items.number(id)) else {}

    family = _family(job)
    if not any(map(find, family)) and id not in ErasedIds(family):
        find_item(job.log, id)  # raises, with a suggestion
    return _erase(family, find, id, id, reason, by or whoami(), dry_run=dry_run)


def erase_document(
    job: Job, name: str, *, reason: str = "", by: str | None = None, dry_run: bool = False
) -> list[Loss]:
    """Erase a shared document, its copies under other names, and each item for which a model was sent any of it."""
    family = _family(job)
    texts = {document.text for log in family for document in _corpus(log).values() if document.name == name}
    if not texts and not ErasedIds(family).has_document(name):
        names = (document.name for document in _corpus(job.log).values())
        raise InputError(f"{job.name!r} has no shared document {name!r}. {did_you_mean(name, names)}")

    def find(log: JobLog) -> dict[int, str]:
        copies = {n: d.name for n, d in _corpus(log).items() if d.name == name or (d.text and d.text in texts)}
        entries = log.items.entries() if copies else ()
        return copies | {e.number: e.id for e in entries if not documents_sent(log, e.number).isdisjoint(copies)}

    # Those that hold the name go last: after a crash, it must still lead to the text.
    family.sort(key=lambda log: any(document.name == name for document in _corpus(log).values()))
    return _erase(family, find, name, document_id(name), reason, by or whoami(), dry_run=dry_run)


def _family(job: Job) -> list[JobLog]:
    return [*Lineage(job.log.database).relatives(job.log), job.log]


def _corpus(log: JobLog) -> dict[int, Document]:
    shared = ((record.item, record.event()) for record in log.records(until=len(log.header().corpus) + 1))
    return {number: event.document for number, event in shared if isinstance(event, DocumentShared)}


def _erase(
    family: list[JobLog], find: Finder, name: str, id: str, reason: str, by: str, *, dry_run: bool
) -> list[Loss]:
    for option, text in (("reason", reason), ("by", by)):
        if mentions(text, name):
            raise InputError(f"--{option} is kept for good, so it must not hold what is being erased: word it anew")
    if not dry_run and (busy := [log.name for log in family if log.database.is_owned(log.uid)]):
        raise JobBusyError(f"a runner is at work on {busy[0]!r}, so nothing was erased: halt it first")
    losses, (family, find) = [], with_derived(family, find)
    for log in family:
        if dry_run:
            found = find(log)
        else:
            with ownership.own(log):
                _erase_from(log, found := find(log), id, reason, by)
        if (remarks := remarks_naming(log, [name])) or found:
            items, documents = [v for n, v in found.items() if n > 0], [v for n, v in found.items() if n < 0]
            losses.append(Loss(log.name, tuple(items), tuple(documents), tuple(remarks)))
    if not dry_run:
        scrub(family[0].database)
    return losses


def _erase_from(log: JobLog, numbers: Collection[int], id: str, reason: str, by: str) -> None:
    """One commit. A job that has yet to read the item only learns to pass it by."""
    if not numbers and (log.tally().input_ended or id in ErasedIds([log])):
        return
    execute = log.database.execute
    with log.transaction() as transaction:
        if numbers:
            ownership.settle_lost_calls(transaction)  # their reservations are in the bodies that go
        if log.salt(FINGERPRINT_KEY) is None:
            log.add_salt(FINGERPRINT_KEY, secrets.token_bytes(SALT_BYTES))
        transaction.append(ItemErased(tuple(sorted(numbers)), by, reason, (fingerprint(log, id),)))
        transaction.flush()  # the triggers allow what follows only straight after this event
        for record in _records_of(log, numbers):
            execute(
                "UPDATE events SET body = NULL, commitment = ? WHERE job = ? AND position = ? AND body IS NOT NULL",
                [without_body(log, record).commitment, log.id, record.position],
            )
        for number in numbers:
            execute("DELETE FROM salts WHERE job = ? AND item = ?", [log.id, number])
    log.forget_salts()


def _records_of(log: JobLog, numbers: Collection[int]) -> Iterable[Record]:
    """The items' own events, and those that quote them."""
    rows = log.database.execute("SELECT position FROM events WHERE job = ? AND quotes <> ''", [log.id])
    quoting = (record for (position,) in rows for record in log.records(after=position - 1, until=position))
    own = (record for number in numbers for record in log.records(item=number))
    return chain(own, (record for record in quoting if any(item in numbers for item in record.items)))


def scrub(database: Database) -> None:
    try:
        database.scrub()
    except LogError as error:
        raise LogError(
            f"the rows are gone, but old copies are still on disk: {error}. Run `unitledger scrub`"
        ) from None
