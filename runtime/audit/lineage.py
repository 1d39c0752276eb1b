"""Which jobs of a log may hold copies of each other's items: forks, their parents, and jobs that reuse replies."""

from collections import defaultdict
from collections.abc import Iterable

from unitledger.events.job_events import JOB, ItemErased, JobStarted, RelativeDeleted
from unitledger.events.store.database import Database
from unitledger.events.store.job_log import JobLog
from unitledger.events.store.store import jobs_in
from unitledger.runtime.control import fingerprint


class Lineage:
    """A graph of uids. A job that is not in the log is still a node, so it still joins its relatives."""

    def __init__(self, database: Database) -> None:
        self.jobs = {log.uid: log for log in jobs_in(database)}
        self.links: defaultdict[str, set[str]] = defaultdict(set)
        self.reusers: defaultdict[str, list[JobLog]] = defaultdict(list)
        uids = {log.name: log.uid for log in self.jobs.values()}
        for log in self.jobs.values():
            for record in log.records(item=JOB, kinds=(JobStarted.kind, RelativeDeleted.kind)):
                match event := record.event():
                    case JobStarted(parent=parent):
                        self._link(log.uid, [parent.uid] if parent else [])
                        for name in event.settings.reuse.jobs:
                            self._link(log.uid, [reused := uids.get(name, f"name {name}")])
                            self.reusers[reused].append(log)
                    case RelativeDeleted():
                        self._link(event.uid, [log.uid, *event.links])

    def _link(self, uid: str, others: Iterable[str]) -> None:
        for other in others:
            self.links[uid].add(other)
            self.links[other].add(uid)

    def relatives(self, log: JobLog) -> list[JobLog]:
        """The other jobs that any path of links leads to, oldest first."""
        found, frontier = {log.uid}, [log.uid]
        while frontier:
            new = self.links[frontier.pop()] - found
            found |= new
            frontier += new
        return [other for uid, other in self.jobs.items() if uid in found and uid != log.uid]


def document_id(name: str) -> str:
    """What stands for a shared document in a fingerprint, apart from any item's id."""
    return f"\0document\0{name}"


class ErasedIds:
    """`id in ErasedIds(logs)` tells whether one of these jobs erased it. It cannot list them: no log holds them."""

    def __init__(self, logs: Iterable[JobLog]) -> None:
        marked = ((log, _fingerprints(log)) for log in logs)
        self._marked = [(log, marks) for log, marks in marked if marks]

    def __contains__(self, id: str) -> bool:
        return any(fingerprint(log, id) in marks for log, marks in self._marked)

    def has_document(self, name: str) -> bool:
        return document_id(name) in self


def erased_ids(log: JobLog) -> ErasedIds:
    """What was erased from this job or any of its relatives, and so must not be read in again."""
    if not any(map(_fingerprints, jobs_in(log.database))):  # as in most logs: no other job's settings are read
        return ErasedIds([])
    return ErasedIds([log, *Lineage(log.database).relatives(log)])


def _fingerprints(log: JobLog) -> set[str]:
    erasures = (record.event() for record in log.records(item=JOB, kinds=[ItemErased.kind]))
    return {mark for erasure in erasures if isinstance(erasure, ItemErased) for mark in erasure.fingerprints}
