"""The layout of a reply in free text: bullets, emphasis, fences and the mark before an answer."""

import re
from typing import NamedTuple

_BULLET = re.compile(r"(?:[-*+\u2013\u2014]\s|[•·▪◦]|(?:\*\*)?\(?\d{1,3}[.)]\s)\s*+")
_EMPHASIS = re.compile(r"(?<![\w*])\*\*|\*\*(?![\w*])|(?<=:)\*\*")
_WRAPPED = re.compile(r'\*([^*]+)\*|`([^`]+)`|"([^"]+)"|“([^“”]+)”')
_RULE = re.compile(r"(?:```|~~~)[\w+-]*+|[-*_=]{3,}+")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|Jr|Sr|Inc|Ltd|Co|Corp|Bros|Dr|Mr|Mrs|Ms|Prof|St|Mt|No|vs|etc|approx|al"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)|\.[A-Za-z]|\.)\.\Z"
)
_REASONING = re.compile(r"\W*+(?:reasoning|thoughts?|thinking(?: process)?|analysis)\**+:", re.IGNORECASE)
_MARKER = re.compile(
    r"""^[ \t#*>\[]*+(?:final[ ]|correct[ ])?answers?(?:[ ]is)?[\]*]*+[ ]?(?::(?:\*\*)?|[ \t]*+$)
    | (?-i:\b(?:ANSWERS?|Final[ ][Aa]nswer)\**+:(?:\*\*)?) | <answer>""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


class Line(NamedTuple):
    text: str  # without its bullet or heading mark
    indent: int
    bullet: bool
    heading: bool
    after_gap: bool
    closed: bool  # false for the line in which the reply was cut off


def lines_of(text: str, cut_off: bool) -> list[Line]:
    """List the lines that say something."""
    lines = []
    raw_lines = text.split("\n")
    after_gap = False
    for number, raw in enumerate(raw_lines, 1):
        body = raw.strip()
        if not body or _RULE.fullmatch(body):
            after_gap = True
            continue
        heading = re.match(r"#{1,6}\s+", body)
        body = body[heading.end() :] if heading else body
        bullet = _BULLET.match(body)
        body = _EMPHASIS.sub("", body[bullet.end() :] if bullet else body).strip()
        closed = not cut_off or number < len(raw_lines)
        indent = len(raw) - len(raw.lstrip())
        lines.append(Line(body, indent, bool(bullet), bool(heading) or body.endswith(":"), after_gap, closed))
        after_gap = False
    return lines


def plain(text: str) -> str:
    """Take the emphasis, the quotes and the full stop off a value."""
    text = _EMPHASIS.sub("", text).strip().rstrip(",;")
    if text.endswith(".") and (text == "No." or not ends_in_abbreviation(text)):
        text = text[:-1]
    wrapped = _WRAPPED.fullmatch(text)
    return (wrapped[wrapped.lastindex or 0] if wrapped else text).strip()


def ends_in_abbreviation(text: str) -> bool:
    return _ABBREVIATION.search(text[-12:]) is not None


def after_marker(text: str) -> str | None:
    """Return what follows the last mark such as "ANSWER:", if there is one."""
    end = max((marker.end() for marker in _MARKER.finditer(text)), default=None)
    return None if end is None else text[end:].replace("</answer>", "\n\n")


def is_only_reasoning(text: str) -> bool:
    return _REASONING.match(text) is not None and after_marker(text) is None


def final_part(text: str) -> str:
    marked = after_marker(text)
    return text if marked is None else marked
