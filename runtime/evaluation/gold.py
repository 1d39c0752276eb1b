"""Gold labels: the right values of some items' slots. A slot that an item's labels omit is not scored."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from unitledger.errors import InputError, did_you_mean
from unitledger.operators.measures import DEFAULT_MEASURE, MEASURES, Counts, Measure, Ratio
from unitledger.operators.pool import Value
from unitledger.operators.slots import Json, Slot
from unitledger.operators.targets import Target
from unitledger.operators.values import InvalidValueError, entity_key, normalize
from unitledger.runtime.evaluation.answer_key import AnswerKey
from unitledger.runtime.evaluation.labels import from_cell, lists_accepted_values, targets
from unitledger.runtime.inputs.entries import item_id
from unitledger.runtime.inputs.records import JSONL_SUFFIXES, read_records
from unitledger.runtime.views.table import Row

GoldSource: TypeAlias = str | Path | Mapping[str, Json]  # a file, or each item's labels by its id
Answer: TypeAlias = Mapping[str, Sequence[Value]]  # each slot's values, best first


class Gold:
    def __init__(self, slots: Mapping[str, Slot], labels: Mapping[str, Mapping[str, Sequence[Target]]]) -> None:
        self.slots = slots
        self.labels = labels  # by item, then slot

    def __contains__(self, item: str) -> bool:
        return item in self.labels

    def shared_with(self, items: Collection[str]) -> list[str]:
        """Those of a job's items that have labels. It is an error if none has."""
        if shared := [item for item in items if item in self.labels]:
            return shared
        ours, theirs = (next(iter(ids), "") for ids in (self.labels, items))
        raise InputError(f"the gold and the job have no item in common: one has ids like {ours!r}, one like {theirs!r}")

    def answer_keys(self, item: str) -> dict[str, AnswerKey]:
        """For each labelled slot."""
        return {slot: AnswerKey(self.slots[slot], wanted) for slot, wanted in self.labels[item].items()}

    def counts(self, item: str, answer: Answer) -> dict[str, Counts]:
        return counts_of(answer, self.answer_keys(item))

    def score(self, item: str, answer: Answer, measure: str = DEFAULT_MEASURE) -> Ratio:
        """Its `value` is the item's score. `measures.total` adds items up."""
        return measure_named(measure).of(self.counts(item, answer).values())

    def score_row(self, row: Row, measure: str = DEFAULT_MEASURE) -> Ratio:
        return self.score(row.item, _answer_of(row, self.slots), measure)


def counts_of(answer: Answer, keys: Mapping[str, AnswerKey]) -> dict[str, Counts]:
    return {slot: key.counts(answer.get(slot, ())) for slot, key in keys.items()}


def _answer_of(row: Row, slots: Mapping[str, Slot]) -> Answer:
    answer = {}
    for name, slot in slots.items():
        entries = sorted(row[name].entries, key=lambda entry: -(entry.score or 0))
        answer[name] = [
            Value(slot=name, value=e.value, key=normalize(slot, e.value)[0], entity=entity_key(slot, e.entity))
            for e in entries
        ]
    return answer


def measure_named(name: str) -> Measure:
    if name not in MEASURES:
        raise InputError(f"there is no measure {name!r}. {did_you_mean(name, MEASURES)}")
    return MEASURES[name]


def read_gold(source: GoldSource, slots: Mapping[str, Slot]) -> Gold:
    if isinstance(source, Mapping):
        records = [(f"the gold of {id!r}", str(id), _by_slot(given, slots)) for id, given in source.items()]
    else:
        records = list(_file_records(Path(source), slots))
    # One call cannot tell `[1, 2]`, a list, from "1 or 2". A slot's calls together can.
    listing = {
        name
        for name, slot in slots.items()
        if slot.type == "call" and all(lists_accepted_values(given.get(name)) for _, _, given in records)
    }
    labels: dict[str, dict[str, tuple[Target, ...]]] = {}
    for where, item, given in records:
        if item in labels:
            raise InputError(f"{where}: {item!r} is labelled twice. Put all its values in one record.")
        labels[item] = {}
        for name, label in given.items():
            if name not in slots:
                raise InputError(f"{where}: the job has no slot {name!r}. {did_you_mean(name, slots)}")
            try:
                labels[item][name] = targets(slots[name], label, lists_accepted=name in listing)
            except InvalidValueError as error:
                raise InputError(f"{where}: the gold of {name} cannot be read: {error}") from None
    if not any(labels.values()):
        raise InputError(f"{'the gold' if isinstance(source, Mapping) else source} holds no labels")
    return Gold(slots, {item: cells for item, cells in labels.items() if cells})


def _file_records(path: Path, slots: Mapping[str, Slot]) -> Iterator[tuple[str, str, dict[str, Json]]]:
    names = {name.casefold(): name for name in ("item", "id", "gold", *slots)}
    for line, written in read_records(path):
        where = f"{path}, line {line}"
        record = {key if key in slots else names.get(key.casefold(), key): value for key, value in written.items()}
        key = "id" if "id" in record and ("item" not in record or "item" in slots) else "item"
        try:
            item = item_id(record.pop(key, None))
        except ValueError:
            raise InputError(f"{where}: the record needs an `item`, with the item's id") from None
        if "gold" in record and "gold" not in slots:
            record = _by_slot(record["gold"], slots)
        elif record.keys() >= slots.keys():  # so the other columns are remarks, not misspelt slots
            record = {name: record[name] for name in slots}
        if path.suffix.lower() not in JSONL_SUFFIXES:
            record = {name: from_cell(slots[name], cell) if name in slots else cell for name, cell in record.items()}
        yield where, item, record


def _by_slot(given: Json, slots: Mapping[str, Slot]) -> dict[str, Json]:
    """A job's only slot need not be named."""
    if isinstance(given, Mapping):
        return dict(given)
    return {next(iter(slots)) if len(slots) == 1 else "gold": given}
