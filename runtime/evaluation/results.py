"""What an evaluation reports."""

from typing import Literal

from msgspec import Struct

System = Literal["merge", "best_worker", "best_worker_unfiltered", "last_step", "oracle_selection", "oracle_ceiling"]


class Score(Struct, frozen=True, kw_only=True):
    value: float
    interval: tuple[float, float]  # 95%
    gain: float  # of the merge over this system
    gain_interval: tuple[float, float]
    p: float  # one-sided, that the merge gains nothing
    worker: str  # which, if the system is one worker
    by_slot: dict[str, float]
    measures: dict[str, float]  # the same answers under every measure


class Finding(Struct, frozen=True):
    """One question of the paper's checklist."""

    question: str
    answer: bool
    evidence: str


class Evaluation(Struct, frozen=True, kw_only=True):
    job: str
    measure: str
    items: int  # those scored: labelled, and finished
    scores: dict[System, Score]
    by_round: dict[int, float]  # an item that has stopped keeps its last table
    workers: dict[str, float]  # the best first
    checklist: dict[str, Finding]
    verdict: str
    notes: tuple[str, ...]  # what was left out, or is not the models' work

    @property
    def score(self) -> float:
        return self.scores["merge"].value
