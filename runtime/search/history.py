"""A search's events, folded: its candidates, marks, prompts and trajectories. It is the optimizer's memory."""

from collections import Counter

from unitledger.errors import InputError
from unitledger.events import search_events as events
from unitledger.events.codec import Event
from unitledger.events.job_events import JOB, JobStarted
from unitledger.events.search_settings import Design, Seat
from unitledger.events.store.job_log import JobLog
from unitledger.operators.search.marks import Mark
from unitledger.operators.targets import Target
from unitledger.runtime.search.space import Space


class History:
    def __init__(self, name: str, started: JobStarted) -> None:
        if started.search is None:
            raise InputError(f"{name!r} is not a search. `unitledger optimize` starts one")
        self.plan, self.space = started.search, Space(started.settings, started.search)
        self.sample: list[int] = []
        self.labels: dict[int, dict[str, tuple[Target, ...]]] = {}
        self.candidates: list[events.CandidateProposed] = []
        self.marks: dict[int, dict[int, Mark]] = {}  # by candidate, then item
        self.prompts: dict[int, events.PromptWritten] = {}  # but for the erased
        self.trajectories: list[events.CandidateJudged] = []
        self.rejections: list[events.ProposalRejected] = []
        self.dropped: Counter[str] = Counter()
        self.unjudged = 0
        self.conclusion: events.SearchConcluded | None = None
        self._asked: events.EvaluationRequested | None = None

    @classmethod
    def of(cls, log: JobLog, at: int | None = None) -> "History":
        history = cls(log.name, log.header().started)
        for record in log.records(item=JOB, until=at):
            history.evolve(record.event())
        return history

    def evolve(self, event: Event | None) -> None:
        self.unjudged += event.unjudged if isinstance(event, events.SearchFact) else 0
        match event:
            case events.SampleDrawn():
                self.sample += event.items
            case events.GoldRecorded():
                self.labels[event.item] = event.labels
            case events.CandidateProposed():
                self.candidates.append(event)
                self.marks[event.number] = {}
            case events.EvaluationRequested():
                self._asked = event
            case events.EvaluationReturned() if self._asked:
                self.marks[self._asked.candidate].update(zip(self._asked.items, event.marks, strict=False))
            case events.PromptWritten():
                self.prompts[event.number] = event
            case events.CandidateJudged():
                self.trajectories.append(event)
            case events.ProposalRejected():
                self.rejections.append(event)
            case events.CandidateDropped():
                self.dropped["unaffordable" if event.rival is None else "hopeless"] += 1
            case events.SearchConcluded():
                self.conclusion = event

    def design(self, candidate: int) -> Design:
        return self.candidates[candidate].design

    def prompt_of(self, seat: Seat) -> str | None:
        """None if it was erased."""
        if not seat.prompt:
            return self.space.settings.roles[seat.like].prompt
        return self.prompts[seat.prompt].text if seat.prompt in self.prompts else None

    def variant(self, candidate: int) -> events.VariantDefined:
        design = self.design(candidate)
        if any(self.prompt_of(seat) is None for seat in design.seats):
            raise InputError(f"a prompt of candidate {candidate} was erased with an item from which it was written")
        return self.space.variant(candidate, design, {number: p.text for number, p in self.prompts.items()})
