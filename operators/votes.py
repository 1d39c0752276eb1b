"""Agreement: how many independent votes stand behind a value."""

from collections.abc import Sequence
from operator import attrgetter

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
    voted_on: set[tuple[str, PassageId | None]] = set()
    for mention in mentions:
        opinion = mention.opinion
        if not (before := agreeing.get(opinion, 0)):
            if mention.echo or (voted_on and _read_before(mention, voted_on)):
                weights.append(0)
                continue
            ballot = mention.ballot
            voted_on.update([(ballot.model, passage) for passage in ballot.passages or (None,)])
        agreeing[opinion] = before + 1
        # A difference of rounded shares, so that unanimous samples add up to exactly one vote.
        weights.append(ONE * (before + 1) // opinion.samples - ONE * before // opinion.samples)
    return weights


def _read_before(mention: Mention, voted_on: set[tuple[str, PassageId | None]]) -> bool:
    model, window, support = mention.ballot.model, mention.ballot.passages, mention.proposal.passage
    if support in window:
        return (model, support) in voted_on
    return all((model, passage) in voted_on for passage in window or (None,))
