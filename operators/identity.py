"""Identity: which of a slot's values are one value, by workers' aliases, a tolerance, or their spelling.

Sameness does not chain. The best-backed value takes those that are like it, then the best of the
rest does, so every member is like its leader, and nothing depends on the order of arrival.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain

from msgspec import Struct
from msgspec.structs import replace

from unitledger.operators.pool import Mention, Pool, ValueId
from unitledger.operators.rules import as_written
from unitledger.operators.slots import Slot
from unitledger.operators.spelling import near_spellings
from unitledger.operators.votes import sound_mentions, votes


class Identity(Struct, frozen=True, order=True, gc=False):
    leader: ValueId
    members: tuple[str, ...] = ()  # the keys of the others


def identities(slot: Slot, pool: Pool, values: Collection[ValueId], vetoed: Container[ValueId] = ()) -> list[Identity]:
    """A vetoed value leads before any other, so that the veto covers all that are like it."""
    if not (pool.aliases or slot.tolerance or slot.fuzzy):
        return [Identity(value) for value in sorted(values)]
    sound = {value: mentions for value in sorted(values) if (mentions := sound_mentions(pool.mentions[value]))}
    weight = {value: sum(votes(mentions, independent=True)) for value, mentions in sound.items()}
    line = _NumberLine(sound if slot.tolerance else {}, weight, slot.tolerance)
    links: dict[ValueId, set[ValueId]] = {value: set() for value in sound}
    for one, other in chain(_aliased(sound), _misspelt(sound, slot.fuzzy)):
        links[one].add(other)
        links[other].add(one)

    def precedence(value: ValueId) -> tuple[bool, int, int]:
        around = line.weight_around(value) + sum(weight[other] for other in links[value])
        return value not in vetoed, -2 * weight[value] - around, -weight[value]

    found = [Identity(value) for value in values if value not in sound]
    free = set(sound)
    for leader in sorted(sound, key=precedence):
        if leader in free:
            taken = free.intersection([leader, *links[leader], *line.around(leader)])
            free -= taken
            found.append(Identity(leader, tuple(sorted(key for _, key in taken - {leader}))))
    return sorted(found)


def mentions_of(pool: Pool, identity: Identity) -> Sequence[Mention]:
    if not identity.members:
        return pool.mentions[identity.leader]
    values = [identity.leader, *((identity.leader[0], key) for key in identity.members)]
    mentions = [mention for value in values for mention in pool.mentions[value]]
    tasks = {mention.ballot.task for mention in mentions}
    echoing = {task for task in tasks if any(value in pool.shown.get(task, ()) for value in values)}
    return [replace(mention, echo=mention.ballot.task in echoing) for mention in mentions]


def with_aliases(pool: Pool, values: Iterable[ValueId]) -> set[ValueId]:
    """These values, and all whose identity they can change through aliases."""
    reached = set(values)
    queue = list(reached) if pool.aliases else []
    while queue:
        for other in pool.aliases.get(queue.pop(), ()):
            if other in pool.mentions and other not in reached:
                reached.add(other)
                queue.append(other)
    return reached


def _aliased(sound: Mapping[ValueId, Sequence[Mention]]) -> Iterator[tuple[ValueId, ValueId]]:
    """Pairs that at least as many workers call one value as list apart. A shared alias joins nothing."""
    joiners: dict[tuple[ValueId, ValueId], set[int]] = {}
    for value, mentions in sound.items():
        for mention in mentions:
            for other in ((value[0], alias) for alias in mention.proposal.aliases):
                if other in sound:
                    joiners.setdefault((min(value, other), max(value, other)), set()).add(mention.ballot.task)
    for (one, other), tasks in joiners.items():
        apart = _listing_both(sound[one], sound[other])
        if len(tasks - apart) >= len(apart):
            yield one, other


def _misspelt(sound: Mapping[ValueId, Sequence[Mention]], fuzzy: float | None) -> Iterator[tuple[ValueId, ValueId]]:
    for one, other in near_spellings(sound, fuzzy) if fuzzy else ():
        if not _listing_both(sound[one], sound[other]):
            yield one, other


def _listing_both(one: Sequence[Mention], other: Sequence[Mention]) -> set[int]:
    return {mention.ballot.task for mention in one} & {mention.ballot.task for mention in other}


class _NumberLine:
    """Values by size. Those around a value differ from it by at most `tolerance` of it."""

    def __init__(self, sound: Mapping[ValueId, Sequence[Mention]], weight: Mapping[ValueId, int], tolerance: float):
        sizes = {value: mentions[0].proposal.size for value, mentions in sound.items()}
        points = sorted((value[0], as_written(size), value) for value, size in sizes.items() if size is not None)
        places, share = [point[:2] for point in points], as_written(tolerance)
        self._values = [value for _, _, value in points]
        self._weight = weight
        self._sums = [0, *accumulate(weight[value] for value in self._values)]
        self._reach = {
            value: (
                bisect_left(places, (entity, size - abs(size) * share)),
                bisect_right(places, (entity, size + abs(size) * share)),
            )
            for entity, size, value in points
        }

    def around(self, value: ValueId) -> list[ValueId]:
        return self._values[slice(*self._reach.get(value, (0, 0)))]

    def weight_around(self, value: ValueId) -> int:
        if value not in self._reach:
            return 0
        start, end = self._reach[value]
        return self._sums[end] - self._sums[start] - self._weight[value]
