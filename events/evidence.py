"""Documents, and the passages and spans that point into them."""

from bisect import bisect_right
from typing import NamedTuple

from msgspec import Struct


class Document(Struct, frozen=True, omit_defaults=True):
    """A text as it was read. All offsets count characters of `text`."""

    name: str
    text: str
    passages: tuple[tuple[int, int], ...] = ()  # start and end of each
    pages: tuple[int, ...] = ()  # where each page starts, if the format has pages

    def page_at(self, offset: int) -> int | None:
        return bisect_right(self.pages, offset) or None


class Span(NamedTuple):
    """A stretch of a document. An item's own documents count 1, 2, …; shared ones -1, -2, …."""

    document: int
    start: int
    end: int
