"""Numbers, in digits or in English words."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from unitledger.operators.folding import UNSPACED, plain
from unitledger.operators.mentions import InvalidValueError, Mention, on_demand, sole_mention

MAX_DIGITS = 300
_LIMIT = 10**MAX_DIGITS

_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_TEENS = "(?:thir|four|fif|six|seven|eigh|nine)teen"
_NTH = f"first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|{_TEENS}|twentie|thirtie)th"
ORDINAL = rf"(?:(?:(?:{_TENS})[\s-]+)?(?:{_NTH})|\d{{1,3}}\s{{0,2}}(?:st|nd|rd|th))"
_CARDINAL = (
    rf"(?:{_TENS}|{_TEENS}|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    rf"|hundred|thousand|million|billion)\b(?!-(?:{_NTH}|quarter)|[\s-]+half\b)"
)
_SCALES = {"dozen": 12, "hundred": 100, "lakh": 10**5, "lakhs": 10**5, "crore": 10**7, "crores": 10**7}
_SCALES |= dict.fromkeys(("thousand", "k", "千"), 10**3) | {"万": 10**4, "億": 10**8, "亿": 10**8}
_SCALES |= dict.fromkeys(("million", "millions", "mln", "mio", "mn", "mm", "m"), 10**6)
_SCALES |= dict.fromkeys(("billion", "billions", "bln", "mrd", "bn", "b"), 10**9)
_SCALES |= dict.fromkeys(("trillion", "tn"), 10**12)
_ALSO_UNITS = {"k", "m", "mm", "b", "tn"}

_CURRENCY = r"(?:\p{Sc}|usd|eur|gbp|chf|jpy|cad|aud|cny|inr|rs\.?)"
_SIGN = rf"(?P<minus>(?<![\w.)%-])-(?:{_CURRENCY}\s?)?|\b(?:minus|negative)\s+)?"
_START = rf"(?:(?<![[\p{{L}}\d]--[{UNSPACED}]])|(?<=\b{_CURRENCY}))"
_SPACED = r"\d{1,3}(?:[ \xa0\u2009\u202f']\d{3})+(?!\d)(?:[.,]\d+)?"
_DIGITS = r"\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++"
_NUMBER = on_demand(
    rf"(?V1){_SIGN}(?:{_START}(?P<digits>{_SPACED}|{_DIGITS})(?:e(?P<exponent>[+-]?\d++))?"
    rf"|\b(?P<words>{_CARDINAL}(?:[\s-]+(?:(?:and|point)\s+)?{_CARDINAL}){{0,24}}))"
)
_HALF = on_demand(r"[\s-]+and[\s-]+(?:a|one)[\s-]+half\b|\s?½|[ -]1/2(?![\d/])")
_SCALE = on_demand(r"(?P<gap>\s{0,3}|-)(?P<name>[a-z]++(?![\w²³/])|[千万億亿])")
_AFTER_CURRENCY = on_demand(rf"(?<={_CURRENCY}\s?)")
_PART_OF_MORE = on_demand(r"(?<=\d[/:])\d\d?(?!\d)|\d\d?[/:]\d|\d+\p{No}")  # 5/3/21, 5:30, 10²
_ECHO_OPENS = on_demand(rf"(?:\s+(?:dollars|euros|pounds|percent))?\s*\(\s*{_CURRENCY}?")
_ECHO_CLOSES = on_demand(r"\s*%?\s*\)")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}")  # the second is Indian
_SIMPLE = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")

ABOUT = r"about|approximately|approx|around|roughly|circa|ca|exactly"
_BEFORE = on_demand(rf"(?:[\s~≈+#.\"]|(?:{ABOUT}|an?)\b|(?:us|[acr])?\p{{Sc}}|{_CURRENCY})*+")
_CHANGES_IT = (
    rf"(?:{_CARDINAL}|(?:or|to|and|not|plus|minus|half|quarters?|(?:{_NTH})(?<!second)s?"
    r"|(?:hundred|thousand|dozen)\w*|[mb]ill?|mille|tausend|[ap]\.?m|bce?"
    r"|(?:m|b|tr|quadr)il[lijh]+[oaõóö]\w*)\b|\w*[十百千万萬億亿兆])"
)
_AFTER = on_demand(rf"(?:[\s%°/.\"'\p{{Sc}}]|(?!{_CHANGES_IT})\p{{L}}[\p{{L}}\p{{M}}]*+[23²³]?)*+")


def read_number(text: str, decimal: str) -> int | float:
    """The one number that `text` states, less any currency or unit."""
    if (simple := _SIMPLE.fullmatch(text)) and (decimal == "." or not simple[1]):
        return json_number(float(text)) if simple[1] else int(text)
    mention = sole_mention(text, numbers_in(text, decimal), _BEFORE(), _AFTER())
    if mention is None:
        raise InvalidValueError("not a single number")
    if len(mention.readings) > 1:
        raise InvalidValueError(f"{text} is ambiguous: write the number in full")
    return json_number(mention.readings[0])


def json_number(number: int | float | Fraction) -> int | float:
    """An int when whole, else a float."""
    if not -_LIMIT < number < _LIMIT:
        raise InvalidValueError(f"not a finite number of at most {MAX_DIGITS} digits")
    if isinstance(number, Fraction) and number.denominator != 1:
        number = float(number)
    if isinstance(number, float):
        # By way of its spelling, since int(1e23) is 99999999999999991611392.
        return int(Decimal(repr(number))) if number.is_integer() else number
    return int(number)


def read_ordinal(text: str) -> int | None:
    """21, from "21", "21st" or "twenty-first"."""
    digits = re.fullmatch(r"(\d+) ?[a-zº]*", _in_digits(text))
    return int(digits[1]) if digits else None


def numbers_in(text: str, decimal: str) -> list[Mention[Fraction]]:
    """Every number in `text`, in order. "thirty (30)" is one."""
    lowered = plain(text)
    found: list[Mention[Fraction]] = []
    for mention in _mentions(text, lowered, decimal):
        if (
            found
            and found[-1].readings == mention.readings
            and _ECHO_OPENS().fullmatch(lowered, found[-1].end, mention.start)
            and (closing := _ECHO_CLOSES().match(lowered, mention.end))
        ):
            found[-1] = found[-1]._replace(end=closing.end())
        else:
            found.append(mention)
    return found


def _mentions(text: str, lowered: str, decimal: str) -> Iterator[Mention[Fraction]]:
    at = 0
    while match := _NUMBER().search(lowered, at):
        if match["words"]:
            number, length = _from_words(match["words"])
            at = match.start("words") + length
        else:
            number, at = _from_digits(match["digits"], match["exponent"], decimal), match.end()
        if number is None:
            continue
        if half := _HALF().match(lowered, at):
            number, at = number + Fraction(1, 2), half.end()
        elif match["digits"] and _PART_OF_MORE().match(lowered, match.start("digits")):
            continue
        is_money = bool(match["digits"] and _AFTER_CURRENCY().match(lowered, match.start("digits")))
        scales, at = _scales(text, lowered, at, is_money=is_money)
        sign = -1 if match["minus"] else 1
        yield Mention(tuple(sign * number * scale for scale in scales), match.start(), at)
        if match["digits"] and re.fullmatch(r"\d+(?: [1-9][\d.,]+)+", match["digits"]):
            # "12 345" may as well be two cells of a table.
            for cell in re.finditer(r"\S+", match["digits"]):
                if (part := _from_digits(cell[0], None, decimal)) is not None:
                    offset = match.start("digits")
                    yield Mention((part,), offset + cell.start(), offset + cell.end())


def _scales(text: str, lowered: str, at: int, *, is_money: bool) -> tuple[tuple[int, ...], int]:
    """What the words at `at` may multiply a number by, and where they end."""
    product = 1
    for _ in range(2):  # "5 hundred thousand"
        scale = _SCALE().match(lowered, at)
        if not scale or (name := scale["name"]) not in _SCALES:
            break
        if name in _ALSO_UNITS and not is_money and scale[0] != "k":
            # "5 m" and "300 K" are measures; "5m" and "5 M" may be millions.
            if name in ("m", "b") and (not scale["gap"] or text[scale.start("name")].isupper()):
                return (product, product * _SCALES[name]), scale.end()
            break
        product, at = product * _SCALES[name], scale.end()
    return (product,), at


def _from_words(run: str) -> tuple[Fraction | None, int]:
    """The longest number at the start of a run of number words, and its length."""
    ends = [word.end() for word in re.finditer(r"\w+", run)]
    for end in reversed(ends):
        if re.search(r"point.*(?:thousand|illion)", run[:end], re.DOTALL):
            continue  # in "two point five million", the scale applies to all that precedes it
        digits = _in_digits(run[:end])
        if _SIMPLE.fullmatch(digits):
            return Fraction(digits), end
    return None, ends[0]


def _in_digits(words: str) -> str:
    from text_to_num import alpha2digit  # type: ignore[import-untyped]

    return str(alpha2digit(" ".join(words.replace("-", " ").split()), "en", 0))


def _from_digits(digits: str, exponent: str | None, decimal: str) -> Fraction | None:
    exponent = exponent or "0"
    if len(digits) > 2 * MAX_DIGITS or len(exponent) > 4:
        return None
    mark = _decimal_mark(digits, decimal)
    whole, _, fraction = digits.partition(mark)
    whole = re.sub(r"\D", ",", whole)
    if ("," in whole and not _GROUPED.fullmatch(whole)) or (fraction and not fraction.isdigit()):
        return None
    number = Fraction(f"{whole.replace(',', '')}.{fraction or 0}e{exponent}")
    return number if number == 0 or Fraction(1, _LIMIT) < number < _LIMIT else None


def _decimal_mark(digits: str, declared: str) -> str:
    """The declared mark, unless the spelling leaves no doubt that it uses the other: 1.234,5 or 0,125."""
    other = "," if declared == "." else "."
    whole, found, fraction = digits.rpartition(other)
    could_group = len(fraction) == 3 and declared not in whole and whole not in ("", "0")
    is_mistyped = other == "," and len(fraction) > 3 and declared not in whole  # 1,2345
    return other if found and fraction.isdigit() and not (could_group or is_mistyped) else declared
