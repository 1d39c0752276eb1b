"""The unit table: where each value of a slot stands."""

from typing import Literal

from unitledger.operators.calibrated import Signals
from unitledger.operators.pool import Value, ValueId

Verdict = Literal[
    "admitted",
    "tied",  # admitted, but a rival scores as much
    "weak",  # admitted, but with no score or under `min_score`
    "unchecked",  # admitted, but the checker gave no answer. More proposals would not help, so it is no gap
    "outscored",
    "within_margin",  # it does not lead the incumbent by the margin
    "under_threshold",  # or not worth its price
    "disputed",  # likewise, but by so little that the slot is doubtful
    "merged",  # it now counts as another value
    "over_budget",  # the set is full
    "infeasible",  # a constraint or check refuses it
    "invalid",
    "unsupported",
    "vetoed",  # by a person
]
DOUBTFUL: frozenset[Verdict] = frozenset({"tied", "weak", "disputed"})
ADMITTED: frozenset[Verdict] = frozenset({"tied", "weak", "unchecked", "admitted"})


class Standing(Value, frozen=True, kw_only=True, omit_defaults=True):
    score: int
    verdict: Verdict = "admitted"
    detail: str = ""
    members: tuple[str, ...] = ()  # other keys that count as this value
    signals: Signals | None = None  # behind a calibrated score


class Column:
    """One slot of one item."""

    __slots__ = ("admitted", "doubtful", "infeasible", "rejected")

    def __init__(self) -> None:
        self.admitted: dict[ValueId, Standing] = {}
        self.rejected: dict[ValueId, Standing] = {}
        self.doubtful: set[ValueId] = set()
        self.infeasible: set[ValueId] = set()

    def get(self, value: ValueId) -> Standing | None:
        return self.admitted.get(value) or self.rejected.get(value)

    def put(self, standing: Standing) -> None:
        value, verdict = standing.id, standing.verdict
        if self.admitted.pop(value, None) or self.rejected.pop(value, None):
            self.doubtful.discard(value)
            self.infeasible.discard(value)
        (self.admitted if verdict in ADMITTED else self.rejected)[value] = standing
        if verdict in DOUBTFUL:
            self.doubtful.add(value)
        elif verdict == "infeasible":
            self.infeasible.add(value)


def best_first(standing: Standing) -> tuple[int, ValueId]:
    return -standing.score, standing.id
