"""What a search was asked to do, and the points of the space that it searches."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from unitledger.events.model_settings import Positive, Section
from unitledger.events.settings import Gates, Limits, Reuse

MOST_CANDIDATES = 10_000

# Each can be switched off.
Ingredient = Literal[
    "prompts",  # without it there is no optimizer model, and only models and settings are searched
    "joint",  # without it, prompts are searched first and models after
    "local",  # feedback on the role's own output
    "downstream",  # feedback on its successors' outputs
    "cost",  # the charge for cost in a candidate's score
    "pareto",  # without it, a beam is kept by score alone
    "refresh",  # scoring a beam again when its peers have changed
    "coevolution",
    "memory",
    "racing",  # dropping hopeless candidates early
    "runtime",  # workers, escalation, thresholds and rounds
    "guidance",  # without it, candidates are drawn at random: a control for experiments
]


class Goal(Section, frozen=True, kw_only=True, omit_defaults=True):
    """With nothing set: the cheapest job that keeps the best baseline's quality."""

    min_quality: float | None = None
    max_cost: float | None = None  # USD an item
    max_share: float | None = None  # of the best baseline's cost


class Plan(Section, frozen=True, kw_only=True):
    measure: str  # none without gold: then the judge compares each table with that of the job as given
    gold: str  # the file
    optimizer: str  # the model that writes prompts and co-evolves; none for a search over models alone
    judge: str
    allowed: dict[str, tuple[str, ...]]  # models by role. A selector has only its own
    shared: tuple[tuple[str, ...], ...]  # roles that must have one model
    without: tuple[Ingredient, ...]
    goal: Goal
    items: Positive  # the most that are sampled
    candidates: Annotated[int, Meta(ge=0, le=MOST_CANDIDATES)]  # that are tried with no optimizer's advice
    depths: tuple[Positive, ...]  # of each round
    seed: int
    teachers: tuple[str, ...]  # other searches, whose trajectories guide this one

    # The job's own, which the search sets aside and the chosen job gets back.
    limits: Limits
    gates: Gates
    reuse: Reuse

    def has(self, ingredient: Ingredient) -> bool:
        return ingredient not in self.without


class Seat(Struct, frozen=True, omit_defaults=True):
    """A role of a design."""

    role: str
    like: str  # the role of the job from which it takes all else
    model: str
    prompt: int = 0  # the number of the optimizer's item that wrote it; 0 is the job's own
    count: int | None = None
    rung: int = 0  # in an escalation, the round in which it is asked


class Design(Struct, frozen=True, omit_defaults=True):
    """A variant of the job. It holds no text that a model wrote, so it outlives any erasure."""

    seats: tuple[Seat, ...]
    rounds: int
    merge: tuple[tuple[str, str | float | None], ...] = ()  # keys of `[merge]` that differ from the job's

    def seat(self, role: str) -> Seat:
        return next(seat for seat in self.seats if seat.role == role)
