"""The table: each item a row, each slot a cell, and for each empty cell the reason."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal

from msgspec import Struct

from unitledger.errors import InputError, did_you_mean
from unitledger.events.item import Item, Work
from unitledger.events.job_events import JOB, JobHalted
from unitledger.events.store.job_log import JobLog
from unitledger.events.supervision import Override, overrides
from unitledger.events.tally import tally_of
from unitledger.operators.pool import Value, ValueId
from unitledger.operators.rules import ONE
from unitledger.operators.slots import Json
from unitledger.operators.table import ADMITTED, Column, Standing, best_first
from unitledger.runtime.views.conflicts import conflicts

EmptyReason = Literal[
    "absent",  # every passage was read, and no worker found it
    "unread",
    "unreadable_file",
    "call_failed",
    "cut_off",
    "unreadable_reply",
    "no_reply",
    "unsupported",
    "infeasible",
    "under_threshold",
    "cleared",  # by a person
    "denied",
    "halted",
    "over_budget",
    "waiting",  # for a person
    "pending",
]
_REFUSALS: dict[str, EmptyReason] = {
    "infeasible": "infeasible",
    "under_threshold": "under_threshold",
    "disputed": "under_threshold",
    "invalid": "infeasible",
    "unsupported": "unsupported",
}

_DOUBTS = {"tied": "a rival scores as much", "weak": "its score is low", "unchecked": "the checker gave no answer"}


class Entry(Struct, frozen=True, omit_defaults=True):
    value: Json
    score: float | None  # None if a person set it
    entity: str = ""  # in a keyed slot


class Cell(Struct, frozen=True, omit_defaults=True):
    state: Literal["admitted", "contested", "partial", "overridden", "empty"]  # a partial set may lack members
    entries: tuple[Entry, ...] = ()
    reason: EmptyReason | None = None  # why there are no entries
    detail: str = ""

    @property
    def values(self) -> list[Json]:
        return [entry.value for entry in self.entries]

    @property
    def value(self) -> Json:
        """The one value of a slot that is not a set, or None."""
        return self.entries[0].value if self.entries else None


class Row(Struct, frozen=True):
    item: str
    cells: dict[str, Cell]
    rounds: int
    stop: str | None  # why it stopped, if it has
    failed_calls: int  # given up, and not asked again

    def __getitem__(self, slot: str) -> Cell:
        return self.cells[slot]


def rows(log: JobLog, at: int | None = None) -> Iterator[Row]:
    """In the order of the items' ids, one in memory at a time."""
    header, halt = log.header(at), halt_at(log, at)
    for entry in log.items.entries():
        if item := log.item(header, entry.number, at, proposals=False):
            yield row_of(item, halt)


def halt_at(log: JobLog, at: int | None) -> JobHalted | None:
    return (log.tally() if at is None else tally_of(log.records(item=JOB, until=at))).halt


def find_item(log: JobLog, id: str, slot: str | None = None, at: int | None = None) -> tuple[int, Item]:
    header, number = log.header(at), log.items.number(id)
    if slot is not None and slot not in header.settings.slots:
        raise InputError(f"{log.name!r} has no slot {slot!r}. {did_you_mean(slot, header.settings.slots)}")
    if number is None:
        ids = [entry.id for entry, _ in zip(log.items.entries(), range(2000), strict=False)]
        so_far = "" if log.tally().input_ended else " so far: some of its input has not been reached"
        raise InputError(f"{log.name!r} has no item {id!r}{so_far}. {did_you_mean(id, ids)}")
    if (item := log.item(header, number, at)) is None:
        raise InputError(f"{id!r} had not been opened at position {at}")
    return number, item


def row_of(item: Item, halt: JobHalted | None = None) -> Row:
    cells = _cells(item, item.settings.slots, halt)
    failed = sum(work.failure is not None and not work.retried for work in item.work)
    return Row(item.opened.name, cells, item.round, item.stop.reason if item.stop else None, failed)


def cell_of(item: Item, slot: str, halt: JobHalted | None = None) -> Cell:
    return _cells(item, [slot], halt)[slot]


def cell_values(item: Item, slot: str) -> list[Value]:
    return _held(item.table[slot], _staged(item).get(slot, {}), overrides(item.inbox).get(slot))


def standings(item: Item, slot: str) -> list[Standing]:
    """Where each value stands. At a position inside a merge, that is as far as the merge had come."""
    column = item.table[slot]
    now = column.admitted | column.rejected | _staged(item).get(slot, {})
    return [standing for standing in now.values() if standing.verdict != "merged"]


def _staged(item: Item) -> dict[str, dict[ValueId, Standing]]:
    by_slot: dict[str, dict[ValueId, Standing]] = {}
    for decision in item.staged:
        if isinstance(decision, Standing):
            by_slot.setdefault(decision.slot, {})[decision.id] = decision
    return by_slot


def _held(column: Column, staged: dict[ValueId, Standing], override: Override | None) -> list[Value]:
    """A person's word counts from the moment that it is logged, whether or not a runner has heard it."""
    if override and override.pinned is not None:
        return sorted(override.pinned, key=lambda value: value.id)
    admitted = column.admitted
    if staged:
        admitted = {id: standing for id, standing in (admitted | staged).items() if standing.verdict in ADMITTED}
    return [s for _, s in sorted(admitted.items()) if not (override and s.is_among(override.vetoed, s.members))]


def _cells(item: Item, slots: Iterable[str], halt: JobHalted | None) -> dict[str, Cell]:
    said, staged = overrides(item.inbox), _staged(item)
    return {slot: _cell(item, slot, staged.get(slot, {}), said.get(slot), halt) for slot in slots}


def _cell(
    item: Item, slot: str, staged: dict[ValueId, Standing], override: Override | None, halt: JobHalted | None
) -> Cell:
    held = _held(item.table[slot], staged, override)
    entries = tuple(Entry(v.value, v.score / ONE if isinstance(v, Standing) else None, v.label) for v in held)
    if override and (override.pinned is not None or not entries):
        said = f"{override.last.action} by {override.last.by}: {override.last.reason}"
        buts = (f"But {conflict}" for conflict in conflicts(item, slot, partial(cell_values, item)))
        return Cell("overridden", entries, None if entries else "cleared", ". ".join([said, *buts]))
    if not entries:
        return Cell("empty", (), *_why_empty(item, slot, halt))
    verdicts = {value.verdict for value in held if isinstance(value, Standing)}
    if doubt := next((doubt for verdict, doubt in _DOUBTS.items() if verdict in verdicts), ""):
        return Cell("contested", entries, detail=doubt)
    if any(id not in item.table[slot].admitted for id in item.table[slot].doubtful):
        return Cell("contested", entries, detail="another value was nearly admitted")
    if item.stop and slot in item.gaps and item.gaps[slot].reason == "open" and item.has_unread(slot):
        return Cell("partial", entries, detail=_unread(item, slot))
    return Cell("admitted", entries)


def _unread(item: Item, slot: str) -> str:
    unread = sum(slot not in item.read.get(passage, ()) for passage in item.passages)
    return f"{unread} of {len(item.passages)} passages were not read" if unread else ""


def _why_empty(item: Item, slot: str, halt: JobHalted | None) -> tuple[EmptyReason, str]:
    if item.opened.unreadable:
        return "unreadable_file", item.opened.unreadable
    if item.stop is None:
        if halt:
            return "over_budget" if halt.cause == "budget" else "halted", halt.reason
        return "waiting" if item.unanswered else "pending", ""
    if item.stop.reason == "denied":
        return "denied", "a person refused the next round"

    refused = sorted(item.table[slot].rejected.values(), key=best_first)
    refusal = next(((_REFUSALS[s.verdict], _complaint(s)) for s in refused if s.verdict in _REFUSALS), None)
    unread = _unread(item, slot)
    if refusal and any(s.verdict in ("infeasible", "under_threshold", "disputed") for s in refused):
        return refusal
    asked = [work for work in item.work if slot in work.task.slots]
    faults = [fault for work in asked if (fault := _fault(work))]
    answered = any(not _fault(w) and item.settings.roles[w.task.role].duty == "propose" for w in asked)
    if faults and (unread or not answered or any(work.skipped for work in asked)):
        return faults[-1]
    if unread or not answered:
        return ("unread", unread or "no role was asked")
    return refusal or ("absent", "")


def _complaint(standing: Standing) -> str:
    return f"{standing.value!r} was proposed, but refused: {standing.detail or 'its score is too low'}"


def _fault(work: Work) -> tuple[EmptyReason, str] | None:
    if work.failure:
        return "call_failed", work.failure.reason
    if work.skipped:
        return "unread", work.skipped
    if work.missing:
        return "no_reply", "no earlier reply fits the request, and the job may make no call"
    if work.reply and work.reply.cut_off:
        return "cut_off", "the reply was cut off: raise max_tokens"
    if work.read and work.read.unreadable:
        return "unreadable_reply", work.read.unreadable
    return None
