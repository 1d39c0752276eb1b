"""A search's events. Its steps hold only numbers and the job's own names, so it replays after any erasure.

A step is a decision or a fact. A decision that is a question is followed by the one fact that answers it.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from unitledger.events.codec import Event, event
from unitledger.events.search_settings import Design
from unitledger.events.settings import Role, Run, Settings, Step
from unitledger.operators.rules import Rules
from unitledger.operators.search.marks import Mark
from unitledger.operators.search.score import Feedback
from unitledger.operators.targets import Target

OPTIMIZER, JUDGE = -1, -2  # their variants. A candidate's variant is its number, and 0 is the job as given

Origin = Literal["given", "baseline", "optimizer", "refresh", "coevolver", "neighbour", "random"]
Fault = Literal[
    "no_reply", "cut_off", "unreadable", "unknown_model", "lost_placeholder", "unknown_placeholder", "gold_copied"
]


class SearchDecision(Struct, Event, frozen=True, kw_only=True, omit_defaults=True):
    pass


class Question(SearchDecision, frozen=True, kw_only=True):
    pass


class SearchFact(Struct, Event, frozen=True, kw_only=True, omit_defaults=True):
    left_nano_usd: int = 0  # of the budget
    added_nano_usd: int = 0  # to the budget, by all resumes so far
    unjudged: int = 0  # the judge's calls that gave no verdict, and count as ties


@event("sample.requested")
class SampleRequested(Question, frozen=True, kw_only=True):
    """Run the job as given on more items."""

    count: int


@event("sample.drawn")
class SampleDrawn(SearchFact, frozen=True, kw_only=True):
    items: tuple[int, ...]


@event("candidate.proposed")
class CandidateProposed(SearchDecision, frozen=True, kw_only=True):
    number: int
    design: Design
    origin: Origin
    parent: int | None = None


@event("evaluation.requested")
class EvaluationRequested(Question, frozen=True, kw_only=True):
    candidate: int
    items: tuple[int, ...]
    paying: bool = True  # or only from replies that the log holds


@event("evaluation.returned")
class EvaluationReturned(SearchFact, frozen=True, kw_only=True):
    marks: tuple[Mark, ...]  # for each item; none if it would have had to pay


@event("comparison.requested")
class ComparisonRequested(Question, frozen=True, kw_only=True):
    candidate: int
    incumbent: int
    role: str  # none for the whole system
    items: tuple[int, ...]


@event("comparison.returned")
class ComparisonReturned(SearchFact, frozen=True, kw_only=True):
    feedback: Feedback
    cost_nano_usd: int  # of the role, at list price
    incumbent_nano_usd: int


@event("advice.requested")
class AdviceRequested(Question, frozen=True, kw_only=True):
    adviser: Literal["optimizer", "coevolver"]
    candidate: int
    role: str
    items: tuple[int, ...]  # from which traces are taken
    half: int = 0


@event("advice.returned")
class AdviceReturned(SearchFact, frozen=True, kw_only=True):
    models: dict[str, str] = {}  # by role
    prompt: int = 0
    fault: Fault | None = None


@event("proposal.rejected")
class ProposalRejected(SearchDecision, frozen=True, kw_only=True):
    role: str
    prompt: int
    reason: Fault | Literal["nothing_new"]


@event("candidate.dropped")
class CandidateDropped(SearchDecision, frozen=True, kw_only=True):
    candidate: int
    rival: int | None  # which is hardly dearer and clearly better; none if the budget had no room


@event("candidate.judged")
class CandidateJudged(SearchDecision, frozen=True, kw_only=True):
    """A record of the trajectory memory."""

    candidate: int
    incumbent: int
    role: str
    feedback: Feedback
    cost_ratio: float
    score: float
    accepted: bool


@event("beam.kept")
class BeamKept(SearchDecision, frozen=True, kw_only=True):
    round: int
    role: str
    candidates: tuple[int, ...]


@event("consensus.reached")
class ConsensusReached(SearchDecision, frozen=True, kw_only=True):
    round: int
    models: dict[str, str]


@event("search.concluded")
class SearchConcluded(SearchDecision, frozen=True, kw_only=True):
    finalists: tuple[int, ...]  # the front, which had the last check with the baselines
    baselines: tuple[int, ...]
    held_back: tuple[int, ...]
    chosen: int | None


# What follows is no step. Each may hold an item's words, and then quotes that item.


@event("gold.recorded")
class GoldRecorded(Struct, Event, frozen=True):
    item: int
    labels: dict[str, tuple[Target, ...]]


@event("prompt.written")
class PromptWritten(Struct, Event, frozen=True):
    number: int
    text: str
    analysis: str


@event("variant.defined")
class VariantDefined(Struct, Event, frozen=True, kw_only=True):
    """The settings of the items that are opened under it, where they differ from the job's."""

    number: int
    roles: dict[str, Role]
    graph: tuple[Step, ...]
    run: Run
    merge: Rules

    def applied_to(self, settings: Settings) -> Settings:
        return replace(settings, roles=self.roles, graph=self.graph, run=self.run, merge=self.merge)
