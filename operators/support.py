"""Support: where the passages state a value or a quote. Code finds the span, never the model."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from unitledger.operators.dates import dates_in
from unitledger.operators.durations import durations_in, read_duration
from unitledger.operators.folding import FoldedText, folded_passage, words
from unitledger.operators.numerals import json_number, numbers_in
from unitledger.operators.quotes import elided_run, is_trivial, similar_run
from unitledger.operators.slots import Json, Slot, SlotType
from unitledger.operators.values import MAX_TEXT_CHARS, InvalidValueError

_WINDOWS = 64


class Match(NamedTuple):
    """`passages[passage][start:end]` is the supporting text."""

    passage: int
    start: int
    end: int
    quality: Literal["exact", "respelled", "approximate"]


def find_value(slot: Slot, value: Json, passages: Sequence[str]) -> Match | None:
    """Where a normalized value is stated, in any spelling: the best match, and of those the first."""
    if slot.type in ("call", "json"):
        return _find_leaves(slot, value["arguments"] if slot.type == "call" else value, passages)
    return _best(_matches(slot, value, passages))


def find_quote(quote: str, passages: Sequence[str]) -> Match | None:
    """Where a quote comes from: the best match, and of those the first."""
    if len(quote) > MAX_TEXT_CHARS or is_trivial(quote):
        return None
    if match := _best(_text_matches(quote.strip(), passages)):
        return match
    quoted = words(quote)
    for index, passage in enumerate(map(folded_passage, passages)):
        if run := elided_run(quote, passage) or similar_run(quoted, passage):
            return Match(index, *passage.span(run), "approximate")
    return None


def _best(matches: Iterable[Match]) -> Match | None:
    respelled = []
    for match in matches:
        if match.quality == "exact":
            return match
        respelled.append(match)
    return min(respelled, default=None)


def _matches(slot: Slot, value: Json, passages: Sequence[str]) -> Iterator[Match]:
    spelling = str(value).lower() if slot.type == "boolean" else str(value)
    others = list(slot.aliases.get(spelling, ()))
    if slot.type in ("number", "date", "duration"):
        yield from _typed_matches(slot, slot.type, spelling, passages)
    else:
        yield from _text_matches(spelling, passages)
    if slot.type == "boolean":
        others.append("yes" if value else "no")
    for other in others:
        for match in _text_matches(other, passages):
            # The alias "US" is not the word "us".
            is_abbreviation = len(other) <= 3 and other.isupper()
            if not is_abbreviation or passages[match.passage][match.start : match.end].isupper():
                yield match._replace(quality="respelled")


def _text_matches(text: str, passages: Sequence[str]) -> Iterator[Match]:
    wanted = FoldedText(text)
    stem = wanted.stem
    for index in (index for index, key in enumerate(_folded_keys(tuple(passages))) if stem in key):
        passage = passages[index]
        folded = folded_passage(passage)
        for run in folded.occurrences(wanted):
            start, end = folded.span(run)
            verbatim = start - wanted.spans[0][0]  # the text may open with punctuation
            if verbatim >= 0 and passage.startswith(text, verbatim):
                yield Match(index, verbatim, verbatim + len(text), "exact")
            else:
                yield Match(index, start, end, "respelled")
        if text and not wanted.key and (start := passage.find(text)) >= 0:  # it is all punctuation
            yield Match(index, start, start + len(text), "exact")


@lru_cache(maxsize=_WINDOWS)
def _folded_keys(passages: tuple[str, ...]) -> list[str]:
    """By the window: one with more passages than their own cache holds would be folded again for each value."""
    return [folded_passage(passage).key for passage in passages]


def _typed_matches(slot: Slot, kind: SlotType, spelling: str, passages: Sequence[str]) -> Iterator[Match]:
    key = _duration_key(spelling) if kind == "duration" else spelling
    for index, start, end in _all_stated(tuple(passages), kind, slot.decimal, slot.date_order).get(key, ()):
        yield Match(index, start, end, "exact" if passages[index][start:end] == spelling else "respelled")


@lru_cache(maxsize=512)
def _duration_key(spelling: str) -> str:
    return read_duration(spelling, ".").key


@lru_cache(maxsize=_WINDOWS)
def _all_stated(
    passages: tuple[str, ...], kind: SlotType, decimal: str, order: str | None
) -> dict[str, list[tuple[int, int, int]]]:
    """Where each value of one type stands in a window, by its key."""
    places: dict[str, list[tuple[int, int, int]]] = {}
    for index, passage in enumerate(passages):
        for key, start, end in _stated(passage, kind, decimal, order):
            places.setdefault(key, []).append((index, start, end))
    return places


@lru_cache(maxsize=1024)
def _stated(passage: str, kind: SlotType, decimal: str, order: str | None) -> list[tuple[str, int, int]]:
    return list(_keys(passage, kind, decimal, order))


def _keys(passage: str, kind: SlotType, decimal: str, order: str | None) -> Iterator[tuple[str, int, int]]:
    if kind == "date":
        for days, start, end in dates_in(passage, order):
            yield from ((day.isoformat(), start, end) for day in days)
    elif kind == "duration":
        for durations, start, end in durations_in(passage, decimal):
            yield from ((duration.key, start, end) for duration in durations)
    else:
        for numbers, start, end in numbers_in(passage, decimal):
            try:
                yield from ((str(json_number(number)), start, end) for number in numbers)
            except InvalidValueError:
                continue  # too large to be any slot's value


def _find_leaves(slot: Slot, structure: Json, passages: Sequence[str]) -> Match | None:
    """The stretch of one passage that holds every string and number of a structure."""
    leaves = list(_leaves(structure))
    for index, passage in enumerate(passages):
        found = [match for leaf in leaves if (match := _find_leaf(slot, leaf, passage))]
        if leaves and len(found) == len(leaves):
            return Match(index, min(m.start for m in found), max(m.end for m in found), "respelled")
    return None


def _find_leaf(slot: Slot, leaf: str | int | float, passage: str) -> Match | None:
    if isinstance(leaf, str):
        return _best(_text_matches(leaf, [passage]))
    return _best(_typed_matches(slot, "number", str(json_number(leaf)), [passage]))


def _leaves(structure: Json) -> Iterator[str | int | float]:
    if isinstance(structure, dict | list | tuple):
        for member in structure.values() if isinstance(structure, dict) else structure:
            yield from _leaves(member)
    elif structure not in (None, "") and not isinstance(structure, bool):
        yield structure
