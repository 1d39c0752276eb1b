"""What the readers of numbers, dates and durations share.

Each has one grammar, which finds mentions in a text. A proposal is read, and a passage is searched, with the
same grammar, so a value that was copied from a passage is found there again.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Generic, NamedTuple, TypeVar

import regex

from unitledger.operators.folding import plain

T = TypeVar("T")


class InvalidValueError(ValueError):
    """A proposed value does not fit its slot. The message is fit to show to a model or a user."""


class Mention(NamedTuple, Generic[T]):
    """A stretch of text, and what it can mean: more than one thing if it is ambiguous."""

    readings: tuple[T, ...]
    start: int
    end: int


def on_demand(pattern: str) -> Callable[[], regex.Pattern[str]]:
    """These grammars are slow to compile, and a job whose slots are all text needs none of them."""
    return cache(partial(regex.compile, pattern))


def sole_mention(
    text: str, mentions: Iterable[Mention[T]], before: regex.Pattern[str], after: regex.Pattern[str]
) -> Mention[T] | None:
    """The first mention, if what stands before and after it leaves its meaning alone."""
    first = next(iter(mentions), None)
    if first and before.fullmatch(plain(text[: first.start])) and after.fullmatch(plain(text[first.end :])):
        return first
    return None
