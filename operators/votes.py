"""Agreement: how many independent votes stand behind a value."""

from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct

from unitledger.operators.pool import Mention, Opinion, PassageId
from unitledger.operators.rules import ONE

_PLACE = attrgetter("ballot.task", "rank")


def sound_mentions(mentions: Sequence[Mention]) -> list[Mention]:
    """Those that can vote, in task order. A worker that lists a value under two names votes with the first."""
    if len(mentions) == 1:
        return [] if mentions[0].proposal.fault else list(mentions)
    backwards = sorted(mentions, key=_PLACE, reverse=True)
    return [*{mention.ballot.task: mention for mention in backwards if not mention.proposal.fault}.values()][::-1]


def votes(mentions: Sequence[Mention], *, independent: bool) -> list[int]:
    """Weigh each sound mention of one value. The mentions come in task order.

    One model on one window of passages has one vote, shared among its samples. It casts none for
    a value that it only repeats after being shown it, nor for one that it finds again in a passage
    on which it has voted for it.
    """
    if not independent:
        return [ONE] * len(mentions)
    weights = []
    agreeing: dict[Opinion, int] = {}
    readings: dict[str, _Reading] = {}  # by model
    for mention in mentions:
        opinion, ballot = mention.opinion, mention.ballot
        if not (before := agreeing.get(opinion, 0)):
            reading = readings.get(ballot.model)
            if mention.echo or (reading and reading.covers(mention)):
                weights.append(0)
                continue
            readings[ballot.model] = _Reading(ballot.passages, reading.earlier if reading else set())
        agreeing[opinion] = before + 1
        # A difference of rounded shares, so that unanimous samples add up to exactly one vote.
        weights.append(ONE * (before + 1) // opinion.samples - ONE * before // opinion.samples)
    return weights


class _Reading(Struct):
    """The passages on which a model has voted for a value. A window can be long, so it joins them only if need be."""

    latest: tuple[PassageId, ...]
    earlier: set[PassageId | None]

    def covers(self, mention: Mention) -> bool:
        self.earlier.update(self.latest or (None,))
        window, support = mention.ballot.passages, mention.proposal.passage
        return support in self.earlier if support in window else self.earlier.issuperset(window or (None,))
