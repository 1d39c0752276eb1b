"""`decide`: the UnitBoost loop. Live runs, resume, replay and what-if all go through it."""

from collections.abc import Mapping
from functools import partial

from unitledger.errors import LogError
from unitledger.events.decisions import Decision, GateReached, ItemReopened, ItemStopped, ResidualFound, RoundOpened
from unitledger.events.item import Item
from unitledger.operators.residual import residual
from unitledger.operators.stop import StopReason, stop, worth_asking
from unitledger.runtime.deciding.merging import merge_round, raise_claims
from unitledger.runtime.deciding.planner import is_untried, plan_retry, plan_round, select_role

# A released rule never changes: it gets a successor, and old jobs keep the version that they record.
RULES = {"plan": 1, "score": 1, "merge": 1, "residual": 1, "stop": 1, "search": 1}


def require_known_rules(rules: Mapping[str, int]) -> None:
    for name, version in rules.items():
        if version > RULES.get(name, 0):
            raise LogError(f"the job follows version {version} of the {name} rule, which needs a newer unitledger")


def decide(item: Item) -> list[Decision]:
    """The item's next decisions. None while it waits for a reply, a check or a person."""
    match item.phase:
        case "planning":
            return _ask_or_stop(item)
        case "asking" if item.pending or item.check:
            return []
        case "asking":
            return select_role(item) or raise_claims(item) or merge_round(item)
        case "merged":
            slots = {name: slot for name, slot in item.settings.slots.items() if not item.is_pinned(name)}
            return [ResidualFound(item.round, residual(slots, item.table))]
        case "stopped":
            return [ItemReopened()] if item.reopened or item.retry_wanted else []


def _ask_or_stop(item: Item) -> list[Decision]:
    gaps = {slot: gap for slot, gap in item.gaps.items() if not item.is_pinned(slot)}

    def stopped(reason: StopReason) -> list[Decision]:
        return [ItemStopped(reason, review=any(gap.reason != "open" for gap in gaps.values()) or _has_unchecked(item))]

    if item.opened.unreadable:
        return stopped("unreadable")
    if item.retry_wanted and item.is_fresh and (again := plan_retry(item)):
        return [again]
    if not item.is_fresh and any(work.missing for work in item.work[item.round_start :]):
        return stopped("no_reply")
    worth = worth_asking(gaps, item.supply, item.settings.run.supply, partial(is_untried, item))
    if reason := stop(gaps, worth, last_round=item.round >= item.last_round):
        return stopped(reason)
    if (opened := plan_round(item, worth)) is None:
        return stopped("repeat")
    return stopped("denied") if (passed := _through_gate(item, opened)) is None else passed


def _has_unchecked(item: Item) -> bool:
    slots = [slot for slot, pool in item.pools.items() if pool.checked and not item.is_pinned(slot)]
    return any(value.verdict == "unchecked" for slot in slots for value in item.table[slot].admitted.values())


def _through_gate(item: Item, opened: RoundOpened) -> list[Decision] | None:
    """The round, or the wait for a person before it. None if they said no."""
    request = f"round-{opened.round}"
    if opened.round not in item.settings.gates.rounds:
        return [opened]
    if request in item.answers:
        return [opened] if item.answers[request].approved else None
    question = f"Start round {opened.round}, with {len(opened.tasks)} task{'s' * (len(opened.tasks) > 1)}?"
    return [] if request in item.questions else [GateReached(request, question)]
