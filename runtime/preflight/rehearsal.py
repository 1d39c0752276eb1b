"""Planning a job's calls with the real planner and prompts, but with no model and no log."""

import random
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from unitledger.events.decisions import ClaimsRaised, Task
from unitledger.events.facts import ItemOpened, ReplyRead
from unitledger.events.fold import evolve
from unitledger.events.header import Header
from unitledger.events.item import Item
from unitledger.events.job_events import DocumentShared
from unitledger.events.settings import Reuse
from unitledger.operators.pool import Value
from unitledger.runtime.creation import prepare
from unitledger.runtime.deciding.planner import plan_round, select_role
from unitledger.runtime.inputs import scan
from unitledger.runtime.jobfile.loading import JobFile
from unitledger.runtime.models.base import Request
from unitledger.runtime.opening import Opener
from unitledger.runtime.prompts import Prompter, PromptKit

MOST_SAMPLED = 30


class Rehearsal:
    """Making one checks the whole input, as a run does. It needs no key."""

    def __init__(self, job: JobFile) -> None:
        self.settings = settings = job.settings
        offline = replace(settings, reuse=Reuse(live=False), constraints=(), tools={})
        started, corpus = prepare(JobFile(offline, job.name, job.functions), job.name)
        self.items = started.items
        shared = ((-number, DocumentShared(document)) for number, document in enumerate(corpus, 1))
        self._header = Header.of([(0, replace(started, settings=settings)), *shared])
        self._kit = PromptKit(self._header)

    def sample(self) -> Iterator[ItemOpened]:
        """The first item, and others drawn from the whole input: the same ones each time."""
        drawn = {0, *random.Random(0).sample(range(1, self.items), min(self.items, MOST_SAMPLED) - 1)}
        entries, opener = scan(Path(self.settings.folder, self.settings.input.path)), Opener(self._header)
        return (opener.open(entry) for index, entry in enumerate(entries) if index in drawn)

    def calls(self, opened: ItemOpened, round: int = 1, choice: str = "") -> Iterator[tuple[Task, Request]]:
        """A round in which every slot is open and every passage unread. A selector always says `choice`."""
        item = Item(self._header, opened)
        item.round = round - 1
        if opened.unreadable or (plan := plan_round(item, item.gaps)) is None or plan.round != round:
            return
        evolve(item, plan)
        self._select(item, choice)
        self._claim(item)
        prompter = Prompter(self._kit, item, lambda stored: evolve(item, stored))
        for work in item.work:
            yield work.task, prompter.request(work, work.task.passages)[1]

    def _select(self, item: Item, choice: str) -> None:
        while self.settings.graph[0].choices:
            for number in [n for n in item.pending if item.work[n].task.role == self.settings.graph[0].role]:
                evolve(item, ReplyRead(task=number, choice=choice))
            if not (selected := select_role(item)):
                return
            evolve(item, *selected)

    def _claim(self, item: Item) -> None:
        """As if each proposer gave a new value for each of its slots."""
        if not (checker := self.settings.merge.checker):
            return
        roles = self.settings.roles
        slots = [slot for work in item.work if roles[work.task.role].duty == "propose" for slot in work.task.slots]
        passages = tuple(item.passages[: roles[checker].window])
        tasks = (
            Task(
                number=number, role=checker, slots=(slot,), passages=passages, claim=Value(slot=slot, value="", key="")
            )
            for number, slot in enumerate(slots, len(item.work))
        )
        evolve(item, ClaimsRaised(tuple(tasks)))
