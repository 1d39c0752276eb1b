"""Cut a text into passages, each at the most natural boundary that its size allows."""

import re

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_WORD = rf"[{UNSPACED}]{{1,2}}+|[^\s{UNSPACED}]++"
_CHARS_PER_WORD = 20  # bounds a passage with no spaces at all, such as encoded data
_LEAST_CHAR_LIMIT = 200
_HEADING_CHARS = 80

_CLOSERS = "\"')\\]\u2019\u201d\u00bb\u300d"
# Not the stop of "Inc.", "U.S.", "e.g." or "12.", which would cut a name, a date or a heading in two.
_NO_ABBREVIATION = r"(?<!\b\w)(?<!\b\d\d)(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})(?<!\b[A-Z][a-z]{3})"
_STOP = rf"(?:{_NO_ABBREVIATION}\.|[!?\u061f\u0964])[{_CLOSERS}]*+"
_WIDE_STOP = rf"[\u3002\uff01\uff1f][{_CLOSERS}]*+"
_LINE_END = r"[^\S\n]*+\n"

# Best first. A match ends where the passage would; the flag says whether a heading may precede it.
_BOUNDARIES = (
    (re.compile(rf"\S(?={_LINE_END}{_LINE_END})"), False),
    (re.compile(rf"{_STOP}(?={_LINE_END})"), False),  # the only sign of a paragraph in most PDFs
    (re.compile(rf"{_STOP}(?=\s++[^a-z])|{_WIDE_STOP}"), False),
    (re.compile(r";(?=\s)"), False),  # one sentence of a contract can fill a page
    (re.compile(rf"\S(?={_LINE_END})"), False),
    (re.compile(rf"\S(?={_LINE_END})"), True),  # a list of short lines looks like nothing but headings
    (re.compile(r"\S(?=\s)"), True),
)
_NUMBERED_TITLE = re.compile(r"#|(?:\w+ )?\d[\d.]*\s+(?:\S+\s+){0,3}\S+$")
_ENDS_A_CLAUSE = re.compile(rf"[.,;!?\u061f\u0964\u3002\uff01\uff1f][{_CLOSERS}]*$")
_NON_BLANK = re.compile(r"\S")


def cut_passages(text: str, words: int) -> tuple[tuple[int, int], ...]:
    """Start and end of each passage. They hold all of the non-blank text, and do not overlap."""
    most_words = re.compile(rf"(?:\s*+(?:{_WORD})){{1,{words}}}")
    most_chars = max(words * _CHARS_PER_WORD, _LEAST_CHAR_LIMIT)
    text_end = len(text.rstrip())
    passages = []
    end = 0
    while first := _NON_BLANK.search(text, end):
        start = first.start()
        window = most_words.match(text, start, start + most_chars)
        assert window  # it starts on a word
        end = text_end if window.end() == text_end else _best_end(text, start, window.end())
        passages.append((start, end))
    return tuple(passages)


def _best_end(text: str, start: int, limit: int) -> int:
    earliest = start + (limit - start) // 4  # a scrap would cost a call and give no context
    for boundary, after_heading in _BOUNDARIES:
        ends = [match.end() for match in boundary.finditer(text, earliest, limit + _HEADING_CHARS)]
        for end in reversed(ends):
            if end <= limit and (after_heading or not _follows_heading(text, end)):
                return end
    return limit


def _follows_heading(text: str, end: int) -> bool:
    line = text[max(0, end - _HEADING_CHARS - 1) : end].rpartition("\n")[2]
    if len(line) > _HEADING_CHARS:
        return False
    return bool(_NUMBERED_TITLE.match(line.strip())) or not _ENDS_A_CLAUSE.search(line)
