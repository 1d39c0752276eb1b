"""The pool: every proposal for a slot, from every worker and round, and who made it."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from unitledger.operators.slots import Json

PassageId: TypeAlias = tuple[int, int]  # the document's number, and the passage's index in it
ValueId: TypeAlias = tuple[str, str]  # entity and key: what tells a slot's values apart


class Value(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A typed value, with all that the normalizer found out about it."""

    slot: str
    value: Json
    key: str  # the normalized value
    entity: str = ""  # the normalized open key, in a keyed slot
    label: str = ""  # that entity as it was written
    size: float | None = None  # for constraints and tolerances

    @property
    def id(self) -> ValueId:
        return self.entity, self.key

    def is_among(self, values: Container[ValueId], members: Iterable[str]) -> bool:
        """Whether it is one of these, or one of the `members` that count as it is."""
        return any((self.entity, key) in values for key in (self.key, *members))


class Proposal(Value, frozen=True, kw_only=True, omit_defaults=True):
    task: int
    aliases: tuple[str, ...] = ()  # other keys that the worker gave for the same value
    passage: PassageId | None = None  # where code found support for it
    span: tuple[int, int] | None = None  # offsets in that passage's document
    match: str = ""  # how closely the span matches
    fault: Literal["", "invalid", "unsupported"] = ""
    detail: str = ""


class Ballot(Struct, frozen=True):
    """One worker's readable reply."""

    task: int
    round: int
    worker: str
    model: str
    passages: tuple[PassageId, ...] = ()

    @property
    def source(self) -> tuple[int, str, tuple[PassageId, ...]]:
        return self.round, self.model, self.passages


class Opinion:
    """What one model makes of one window in one round. Ballots with one source are its samples."""

    __slots__ = ("samples",)

    def __init__(self) -> None:
        self.samples = 0


class Mention(Struct, frozen=True, gc=False):
    """A proposal in its place on a ballot."""

    proposal: Proposal
    ballot: Ballot
    opinion: Opinion
    rank: int  # from 1, in the worker's own list for the slot
    length: int  # of that list
    echo: bool  # the worker had been shown this value


class Pool:
    """One slot's proposals. They are kept in order of arrival, on which nothing may depend."""

    __slots__ = (
        "aliases",
        "ballots",
        "checked",
        "earlier_units",
        "fresh",
        "lengths",
        "mentions",
        "opinions",
        "shown",
        "stale",
    )

    def __init__(self) -> None:
        self.ballots: list[Ballot] = []  # those that said "not here" too
        self.opinions: defaultdict[object, Opinion] = defaultdict(Opinion)  # by source
        self.mentions: dict[ValueId, list[Mention]] = {}
        self.lengths: dict[int, int] = {}  # of the lists that are not empty, by task
        self.shown: dict[int, Collection[ValueId]] = {}  # by task, if it was shown any
        self.aliases: dict[ValueId, set[ValueId]] = {}  # in both directions
        self.checked: dict[ValueId, bool | None] = {}  # by the checker; None without a clear answer
        self.fresh: set[ValueId] = set()  # proposed since the last merge
        self.earlier_units: set[str] = set()  # proposed before it
        self.stale = False  # the next merge has something new to weigh

    def add(self, ballot: Ballot, proposals: Sequence[Proposal], shown: Collection[ValueId]) -> None:
        self.stale = True
        self.ballots.append(ballot)
        opinion = self.opinions[ballot.source]
        opinion.samples += 1
        if length := len(proposals):
            self.lengths[ballot.task] = length
        if shown:
            self.shown[ballot.task] = shown
        for rank, proposal in enumerate(proposals, 1):
            value = proposal.entity, proposal.key
            self.fresh.add(value)
            self.mentions.setdefault(value, []).append(Mention(proposal, ballot, opinion, rank, length, value in shown))
            for alias in proposal.aliases:
                self.aliases.setdefault(value, set()).add((proposal.entity, alias))
                self.aliases.setdefault((proposal.entity, alias), set()).add(value)

    def close_round(self, *, many: bool) -> None:
        self.earlier_units.update(unit_of(value, many=many) for value in self.fresh)
        self.fresh = set()
        self.stale = False


def unit_of(value: ValueId, *, many: bool) -> str:
    """Name the unit that a value competes for. Each member of a set is a unit of its own."""
    entity, key = value
    return key if many else entity
