"""Learning trust and chances from a job that has run, for other jobs to use."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from unitledger.errors import InputError, did_you_mean
from unitledger.events.item import Item
from unitledger.operators.calibration import Calibration, Fit, group_of
from unitledger.operators.candidates import commonest_spelling
from unitledger.operators.identity import identities
from unitledger.operators.matching import matched
from unitledger.operators.poll import Poll
from unitledger.runtime.api import Job
from unitledger.runtime.calibration.curves import fit_curves
from unitledger.runtime.calibration.trust import Example, trust_from_agreement, trust_from_labels
from unitledger.runtime.evaluation.gold import Gold, GoldSource, read_gold

MOST_ITEMS = 5000  # they are held in memory, and more would teach little
SMALLEST_GROUP = 3


def calibrate(job: Job, gold: GoldSource | None = None, *, by: str = "") -> Calibration:
    """Without `gold`, only trust is learned. `by` names an item field: each of its values gets a fit of its own."""
    labels = None if gold is None else read_gold(gold, job.settings.slots)
    header, numbers = job.log.header(), {entry.id: entry.number for entry in job.log.items.entries()}
    ids = list(numbers) if labels is None else labels.shared_with(numbers)
    spread = ids[:: len(ids) // (MOST_ITEMS + 1) + 1]
    items = (job.log.item(header, numbers[id]) for id in spread)
    examples = [example for item in items if item and item.stop for example in _examples_of(item, labels, by)]
    if not examples:
        raise InputError(f"{job.name!r} has no finished{' and labelled' * bool(labels)} item with a readable reply")
    return _fit_examples(examples, job.settings.slots, by)


def save_calibration(calibration: Calibration, path: str | Path) -> None:
    try:
        Path(path).write_bytes(msgspec.json.format(msgspec.json.encode(calibration)) + b"\n")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _examples_of(item: Item, gold: Gold | None, by: str) -> Iterator[Example]:
    id, fields = item.opened.id, item.opened.fields
    if by and by not in fields and not item.opened.unreadable:
        raise InputError(f"{id!r} has no field {by!r} to group by. {did_you_mean(by, fields)}")
    for name, pool in item.pools.items():
        if not pool.ballots or (gold and name not in gold.labels[id]):
            continue
        poll = Poll(pool, replace(item.settings.merge, calibration=None))
        slot = item.settings.slots[name]
        backings = [b for b in map(poll.backing, identities(slot, pool, pool.mentions)) if b.mentions]
        backings.sort(key=lambda backing: -sum(backing.votes))
        values = [commonest_spelling(backing, pool) for backing in backings]
        # A second way to write a right value earns nothing, so only the better backed counts as right.
        right = matched(slot, values, gold.labels[id][name]) if gold else []
        wanted = len(gold.labels[id][name]) if gold else None
        yield Example(id, name, group_of(fields, by), poll, backings, right, wanted)


def _fit_examples(examples: Sequence[Example], slots: Iterable[str], by: str) -> Calibration:
    """The whole job first, then each slot, then each group. Each stays near the one before, as far as data are few."""
    whole = _fit(examples, None)
    fits: dict[str, Fit] = {}
    groups: dict[str, dict[str, Fit]] = {}
    for slot in slots:
        own = [example for example in examples if example.slot == slot]
        if not own:
            fits[slot] = replace(whole, items=0)
        else:
            fits[slot] = whole if len(own) == len(examples) else _fit(own, whole)
        members: dict[str, list[Example]] = {}
        for example in own if by else ():
            members.setdefault(example.group, []).append(example)
        if large := sorted(group for group in members if len(members[group]) >= SMALLEST_GROUP):
            groups[slot] = {group: _fit(members[group], fits[slot]) for group in large}
    if by and not groups:
        raise InputError(f"no value of {by!r} is shared by {SMALLEST_GROUP} items, so there is no group to fit")
    return Calibration(slots=fits, by=by, groups=groups)


def _fit(examples: Sequence[Example], wider: Fit | None) -> Fit:
    items = len({example.item for example in examples})
    if examples[0].wanted is None:
        return Fit(items, trust_from_agreement(examples))
    trust = trust_from_labels(examples, wider.trust if wider else None)
    return Fit(items, trust, fit_curves(examples, trust, wider.curves if wider else None))
