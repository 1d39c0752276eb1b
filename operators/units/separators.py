"""Where one line of text divides into several answers."""

import re

from unitledger.operators.slots import Slot
from unitledger.operators.units.base import Unit
from unitledger.operators.units.markdown import plain
from unitledger.operators.units.wording import is_placeholder, says_none

_MARK = re.compile(r'"[^"]{0,300}+"|“[^“”]{0,300}+”|[()\[\],;]|\s\|\s')
_SUFFIX = re.compile(
    r"\s*+(?:Jr|Sr|II|III|Inc|INC|Ltd|LTD|LLC|LLP|L\.L\.C|L\.P|PLC|plc|Corp|Co|N\.A|S\.A|N\.V|D\.C|DC|Ph\.D|M\.D|Esq)"
    r"\.?\s*+(?:[,;(]|and\s|\Z)"
)
_GROUPED_NUMBER = re.compile(r"(?<![\d,.])\d{1,3}+(?:,\d{2}(?=,))*(?:,\d{3})++(?!,?\d)")
_DECIMAL_COMMA = re.compile(r"\d,\d")
_DATE = re.compile(
    r"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?(?:\s\d\d?(?:st|nd|rd|th)?)?,\s\d{4}\b"
)
_TRAILING_OFF = re.compile(r"etc\.?|and so on|(?:and |among )?(?:many )?(?:others|more)", re.IGNORECASE)


def units_on_line(name: str, slot: Slot, text: str, *, closed: bool = True, entity: str = "") -> list[Unit]:
    """Read a line as one value or, for a `many` slot, as several. An open line loses its last."""
    text = plain(text)
    parts = split_members(text, slot) if slot.many and text not in slot.choices else [text]
    return [unit for part in (parts if closed else parts[:-1]) for unit in unit_of(name, slot, part, entity)]


def unit_of(name: str, slot: Slot, text: str, entity: str = "") -> list[Unit]:
    """Read a text as one value, or as none."""
    value = plain(text)
    if says_none(value, slot) or is_placeholder(value) or (slot.many and _TRAILING_OFF.fullmatch(value)):
        return []
    return [Unit(name, value, entity)]


def split_members(text: str, slot: Slot) -> list[str]:
    """Split at semicolons or bars if there are any, and otherwise at the commas between answers."""
    patterns = (_DATE, _DECIMAL_COMMA if slot.decimal == "," else _GROUPED_NUMBER)
    inside_value = {i for pattern in patterns for found in pattern.finditer(text) for i in range(*found.span())}
    strong, commas, depth = [], [], 0
    for mark in _MARK.finditer(text):
        if mark[0] in "([":
            depth += 1
        elif mark[0] in ")]":
            depth = max(depth - 1, 0)
        elif depth == 0 and mark[0].strip() in ";|":
            strong.append(mark)
        elif depth == 0 and mark[0] == "," and not (mark.start() in inside_value or _SUFFIX.match(text, mark.end())):
            commas.append(mark)
    cuts = strong or commas
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(text)]
    parts = [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]
    # Only an "and" after a separator divides: "Trinidad and Tobago" is one answer.
    return parts[:1] + [part.removeprefix("and ").removeprefix("& ") for part in parts[1:]]
