"""Dealing passages to workers: the most relevant unread ones, in disjoint windows of even size."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, zip_longest
from math import ceil

from unitledger.events.item import Coverage, Item
from unitledger.operators.pool import PassageId

Window = tuple[PassageId, ...]


def deal(item: Item, team: Sequence[str], slots: Sequence[str]) -> dict[str, list[Window]]:
    """Give each role of a team one window for each of its workers. Every role gets at least one."""
    roles = {name: item.settings.roles[name] for name in team}
    if not item.passages:
        return {name: [()] * (role.count or 1) for name, role in roles.items()}
    lead = roles[team[0]]
    queue, unread = _queue(item, lead.team, slots)
    size = min(role.window for role in roles.values())
    if lead.evidence != "split":
        return {name: [_in_reading_order(queue[:size])] * (role.count or 1) for name, role in roles.items()}

    enough = ceil(len(queue) / size / len(team)) if unread else 1
    seats = sorted((worker, place) for place, name in enumerate(team) for worker in range(roles[name].count or enough))
    passages = _in_reading_order(queue[: size * len(seats)])
    count = min(len(seats), len(passages))
    windows = [passages[i * len(passages) // count : (i + 1) * len(passages) // count] for i in range(count)]
    hands: dict[str, list[Window]] = {name: [] for name in team}
    for seat, (_, place) in enumerate(seats[: max(count, len(team))]):
        hands[team[place]].append(windows[seat % count])
    return hands


def best_of(item: Item, passages: Collection[PassageId], slots: Sequence[str], most: int) -> Window:
    if len(passages) > most:
        passages = [passage for passage in _by_relevance(item, slots) if passage in passages][:most]
    return _in_reading_order(passages)


def _in_reading_order(passages: Iterable[PassageId]) -> Window:
    return tuple(sorted(passages, key=lambda p: (p[0] < 0, abs(p[0]), p[1])))


def _queue(item: Item, team: str, slots: Sequence[str]) -> tuple[list[PassageId], bool]:
    """Passages by relevance, and whether they are still to be read.

    They are those that the team has not been dealt, or else those whose calls came to nothing.
    Failing both, the best are read again for the narrower question.
    """
    ranked, wanted = _by_relevance(item, slots), frozenset(slots)
    coverages: tuple[Coverage, ...] = (item.dealt.get(team, {}), item.read)
    for coverage in () if item.settings.run.aim == "reread" else coverages:
        if missed := [passage for passage in ranked if not wanted <= coverage.get(passage, frozenset())]:
            return missed, True
    return ranked, not item.round


def _by_relevance(item: Item, slots: Sequence[str]) -> list[PassageId]:
    by_turns = chain.from_iterable(zip_longest(*(_ranking(item, slot) for slot in slots)))
    return list(dict.fromkeys(chain(filter(None, by_turns), item.passages)))


def _ranking(item: Item, slot: str) -> Sequence[PassageId]:
    ranking = item.opened.ranking.get(slot, ())
    if item.settings.slots[slot].near == "anywhere":
        return ranking
    openings = [(number, 0) for number, document in enumerate(item.opened.documents, 1) if document.passages]
    return list(dict.fromkeys([*openings, *ranking]))
