"""The merge: for each unit one proposed value, or nothing, so that the sum of scores is greatest.

Nothing here depends on the order of the candidates: ties fall to the normalized value.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from unitledger.operators.candidates import Candidate
from unitledger.operators.constraints import Feasibility
from unitledger.operators.pool import ValueId, unit_of
from unitledger.operators.price import Outlook, worth_admitting
from unitledger.operators.rules import Rules, exact
from unitledger.operators.slots import Slot
from unitledger.operators.solver import MOST_CHECKED_WAYS, MOST_WAYS, Method, Trial, solve
from unitledger.operators.table import Verdict


class Contest(NamedTuple):
    """What the merge needs to know of one slot."""

    slot: Slot
    candidates: Sequence[Candidate]
    incumbents: Container[ValueId] = ()
    vetoed: Container[ValueId] = ()
    outlook: Outlook = Outlook()  # for the price rule
    checks: Mapping[ValueId, bool | None] = {}  # the checker's answers; None where it gave none


class Ruling(Struct, frozen=True, gc=False):
    candidate: Candidate
    verdict: Verdict
    detail: str = ""


def merge_alone(contest: Contest, rules: Rules) -> list[Ruling]:
    """Merge a slot that no constraint names: the best value wins each unit, within the budget."""
    units, rulings = _eligible(contest, rules)
    for place, rivals in enumerate(units):
        if contest.slot.most is not None and place >= contest.slot.most:
            rulings += [Ruling(candidate, "over_budget") for candidate in rivals]
        else:
            rulings += _seat(rivals, contest, rules)
    return rulings


def merge_group(contests: Mapping[str, Contest], rules: Rules, feasibility: Feasibility) -> tuple[list[Ruling], Method]:
    """Merge coupled slots together, so that the predicate holds for the whole."""
    units: list[list[Candidate]] = []
    rulings: list[Ruling] = []
    for contest in contests.values():
        eligible, refused = _eligible(contest, rules)
        units += eligible
        rulings += refused
    trial = Trial(feasibility, {name: contest.slot.most for name, contest in contests.items()})
    objections = trial.objections
    runs_code = any(c.runs_code and c.slots[0] in contests for c in feasibility.constraints)
    chosen, method = solve(units, trial.keeps, MOST_CHECKED_WAYS if runs_code else MOST_WAYS)
    winners = set(map(id, chosen))
    for rivals in units:
        place = next((i for i, candidate in enumerate(rivals) if id(candidate) in winners), len(rivals))
        rulings += [Ruling(c, *objections.get(id(c), ("infeasible", ""))) for c in rivals[:place]]
        if rivals[place:]:
            winner, *losers = rivals[place:]
            # A rival that could not stand in the winner's place makes no tie.
            barred = [c for c in losers if c.score == winner.score and not trial.could_replace(c, winner)]
            rulings += [Ruling(c, *objections[id(c)]) for c in barred]
            rulings += _seat([winner, *(c for c in losers if c not in barred)], contests[winner.proposal.slot], rules)
    return rulings, method


def _eligible(contest: Contest, rules: Rules) -> tuple[list[list[Candidate]], list[Ruling]]:
    """Split candidates into the rivals for each unit, best first, and those that cannot compete."""
    threshold, margin = exact(rules.threshold), exact(rules.margin)
    units: dict[str, list[Candidate]] = {}
    refused = []
    for candidate in sorted(contest.candidates, key=lambda c: (-c.score, c.proposal.entity, c.proposal.key)):
        proposal = candidate.proposal
        value = proposal.id
        if contest.vetoed and proposal.is_among(contest.vetoed, candidate.members):
            refused.append(Ruling(candidate, "vetoed"))
        elif proposal.fault:
            refused.append(Ruling(candidate, proposal.fault, proposal.detail))
        elif contest.checks.get(value) is False:
            refused.append(Ruling(candidate, "infeasible", "the checker said that it is wrong"))
        elif candidate.score < threshold:
            refused.append(_too_low(candidate, rules))
        else:
            units.setdefault(unit_of(value, many=contest.slot.many), []).append(candidate)
    for rivals in units.values() if margin else ():
        if incumbent := next((c for c in rivals if c.proposal.is_among(contest.incumbents, c.members)), None):
            short = [c for c in rivals if c is not incumbent and c.score < incumbent.score + margin]
            refused += [Ruling(c, "within_margin" if c.score >= incumbent.score else "outscored") for c in short]
            rivals[:] = [c for c in rivals if c is incumbent or c.score >= incumbent.score + margin]
    if rules.price == "none":
        return list(units.values()), refused
    ranked = sorted(units.values(), key=lambda rivals: -rivals[0].score)
    worth = worth_admitting([rivals[0].score for rivals in ranked], contest.outlook, rules.price)
    why = "it would lower the expected score" if worth else "the empty answer is expected to score more"
    return ranked[:worth], refused + [_too_low(c, rules, why) for rivals in ranked[worth:] for c in rivals]


def _too_low(candidate: Candidate, rules: Rules, why: str = "") -> Ruling:
    near = rules.near_miss is not None and candidate.score >= exact(rules.near_miss)
    return Ruling(candidate, "disputed" if near else "under_threshold", why)


def _seat(rivals: Sequence[Candidate], contest: Contest, rules: Rules) -> Iterator[Ruling]:
    winner, *losers = rivals
    if losers and rules.doubt_ties and losers[0].score == winner.score:
        yield Ruling(winner, "tied")
    elif winner.score == 0 or (rules.min_score and winner.score < exact(rules.min_score)):
        yield Ruling(winner, "weak")
    elif contest.checks and contest.checks.get(winner.proposal.id, True) is None:
        yield Ruling(winner, "unchecked")
    else:
        yield Ruling(winner, "admitted")
    for loser in losers:
        yield Ruling(loser, "outscored")
