"""The calibrated score: the chance that a value is right, from four signals and a fitted curve."""

from collections.abc import Sequence
from decimal import ROUND_HALF_EVEN, Context
from functools import lru_cache
from math import isqrt

from msgspec import Struct

from unitledger.operators.poll import Backing, Poll
from unitledger.operators.rules import ONE, exact

_DECIMAL = Context(prec=20, rounding=ROUND_HALF_EVEN)
_SUREST = 12 * ONE  # log-odds; no value is certain, and none scores zero


class Signals(Struct, frozen=True, omit_defaults=True):
    agreement: int  # its share of the votes, weighted by trust
    rank: int  # the mean of 1 / its place in the workers' lists
    in_passages: bool = False
    checked: bool | None = None
    silence: int = 0  # the share of the votes that said "none"

    @property
    def terms(self) -> tuple[int, ...]:
        """What the curve's coefficients multiply. The root lets a first vote count for more than a last."""
        flags = self.in_passages, self.checked is True, self.checked is False
        return self.agreement, isqrt(self.agreement * ONE), self.silence, self.rank, *(ONE * flag for flag in flags)


def signals(backing: Backing, poll: Poll) -> Signals:
    mentions = backing.mentions
    return Signals(
        agreement=poll.share(backing),
        rank=sum(ONE // mention.rank for mention in mentions) // max(len(mentions), 1),
        in_passages=any(mention.proposal.passage for mention in mentions),
        checked=poll.pool.checked.get(backing.identity.leader),
        silence=poll.silence,
    )


def calibrated(backings: Sequence[Backing], poll: Poll) -> list[int]:
    assert poll.fit is not None and poll.fit.curves is not None  # noqa: PT018
    return [chance(poll.fit.curves.right, signals(backing, poll).terms) for backing in backings]


def linear(curve: Sequence[float], terms: Sequence[int]) -> int:
    return sum(exact(coefficient) * term for coefficient, term in zip(curve, (ONE, *terms), strict=True)) // ONE


def chance(curve: Sequence[float], terms: Sequence[int]) -> int:
    return _logistic(max(-_SUREST, min(linear(curve, terms), _SUREST)))


@lru_cache(maxsize=4096)
def _logistic(log_odds: int) -> int:
    """In decimal arithmetic, whose exp is correctly rounded and so the same on every machine."""
    against = _DECIMAL.exp(_DECIMAL.divide(-log_odds, ONE))
    return int(_DECIMAL.divide(ONE, _DECIMAL.add(1, against)))
