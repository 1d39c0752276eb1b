"""A candidate's items and the advisers' replies: from the log, from memory, or else wanted of the runner."""

from collections.abc import Collection
from copy import copy
from functools import cache, lru_cache
from hashlib import sha256

from msgspec.structs import replace

from unitledger.errors import LogError
from unitledger.events.codec import Event, encode
from unitledger.events.facts import ItemOpened
from unitledger.events.header import Header
from unitledger.events.item import Item, Work
from unitledger.events.job_events import JOB
from unitledger.events.search_events import JUDGE, OPTIMIZER, VariantDefined
from unitledger.events.settings import Role, Run, Step
from unitledger.operators.rules import Rules
from unitledger.runtime.opening import Opener
from unitledger.runtime.prompts import PromptKit
from unitledger.runtime.replies import unit_map
from unitledger.runtime.scheduling.workforce import Shift
from unitledger.runtime.search.history import History
from unitledger.runtime.search.in_memory import InMemory
from unitledger.runtime.search.replies import Replies

_HELPERS = {OPTIMIZER: "optimizer", JUDGE: "judge"}


class Trials:
    def __init__(self, shift: Shift, history: History, replies: Replies) -> None:
        self._shift, self._history, self._replies = shift, history, replies
        self.wanted: dict[str, ItemOpened] = {}  # by name
        self.to_log: list[tuple[Event, Collection[int]]] = []  # each with the items that it quotes
        names = {role.units for role in shift.header.settings.roles.values()}
        self._memory = InMemory(replies, {name: unit_map(name, shift.code) for name in names})
        self._ranker = Opener(_with_one_narrow_reader(shift.header))
        self._setting = lru_cache(8)(self._set_up)
        self.sample = cache(self._sample)

    def item(self, candidate: int, sample: int, *, paying: bool = True) -> Item | None:
        """The candidate's finished run on an item of the sample, if there is one yet."""
        opened = self.sample(sample)
        trial = replace(opened, variant=candidate)
        if number := self._replies.numbers.get(trial.name):
            return self._shift.log.item(self._shift.header, number)
        if (item := self._memory.run(*self._setting(candidate), opened)) is None and paying:
            if candidate not in self._shift.header.variants:
                prompts = {seat.prompt for seat in self._history.design(candidate).seats} - {0}
                self._define(self._history.variant(candidate), quotes=prompts)
            self.wanted[trial.name] = trial
        return item

    def consult(self, helper: int, text: str) -> tuple[int, Work] | None:
        """A helper's item and its one task, once they are done. The same text is asked only once."""
        name, plan = _HELPERS[helper], self._history.plan
        opened = ItemOpened(id=f"{name}-{sha256(encode(text)).hexdigest()[:16]}", fields={"text": text}, variant=helper)
        if number := self._replies.numbers.get(opened.name):
            item = self._shift.log.item(self._shift.header, number)
            assert item
            return number, item.work[-1]
        if helper not in self._shift.header.variants:
            model = plan.judge if helper == JUDGE else plan.optimizer
            roles = {name: Role(model=model, prompt="{text}", duty="comment", count=1, evidence="shared", window=1)}
            graph = (Step(name=name, role=name),)
            self._define(VariantDefined(number=helper, roles=roles, graph=graph, run=Run(rounds=1), merge=Rules()))
        self.wanted[opened.name] = opened
        return None

    def _define(self, variant: VariantDefined, quotes: Collection[int] = ()) -> None:
        self._shift.header.evolve(JOB, variant)
        self.to_log.append((variant, quotes))

    def _set_up(self, candidate: int) -> tuple[Header, PromptKit]:
        header = copy(self._shift.header)
        header.settings = self._history.variant(candidate).applied_to(header.settings)
        return header, PromptKit(header)

    def _sample(self, number: int) -> ItemOpened:
        opened = next(self._shift.log.records(item=number, kinds=[ItemOpened.kind])).event()
        if not isinstance(opened, ItemOpened):
            raise LogError(f"item {number} is missing from the log: run `unitledger verify`")
        return self._ranker.rank(opened)


def _with_one_narrow_reader(header: Header) -> Header:
    """A candidate with fewer workers may need passages ranked where the job as given did not."""
    narrow = copy(header)
    narrow.settings = replace(header.settings, roles={"": Role(model="", prompt="", count=1, window=1)})
    return narrow
