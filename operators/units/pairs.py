"""Lines such as "Name: value" and "Name - value"."""

import re
from collections import Counter

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.markdown import Line, plain
from unitledger.operators.units.separators import units_on_line
from unitledger.operators.units.wording import is_phrase

NAME_WORDS = 12

_SEPARATORS = [
    re.compile(pattern)
    for pattern in (
        r":\s",
        r"\s[-\u2013\u2014]\s|\u2014",
        r"\s(?:=|->|=>|→|\|)\s|\t",
        r"(?<=[^\W\d]):(?=[^\s/])",
    )
]
_BRACKETED = re.compile(r"\([^()]*+\)")
_REMARK = re.compile(r"(?:please )?notes?|sources?|explanation|reasoning|warning|error|\[?question\]?", re.IGNORECASE)


def split_pairs(lines: list[Line]) -> list[tuple[str, str] | None]:
    """Split each line in two, preferring the separator that most lines have: a title may hold another."""
    masked = [_BRACKETED.sub(lambda found: "_" * len(found[0]), line.text) for line in lines]
    found = [[separator.search(text) for separator in _SEPARATORS] for text in masked]
    uses = Counter(kind for cuts in found for kind, cut in enumerate(cuts) if cut)
    pairs: list[tuple[str, str] | None] = []
    for line, cuts in zip(lines, found, strict=True):
        options = [(-uses[kind], *cut.span()) for kind, cut in enumerate(cuts) if cut]
        if not options or line.heading:
            pairs.append(None)
            continue
        _, start, end = min(options)
        key = plain(line.text[:start])
        is_name = key and is_phrase(key, NAME_WORDS) and not _REMARK.fullmatch(key)
        pairs.append((key, line.text[end:]) if is_name else None)
    return pairs


def read_pairs(name: str, slot: Slot, lines: list[Line]) -> list[Unit] | None:
    """Read lines as the entities and values of one keyed slot."""
    rows: list[tuple[str, str, str]] = []  # the heading above, the key, the value
    heading, heading_indent = "", -1
    for line, pair in zip(lines, split_pairs(lines), strict=True):
        if not line.closed:
            break
        if pair:
            rows.append((heading, *pair))
        elif line.bullet and not line.heading and heading and line.indent > heading_indent:
            rows.append(("", heading, line.text))
        else:
            title = plain(line.text.removesuffix(":"))
            heading = title if (line.heading or line.bullet) and is_phrase(title, 6) else ""
            heading_indent = line.indent if line.bullet else -1
            if not line.heading and not line.bullet and is_phrase(title, 6):
                heading, heading_indent = title, line.indent
    if not rows:
        return None
    # A key that comes again under another heading is a property, and the heading is the entity.
    headings_of = Counter(key for _, key in {row[:2] for row in rows if row[0]})
    units: list[Unit] = []
    for heading, key, value in rows:
        if heading and headings_of[key] > 1:
            key = heading if len(headings_of) == 1 else f"{heading} / {key}"
        units += units_on_line(name, slot, value, entity=key)
    return units
