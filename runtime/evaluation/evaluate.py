"""`evaluate`: a job against gold labels, beside what its replies would have given without the merge."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from unitledger.errors import InputError
from unitledger.events.chain import Record
from unitledger.events.fold import fold
from unitledger.operators.measures import DEFAULT_MEASURE, MEASURES, Measure, Ratio, total
from unitledger.runtime.collector import collecting_seldom
from unitledger.runtime.evaluation.baselines import last_steps
from unitledger.runtime.evaluation.bootstrap import paired_bootstrap
from unitledger.runtime.evaluation.checklist import checklist, verdict
from unitledger.runtime.evaluation.gold import Gold, GoldSource, measure_named, read_gold
from unitledger.runtime.evaluation.marking import Marked, Marks, mark
from unitledger.runtime.evaluation.results import Evaluation, Score, System
from unitledger.runtime.views.text import count

if TYPE_CHECKING:
    from unitledger.runtime.api import Job


@collecting_seldom()
def evaluate(job: "Job", gold: GoldSource | Gold, *, measure: str = DEFAULT_MEASURE) -> Evaluation:
    """Score the job's finished items that have labels. It reads only the log, one item at a time."""
    chosen, settings = measure_named(measure), job.settings
    labels = gold if isinstance(gold, Gold) else read_gold(gold, settings.slots)
    numbers = {entry.id: entry.number for entry in job.log.items.entries()}
    if not numbers:
        raise InputError(f"{job.name!r} has no items yet")
    items = list(_marked(job, [numbers[id] for id in labels.shared_with(numbers)], labels))
    if not items:
        raise InputError(f"{job.name!r} has not finished any item that has labels")

    workers = _workers(items, [item.workers for item in items], chosen)
    unfiltered = _workers(items, [item.unfiltered for item in items], chosen)
    best, best_unfiltered = next(iter(workers), ""), next(iter(unfiltered), "")
    systems: dict[System, list[Marks]] = {"merge": [item.merge for item in items]}
    systems["best_worker"] = [item.workers.get(best, item.empty) for item in items]
    if any(item.unfiltered != item.workers for item in items):
        systems["best_worker_unfiltered"] = [item.unfiltered.get(best_unfiltered, item.empty) for item in items]
    if last_steps(settings):
        systems["last_step"] = [item.last_step for item in items]
    systems["oracle_selection"] = _oracle_selection(items, chosen)
    systems["oracle_ceiling"] = [item.ceiling for item in items]

    scores = _scores(systems, {"best_worker": best, "best_worker_unfiltered": best_unfiltered}, chosen)
    signs: Counter[str] = sum((item.signs for item in items), Counter())
    findings = checklist(items, signs, chosen)
    notes = {
        "Left out, as unlabelled: {}.": (len(numbers.keys() - labels.labels.keys()), "item"),
        "Left out, as unfinished or not in the job: {}.": (len(labels.labels) - len(items), "labelled item"),
        "The merge's score includes {} that a person overrode.": (signs["overridden"], "cell"),
        "The best worker has no readable reply for {}, scored as empty.": (
            sum(best not in item.workers for item in items),
            "item",
        ),
    }
    return Evaluation(
        job=job.name,
        measure=measure,
        items=len(items),
        scores=scores,
        by_round=_by_round(items, chosen),
        workers=workers,
        checklist=findings,
        verdict=verdict(scores, findings, len(items)),
        notes=tuple(note.format(count(number, noun)) for note, (number, noun) in notes.items() if number),
    )


def _marked(job: "Job", numbers: Sequence[int], gold: Gold) -> Iterator[Marked]:
    header = job.log.header()
    for number in numbers:
        events = map(Record.event, job.log.records(item=number))
        if item := fold(header, [next(events, None)]):
            marked = mark(item, (event for event in events if event), gold)
            if item.stop:
                yield marked


def _ratios(marks: Sequence[Marks], measure: Measure) -> list[Ratio]:
    return [measure.of(cells.values()) for cells in marks]


def _value(marks: Sequence[Marks], measure: Measure) -> float:
    return total(_ratios(marks, measure)).value


def _workers(items: Sequence[Marked], marks: Sequence[Mapping[str, Marks]], measure: Measure) -> dict[str, float]:
    values = {
        name: _value([workers.get(name, item.empty) for item, workers in zip(items, marks, strict=True)], measure)
        for name in set[str]().union(*marks)
    }
    return dict(sorted(values.items(), key=lambda pair: (-pair[1], pair[0])))


def _oracle_selection(items: Sequence[Marked], measure: Measure) -> list[Marks]:
    """The reply for each item that makes the whole score best.

    Under a measure over all values that need not be the item's own best, hence Dinkelbach's iteration.
    """
    options = [list(zip(_ratios(item.replies, measure), item.replies, strict=True)) for item in items]

    def choose(price: float) -> list[Marks]:
        return [max(replies, key=lambda r: r[0].part - price * r[0].whole)[1] for replies in options]

    best = choose(0)
    while _value(better := choose(reached := _value(best, measure)), measure) > reached:
        best = better
    return best


def _by_round(items: Sequence[Marked], measure: Measure) -> dict[int, float]:
    tables, scores = [item.empty for item in items], {}
    for round in sorted({round for item in items for round in item.rounds}):
        tables = [item.rounds.get(round, before) for item, before in zip(items, tables, strict=True)]
        scores[round] = _value(tables, measure)
    return scores


def _scores(
    systems: Mapping[System, Sequence[Marks]], workers: Mapping[System, str], measure: Measure
) -> dict[System, Score]:
    spreads = paired_bootstrap([_ratios(marks, measure) for marks in systems.values()])
    slots = dict.fromkeys(slot for cells in systems["merge"] for slot in cells)
    merged = _value(systems["merge"], measure)
    return {
        system: Score(
            value=(value := _value(marks, measure)),
            interval=spread.score,
            gain=merged - value,
            gain_interval=spread.gain,
            p=spread.p,
            worker=workers.get(system, ""),
            by_slot={slot: _value([{slot: c[slot]} for c in marks if slot in c], measure) for slot in slots},
            measures={name: _value(marks, other) for name, other in MEASURES.items()},
        )
        for (system, marks), spread in zip(systems.items(), spreads, strict=True)
    }
