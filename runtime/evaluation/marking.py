"""Marking one item: its table, each round's table and each baseline, reduced to counts."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import compress, groupby
from typing import NamedTuple, TypeAlias

from unitledger.events.codec import Event
from unitledger.events.decisions import RoundMerged
from unitledger.events.fold import evolve
from unitledger.events.item import Item
from unitledger.events.supervision import overrides
from unitledger.operators.matching import fitting, matched
from unitledger.operators.measures import Counts
from unitledger.operators.pool import Value
from unitledger.operators.table import ADMITTED, Standing, best_first
from unitledger.runtime.evaluation.answer_key import AnswerKey, RunningCounts
from unitledger.runtime.evaluation.baselines import answer_from, by_worker, ceiling_answer, last_step_answer, proposing
from unitledger.runtime.evaluation.gold import Gold, counts_of
from unitledger.runtime.views.table import cell_values

Marks: TypeAlias = dict[str, Counts]  # by labelled slot

PROSE_WORDS = 12
_COMPETED = ADMITTED | {"outscored", "within_margin", "under_threshold", "disputed", "over_budget"}


class Marked(NamedTuple):
    merge: Marks
    rounds: dict[int, Marks]
    empty: Marks  # of one who gave no answer
    workers: dict[str, Marks]
    unfiltered: dict[str, Marks]  # the workers with their unsupported values
    replies: list[Marks]  # what an oracle selects from: each worker in each round, and over all rounds
    last_step: Marks
    ceiling: Marks
    signs: Counter[str]  # what the checklist counts


def mark(item: Item, events: Iterable[Event], gold: Gold) -> Marked:
    """Fold the events that follow an item's opening into it, and mark what they leave."""
    keys = gold.answer_keys(item.opened.id)
    counts = partial(counts_of, keys=keys)
    rounds = _by_round(item, events, keys)
    workers = by_worker(proposing(item))
    alone = {name: counts(answer_from(item, works)) for name, works in workers.items()}
    replies = list(alone.values())
    for works in workers.values():
        if works[0].round != works[-1].round:
            replies += [counts(answer_from(item, list(said))) for _, said in groupby(works, lambda work: work.round)]
    unfiltered = {
        name: counts(answer_from(item, works, unsupported=True))
        for name, works in workers.items()
        if any(proposal.fault == "unsupported" for work in works for proposal in work.proposals)
    }
    empty = counts({})
    return Marked(
        merge=counts({name: _ranked(cell_values(item, name)) for name in keys}),
        rounds=rounds,
        empty=empty,
        workers=alone,
        unfiltered=alone | unfiltered,
        replies=replies or [empty],
        last_step=counts(last_step_answer(item)),
        ceiling=counts(ceiling_answer(item, gold)),
        signs=_signs(item, gold),
    )


def _by_round(item: Item, events: Iterable[Event], keys: Mapping[str, AnswerKey]) -> dict[int, Marks]:
    cells = {slot: RunningCounts(key) for slot, key in keys.items()}
    rounds, marks, changed = {}, counts_of({}, keys), set[str]()
    for event in events:
        evolve(item, event)
        if isinstance(event, Standing) and event.slot in cells:
            cells[event.slot].put(event)
            changed.add(event.slot)
        elif isinstance(event, RoundMerged):
            rounds[event.round] = marks = marks | {slot: cells[slot].counts() for slot in changed}
            changed.clear()
    return rounds


def _ranked(values: Iterable[Value]) -> list[Value]:
    return sorted(values, key=lambda value: best_first(value) if isinstance(value, Standing) else (0, value.id))


def _signs(item: Item, gold: Gold) -> Counter[str]:
    id, settings = item.opened.id, item.settings
    reads = [w.read for w in item.work if settings.roles[w.task.role].duty == "propose" and w.reply and w.reply.text]
    signs = Counter(
        replies=len(reads),
        unreadable=sum(bool(read and read.unreadable) for read in reads),
        overridden=len(overrides(item.inbox).keys() & gold.labels[id].keys()),
    )
    for name, targets in gold.labels[id].items():
        slot, column = settings.slots[name], item.table[name]
        values = [s for s in (column.admitted | column.rejected).values() if s.verdict in _COMPETED]
        right = list(compress(values, fitting(slot, values, targets)))
        signs.update(
            values=len(values),
            prose=sum(slot.type == "text" and len(value.value.split()) > PROSE_WORDS for value in values),
            right=len(right),
            repeats=len(right) - sum(matched(slot, right, targets)),
        )
    return signs
