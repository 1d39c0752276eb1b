"""Deleting a whole job."""

from unitledger.errors import InputError
from unitledger.events.job_events import RelativeDeleted
from unitledger.runtime import ownership
from unitledger.runtime.api import Job
from unitledger.runtime.audit.erasure import scrub
from unitledger.runtime.audit.lineage import Lineage
from unitledger.runtime.control import whoami


def delete_job(job: Job, *, by: str | None = None, dry_run: bool = False) -> list[str]:
    """Remove a job and every byte of it. Returns the names of its relatives, which keep their own copies."""
    log, store = job.log, job.ledger.store
    lineage = Lineage(store.database)
    for other in lineage.reusers[log.uid]:
        if other.uid != log.uid and not other.imported and not other.tally().finished:
            raise InputError(f"{other.name!r} has yet to copy replies from {log.name!r}: finish or delete it first")
    relatives = lineage.relatives(log)
    if not dry_run:
        # Every relative keeps the job as a link, so that no order of later deletions can part them.
        notice = RelativeDeleted(log.uid, by or whoami(), tuple(sorted(lineage.links[log.uid])))
        with ownership.own(log):
            for other in relatives:
                other.append(notice)
            store.delete(log)
        scrub(store.database)
    return [other.name for other in relatives]
