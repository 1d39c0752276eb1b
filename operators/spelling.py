"""Fuzzy matching: pairs of keys that are a few edits apart, found without comparing every pair."""

import re
from collections.abc import Iterable, Iterator

from unitledger.operators.pool import ValueId
from unitledger.operators.rules import ONE, exact

LOOSEST = 0.7  # with more edits than this allows, two keys need not share a trigram
_MOST_SHARING = 200  # a trigram of more keys says nothing, and following it would compare every pair
_NUMBERS = re.compile("[0-9]+")


def near_spellings(values: Iterable[ValueId], similarity: float) -> Iterator[tuple[ValueId, ValueId]]:
    """Pairs with equal numbers, whose Levenshtein distance is at most 1 - similarity of the longer key."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import extract

    indexes: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for entity, key in sorted(values, key=lambda value: (len(value[1]), value)):
        shorter = indexes.setdefault((entity, *_NUMBERS.findall(key)), {})
        padded = f"  {key}  "
        trigrams = [padded[start : start + 3] for start in range(len(key) + 2)]
        edits = len(key) * (ONE - exact(similarity)) // ONE
        # An edit spoils at most three trigrams, so a near key has one of any 3 * edits + 1: take the rarest.
        rarest = sorted((shorter.get(trigram, []) for trigram in trigrams), key=len)[: 3 * edits + 1]
        suspects = list(set[str]().union(*(keys for keys in rarest if len(keys) <= _MOST_SHARING)))
        for other, _, _ in extract(key, suspects, scorer=Levenshtein.distance, score_cutoff=edits, limit=None):
            yield (entity, key), (entity, other)
        for trigram in set(trigrams):
            shorter.setdefault(trigram, []).append(key)
