"""One item's way into the journal. It keeps the item's state in step with what is logged."""

from dataclasses import dataclass

from unitledger.events.codec import Event
from unitledger.events.facts import CallCancelled, CallDispatched, Charge, ToolStarted
from unitledger.events.fold import evolve
from unitledger.events.item import Item
from unitledger.runtime.scheduling.journal import Journal


@dataclass(frozen=True, slots=True)
class Scribe:
    journal: Journal
    number: int
    item: Item

    def record(self, event: Event) -> None:
        evolve(self.item, event)
        self.journal.record(self.number, event)

    async def dispatch(self, call: CallDispatched | ToolStarted) -> None:
        """Return once the call is durable, and so may be made. Raises HaltedError."""
        while not await self.journal.dispatch(self.number, call):
            assert isinstance(call, CallDispatched)
            evolve(self.item, call)
            self.record(call.ending(CallCancelled, Charge()))
        evolve(self.item, call)
