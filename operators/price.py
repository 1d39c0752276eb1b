"""The price rule: when wrong units cost, admit only as many as raise the expected score, or none."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from unitledger.operators.calibrated import chance, linear
from unitledger.operators.poll import Poll
from unitledger.operators.rules import ONE, Price


class Outlook(NamedTuple):
    """What is expected of a slot's right answer."""

    empty: int = 0  # the chance that it is empty
    size: tuple[float, float] = (0.0, 1.0)  # otherwise its size, as a line in the sum of the chances


def outlook(poll: Poll) -> Outlook:
    if poll.rules.score == "calibrated" and poll.fit and (curves := poll.fit.curves):
        return Outlook(chance(curves.empty, [poll.silence]), curves.size)
    return Outlook(poll.silence)


def worth_admitting(chances: Sequence[int], expected: Outlook, price: Price) -> int:
    """How many of the units, which come likeliest first."""
    if not chances:
        return 0
    size = max(ONE, linear(expected.size, [sum(chances)]))
    if price == "exact":
        # Rival ways to write one member may each be unlikely, but an answer that is too short is surely wrong.
        count = max(sum(2 * likelihood > ONE for likelihood in chances), (size + ONE // 2 - 1) // ONE)
        return min(count, len(chances)) if chances[0] > expected.empty else 0
    # F1 is 2 * hits / (given + wanted), and 1 for an empty answer that is right.
    f1 = [2 * hits * ONE // (given * ONE + max(size, hits)) for given, hits in enumerate(accumulate(chances), 1)]
    by_count = [expected.empty, *f1]
    return by_count.index(max(by_count))
