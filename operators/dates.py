"""Whole calendar dates. Nothing is taken from the clock, so a partial or relative date is not one."""

from contextlib import suppress
from datetime import date
from functools import cache

import regex

from unitledger.operators.folding import fold, plain
from unitledger.operators.mentions import InvalidValueError, Mention, on_demand, sole_mention
from unitledger.operators.numerals import ORDINAL, read_ordinal

_NAMES = "january february march april may june july august september october november december"
_ENGLISH = {name[:n]: month for month, name in enumerate(_NAMES.split(), 1) for n in (3, None)} | {"sept": 9}
_LANGUAGES = ("cs", "da", "de", "es", "fr", "id", "it", "nb", "nl", "pl", "pt", "ro", "ru", "sv", "tr", "uk")

_GAP = r"[\s,._/-]{0,12}+"  # underscores are the blanks of a form that was filled in
_DAY = rf"(?P<day>{ORDINAL}|\d\d?(?:er|º)?)(?:\s*\({ORDINAL}\))?"
_MONTH = r"(?P<month>\p{L}[\p{L}\p{M}]{2,11}+)"
_YEAR = r"(?:(?:of|del?)\s+)?'?(?P<year>\d{4}|(?<=['/-])\d\d)"
_FORMS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})\s*[年년]\s*(?P<month>\d\d?)\s*[月월]\s*(?P<day>\d\d?)\s*[日일]",
    r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",
    r"(?P<either>\d\d?) ?(?P<mark>[-/.]) ?(?P<or>\d\d?) ?(?P=mark) ?(?P<year>\d{4})",
    r"(?P<either>\d\d?)(?P<mark>[-/])(?P<or>\d\d?)(?P=mark)(?P<year>\d\d)",
    r"(?P<either>\d\d)\.(?P<or>\d\d)\.(?P<year>\d\d)",  # 1.2.10 is a section or a version
    rf"{_DAY}{_GAP}(?:day{_GAP})?(?:(?:of|de)(?![a-z]){_GAP})?{_MONTH}{_GAP}{_YEAR}",
    rf"{_MONTH}{_GAP}(?:the\s+)?{_DAY}(?!\d|[-/]\d\d(?!\d)){_GAP}{_YEAR}",  # May 1-20 is a range
    rf"(?P<year>\d{{4}})[ /-]{_MONTH}[ /-](?P<day>\d\d?)(?!{_GAP}\d{{4}})",
)
_DATE = on_demand(rf"(?<![\d\p{{Latin}}\p{{Cyrillic}}]|\d[./])(?:{'|'.join(_FORMS)})(?![./]?\d)")

_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_TIME = r"(?:t|at\s+)?\d\d?:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[ap]\.?m\.?)?\s*(?:z|utc|gmt)?(?:[+-]\d\d:?\d\d)?"
_BEFORE = on_demand(rf"(?:[\s,.:\"_]|(?:{_WEEKDAY}|on|the|this|as|of|dated|effective|le|den|am|el)\b)*+")
_AFTER = on_demand(rf"(?:[\s,.\"_()]|{_TIME}|(?:{_WEEKDAY}|\u0433(?:\u043e\u0434\u0430)?|r)\b)*+")


def read_date(text: str, order: str | None) -> date:
    """The one date that `text` states. A weekday or a time of day beside it is dropped."""
    mention = sole_mention(text, dates_in(text, order), _BEFORE(), _AFTER())
    if mention is None:
        raise InvalidValueError("not a date with a day, a month and a year")
    if len({reading.year for reading in mention.readings}) > 1:
        raise InvalidValueError(f"{text} is ambiguous: write the year in full")
    if len(mention.readings) > 1:
        raise InvalidValueError(f"{text} is ambiguous: set date_order")
    return mention.readings[0]


def dates_in(text: str, order: str | None) -> list[Mention[date]]:
    """Every date in `text`, in order."""
    lowered = plain(text)
    found = []
    at = 0
    while match := _DATE().search(lowered, at):
        if readings := _readings(match, order):
            found.append(Mention(readings, *match.span()))
        at = match.end() if readings else match.start() + 1
    return found


def _readings(match: regex.Match[str], order: str | None) -> tuple[date, ...]:
    if not match["either"]:
        month, day = _month(match["month"]), read_ordinal(match["day"])
        return _dates(match["year"], month, day) if month and day else ()
    first, second = int(match["either"]), int(match["or"])
    by_order = {"MDY": _dates(match["year"], first, second), "DMY": _dates(match["year"], second, first)}
    return by_order.get(order or "") or tuple(sorted({*by_order["MDY"], *by_order["DMY"]}))


def _dates(year: str, month: int, day: int) -> tuple[date, ...]:
    # Two digits mean 1940 to 2069, so those from 40 to 69 are ambiguous.
    years = [int(year)] if len(year) == 4 else range(1940 + (int(year) - 40) % 100, 2070, 100)
    with suppress(ValueError):
        return tuple(date(each, month, day) for each in years)
    return ()


def _month(name: str) -> int | None:
    return int(name) if name.isdigit() else _ENGLISH.get(name) or _foreign_months().get(fold(name))


@cache
def _foreign_months() -> dict[str, int]:
    """dateparser's month names. Its parser is not used: it is slow, and guesses what a date leaves out."""
    from dateparser.languages.loader import default_loader

    meanings: dict[str, set[int]] = {}
    for language in _LANGUAGES:
        vocabulary = default_loader.get_locale(language).info
        for month, english in enumerate(_NAMES.split(), 1):
            for name in vocabulary[english]:
                meanings.setdefault(fold(name), set()).add(month)
    return {name: months.pop() for name, months in meanings.items() if len(months) == 1}
