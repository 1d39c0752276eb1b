"""Agreement: how many independent votes stand behind a value."""

from collections.abc import Sequence

from unitledger.operators.pool import Mention, PassageId, Pool
from unitledger.operators.rules import ONE


def sound_mentions(mentions: Sequence[Mention]) -> list[Mention]:
    """Those that can vote, in task order. A worker that lists a value under two names votes with the first."""
    if len(mentions) == 1:
        return [] if mentions[0].proposal.fault else list(mentions)
    ordered = sorted(mentions, key=lambda mention: (mention.ballot.task, -mention.rank))
    return list({mention.ballot.task: mention for mention in ordered if not mention.proposal.fault}.values())


def votes(mentions: Sequence[Mention], pool: Pool, *, independent: bool) -> list[int]:
    """Weigh each sound mention of one value. The mentions come in task order.

    One model on one window of passages has one vote, shared among its samples. It casts none for
    a value that it only repeats after being shown it, nor for one that it finds again in a passage
    on which it has voted for it.
    """
    if not independent:
        return [ONE] * len(mentions)
    weights = []
    agreeing: dict[object, int] = {}
    voted_on: set[tuple[str, PassageId | None]] = set()
    for mention in mentions:
        ballot = mention.ballot
        source = ballot.source
        before = agreeing.get(source, 0)
        if not before and (mention.echo or _read_before(mention, voted_on)):
            weights.append(0)
            continue
        agreeing[source] = before + 1
        voted_on.update((ballot.model, passage) for passage in ballot.passages or (None,))
        samples = pool.samples[source]
        # A difference of rounded shares, so that unanimous samples add up to exactly one vote.
        weights.append(ONE * (before + 1) // samples - ONE * before // samples)
    return weights


def _read_before(mention: Mention, voted_on: set[tuple[str, PassageId | None]]) -> bool:
    model, window, support = mention.ballot.model, mention.ballot.passages, mention.proposal.passage
    if support in window:
        return (model, support) in voted_on
    return all((model, passage) in voted_on for passage in window or (None,))
