"""Lengths of time."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import regex

from unitledger.operators.folding import plain
from unitledger.operators.mentions import InvalidValueError, Mention, on_demand, sole_mention
from unitledger.operators.numerals import ABOUT, ORDINAL, json_number, numbers_in, read_ordinal

# Units convert only where that is exact: 24 months are 2 years, but 30 days are not a month.
_UNITS = {
    "year": ("month", 12),
    "month": ("month", 1),
    "week": ("second", 604_800),
    "business day": ("business day", 1),
    "day": ("second", 86_400),
    "hour": ("second", 3_600),
    "minute": ("second", 60),
    "second": ("second", 1),
}
_DAYS_IN = {"month": Fraction(1461, 48), "business day": Fraction(7, 5), "second": Fraction(1, 86_400)}
_SHORT = {"yr": "year", "mo": "month", "wk": "week", "hr": "hour", "h": "hour", "min": "minute"}
_SHORT |= {"sec": "second"}

_NAME = r"(?:(?P<business>(?:business|working)[\s-]+)day|(?P<unit>{}))(?:s|\(s\))?(?!\w)".format(
    "|".join([*_UNITS, *_SHORT])
)
_UNIT = on_demand(rf"\)?[\s_-]*+(?:(?:calendar|consecutive|full|additional)[\s-]+){{0,2}}{_NAME}")
_AND_A_HALF = on_demand(r"\s+and\s+a\s+half\b")
# "for a year" is a length of time; "twice a year" is not.
_ARTICLE = on_demand(
    rf"(?:\b(?P<half>half[\s-]+(?:an?\s+)?)|(?<=^\s*|\b(?:for|of|within|after|{ABOUT})\s+)an?\s+){_NAME}"
)
_ANNIVERSARY = on_demand(
    rf"\b(?P<nth>{ORDINAL})(?:\s*\((?:{ORDINAL}|\d+)\))?[\s-]+(?:(?:annual|year)\s+)?anniversary\b"
)
_ISO = on_demand(
    r"\bp(?=t?\d)(?:#y)?(?:#m)?(?:#w)?(?:#d)?(?:t(?:#h)?(?:#m)?(?:#s)?)?\b".replace("#", r"(\d{1,9}(?:\.\d{1,9})?)")
)
_ISO_UNITS = ("year", "month", "week", "day", "hour", "minute", "second")
_JOINS = on_demand(r",?\s*(?:and\s+)?")

_BEFORE = on_demand(rf"(?:[\s~\"(.]|(?:{ABOUT}|for|an?|the|period|term|of|within|until|on)\b)*+")
_AFTER = on_demand(
    r"(?:[\s.,'\")-]|(?:period|term|long|old|notice|anniversary|thereafter)\b)*+"
    r"(?:(?:from|after|following|of)\b(?:(?!\b(?:or|and|plus)\b)\D)*+)?"
)


class Duration(NamedTuple):
    """Amounts of units, as they were stated, the largest unit first."""

    parts: tuple[tuple[Fraction, str], ...]

    def __str__(self) -> str:
        return " ".join(
            f"{Decimal(repr(json_number(amount))):f} {unit}{'' if amount == 1 else 's'}" for amount, unit in self.parts
        )

    @property
    def key(self) -> str:
        return " ".join(f"{total} {base}" for base, total in self._totals().items() if total) or "0"

    @property
    def days(self) -> float:
        """The length, with an average month."""
        return float(sum(total * _DAYS_IN[base] for base, total in self._totals().items()))

    def _totals(self) -> dict[str, Fraction]:
        totals = dict.fromkeys(_DAYS_IN, Fraction())
        for amount, unit in self.parts:
            base, size = _UNITS[unit]
            totals[base] += amount * size
        return totals


def read_duration(text: str, decimal: str) -> Duration:
    """The one duration that `text` states. What it is counted from is dropped."""
    mention = sole_mention(text, durations_in(text, decimal), _BEFORE(), _AFTER())
    if mention is None:
        raise InvalidValueError('not a single duration, such as "2 years"')
    return mention.readings[0]


def durations_in(text: str, decimal: str) -> list[Mention[Duration]]:
    """Every duration in `text`, in order. "1 year and 6 months" is one."""
    lowered = plain(text)
    rank = list(_UNITS).index
    found: list[Mention[Duration]] = []
    for mention in sorted(_mentions(lowered, decimal), key=lambda mention: mention.start):
        if found and mention.start < found[-1].end:
            continue
        if found and _JOINS().fullmatch(lowered, found[-1].end, mention.start):
            larger, smaller = found[-1].readings[0].parts, mention.readings[0].parts
            if rank(larger[-1][1]) < rank(smaller[0][1]):
                found[-1] = Mention((Duration(larger + smaller),), found[-1].start, mention.end)
                continue
        found.append(mention)
    return found


def _mentions(text: str, decimal: str) -> Iterator[Mention[Duration]]:
    for number in numbers_in(text, decimal):
        amount = number.readings[0]
        is_sensible = 0 <= amount < 10**12 and amount.denominator <= 10**9
        if is_sensible and len(number.readings) == 1 and (unit := _UNIT().match(text, number.end)):
            yield _amount_of(amount, unit, number.start)
    for unit in _ARTICLE().finditer(text):
        if unit["unit"] != "second":  # "of a second party"
            yield _amount_of(Fraction(1, 2 if unit["half"] else 1), unit, unit.start())
    for match in _ANNIVERSARY().finditer(text):
        if years := read_ordinal(match["nth"]):
            yield Mention((Duration(((Fraction(years), "year"),)),), *match.span())
    for match in _ISO().finditer(text):
        parts = tuple((Fraction(n), name) for n, name in zip(match.groups(), _ISO_UNITS, strict=True) if n)
        if parts:
            yield Mention((Duration(tuple(part for part in parts if part[0]) or parts[:1]),), *match.span())


def _amount_of(amount: Fraction, unit: regex.Match[str], start: int) -> Mention[Duration]:
    name = "business day" if unit["business"] else _SHORT.get(unit["unit"], unit["unit"])
    end = unit.end()
    if half := _AND_A_HALF().match(unit.string, end):
        amount, end = amount + Fraction(1, 2), half.end()
    return Mention((Duration(((amount, name),)),), start, end)
