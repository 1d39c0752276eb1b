"""UniMASO's rounds: each role in turn is searched with a beam, and then all of them co-evolve."""

from typing import Literal, TypeAlias

from unitledger.events.search_events import (
    AdviceRequested,
    AdviceReturned,
    BeamKept,
    CandidateJudged,
    ComparisonRequested,
    ConsensusReached,
    Origin,
    ProposalRejected,
)
from unitledger.events.search_settings import Design
from unitledger.operators.search import score as scoring
from unitledger.operators.search.consensus import consensus
from unitledger.operators.search.memory import TRACED_ITEMS, shuffled
from unitledger.operators.search.pareto import beam
from unitledger.runtime.search.board import Board, Steps

Beam: TypeAlias = dict[int, float]  # candidates with their cumulative scores, the best first


def optimize_roles(board: Board) -> Steps[None]:
    current, beams = 0, dict[str, Beam]()
    for round, depth in enumerate(board.plan.depths, 1):
        for role in board.space.roles:
            entries = yield from _refreshed(board, role, beams.get(role, {}), current)
            for step in range(depth):
                if not board.can_pay(board.points[current].cost * len(board.items)):
                    return
                entries = yield from _grown(board, role, entries, (round, step))
                yield BeamKept(round=round, role=role, candidates=tuple(entries))
            current, beams[role] = next(iter(entries)), entries
        if board.plan.has("coevolution"):
            current = yield from _coevolved(board, current, round)


def _refreshed(board: Board, role: str, entries: Beam, current: int) -> Steps[Beam]:
    """A beam was scored beside the peers of its day. Seat its entries among today's, and score them again."""
    fresh = {current: entries.get(current, 0.0)}
    for entry, old_score in entries.items():
        seat = board.designs[entry].seat(role)
        design = board.space.assign(board.designs[current], {role: seat.model}, {role: seat.prompt})
        if design == board.designs[entry]:
            fresh[entry] = old_score
        elif design != board.designs[current]:
            if board.plan.has("refresh"):
                if judged := (yield from _judged(board, design, "refresh", current, role)):
                    fresh[judged.candidate] = fresh[current] + judged.score
            elif (yield from board.race(moved := (yield from board.propose(design, "refresh", entry)), (), current)):
                fresh[moved] = old_score
    return _kept(board, fresh)


def _grown(board: Board, role: str, entries: Beam, when: tuple[int, int]) -> Steps[Beam]:
    """Two proposals for each entry, from two halves of the traces."""
    grown = dict(entries)
    for entry in entries:
        for half in (0, 1):
            if not (advice := (yield from _advice(board, "optimizer", entry, role, when, half))):
                continue
            models = advice.models if board.plan.has("joint") else {}
            design = board.space.assign(board.designs[entry], models, {role: advice.prompt})
            if board.numbers.get(design) in grown:
                yield ProposalRejected(role=role, prompt=advice.prompt, reason="nothing_new")
            elif (judged := (yield from _judged(board, design, "optimizer", entry, role))) and judged.accepted:
                grown[judged.candidate] = entries[entry] + judged.score
    return _kept(board, grown)


def _kept(board: Board, scores: Beam) -> Beam:
    kept = beam([board.points[candidate] for candidate in scores], scores, by_fronts=board.plan.has("pareto"))
    return {candidate: scores[candidate] for candidate in kept}


def _coevolved(board: Board, current: int, round: int) -> Steps[int]:
    """Each role's own prompt, with the models that their views agree on. It is measured like any other candidate."""
    space, design, views = board.space, board.designs[current], {}
    for role in space.roles:
        if advice := (yield from _advice(board, "coevolver", current, role, (round, 0))):
            views[role] = advice
    if not views:
        return current
    models = {role: design.seat(role).model for role in space.roles}
    if board.plan.has("joint"):
        allowed = {role: board.plan.allowed[role] for role in space.roles}
        models = consensus([view.models for view in views.values()], models, allowed, board.plan.shared)
        yield ConsensusReached(round=round, models=models)
    evolved = space.assign(design, models, {role: view.prompt for role, view in views.items()})
    judged = None if evolved == design else (yield from _judged(board, evolved, "coevolver", current, ""))
    return judged.candidate if judged and judged.accepted else current


def _advice(
    board: Board,
    adviser: Literal["optimizer", "coevolver"],
    candidate: int,
    role: str,
    when: tuple[int, int],
    half: int = 0,
) -> Steps[AdviceReturned | None]:
    if not board.can_pay(0):
        return None
    items = tuple(shuffled(board.items, board.plan.seed, when, role, candidate)[: 2 * TRACED_ITEMS])
    advice: AdviceReturned = yield from board.ask(
        AdviceRequested(adviser=adviser, candidate=candidate, role=role, items=items, half=half)
    )
    if advice.fault:
        yield ProposalRejected(role=role, prompt=advice.prompt, reason=advice.fault)
    return None if advice.fault else advice


def _judged(board: Board, design: Design, origin: Origin, incumbent: int, role: str) -> Steps[CandidateJudged | None]:
    """None if it was dropped on the way."""
    plan, candidate = board.plan, (yield from board.propose(design, origin, incumbent))
    if not (yield from board.race(candidate, [incumbent], incumbent)):
        return None
    items = tuple(board.items if plan.measure else board.items[:TRACED_ITEMS])  # a judge's verdicts are paid for
    fact = yield from board.ask(ComparisonRequested(candidate=candidate, incumbent=incumbent, role=role, items=items))
    local, downstream, final = scoring.WEIGHTS
    weights = scoring.Feedback(local * plan.has("local"), downstream * plan.has("downstream"), final)
    ratio = scoring.cost_ratio(fact.cost_nano_usd, fact.incumbent_nano_usd)
    score = scoring.score(scoring.quality(fact.feedback, weights), ratio, scoring.LAMBDA * plan.has("cost"))
    judged = CandidateJudged(
        candidate=candidate,
        incumbent=incumbent,
        role=role,
        feedback=fact.feedback,
        cost_ratio=round(ratio, 6),
        score=score,
        accepted=score > 0,
    )
    yield judged
    return judged
