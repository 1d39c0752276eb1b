"""Feeding the method its steps, from the log or as they happen."""

from unitledger.events.codec import KINDS, Event, encode
from unitledger.events.job_events import JobStarted
from unitledger.events.search_events import Question, SearchDecision, SearchFact
from unitledger.runtime.search.method import decide_search

STEPS = tuple(kind for (kind, _), event in KINDS.items() if issubclass(event, SearchDecision | SearchFact))


class Progress:
    """Either a decision is `due`, or a `question` is open, or the search is over."""

    def __init__(self, started: JobStarted) -> None:
        self._method = decide_search(started)
        self.due: SearchDecision | None = next(self._method)
        self.question: Question | None = None

    def _fits(self, step: Event) -> bool:
        if self.question:
            return isinstance(step, SearchFact) and step.kind.partition(".")[0] == self.question.kind.partition(".")[0]
        return step == self.due

    def check(self, step: Event | None) -> str:
        """Take a logged step if it fits, or else say what should have stood in its place."""
        if step and self._fits(step):
            self.evolve(step)
            return ""
        if self.question:
            return f"the answer to {self.question.kind}"
        return f"{self.due.kind} {encode(self.due).decode()}" if self.due else "no step, as the search had concluded"

    def evolve(self, step: Event) -> None:
        if isinstance(step, Question):
            self.due, self.question = None, step
            return
        self.question = None
        try:
            self.due = self._method.send(step if isinstance(step, SearchFact) else None)
        except StopIteration:
            self.due = None
