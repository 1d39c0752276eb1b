"""Learning chances from labels: that a value is right, that none is, and how many are."""

from collections.abc import Sequence

import numpy as np

from unitledger.operators.calibrated import chance, signals
from unitledger.operators.calibration import Curves, Fit
from unitledger.operators.poll import Poll
from unitledger.operators.rules import ONE
from unitledger.operators.trust import Trust
from unitledger.runtime.calibration.regression import logistic, rounded
from unitledger.runtime.calibration.trust import Example

# Before any label, agreement is taken nearly at face value, and the other signals say nothing.
_UNTAUGHT = Curves(right=(-3, 3, 2, 0, 0, 0, 0, 0), empty=(-2, 4), size=(0, 1))
_RANK = 4  # its place among the coefficients
_SPREAD = 1.5  # how far a coefficient is expected to stray from that of the wider fit


def fit_curves(examples: Sequence[Example], trust: Trust, wider: Curves | None) -> Curves:
    prior = wider or _UNTAUGHT
    polls = [Poll(example.poll.pool, example.poll.rules, Fit(trust=trust)) for example in examples]
    terms = [
        [signals(poll.backing(backing.identity), poll).terms for backing in example.backings]
        for example, poll in zip(examples, polls, strict=True)
    ]
    right = logistic(
        np.array([row for rows in terms for row in rows]) / ONE,
        [outcome for example in examples for outcome in example.right],
        [example.weight for example in examples for _ in example.right],
        # Over groups whose lists differ in length, rank mostly tells the groups apart. So each learns it afresh.
        [0 if index == _RANK else coefficient for index, coefficient in enumerate(prior.right)],
        [_SPREAD] * len(prior.right),
    )
    empty = logistic(
        [poll.silence / ONE for poll in polls],
        [example.wanted == 0 for example in examples],
        [1] * len(examples),
        prior.empty,
        [_SPREAD] * 2,
    )
    curve = tuple(rounded(right))
    sizes = [
        (sum(chance(curve, row) for row in rows) / ONE, example.wanted)
        for example, rows in zip(examples, terms, strict=True)
        if example.wanted
    ]
    constant, slope = rounded(empty)
    return Curves(curve, (constant, slope), _line(sizes, prior.size))


def _line(points: Sequence[tuple[float, int]], prior: tuple[float, float]) -> tuple[float, float]:
    """Weighted least squares, so that a few long lists do not decide it for the many short ones."""
    x, y = np.array(points, dtype=float).reshape(-1, 2).T
    design = np.column_stack([np.ones_like(x), x])
    weighted, pull = design.T / np.maximum(x, 1) ** 2, 0.01 * np.eye(2)
    constant, slope = rounded(np.linalg.solve(weighted @ design + pull, weighted @ y + pull @ prior))
    return constant, slope
