"""A pool's votes, counted: what every score is computed from."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from unitledger.operators.calibration import Fit
from unitledger.operators.identity import Identity, mentions_of
from unitledger.operators.pool import Ballot, Mention, Pool, ValueId
from unitledger.operators.rules import ONE, Rules, exact
from unitledger.operators.votes import sound_mentions, votes


class Backing(NamedTuple):
    """Who stands behind one value."""

    identity: Identity
    mentions: Sequence[Mention]  # the sound ones, one for each ballot
    votes: Sequence[int]  # of each, times its worker's trust


class Poll:
    def __init__(self, pool: Pool, rules: Rules, fit: Fit | None = None) -> None:
        self.pool, self.rules, self.fit = pool, rules, fit

    def backing(self, identity: Identity) -> Backing:
        mentions = sound_mentions(mentions_of(self.pool, identity))
        weights = votes(mentions, independent=self.rules.independent_votes)
        if self.fit:
            weights = [self._trusted(weight, m.ballot) for weight, m in zip(weights, mentions, strict=True)]
        return Backing(identity, mentions, weights)

    def _trusted(self, weight: int, ballot: Ballot) -> int:
        return weight * exact(self.fit.trust.of(ballot)) // ONE if self.fit else weight

    @cached_property
    def voices(self) -> dict[int, int]:
        """What each ballot weighs, by task. A model that is asked again about a window is no new voice."""
        ballots = sorted(self.pool.ballots, key=lambda ballot: ballot.task)
        if not self.rules.independent_votes:
            return {ballot.task: self._trusted(ONE, ballot) for ballot in ballots}
        first_round = {(ballot.model, ballot.passages): ballot.round for ballot in reversed(ballots)}
        return {
            ballot.task: self._trusted(ONE // self.pool.opinions[ballot.source].samples, ballot)
            for ballot in ballots
            if ballot.round == first_round[ballot.model, ballot.passages]
        }

    @cached_property
    def _total(self) -> int:
        return sum(self.voices.values())

    @cached_property
    def _excused(self) -> Counter[ValueId]:
        """Workers that were shown a value vote neither for it nor against it."""
        excused: Counter[ValueId] = Counter()
        for task, shown in self.pool.shown.items():
            excused.update(dict.fromkeys(shown, self.voices.get(task, 0)))
        return excused

    def share(self, backing: Backing) -> int:
        """The value's part of all the votes that it could have had."""
        entity, key = backing.identity.leader
        excused = max(self._excused[entity, member] for member in (key, *backing.identity.members))
        backed = sum(backing.votes)
        return backed * ONE // max(self._total - excused, backed, 1)

    @cached_property
    def silent(self) -> frozenset[int]:
        """The tasks that answered "none"."""
        return frozenset(self.voices.keys() - self.pool.lengths.keys() - self.pool.shown.keys())

    @cached_property
    def silence(self) -> int:
        """Their share of the votes."""
        return sum(self.voices[task] for task in self.silent) * ONE // max(self._total, 1)
