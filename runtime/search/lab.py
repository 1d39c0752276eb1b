"""Answering the method's questions. An answer that needs calls is tried again once the runner has made them."""

import heapq
from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from unitledger.errors import InputError
from unitledger.events import search_events as events
from unitledger.events.codec import encode
from unitledger.events.item import Item
from unitledger.events.search_settings import Design
from unitledger.operators.search.marks import Mark
from unitledger.operators.search.memory import telling_half
from unitledger.operators.search.score import Feedback, win_rate
from unitledger.runtime.audit.lineage import ErasedIds, erased_ids
from unitledger.runtime.evaluation.gold import Gold, read_gold
from unitledger.runtime.inputs import Entry, scan
from unitledger.runtime.notices import warn
from unitledger.runtime.scheduling.workforce import Shift
from unitledger.runtime.search.board import budget_of
from unitledger.runtime.search.briefs import coevolver_brief, optimizer_brief
from unitledger.runtime.search.history import History
from unitledger.runtime.search.judging import ByGold, ByJudge, Referee
from unitledger.runtime.search.method import HELD_BACK
from unitledger.runtime.search.outputs import own_works
from unitledger.runtime.search.proposals import read_proposal
from unitledger.runtime.search.replies import Replies
from unitledger.runtime.search.trials import Trials

_OPENED_AT_ONCE = 64  # a halt waits for their documents to be read


class Lab:
    """It blocks, so it is called from a thread, and only while no item runs."""

    def __init__(self, shift: Shift, history: History, replies: Replies) -> None:
        self._shift, self._history, self._replies = shift, history, replies
        self.trials = Trials(shift, history, replies)
        self._referee: Referee = ByGold(history) if history.plan.measure else ByJudge(self.trials)
        self._settled: dict[object, dict[int, Mark]] = {}  # by the start of an escalation, the items that it settles

    def answer(self, question: events.Question) -> events.SearchFact | None:
        """None while `trials.wanted` holds items."""
        self._referee.unjudged, fact = 0, None
        match question:
            case events.SampleRequested():
                fact = self._draw(question.count)
            case events.EvaluationRequested():
                fact = self._evaluate(question)
            case events.ComparisonRequested():
                fact = self._compare(question)
            case events.AdviceRequested():
                fact = self._advise(question)
        if fact is None or self.trials.wanted:
            return None
        tally = self._shift.journal.tally
        budget, first = budget_of(tally.limits), budget_of(self._shift.header.started.settings.limits)
        return replace(fact, left_nano_usd=budget - tally.cost_nano_usd, added_nano_usd=budget - first)

    def _draw(self, count: int) -> events.SearchFact | None:
        numbers, drawn = self._replies.numbers, set(self._history.sample)
        entries = [entry for entry in self._entries if numbers.get(entry.id) not in drawn][:count]
        if len(drawn) + len(entries) < HELD_BACK:
            raise InputError(f"the input has fewer than {HELD_BACK} items left for the search")
        unopened = [entry for entry in entries if entry.id not in numbers][:_OPENED_AT_ONCE]
        self.trials.wanted |= {entry.id: self._shift.opener.open(entry) for entry in unopened}
        if self.trials.wanted:
            return None
        for opened in (self.trials.sample(numbers[entry.id]) for entry in entries):
            if opened.unreadable:
                warn("an item cannot be read, so no candidate gets it right", item=opened.id, cause=opened.unreadable)
        if gold := self._gold:
            for entry in entries:
                labels = {slot: tuple(targets) for slot, targets in gold.labels[entry.id].items()}
                self.trials.to_log.append((events.GoldRecorded(numbers[entry.id], labels), [numbers[entry.id]]))
        return events.SampleDrawn(items=tuple(numbers[entry.id] for entry in entries))

    @cached_property
    def _gold(self) -> Gold | None:
        settings, file = self._shift.header.settings, self._history.plan.gold
        return read_gold(Path(settings.folder, file), settings.slots) if file else None

    @cached_property
    def _entries(self) -> list[Entry]:
        """The items that may be sampled, in an order that follows from the seed and their ids."""
        settings, plan, erased = self._shift.header.settings, self._history.plan, erased_ids(self._shift.log)
        entries = usable(Path(settings.folder, settings.input.path), self._gold, erased)
        return heapq.nsmallest(plan.items, entries, key=lambda entry: sha256(encode((plan.seed, entry.id))).digest())

    def _evaluate(self, asked: events.EvaluationRequested) -> events.SearchFact | None:
        starts = [self._settled.setdefault(start, {}) for start in _starts(self._history.design(asked.candidate))]
        marks = []
        for sample in asked.items:
            if mark := next((settled[sample] for settled in starts if sample in settled), None):
                marks.append(mark)
            elif item := self.trials.item(asked.candidate, sample, paying=asked.paying):
                part, whole = self._referee.quality(sample, item)
                marks.append(Mark(round(float(part), 6), float(whole), self._replies.cost(item, item.work)))
                if starts and item.stop and item.stop.reason == "complete" and not self.trials.wanted:
                    starts[item.round - 1][sample] = marks[-1]
            if not asked.paying and (self.trials.wanted or not (mark or item)):
                self.trials.wanted.clear()
                return events.EvaluationReturned(marks=())
        return events.EvaluationReturned(marks=tuple(marks), unjudged=self._referee.unjudged)

    def _runs(self, candidate: int, samples: Sequence[int]) -> dict[int, Item]:
        return {sample: item for sample in samples if (item := self.trials.item(candidate, sample))}

    def _compare(self, asked: events.ComparisonRequested) -> events.SearchFact | None:
        own = self._runs(asked.candidate, asked.items)
        theirs = {} if self.trials.wanted else self._runs(asked.incumbent, asked.items)
        if self.trials.wanted:
            return None
        wins = [self._referee.wins(sample, asked.role, own[sample], theirs[sample]) for sample in asked.items]
        cost, incumbent = (
            sum(self._replies.cost(item, own_works(item, asked.role)) for item in runs.values())
            for runs in (own, theirs)
        )
        return events.ComparisonReturned(
            feedback=Feedback(*map(win_rate, zip(*wins, strict=True))),
            cost_nano_usd=cost,
            incumbent_nano_usd=incumbent,
            unjudged=self._referee.unjudged,
        )

    def _advise(self, asked: events.AdviceRequested) -> events.SearchFact | None:
        history, runs = self._history, self._runs(asked.candidate, asked.items)
        if self.trials.wanted:
            return None
        if asked.adviser == "optimizer":
            qualities = {sample: self._referee.local_and_final(sample, asked.role, run) for sample, run in runs.items()}
            brief = optimizer_brief(history, asked, {n: runs[n] for n in telling_half(qualities, asked.half)})
        else:
            brief = coevolver_brief(history, self._teachers, asked, list(runs.values()))
        if (done := self.trials.consult(events.OPTIMIZER, brief)) is None:
            return None
        number, work = done
        proposal = read_proposal(history, asked, work.reply)
        known = {written.text: written.number for written in history.prompts.values()}
        known |= {"": 0, history.space.settings.roles[asked.role].prompt: 0}
        if proposal.prompt not in known:
            self.trials.to_log.append((events.PromptWritten(number, proposal.prompt, proposal.analysis), [number]))
        prompt = known.get(proposal.prompt, number)
        return events.AdviceReturned(models=proposal.models, prompt=prompt, fault=proposal.fault)

    @cached_property
    def _teachers(self) -> list[History]:
        return [History.of(log) for log in self._shift.reused if log.name in self._history.plan.teachers]


def usable(path: Path, gold: Gold | None, erased: ErasedIds | tuple[()] = ()) -> Iterator[Entry]:
    return (entry for entry in scan(path) if (gold is None or entry.id in gold) and entry.id not in erased)


def _starts(design: Design) -> list[object]:
    """An escalation up to each of its rungs. An item that is settled by then fares alike whatever follows."""
    rungs = range(1, design.seats[-1].rung + 1)
    return [(design.merge, tuple(seat for seat in design.seats if seat.rung <= rung)) for rung in rungs]
