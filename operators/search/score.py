"""A candidate against the incumbent: win rates at three levels, and the charge for cost."""

from collections.abc import Collection
from typing import NamedTuple

LAMBDA = 0.2


class Feedback(NamedTuple):
    """Win rates. A tie is half a win."""

    local: float  # the role's own output
    downstream: float  # its successors' outputs
    final: float  # the table: the paper's global level


WEIGHTS = Feedback(0.4, 0.4, 0.2)


def win(own: float, incumbent: float) -> float:
    return 0.5 if own == incumbent else float(own > incumbent)


def win_rate(wins: Collection[float]) -> float:
    return round(sum(wins) / len(wins), 6)


def quality(feedback: Feedback, weights: Feedback = WEIGHTS) -> float:
    return sum(rate * weight for rate, weight in zip(feedback, weights, strict=True)) / sum(weights)


def cost_ratio(cost: int, incumbent: int) -> float:
    """Two roles that cost nothing cost the same."""
    return max(cost, 1) / max(incumbent, 1)


def score(quality: float, cost_ratio: float, charge: float = LAMBDA) -> float:
    """Above zero is accepted. It is rounded, since machines differ in the last digit of a power."""
    return round(float(quality * cost_ratio**-charge) - 0.5, 6)
