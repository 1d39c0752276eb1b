"""What a search found: its front beside the baselines, what it cost, and how each prompt changed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from unitledger.events.search_events import JUDGE, OPTIMIZER
from unitledger.events.search_settings import Goal
from unitledger.events.tally import NANO
from unitledger.operators.measures import MEASURES, Ratio
from unitledger.operators.search.choice import best, payback
from unitledger.operators.search.marks import Point, point
from unitledger.operators.search.pareto import dominates, front
from unitledger.runtime.evaluation.bootstrap import Interval, paired_bootstrap
from unitledger.runtime.search.history import History
from unitledger.runtime.search.method import pick, split
from unitledger.runtime.search.wording import describe, verdict

if TYPE_CHECKING:
    from unitledger.runtime.api import Job


class LastCheck(Struct, frozen=True):
    """On the held-back items, with 95% intervals. The gain is paired, and over the best baseline."""

    quality: float
    interval: Interval
    gain: float
    gain_interval: Interval


class Contender(Struct, frozen=True, kw_only=True):
    candidate: int
    design: str
    quality: float  # on all the items that it has met
    usd_per_item: float
    on_front: bool
    baseline: bool
    chosen: bool
    last_check: LastCheck | None


class PromptChange(Struct, frozen=True, kw_only=True):
    role: str
    candidate: int
    model: str
    before: str | None  # None if it was erased
    after: str | None
    analysis: str
    score: float
    accepted: bool
    chosen: bool  # the chosen job has this prompt


class SearchReport(Struct, frozen=True, kw_only=True):
    name: str
    concluded: bool
    measure: str
    items: int
    held_back: int
    contenders: tuple[Contender, ...]  # the cheapest first
    best_baseline: int | None
    chosen: int | None
    gain: bool
    verdict: str
    candidates: int
    dropped: dict[str, int]
    rejected: dict[str, int]  # proposals, by reason
    unjudged: int
    failed_calls: int  # given up, which counts against the candidate
    spend_usd: dict[str, float]  # by trials, optimizer and judge
    payback_items: int | None
    prompts: tuple[PromptChange, ...]

    def contender(self, candidate: int | None) -> Contender | None:
        return next((each for each in self.contenders if each.candidate == candidate), None)


def search_report(job: "Job", goal: Goal | None = None, at: int | None = None) -> SearchReport:
    """Read only from the log. Another `goal` picks another point of the same front."""
    history = History.of(job.log, at)
    plan, ended, (searched, held_back) = history.plan, history.conclusion, split(history.sample)
    baselines = {c.number for c in history.candidates if c.design in map(history.space.baseline, history.space.models)}
    items = history.sample if ended else searched
    measured = {c: marks for c, marks in history.marks.items() if items and all(item in marks for item in items)}
    if ended:
        measured = {c: measured[c] for c in (*ended.finalists, *ended.baselines)} | {0: measured[0]}
    points = {c: point(c, [marks[item] for item in items]) for c, marks in measured.items()}
    on_front = {p.candidate for p in front(points.values())}
    baseline = best(points[c] for c in baselines) if baselines and baselines <= points.keys() else None
    chosen = pick(measured, baselines, held_back, goal or plan.goal) if ended else None
    checks = _last_checks(history, list(points), baseline.candidate, held_back) if ended and baseline else {}
    contenders = tuple(
        Contender(
            candidate=p.candidate,
            design=describe(history, p.candidate),
            quality=p.quality,
            usd_per_item=p.cost / NANO,
            on_front=p.candidate in on_front,
            baseline=p.candidate in baselines,
            chosen=p.candidate == chosen,
            last_check=checks.get(p.candidate),
        )
        for p in sorted(points.values(), key=lambda p: (p.cost, -p.quality))
        if ended or p.candidate in on_front | baselines
    )
    spend, choice = _spend(job, at), None if chosen is None else points[chosen]
    gain = bool(choice and chosen not in baselines and _beats_every(choice, [points[c] for c in baselines]))
    pays_after = payback(sum(spend.values()), baseline.cost - choice.cost) if choice and baseline else None
    return SearchReport(
        name=job.name,
        concluded=bool(ended),
        measure=MEASURES[plan.measure].title if plan.measure else "win rate",
        items=len(history.sample),
        held_back=len(held_back),
        contenders=contenders,
        best_baseline=baseline.candidate if baseline else None,
        chosen=chosen,
        gain=gain,
        verdict=verdict(choice, baseline, pays_after, gain=gain) if ended else "The search has not concluded.",
        candidates=len(history.candidates),
        dropped=dict(history.dropped),
        rejected=dict(Counter[str](rejection.reason for rejection in history.rejections)),
        unjudged=history.unjudged,
        failed_calls=sum(getattr(entry.body, "final", False) for entry in job.events(until=at, kinds=["call.failed"])),
        spend_usd={purpose: nano_usd / NANO for purpose, nano_usd in spend.items()},
        payback_items=pays_after,
        prompts=tuple(_prompt_changes(history, chosen)),
    )


def _beats_every(choice: Point, baselines: Sequence[Point]) -> bool:
    """The job as given is no gain of the search's, and nor is one that a single model matches."""
    return choice.candidate != 0 and not any(dominates(p, choice) or p[1:] == choice[1:] for p in baselines)


def _last_checks(history: History, candidates: list[int], baseline: int, items: Sequence[int]) -> dict[int, LastCheck]:
    marks = [[history.marks[candidate][item] for item in items] for candidate in (baseline, *candidates)]
    spreads = paired_bootstrap([[Ratio(mark.part, mark.whole) for mark in own] for own in marks])
    reference, *qualities = (point(0, own).quality for own in marks)
    return {
        candidate: LastCheck(quality, spread.score, quality - reference, (0 - spread.gain[1], 0 - spread.gain[0]))
        for candidate, quality, spread in zip(candidates, qualities, spreads[1:], strict=True)
    }


def _spend(job: "Job", at: int | None) -> dict[str, int]:
    """From envelopes. What an erased item cost stands, though its purpose is no longer known."""
    names = {entry.number: entry.id for entry in job.log.items.entries()}
    spend = dict.fromkeys(("trials", "optimizer", "judge"), 0)
    for item, nano_usd in job.log.cost_by_item(job.log.tally().position if at is None else at).items():
        variant = names.get(item, "").rpartition("@")[2]
        purpose = (
            {str(OPTIMIZER): "optimizer", str(JUDGE): "judge"}.get(variant, "trials") if item in names else "erased"
        )
        spend[purpose] = spend.get(purpose, 0) + nano_usd
    return spend


def _prompt_changes(history: History, chosen: int | None) -> Iterator[PromptChange]:
    kept = set() if chosen is None else {seat.prompt for seat in history.design(chosen).seats}
    for judged in history.trajectories:
        for old, new in zip(
            history.design(judged.incumbent).seats, history.design(judged.candidate).seats, strict=True
        ):
            if old.prompt != new.prompt:
                yield PromptChange(
                    role=new.role,
                    candidate=judged.candidate,
                    model=new.model,
                    before=history.prompt_of(old),
                    after=history.prompt_of(new),
                    analysis=history.prompts[new.prompt].analysis if new.prompt in history.prompts else "",
                    score=judged.score,
                    accepted=judged.accepted,
                    chosen=judged.accepted and new.prompt in kept,
                )
