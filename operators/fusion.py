"""Scores that need no labels. Each reply is a ranked list, and counts for as much as its vote."""

from collections.abc import Sequence

from unitledger.operators.poll import Backing, Poll
from unitledger.operators.rules import ONE

RRF_K = 60


def agreement(backings: Sequence[Backing], _: Poll) -> list[int]:
    return [sum(backing.votes) for backing in backings]


def share(backings: Sequence[Backing], poll: Poll) -> list[int]:
    return [poll.share(backing) for backing in backings]


def comb_sum(backings: Sequence[Backing], _: Poll) -> list[int]:
    """Workers give no scores, so a list's places stand for them: 1, 1 - 1/n, … 1/n."""
    return [
        sum(vote * (m.length - m.rank + 1) // m.length for m, vote in zip(b.mentions, b.votes, strict=True))
        for b in backings
    ]


def comb_mnz(backings: Sequence[Backing], poll: Poll) -> list[int]:
    return [points * sum(b.votes) // ONE for points, b in zip(comb_sum(backings, poll), backings, strict=True)]


def reciprocal_rank(backings: Sequence[Backing], _: Poll) -> list[int]:
    return [sum(vote // (RRF_K + m.rank) for m, vote in zip(b.mentions, b.votes, strict=True)) for b in backings]


def borda(backings: Sequence[Backing], poll: Poll) -> list[int]:
    """Of n values a list gives its first n points, its second n - 1, and shares what is left among the rest."""
    lengths = poll.pool.lengths
    count = max(len(backings), *lengths.values(), 0)
    leftover = {task: poll.voices.get(task, 0) * (count - length + 1) // 2 for task, length in lengths.items()}
    unlisted = sum(leftover.values())
    return [
        unlisted
        + sum(
            vote * (count - m.rank + 1) - leftover[m.ballot.task] for m, vote in zip(b.mentions, b.votes, strict=True)
        )
        for b in backings
    ]
