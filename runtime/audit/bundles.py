"""Bundles: a job as one portable file, whole or with only some items disclosed."""

from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

import msgspec
from msgspec import Struct

from unitledger.errors import InputError, LogError
from unitledger.events.chain import Record, commit_to
from unitledger.events.job_events import JOB
from unitledger.events.store.bundle_format import VERSION, EventLine, Manifest, SaltLine, is_bundle
from unitledger.events.store.bundle_reader import BadBundleError, in_batches
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.salts import FINGERPRINT_KEY, salts
from unitledger.events.tally import tallied_event
from unitledger.runtime.api import Job, Ledger
from unitledger.runtime.audit.files import new_file
from unitledger.runtime.audit.traces import documents_sent, remarks_naming
from unitledger.runtime.collector import collecting_seldom
from unitledger.runtime.views.table import find_item


class Export(Struct, frozen=True):
    events: int
    head: str
    withheld: tuple[int, ...]  # the numbers of items and shared documents
    remarks: tuple[int, ...]  # positions of job-level events whose reasons name a withheld item


def export_job(job: Job, out: str | Path, items: Collection[str] | None = None) -> Export:
    """Write a job as a bundle. With `items`, only they and the shared documents sent for them are disclosed."""
    log = job.log
    log.forget_salts()
    tally = log.tally()  # a runner may go on from here
    last = max((item for item, _ in salts(log) if item != FINGERPRINT_KEY), default=JOB)
    disclosed = None if items is None else _disclosed(log, items)

    def job_salts() -> Iterator[tuple[int, bytes]]:
        # The key lets its holder test a guess at an erased id, so it goes only where a runner will need it.
        resumable = disclosed is None and not tally.input_ended
        return (row for row in salts(log) if row[0] <= last or (row[0] == FINGERPRINT_KEY and resumable))

    withheld = {item for item, salt in job_salts() if not salt or (disclosed is not None and item not in disclosed)}
    shown = sum(item not in withheld for item, _ in job_salts())
    head, listed = tally.head.hex(), tuple(sorted(withheld))
    lines = chain(
        [Manifest("unitledger-bundle", VERSION, log.uid, log.name, shown, tally.position, head, listed)],
        (SaltLine(item, salt.hex()) for item, salt in job_salts() if item not in withheld),
        (EventLine.of(_shown(log, record, withheld)) for record in log.records(until=tally.position)),
    )
    with new_file(Path(out)) as draft:
        with draft.open("wb") as file:
            file.writelines(msgspec.json.encode(line) + b"\n" for line in lines)
        try:
            open_bundle(draft).ledger.close()  # what an auditor could not open is never handed over
        except BadBundleError as error:
            where, problem = error.verification.position, error.verification.problem
            raise LogError(f"{log.name!r} is not exported, as it fails at position {where}: {problem}") from None
    hidden_ids = (entry.id for entry in log.items.entries() if entry.number in withheld)
    return Export(tally.position, head, listed, tuple(remarks_naming(log, hidden_ids)))


def _disclosed(log: JobLog, ids: Collection[str]) -> set[int]:
    numbers = {log.items.number(id) or find_item(log, id)[0] for id in ids}
    return {JOB, *numbers, *(document for number in numbers for document in documents_sent(log, number))}


def _shown(log: JobLog, record: Record, withheld: set[int]) -> Record:
    return without_body(log, record) if withheld and not withheld.isdisjoint(record.items) else record


def without_body(log: JobLog, record: Record) -> Record:
    """The record with a commitment in place of its body, which leaves its hash as it was."""
    if record.body is None:
        return record
    salt = b"".join(log.salt(item) or b"" for item in record.items)
    return record._replace(body=None, commitment=commit_to(salt, record.body))


@collecting_seldom()
def open_bundle(path: str | Path) -> Job:
    """A bundle's job, to read and check. Close its `ledger` to free the scratch space."""
    if not Path(path).is_file():
        raise InputError(f"there is no file {path}")
    if not is_bundle(Path(path)):
        raise InputError(f"{path} is not a bundle, as `unitledger export` writes. If it is compressed, unpack it first")
    return Ledger(Path(path).absolute()).jobs()[0]


def import_bundle(ledger: Ledger, path: str | Path, name: str | None = None) -> Job:
    """Add a bundle's job to a log, with its hashes intact. The log is not touched until all of it has verified."""
    source = open_bundle(path)
    with source.ledger, ledger.store.create(name or source.name, uid=source.log.uid) as transaction:
        for item, salt in salts(source.log):
            transaction.log.add_salt(item, salt)
        for record in in_batches(transaction, source.log.records()):
            transaction.put(record, tallied_event(record))
    return Job(ledger, transaction.log)
