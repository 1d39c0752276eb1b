"""What else must go from a search when an item is erased."""

from collections.abc import Callable

from unitledger.events.facts import ItemOpened
from unitledger.events.store.job_log import JobLog
from unitledger.runtime.search.history import History

Finder = Callable[[JobLog], dict[int, str]]  # what must go from a job: ids and documents' names, by item number


def with_derived(family: list[JobLog], find: Finder) -> tuple[list[JobLog], Finder]:
    """If a search holds what is to be erased, more must go from every search among its relatives.

    Those that hold it go last: after a crash, it must still lead to the others.
    """
    searches = [log for log in family if log.header().started.search]
    if not (holders := list(filter(find, searches))):
        return family, find

    def find_more(log: JobLog) -> dict[int, str]:
        found = find(log)
        return found | _derived_items(log, set(found.values())) if log in searches else found

    return sorted(family, key=holders.__contains__), find_more


def _derived_items(log: JobLog, ids: set[str]) -> dict[int, str]:
    """The trials of those items, and all that an adviser read or wrote, or that ran under a prompt that one wrote.

    A prompt can carry an item's words into another item's replies, and from there into the next prompt or search.
    So no attempt is made to tell which of them are clean.
    """
    candidates = History.of(log).candidates
    rewritten = {candidate.number for candidate in candidates if any(seat.prompt for seat in candidate.design.seats)}
    opened = ((record.item, record.event()) for record in log.records(kinds=[ItemOpened.kind]))
    return {
        number: item.name
        for number, item in opened
        if isinstance(item, ItemOpened) and (item.id in ids or item.variant < 0 or item.variant in rewritten)
    }
