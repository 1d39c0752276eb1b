"""What else an item's replies could have given: one worker, the topology's last step, or the oracle's merge."""

from collections import Counter
from collections.abc import Iterable, Sequence

from unitledger.events.item import Item, Work
from unitledger.events.settings import Settings
from unitledger.operators.candidates import Candidate
from unitledger.operators.constraints import Feasibility
from unitledger.operators.matching import matched
from unitledger.operators.merge import Contest, merge_alone, merge_group
from unitledger.operators.pool import Proposal, Value, unit_of
from unitledger.operators.rules import ONE, Rules
from unitledger.operators.slots import Slot
from unitledger.operators.table import ADMITTED
from unitledger.runtime.evaluation.gold import Answer, Gold


def proposing(item: Item) -> list[Work]:
    """The tasks whose replies could be read for values."""
    roles = item.settings.roles
    return [w for w in item.work if roles[w.task.role].duty == "propose" and w.read and not w.read.unreadable]


def by_worker(works: Iterable[Work]) -> dict[str, list[Work]]:
    """A worker's calls for different slots, and in different rounds, are one worker's. Each step is another."""
    workers: dict[str, list[Work]] = {}
    for work in works:
        step = work.task.step
        workers.setdefault(step + work.worker.removeprefix(work.task.role) if step else work.worker, []).append(work)
    return workers


def answer_from(item: Item, works: Sequence[Work], *, unsupported: bool = False) -> Answer:
    """One worker alone. Its sets add up over the calls; for any other unit, its latest word stands."""
    slots = item.settings.slots
    held: dict[str, dict[str, Value]] = {name: {} for name in slots}
    for work in works:
        said: dict[tuple[str, str], Value] = {}
        for proposal in work.proposals:
            if not proposal.fault or (unsupported and proposal.fault == "unsupported"):
                said.setdefault((proposal.slot, unit_of(proposal.id, many=slots[proposal.slot].many)), proposal)
        for (slot, unit), value in said.items():
            held[slot][unit] = value
    return {name: list(units.values())[: slots[name].most] for name, units in held.items()}


def last_steps(settings: Settings) -> set[str]:
    """The steps with which the topology itself would end. An independent one has none."""
    if choices := settings.graph[0].choices:
        return {choices[-1]}
    awaited = {name for step in settings.graph for name in (*step.after, *step.critiques)}
    followers = (s for s in settings.graph if (s.after or s.critiques) and settings.roles[s.role].duty == "propose")
    return {step.name for step in followers} - awaited


def last_step_answer(item: Item) -> Answer:
    last = last_steps(item.settings)
    workers = by_worker(work for work in proposing(item) if (work.task.step or work.task.role) in last)
    answers = [answer_from(item, works) for works in workers.values()]
    if len(answers) < 2:
        return answers[0] if answers else {}
    return {name: _vote(slot, [answer[name] for answer in answers]) for name, slot in item.settings.slots.items()}


def _vote(slot: Slot, lists: Sequence[Sequence[Value]]) -> list[Value]:
    """The commonest value wins a unit. A member of a set needs half of the voters."""
    values = {value.id: value for listed in lists for value in listed}
    votes = Counter(value.id for listed in lists for value in listed)
    winners: dict[str, Value] = {}
    for id in sorted(votes, key=lambda id: (-votes[id], id)):
        if not slot.many or 2 * votes[id] >= len(lists):
            winners.setdefault(unit_of(id, many=slot.many), values[id])
    return list(winners.values())[: slot.most]


def ceiling_answer(item: Item, gold: Gold) -> Answer:
    """The merge with the oracle's score: each right value scores one, and no other is eligible."""
    settings = item.settings
    sound: dict[str, dict[object, Proposal]] = {name: {} for name in settings.slots}
    for proposal in (p for work in proposing(item) for p in work.proposals if not p.fault):
        sound[proposal.slot].setdefault(proposal.id, proposal)
    contests = {}
    for name, slot in settings.slots.items():
        values = list(sound[name].values())
        right = matched(slot, values, gold.labels[item.opened.id].get(name, ()))
        contests[name] = Contest(slot, [Candidate(v, ONE) for v, hit in zip(values, right, strict=True) if hit])
    # Reading a log runs no code, so Python and command checks are taken to pass.
    feasibility = Feasibility([constraint for constraint in settings.constraints if not constraint.runs_code])
    rulings = []
    for group in feasibility.groups():
        rulings += merge_group({name: contests.pop(name) for name in sorted(group)}, Rules(), feasibility)[0]
    rulings += [ruling for contest in contests.values() for ruling in merge_alone(contest, Rules())]
    answer: dict[str, list[Value]] = {name: [] for name in settings.slots}
    for value in (ruling.candidate.proposal for ruling in rulings if ruling.verdict in ADMITTED):
        answer[value.slot].append(value)
    return answer
