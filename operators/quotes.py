"""How far a quote may depart from its passage and still say the same thing."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from unitledger.operators.folding import FoldedText, words

MIN_SIMILARITY = 90
MIN_APPROXIMATE_WORDS = 4


def _set_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FILLERS = _set_of("a an the this that these those such said its their of is are be")
_STOP_WORDS = _FILLERS | _set_of(
    "and or but if as at by for from in into on to with it he she we you they was were been has have had "
    "do does did will shall may can not any all which who so than then there"
)
_NEGATIONS = _set_of(
    "not no non nor never neither none nothing cannot without unless except only "
    "nicht kein keine pas sans sin nao niet не 不 未 非 无 無"
)
_NUMBER_WORD = re.compile(
    r".*\d.*|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|half|hundred|thousand"
    r"|.+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|.+illion"
)
_ELISION = re.compile(r"…|\.(?: ?\.){2,}")


def is_trivial(quote: str) -> bool:
    """Whether a quote would be found in almost any passage."""
    return sum(len(word) for word in words(quote) if word not in _STOP_WORDS) < 2


def elided_run(quote: str, passage: FoldedText) -> range | None:
    """The words that a quote with "…" spans. No elision may hide a negation of what stands next to it."""
    pieces = [piece for piece in _ELISION.split(quote) if words(piece)]
    if len(pieces) < 2 or all(map(is_trivial, pieces)):
        return None
    runs = list(passage.occurrences(FoldedText(pieces[0])))
    for piece in pieces[1:]:
        longer = []
        for following in passage.occurrences(FoldedText(piece)):
            nearest = next((run for run in reversed(runs) if run.stop <= following.start), None)
            if nearest:
                hidden = passage.words[nearest.stop : following.start]
                if not any(map(_negates, hidden[:3] + hidden[-3:])):
                    longer.append(range(nearest.start, following.stop))
        runs = longer
    return runs[0] if runs else None


def similar_run(quote: Sequence[str], passage: FoldedText) -> range | None:
    """The words that a quote copies with slips: a letter lost, an article changed, a word left out."""
    from rapidfuzz import fuzz

    if len(quote) < MIN_APPROXIMATE_WORDS:
        return None
    aligned = fuzz.partial_ratio_alignment(" ".join(quote), " ".join(passage.words), score_cutoff=80)
    if aligned is None:
        return None
    # The alignment is as long as the quote, so its ends may be a few words off.
    ends = list(accumulate(len(word) + 1 for word in passage.words))
    first, last = bisect_right(ends, aligned.dest_start), bisect_right(ends, aligned.dest_end - 1)
    runs = [
        range(start, stop)
        for start in range(max(first - 3, 0), first + 3)
        for stop in range(max(last - 2, start + 1), min(last + 4, len(ends)) + 1)
    ]
    similarity = {run: fuzz.ratio(" ".join(quote), " ".join(passage.words[run.start : run.stop])) for run in runs}
    best = max(runs, key=similarity.__getitem__, default=None)
    if best is None or similarity[best] < MIN_SIMILARITY:
        return None
    return best if _says_the_same(quote, passage.words[best.start : best.stop]) else None


def _says_the_same(quote: Sequence[str], source: Sequence[str]) -> bool:
    """Whether each quoted word is in the source, in order, and each word left out can be spared."""
    remaining = iter(word for word in source if word not in _FILLERS)
    for quoted in (word for word in quote if word not in _FILLERS):
        for original in remaining:
            if quoted == original or _is_slip(quoted, original):
                break
            if _is_decisive(original):
                return False
        else:
            return False
    return not any(map(_is_decisive, remaining))


def _is_slip(quoted: str, original: str) -> bool:
    """One letter lost, added or moved. One replaced is too much: "employer" is not "employee"."""
    from rapidfuzz.distance import Indel, Levenshtein

    if min(len(quoted), len(original)) < 4 or quoted[0] != original[0]:
        return False
    if _is_decisive(quoted) or _is_decisive(original):
        return False
    if sorted(quoted) == sorted(original):
        return Levenshtein.distance(quoted, original) <= 2
    return Indel.distance(quoted, original) == 1


def _is_decisive(word: str) -> bool:
    return _negates(word) or _NUMBER_WORD.fullmatch(word) is not None


def _negates(word: str) -> bool:
    return word in _NEGATIONS or word.endswith("n't")
