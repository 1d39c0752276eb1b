"""Running a candidate on an item with no call and no log, where every reply that it needs is known."""

from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from unitledger.events.codec import Event
from unitledger.events.facts import CallReused, ItemOpened, ReplyRead, ValueProposed
from unitledger.events.fold import evolve
from unitledger.events.header import Header
from unitledger.events.item import Item, Work
from unitledger.operators.units.base import UnitMap
from unitledger.runtime.deciding.decider import decide
from unitledger.runtime.prompts import Prompter, PromptKit
from unitledger.runtime.replies import read_reply
from unitledger.runtime.scheduling.reuse import request_bytes
from unitledger.runtime.search.replies import Replies


class InMemory:
    def __init__(self, replies: Replies, unit_maps: Mapping[str, UnitMap]) -> None:
        self._replies, self._unit_maps = replies, unit_maps  # by name
        self._readings: dict[object, list[Event]] = {}

    def run(self, header: Header, kit: PromptKit, opened: ItemOpened) -> Item | None:
        """None if it needs a new reply, a tool, a check or a checker: then it must run as a trial."""
        item = Item(header, opened)
        prompter = Prompter(kit, item, partial(evolve, item))
        while True:
            while decisions := decide(item):
                for decision in decisions:
                    evolve(item, decision)
            if item.stop:
                return item
            # A task's number is higher than those that it waits for.
            if not item.pending or not all(self._perform(item, item.work[n], prompter) for n in sorted(item.pending)):
                return None

    def _perform(self, item: Item, work: Work, prompter: Prompter) -> bool:
        task, role = work.task, item.settings.roles[work.task.role]
        if role.tools or task.claim:
            return False
        fill, request = prompter.request(work, task.passages)
        known = self._replies.again(item, work, role.model, fill, request, request_bytes(request), in_memory=True)
        if known is None:
            return False
        evolve(item, known)
        if isinstance(known, CallReused):
            key = item.opened.id, known.request, task.slots, task.passages
            if key not in self._readings:
                self._readings[key] = read_reply(item, work, known.reply, self._unit_maps[role.units])
            for event in self._readings[key]:
                assert isinstance(event, ValueProposed | ReplyRead)
                evolve(item, replace(event, task=task.number))
        return True
