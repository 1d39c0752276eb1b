"""Learning whom to trust: from labels, or from how far each worker agrees with other models."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unitledger.operators.poll import Backing, Poll
from unitledger.operators.rules import ONE
from unitledger.operators.trust import Trust
from unitledger.runtime.calibration.regression import Array, likeliest, rounded

_MOST_VALUES = 20  # a longer list teaches no more than one of this length
_MODEL_SPREAD, _WORKER_SPREAD = 0.7, 0.2  # of the logarithm of trust
_DOUBT = 5  # values' worth of average agreement that each worker starts with
_PASSES = 5


class Example(NamedTuple):
    """One slot of one item."""

    item: str
    slot: str
    group: str
    poll: Poll  # with no trust
    backings: Sequence[Backing]
    right: Sequence[bool]  # for each of them
    wanted: int | None  # how many values the gold has, if there is gold

    @property
    def weight(self) -> float:
        return _MOST_VALUES / max(len(self.backings), _MOST_VALUES)


class _Votes:
    """A row for each value, and for each "none" that was answered. A column for each worker."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.workers = sorted({(b.model, b.worker) for example in examples for b in example.poll.pool.ballots})
        self.models = sorted({model for model, _ in self.workers})
        self.of_model = np.array([[model == name for name in self.models] for model, _ in self.workers], dtype=float)
        columns = {worker: column for column, worker in enumerate(self.workers)}
        given, possible, facts = [], [], []
        for example in examples:
            poll = example.poll
            column = {ballot.task: columns[ballot.model, ballot.worker] for ballot in poll.pool.ballots}
            voices = self._row([(column[task], voice) for task, voice in poll.voices.items()])
            for index, (_, mentions, votes) in enumerate(example.backings):
                given.append(self._row([(column[m.ballot.task], v) for m, v in zip(mentions, votes, strict=True)]))
                possible.append(np.maximum(voices, given[-1]))
                facts.append((example.weight, False, bool(example.right) and example.right[index]))
            if poll.silent:
                given.append(self._row([(column[task], poll.voices[task]) for task in poll.silent]))
                possible.append(voices)
                facts.append((1, True, example.wanted == 0))
        self.given, self.possible = np.array(given), np.array(possible)
        self.weights, self.is_none, self.right = np.array(facts, dtype=float).reshape(-1, 3).T

    def _row(self, votes: Sequence[tuple[int, int]]) -> Array:
        row = np.zeros(len(self.workers))
        for column, vote in votes:
            row[column] += vote / ONE
        return row

    def trust(self, models: Array, workers: Array) -> Trust:
        """Scaled so that the models average one vote, and so do the workers of each."""
        means = workers @ self.of_model / self.of_model.sum(axis=0)
        models, workers = models * means, workers / (self.of_model @ means)
        factors = zip(self.workers, rounded(workers), strict=True)
        return Trust(
            dict(zip(self.models, rounded(models / models.mean()), strict=True)),
            {worker: factor for (_, worker), factor in factors if factor != 1},
        )


def trust_from_labels(examples: Sequence[Example], wider: Trust | None) -> Trust:
    """The weights under which a value's share of the votes best tells whether it is right."""
    votes, start = _Votes(examples), wider or Trust()
    if not len(votes.weights):
        return start
    count = len(votes.models)

    def model(parameters: Array) -> tuple[Array, Array]:
        (constant, for_none, slope), logs = parameters[:3], parameters[3:]
        trust = np.exp(votes.of_model @ logs[:count] + logs[count:])
        total = votes.possible @ trust
        share = votes.given @ trust / total
        by_worker = slope * trust * (votes.given - share[:, None] * votes.possible) / total[:, None]
        jacobian = np.column_stack([np.ones_like(share), votes.is_none, share, by_worker @ votes.of_model, by_worker])
        return constant + for_none * votes.is_none + slope * share, jacobian

    before = [*(start.models.get(m, 1) for m in votes.models), *(start.workers.get(w, 1) for _, w in votes.workers)]
    prior = [-2, 0, 4, *np.log(np.maximum(before, 0.001))]
    spread = [3, 3, 3, *[_MODEL_SPREAD] * count, *[_WORKER_SPREAD] * len(votes.workers)]
    trust = np.exp(likeliest(model, votes.right, votes.weights, prior, spread)[3:])
    return votes.trust(trust[:count], trust[count:])


def trust_from_agreement(examples: Sequence[Example]) -> Trust:
    """A worker is judged by the other models alone, or samples of one model would vouch for each other."""
    votes = _Votes(examples)
    if len(votes.workers) < 2 or not len(votes.weights):
        return Trust()
    judges = 1 - (votes.of_model @ votes.of_model.T if len(votes.models) > 1 else np.eye(len(votes.workers)))
    said = votes.given / np.maximum(votes.possible, 1e-9)
    trust = np.ones(len(votes.workers))
    for _ in range(_PASSES):
        heard = (votes.possible * trust) @ judges
        others = (votes.given * trust) @ judges / np.maximum(heard, 1e-9)
        counted = votes.weights[:, None] * (heard > 0) * (votes.possible > 0)
        both, either = (counted * said * others).sum(axis=0), (counted * (said + others) / 2).sum(axis=0)
        average = (both.sum() + 1) / (either.sum() + 2)
        # Like log-odds, it tells 99% from 90%, but it is never negative.
        trust = -np.log(1 - (both + _DOUBT * average) / (either + _DOUBT))
    return votes.trust(np.ones(len(votes.models)), trust)
