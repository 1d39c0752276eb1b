"""The `claims` unit map: each sentence is a claim."""

import re
from collections.abc import Iterator, Mapping

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.grids import grids_in
from unitledger.operators.units.json_object import find_bare
from unitledger.operators.units.markdown import (
    Line,
    ends_in_abbreviation,
    final_part,
    is_only_reasoning,
    lines_of,
)
from unitledger.operators.units.wording import is_refusal, says_absent

_STOP = re.compile(r"""([.!?])["”')]?(?:\[\d++\])*+\s++(?=["“(]?(\w))|[。\uff01\uff1f]""")
_FINISHED = re.compile(r"""[.!?。]["”')]?\Z""")
_COURTESY = re.compile(
    r"(?:sure|certainly|of course|okay)\W*+\Z|(?:i hope|hope this|let me know|feel free|please|if you)\b",
    re.IGNORECASE,
)


def read_claims(answer: str, slots: Mapping[str, Slot], cut_off: bool) -> list[Unit] | None:
    if len(slots) != 1:
        return None
    ((name, slot),) = slots.items()
    text = final_part(answer)
    if (units := find_bare(text, name, slot)) is not None:
        return units
    if text.lstrip().startswith("{") or is_only_reasoning(answer):
        return None
    if text.strip() and says_absent(text, slot):
        return []
    sentences = [sentence for line in _unwrapped(lines_of(text, cut_off)) for sentence in _sentences(line)]
    if sentences and is_refusal(sentences[0]):
        return None
    claims = [sentence for sentence in sentences if _is_claim(sentence)]
    for header, rows in grids_in(text, cut_off):
        claims += ["; ".join(map(": ".join, zip(header, row, strict=False))) for row in rows]
    return [Unit(name, claim) for claim in claims] or None


def _unwrapped(lines: list[Line]) -> Iterator[Line]:
    """Join a sentence that was wrapped over several lines, and leave tables out."""
    paragraphs: list[list[Line]] = []
    for line in lines:
        if line.text.startswith("|") or (line.heading and not line.text.endswith(":")):
            continue
        wraps = line.text[:1].islower() and not (line.bullet or line.after_gap)
        if paragraphs and wraps and not paragraphs[-1][-1].text.endswith((".", ":")):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return (parts[-1]._replace(text=" ".join(part.text for part in parts)) for parts in paragraphs)


def _sentences(line: Line) -> Iterator[str]:
    start = 0
    for stop in _STOP.finditer(line.text):
        before = line.text[max(stop.start() - 12, 0) : stop.start() + 1]
        if not stop[1] or not (stop[2].islower() or ends_in_abbreviation(before)):
            yield line.text[start : stop.end()].strip()
            start = stop.end()
    rest = line.text[start:]
    # At a cut, "3." may be the start of "3.5", and "Dr." the start of a name.
    if line.closed or (_FINISHED.search(rest) and not rest[-2:-1].isdigit() and not ends_in_abbreviation(rest)):
        yield rest


def _is_claim(sentence: str) -> bool:
    is_aside = sentence.endswith((":", "?")) or _COURTESY.match(sentence) or is_refusal(sentence)
    return not is_aside and not says_absent(sentence) and any(map(str.isalnum, sentence))
