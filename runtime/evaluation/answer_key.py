"""One cell's gold, indexed once, so that marking an answer costs as much as that answer and no more."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Sequence

from unitledger.operators.matching import matched
from unitledger.operators.measures import ANSWER_CAP, Counts
from unitledger.operators.pool import Value, ValueId
from unitledger.operators.slots import Slot
from unitledger.operators.table import ADMITTED, Standing, best_first
from unitledger.operators.targets import Target


class AnswerKey:
    def __init__(self, slot: Slot, targets: Sequence[Target]) -> None:
        self._slot, self.targets = slot, targets
        self.numbers = {(target.entity, key): n for n, target in enumerate(targets) for key in target.keys}
        is_loose = any(target.sizes or target.call is not None for target in targets)
        # No value fits two targets, so the largest matching takes every target that some value fits.
        self.is_plain = not is_loose and len(self.numbers) == sum(len(target.keys) for target in targets)

    def counts(self, values: Sequence[Value]) -> Counts:
        """The values come best first."""
        if not self.is_plain:
            return Counts.of(matched(self._slot, values, self.targets), len(self.targets))
        found = [self.numbers.get(value.id) for value in values]
        return Counts(len({*found} - {None}), len(values), len(self.targets), len({*found[:ANSWER_CAP]} - {None}))


class RunningCounts:
    """A cell's counts as its values are admitted and displaced, without marking the others again."""

    def __init__(self, key: AnswerKey) -> None:
        self._key = key
        self._admitted: dict[ValueId, Standing] = {}
        self._ranked: list[tuple[int, ValueId]] = []
        self._found: Counter[int | None] = Counter()  # values by target

    def put(self, standing: Standing) -> None:
        id, target = standing.id, self._key.numbers.get(standing.id)
        if before := self._admitted.pop(id, None):
            del self._ranked[bisect_left(self._ranked, best_first(before))]
            self._found[target] -= 1
            if not self._found[target]:
                del self._found[target]
        if standing.verdict in ADMITTED:
            self._admitted[id] = standing
            insort(self._ranked, best_first(standing))
            self._found[target] += 1

    def counts(self) -> Counts:
        if not self._key.is_plain:
            return self._key.counts([self._admitted[id] for _, id in self._ranked])
        early = self._key.counts([self._admitted[id] for _, id in self._ranked[:ANSWER_CAP]])
        return Counts(len(self._found) - (None in self._found), len(self._ranked), early.wanted, early.hits)
