"""From a slot's pool to its candidates: each distinct value once, with its score."""

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence

from msgspec import Struct

from unitledger.operators import fusion
from unitledger.operators.calibrated import Signals, calibrated, signals
from unitledger.operators.identity import identities, with_aliases
from unitledger.operators.poll import Backing, Poll
from unitledger.operators.pool import Pool, Proposal, ValueId
from unitledger.operators.rules import Score
from unitledger.operators.slots import Slot
from unitledger.operators.votes import sound_mentions

SCORES: Mapping[Score, Callable[[Sequence[Backing], Poll], list[int]]] = {
    "agreement": fusion.agreement,
    "share": fusion.share,
    "combsum": fusion.comb_sum,
    "combmnz": fusion.comb_mnz,
    "borda": fusion.borda,
    "rrf": fusion.reciprocal_rank,
    "calibrated": calibrated,
}
_LOCAL = ("agreement", "combsum", "combmnz", "rrf")  # only a value's own mentions can change these


class Candidate(Struct, frozen=True, gc=False):
    proposal: Proposal  # the one whose spelling stands for all; faulty only if all are
    score: int
    members: tuple[str, ...] = ()  # other keys that count as this value
    signals: Signals | None = None


def candidates(slot: Slot, poll: Poll, *, whole: bool, vetoed: Container[ValueId] = ()) -> list[Candidate]:
    """Score the values whose standing may have changed since the last merge, or with `whole` all.

    Members of an unbounded set do not compete, so a long job never scores its old ones again.
    """
    pool, score = poll.pool, poll.rules.score
    apart = slot.many and slot.most is None and score in _LOCAL and not (whole or slot.tolerance or slot.fuzzy)
    values = with_aliases(pool, pool.fresh) if apart else pool.mentions
    backings = [poll.backing(identity) for identity in identities(slot, pool, values, vetoed)]
    sound = [backing for backing in backings if backing.mentions]
    scored = [
        Candidate(
            commonest_spelling(backing, pool),
            points,
            backing.identity.members,
            signals(backing, poll) if score == "calibrated" else None,
        )
        for backing, points in zip(sound, SCORES[score](sound, poll), strict=True)
    ]
    faulty = (pool.mentions[backing.identity.leader] for backing in backings if not backing.mentions)
    return scored + [Candidate(min(mentions, key=lambda m: m.ballot.task).proposal, 0) for mentions in faulty]


def commonest_spelling(backing: Backing, pool: Pool) -> Proposal:
    """The first proposal that spells the value as most do."""
    identity = backing.identity
    mentions = sound_mentions(pool.mentions[identity.leader]) if identity.members else backing.mentions
    spellings = [(mention.proposal.label, str(mention.proposal.value)) for mention in mentions]
    if spellings.count(spellings[0]) == len(spellings):
        return mentions[0].proposal
    counts = Counter(spellings)
    return mentions[spellings.index(min(counts, key=lambda spelling: (-counts[spelling], spelling)))].proposal
