"""Closing a round: the merge, put as decisions."""

from collections.abc import Iterator
from operator import attrgetter

from msgspec.structs import replace

from unitledger.events.decisions import (
    CheckRequested,
    ClaimsRaised,
    Decision,
    GroupSolved,
    RoundMerged,
    Task,
    ValueAdmitted,
    ValueDisplaced,
    ValueRejected,
)
from unitledger.events.item import Item
from unitledger.operators.candidates import Candidate, candidates
from unitledger.operators.constraints import CheckNeededError, Feasibility
from unitledger.operators.merge import Contest, Ruling, merge_alone, merge_group
from unitledger.operators.poll import Poll
from unitledger.operators.pool import Value
from unitledger.operators.price import Outlook, outlook
from unitledger.operators.stop import supply
from unitledger.operators.table import ADMITTED

_GIST = attrgetter("verdict", "score", "value", "members", "signals")  # a ruling that changes none is not logged


def poll_of(item: Item, slot: str) -> Poll:
    rules = item.settings.merge
    fit = rules.calibration.fit_for(slot, item.opened.fields) if rules.calibration else None
    return Poll(item.pools[slot], rules, fit)


def raise_claims(item: Item) -> list[Decision]:
    """Put each sound value to the job's checker, once."""
    rules = item.settings.merge
    if not rules.checker:
        return []
    claims = [
        _bare(candidate.proposal)
        for name, pool in item.pools.items()
        if pool.fresh
        for candidate in _contest(item, name).candidates
        if not candidate.proposal.fault and candidate.proposal.id not in pool.checked
    ]
    tasks = tuple(
        Task(number=number, role=rules.checker, slots=(claim.slot,), claim=claim)
        for number, claim in enumerate(claims, len(item.work))
    )
    return [ClaimsRaised(tasks)] if tasks else []


def merge_round(item: Item) -> list[Decision]:
    try:
        decisions = list(_merge(item))
    except CheckNeededError as needed:
        return [CheckRequested(needed.constraint, tuple(map(_bare, needed.values)))]
    decisions.append(RoundMerged(item.round, supply(item.settings.slots, item.pools)))
    return decisions[len(item.staged) :]  # a log may end in the middle of a merge


def _merge(item: Item) -> Iterator[Decision]:
    settings = item.settings
    fixed = [value for override in item.overrides.values() for value in override.pinned or ()]
    feasibility = Feasibility(settings.constraints, item.check_answers, fixed)
    groups = feasibility.groups()
    coupled = frozenset[str]().union(*groups)
    for name, pool in item.pools.items():
        if pool.stale and name not in coupled and not item.is_pinned(name):
            yield from _changes(item, merge_alone(_contest(item, name), settings.merge))
    for group in groups:
        if any(item.pools[name].stale for name in group):
            names = tuple(name for name in sorted(group) if not item.is_pinned(name))
            contests = {name: _contest(item, name, whole=True) for name in names}
            rulings, method = merge_group(contests, settings.merge, feasibility)
            yield GroupSolved(names, method)
            yield from _changes(item, rulings)


def _contest(item: Item, name: str, *, whole: bool = False) -> Contest:
    slot, override = item.settings.slots[name], item.overrides.get(name)
    poll, vetoed = poll_of(item, name), override.vetoed if override else ()
    # A retry is one more sample of an earlier round, which changes the share of every value.
    retrying = item.work[item.round_start].task.retries is not None
    scored = candidates(slot, poll, whole=whole or retrying or override is not None, vetoed=vetoed)
    expected = Outlook() if poll.rules.price == "none" else outlook(poll)
    # The calibrated score has learned what the checker's word is worth. To any other it is final.
    checks = {} if poll.rules.score == "calibrated" else poll.pool.checked
    return Contest(slot, scored, item.table[name].admitted, vetoed, expected, checks)


def _withdrawals(item: Item, candidate: Candidate) -> Iterator[Ruling]:
    """Values that had a standing of their own, and now count as this candidate."""
    leader = candidate.proposal
    for key in candidate.members:
        if before := item.table[leader.slot].get((leader.entity, key)):
            member = replace(leader, key=key, value=before.value, label=before.label)
            yield Ruling(Candidate(member, 0), "merged")


def _changes(item: Item, rulings: list[Ruling]) -> Iterator[Decision]:
    withdrawn = [r for ruling in rulings if ruling.candidate.members for r in _withdrawals(item, ruling.candidate)]
    for ruling in withdrawn + rulings:
        candidate, verdict = ruling.candidate, ruling.verdict
        value, score, members, signals = candidate.proposal, candidate.score, candidate.members, candidate.signals
        before = item.table[value.slot].get(value.id)
        if before and _GIST(before) == (verdict, score, value.value, members, signals):
            continue
        displaced = before is not None and before.verdict in ADMITTED
        kind = ValueAdmitted if verdict in ADMITTED else ValueDisplaced if displaced else ValueRejected
        yield kind(
            slot=value.slot,
            value=value.value,
            key=value.key,
            entity=value.entity,
            label=value.label,
            score=score,
            verdict=verdict,
            detail=ruling.detail,
            members=members,
            signals=signals,
        )


def _bare(value: Value) -> Value:
    return Value(**{name: getattr(value, name) for name in Value.__struct_fields__})
