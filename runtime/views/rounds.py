"""A job round by round: residual, supply and spend, summed over its items, and the calls in flight."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from unitledger.events.chain import Record
from unitledger.events.codec import Event
from unitledger.events.decisions import (
    ClaimsRaised,
    ItemStopped,
    ResidualFound,
    RoleSelected,
    RoundMerged,
    RoundOpened,
)
from unitledger.events.facts import CallDispatched, CallEnded
from unitledger.events.store.job_log import JobLog
from unitledger.events.tally import NANO, OUTCOMES

_KINDS = (
    *(kind.kind for kind in (RoundOpened, RoleSelected, ClaimsRaised, RoundMerged, ResidualFound)),
    *(kind.kind for kind in (ItemStopped, CallDispatched)),
    *OUTCOMES,
)


class RoundSummary(Struct):
    """The nth round of every item that had one. An erased item counts in `items`, `calls` and spend alone."""

    round: int
    items: int = 0  # that opened it
    merged: int = 0  # that ended it
    residual: int = 0  # slots left after it
    new_values: int = 0
    values: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_nano_usd: int = 0

    @property
    def supply(self) -> float | None:
        """None if nothing was proposed."""
        return self.new_values / self.values if self.values else None

    @property
    def cost_usd(self) -> float:
        return self.cost_nano_usd / NANO


@dataclass(slots=True)
class _OpenRound:
    round: int
    steps: dict[int, str] = field(default_factory=dict)  # by task


class RoundsFold:
    """Takes events in order. It holds nothing of an item between its rounds."""

    def __init__(self) -> None:
        self._rounds: dict[int, RoundSummary] = {}
        self._open: dict[int, _OpenRound] = {}  # by item
        self.in_flight: Counter[str] = Counter()  # by the graph's step, or the role if it has none
        self.stops: Counter[str] = Counter()  # by reason. An item that is reopened stops again

    @property
    def rounds(self) -> list[RoundSummary]:
        return [replace(self._rounds[number]) for number in sorted(self._rounds)]

    def advance(self, record: Record, event: Event | None) -> None:
        if record.kind == RoundOpened.kind:
            self._open_round(record.item, event)
        elif record.kind == ItemStopped.kind:
            self.stops[event.reason if isinstance(event, ItemStopped) else "erased"] += 1
        if (now := self._open.get(record.item)) is None:
            return
        summary = self._rounds[now.round]
        if record.kind == CallDispatched.kind:
            summary.calls += 1
        elif record.kind in OUTCOMES:
            summary.input_tokens += record.input_tokens
            summary.output_tokens += record.output_tokens
            summary.cost_nano_usd += record.cost_nano_usd
        match event:
            case CallDispatched() | CallEnded():
                self.in_flight[now.steps.get(event.task, "")] += 1 if isinstance(event, CallDispatched) else -1
            case RoundOpened() | RoleSelected() | ClaimsRaised():
                now.steps.update((task.number, task.step or task.role) for task in event.tasks)
            case RoundMerged():
                summary.new_values += event.supply.new
                summary.values += event.supply.values
            case ResidualFound():
                summary.merged += 1
                summary.residual += len(event.gaps)
                del self._open[record.item]

    def _open_round(self, item: int, event: Event | None) -> None:
        # An erased item's round is never closed above, so its rounds can be counted.
        before = self._open[item].round if item in self._open else 0
        number = event.round if isinstance(event, RoundOpened) else before + 1
        self._open[item] = _OpenRound(number)
        self._rounds.setdefault(number, RoundSummary(number)).items += 1


def rounds_of(log: JobLog, at: int | None = None) -> list[RoundSummary]:
    fold = RoundsFold()
    for record in log.records(until=at, kinds=_KINDS):
        fold.advance(record, record.event())
    return fold.rounds
