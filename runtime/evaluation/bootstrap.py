"""The paired bootstrap: items are drawn with replacement, and every system is scored on the same draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unitledger.operators.measures import Ratio

RESAMPLES = 4000
SEED = 0
_DRAWS_AT_ONCE = 1_000_000

Interval = tuple[float, float]  # 95%, by percentiles


class Spread(NamedTuple):
    score: Interval
    gain: Interval  # of the first system over this one
    p: float  # one-sided: the share of resamples in which the first gains nothing


def paired_bootstrap(systems: Sequence[Sequence[Ratio]]) -> list[Spread]:
    """Each system gives a ratio for each of the same items."""
    ratios = np.array(systems, dtype=float)  # system, item, part or whole
    items = ratios.shape[1]
    random = np.random.RandomState(SEED)  # unlike Generator, it promises the same stream in every release
    batch = max(1, _DRAWS_AT_ONCE // items)
    draws = (random.randint(items, size=(min(batch, left), items)) for left in range(RESAMPLES, 0, -batch))
    sums = np.concatenate([np.array([np.bincount(d, minlength=items) for d in drawn]) @ ratios for drawn in draws], 1)
    parts, wholes = sums[..., 0], sums[..., 1]
    scores = np.divide(parts, wholes, out=np.ones_like(parts), where=wholes > 0)
    gains = (scores[0] - scores).round(12)  # so that a tie is not won by the order of a sum

    def interval(samples: Sequence[float]) -> Interval:
        low, high = np.percentile(samples, (2.5, 97.5))
        return float(low), float(high)

    return [Spread(interval(s), interval(g), float(np.mean(g <= 0))) for s, g in zip(scores, gains, strict=True)]
