"""Replay: make every decision again from the recorded facts, and name the first that differs."""

from collections import deque

from msgspec import Struct

from unitledger.events.chain import Record
from unitledger.events.codec import Event, encode
from unitledger.events.decisions import Decision, GateReached, ItemReopened, ItemStopped
from unitledger.events.facts import (
    CallCancelled,
    CallDispatched,
    CallEnded,
    CallFailed,
    CallReturned,
    Charge,
    ItemOpened,
    ToolStarted,
)
from unitledger.events.fold import evolve
from unitledger.events.item import Item
from unitledger.events.job_events import JOB, ItemErased, JobFinished
from unitledger.events.search_events import SearchDecision
from unitledger.events.store.job_log import JobLog
from unitledger.events.supervision import Mail
from unitledger.events.tally import OUTCOMES, UNTALLIED, Tally
from unitledger.runtime.budget import charge_of, obstacle
from unitledger.runtime.deciding.decider import decide, require_known_rules
from unitledger.runtime.search.progress import STEPS, Progress

_RESTING = ItemStopped.kind, GateReached.kind  # after these an item is let go, and folded again if it goes on


class Replay(Struct, frozen=True, kw_only=True):
    ok: bool
    events: int
    decisions: int  # made again, and found the same
    unchecked_items: int  # erased or withheld, so that their decisions cannot be made again
    position: int | None = None  # of the first difference
    item: str | None = None
    expected: str = ""
    recorded: str = ""


def replay(log: JobLog) -> Replay:
    replayer = _Replayer(log)
    for record in log.records():
        event = record.event()
        try:
            expected = replayer.step(record, event)
        except (LookupError, ArithmeticError, TypeError, ValueError):  # a log that no runner wrote
            expected = "an event that follows from those before it"
        if expected:
            return replayer.result(
                position=record.position, item=log.items.id(record.item), expected=expected, recorded=_show(event)
            )
    return replayer.result()


class _Replayer:
    def __init__(self, log: JobLog) -> None:
        self._log, self._header, self._tally = log, log.header(), Tally()
        require_known_rules(self._header.started.rules)
        self._items: dict[int, tuple[Item, deque[Decision]]] = {}  # in flight, with their coming decisions
        self._search = Progress(self._header.started) if self._header.started.search else None
        self._unchecked: set[int] = set()
        self._unfinished: set[int] = set()
        self._events = self._decisions = 0

    def result(
        self, position: int | None = None, item: str | None = None, expected: str = "", recorded: str = ""
    ) -> Replay:
        return Replay(
            ok=position is None,
            events=self._events,
            decisions=self._decisions,
            unchecked_items=len(self._unchecked),
            position=position,
            item=item,
            expected=expected,
            recorded=recorded,
        )

    def step(self, record: Record, event: Event | None) -> str:
        """Say what should have stood in the event's place, or nothing if it is right."""
        self._events += 1
        if record.kind not in UNTALLIED:
            if expected := self._check_limits(record, event):
                return expected
            self._tally.advance(record, event)
            self._note_progress(record, event)
        if self._search and record.kind in STEPS:
            expected = self._search.check(event)
            self._decisions += isinstance(event, SearchDecision) and not expected
            return expected
        if record.item <= JOB:
            return ""
        if event is None or record.item in self._unchecked:
            self._unchecked.add(record.item)
            return ""
        return self._step_item(record, event)

    def _note_progress(self, record: Record, event: Event | None) -> None:
        """From envelopes, so that it holds for withheld items too."""
        if record.kind in (ItemOpened.kind, ItemReopened.kind):
            self._unfinished.add(record.item)
        elif record.kind == ItemStopped.kind:
            self._unfinished.discard(record.item)
        elif isinstance(event, ItemErased):
            self._unfinished.difference_update(event.items)

    def _check_limits(self, record: Record, event: Event | None) -> str:
        """What timing settled is not decided again, but it must have kept to the rules."""
        tally = self._tally
        if isinstance(event, (CallDispatched, ToolStarted)):
            found = obstacle(tally, event, self._header.settings.gates, record.time_us)
            return f"no call, as {found.reason}" if found else ""
        if record.kind in (CallDispatched.kind, ToolStarted.kind) and tally.halt:  # its body is gone
            return "no call, as the job was halted"
        if isinstance(event, JobFinished) and self._unfinished:
            return "every item to stop before the job finishes"
        return ""

    def _step_item(self, record: Record, event: Event) -> str:
        number, kind = record.item, record.kind
        if number not in self._items:  # it is new, or had stopped, or was waiting for a person
            if isinstance(event, Mail):
                return ""
            if isinstance(event, ItemOpened):
                self._items[number] = Item(self._header, event), deque()
                return ""
            if (earlier := self._log.item(self._header, number, record.position - 1)) is None:
                return "item.opened"
            self._items[number] = earlier, deque()
        item, coming = self._items[number]
        if isinstance(event, Decision):
            if not coming:
                coming += decide(item)
            expected = coming.popleft() if coming else None
            if expected != event:
                return _show(expected)
            self._decisions += 1
            if kind in _RESTING:
                del self._items[number]
        elif coming:
            coming.clear()
        if kind in OUTCOMES and not _is_rightly_charged(record, event, item):
            return "a charge that follows from the call's price, usage and reservation"
        evolve(item, event)
        return ""


def _is_rightly_charged(record: Record, ending: Event, item: Item) -> bool:
    assert isinstance(ending, CallEnded)
    call = item.work[ending.task].calls[-1]
    if not (isinstance(call.made, CallDispatched) and call.in_flight):
        return False
    usage = ending.reply.usage if isinstance(ending, CallReturned) else getattr(ending, "usage", None)
    free = isinstance(ending, (CallFailed, CallCancelled)) and ending.charge == Charge()  # turned away, or never sent
    return (
        (ending.model, ending.released) == (call.made.model, call.made.reserved)
        and ending.charge == charge_of(call.made, usage, billed=not free)
        and ending.charge == Charge(record.input_tokens, record.output_tokens, record.cost_nano_usd)
    )


def _show(event: Event | None) -> str:
    return f"{event.kind} {encode(event).decode()}" if event else "no decision"
