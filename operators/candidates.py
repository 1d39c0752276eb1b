"""From a slot's pool to its candidates: each distinct value once, with its score."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from unitledger.operators.pool import Mention, Pool, Proposal, Value
from unitledger.operators.rules import Rules
from unitledger.operators.slots import Slot
from unitledger.operators.votes import votes


class Candidate(msgspec.Struct, frozen=True):
    proposal: Proposal  # the one whose spelling stands for all; faulty only if all are
    score: int


def candidates(slot: Slot, pool: Pool, rules: Rules, *, whole: bool) -> list[Candidate]:
    """Score the values whose standing may have changed since the last merge, or with `whole` all.

    Members of an unbounded set do not compete, so a long job never scores its old ones again.
    """
    apart = slot.many and slot.most is None and not whole
    values = pool.fresh if apart else pool.mentions
    return [_candidate(pool.mentions[value], pool, rules) for value in sorted(values)]


def sound_mentions(mentions: Sequence[Mention]) -> list[Mention]:
    """Those that can vote, in canonical order."""
    return sorted((m for m in mentions if not m.proposal.fault), key=lambda m: m.ballot.task)


def _candidate(mentions: Sequence[Mention], pool: Pool, rules: Rules) -> Candidate:
    sound = sound_mentions(mentions)
    if not sound:
        return Candidate(min(mentions, key=lambda m: m.ballot.task).proposal, 0)
    return Candidate(_commonest_spelling(sound), sum(votes(sound, pool, independent=rules.independent_votes)))


def _commonest_spelling(mentions: Sequence[Mention]) -> Proposal:
    if len(mentions) == 1:
        return mentions[0].proposal
    counts = Counter(_spelling(m.proposal) for m in mentions)
    return min((m.proposal for m in mentions), key=lambda p: (-counts[_spelling(p)], _spelling(p)))


def _spelling(value: Value) -> tuple[str, str]:
    return value.label, str(value.value)
