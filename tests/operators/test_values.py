import subprocess
import sys
from contextlib import suppress
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unitledger.operators.slots import Slot, SlotType
from unitledger.operators.values import InvalidValueError, check_slot, fold, magnitude, normalize

ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=30)
PIECES = "1 5 20 2020 000 . , - / ( ) $ % e m two and half point million year days May of P Y T ² ½ 万"
NEARLY_VALUES = st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "]), max_size=9).map("".join)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT | NEARLY_VALUES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "arguments"]), inner),
    max_leaves=4,
)


def read(kind, raw, **options):
    return normalize(Slot(ask="?", type=kind, **options), raw)


def key(kind, raw, **options):
    return read(kind, raw, **options)[0]


def value(kind, raw, **options):
    return read(kind, raw, **options)[1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Nike, Inc.", "nike inc"),
        ("J.P. Morgan L.L.C.", "JPMorgan LLC"),
        ("Société Générale", "SOCIETE  GENERALE"),
        ("Nike, Inc.", "Nike Incorporated"),
        ("Straße", "STRASSE"),
        ("Łódź", "Lodz"),
        ("İstanbul", "istanbul"),
        ("O’Brien & Sons™", "O'Brien and Sons"),
        ("oﬃce", "ＯＦＦＩＣＥ"),
        ("1,000 km²", "1000 km2"),
        ("−5", "-5"),
        ("COVID-19", "Covid 19"),
        ("が", "か\u3099"),
        ("東京 都", "東京都"),
    ],
)
def test_spellings_of_one_text_share_a_key(one, other):
    assert fold(one) == fold(other)


@pytest.mark.parametrize(
    "texts",
    [
        ("C", "C++", "C#"),
        ("5", "-5", ".5", "5%", "$5", "€5", "-$5", "<5", ">5"),
        ("15", "1.5", "1 5", "1/5"),
        ("102", "10²"),
        ("AB", "AB+", "AB-"),
        ("कल", "काल", "कुल"),
        ("ขาว", "ข้าว", "ข่าว"),
        ("はは", "ばば", "ぱぱ"),
        ("мои", "мой"),
        ("?", "!", "👍", "👎"),
    ],
)
def test_what_carries_meaning_stays_in_the_key(texts):
    assert len({fold(text) for text in texts}) == len(texts)


def test_text_keeps_its_spelling_with_tidy_whitespace():
    assert value("text", "  Nike,\n\xa0Inc.\x00 ") == "Nike, Inc."
    assert value("text", 12.0) == "12"


def test_an_alias_becomes_the_canonical_spelling():
    aliases = {"New York": ("NY", "State of New York")}
    assert {read("text", raw, aliases=aliases) for raw in ("N.Y.", "new york")} == {("newyork", "New York")}
    assert value("duration", "Annual", aliases={"1 year": ("annual",)}) == "1 year"


NUMBERS = {
    "0": 0,
    "-0.0": 0,
    "1,234.50": 1234.5,
    "1.234,50": 1234.5,
    "1 234 567": 1234567,
    "1'234": 1234,
    "12,34,567": 1234567,
    "1,5": 1.5,
    ".5": 0.5,
    "$2.5 million": 2500000,
    "US$1.1bn": 1100000000,
    "$5m": 5000000,
    "-$5": -5,
    "5k": 5000,
    "5 m": 5,
    "300 K": 300,
    "3万": 30000,
    "twenty-five": 25,
    "one hundred and five": 105,
    "two point five million": 2500000,
    "two and a half million": 2500000,
    "a million": 1000000,
    "thirty (30)": 30,
    "five thousand dollars ($5,000.00)": 5000,
    "15%": 15,
    "about 74 km²": 74,
    "12 miles": 12,
    "−3": -3,
    "١٢": 12,
    "1e23": 10**23,
    "12345678901234567890123": 12345678901234567890123,
}
DATES = [
    "2020-03-01",
    "2020/3/1",
    "20200301",
    "2020-03-01T23:30:00-05:00",
    "1st day of March, 2020",
    "the first day of March 2020",
    "Sunday, March 1st, 2020",
    "Mar. 1,2020",
    "01-Mar-20",
    "1. März 2020",
    "1er mars 2020",
    "1 de marzo de 2020",
    "1 марта 2020 г.",
    "2020年3月1日",
]
DURATIONS = {
    "two (2) years": "2 years",
    "two-year": "2 years",
    "second anniversary": "2 years",
    "the twenty-second (22nd) anniversary": "22 years",
    "P2Y": "2 years",
    "2 yrs from the Effective Date": "2 years",
    "a year": "1 year",
    "half a year": "0.5 years",
    "two and one-half years": "2.5 years",
    "a year and a half": "1.5 years",
    "eighteen months": "18 months",
    "thirty (30) calendar days": "30 days",
    "five business days": "5 business days",
    "1 year and 6 months": "1 year 6 months",
    "P1Y6M": "1 year 6 months",
    "PT90M": "90 minutes",
    "0 days": "0 days",
}
REFUSED = {
    "text": [None, "", " \n", ["a"], {"a": 1}, "\ud800", "x" * 20_001],
    "number": [
        *(True, float("nan"), float("inf"), 10**400, [1], "NaN", "1e999999999", "1e-999", "9" * 5000),
        *("5-10", "5 or more", "less than 5", "thirty (60)", "1/2", "two thirds", "one-third", "1.2.3"),
        *("1,23,4", "5m", "2 Millionen", "(500)", "10²", "3千万円と5円", "many", "5 hundredths"),
    ],
    "date": [
        *("today", "next Monday", "March 2020", "March 1", "2020", 2020, "2020-03", "February 30, 2020"),
        *("before March 1, 2020", "March 1, 2020 or March 2, 2020", "March 1-3, 2020", "13/13/2020"),
        "March 1-15",
    ],
    "duration": [2, "2", "perpetual", "2-3 years", "2 years or 3 years", "two (3) years", "-1 day", "P"],
    "boolean": ["maybe", 2, "yes and no", "-1"],
    "call": ["f(1)", {"arguments": {}}, {"name": "f", "arguments": [1]}, {"name": "f", "args": {"a": 1}}],
    "code": [5, " "],
    "json": [[float("nan")], {1: 2}, ["\ud800"]],
}


@pytest.mark.parametrize(("raw", "number"), NUMBERS.items())
def test_a_number_is_read_exactly(raw, number):
    assert repr(value("number", raw)) == repr(number)


def test_the_decimal_mark_settles_only_what_is_ambiguous():
    spellings = ["1.234", "1,234", "1.234,5", "1,234.5", "1.5", "0.125", 1.234]
    numbers = [value("number", raw, decimal=",") for raw in spellings]
    assert numbers == [1234, 1.234, 1234.5, 1234.5, 1.5, 0.125, 1.234]


@pytest.mark.parametrize("raw", DATES)
def test_a_date_becomes_iso(raw):
    assert value("date", raw) == "2020-03-01"


def test_an_ambiguous_date_needs_an_order():
    with pytest.raises(InvalidValueError, match="01/02/2024 is ambiguous: set date_order"):
        read("date", "01/02/2024")
    assert value("date", "01/02/2024", date_order="DMY") == "2024-02-01"
    assert value("date", "01/02/24", date_order="MDY") == "2024-01-02"
    assert value("date", "13/02/2024") == "2024-02-13"
    assert value("date", "2/2/99") == "1999-02-02"


def test_a_doubtful_century_is_not_guessed():
    with pytest.raises(InvalidValueError, match="write the year in full"):
        read("date", "12/25/55")


@pytest.mark.parametrize(("raw", "duration"), DURATIONS.items())
def test_a_duration_keeps_its_stated_unit(raw, duration):
    assert value("duration", raw) == duration


def test_durations_are_equal_only_where_units_convert_exactly():
    assert key("duration", "24 months") == key("duration", "2 years")
    assert key("duration", "1.5 years") == key("duration", "1 year 6 months")
    assert key("duration", "2 weeks") == key("duration", "14 days")
    assert len({key("duration", raw) for raw in ("30 days", "1 month", "30 business days")}) == 3


@pytest.mark.parametrize("kind", REFUSED)
def test_what_does_not_fit_the_type_is_refused(kind):
    accepted = []
    for raw in REFUSED[kind]:
        with suppress(InvalidValueError):
            accepted.append((raw, read(kind, raw)))
    assert accepted == []


def test_false_is_a_value():
    assert {read("boolean", raw) for raw in (False, "No.", "FALSE", 0)} == {("false", False)}
    assert value("boolean", "Yes") is True


def test_a_choice_takes_its_listed_spelling():
    choices = ("One-way", "mW", "MW")
    assert value("choice", "one way", choices=choices) == "One-way"
    assert key("choice", "mW", choices=choices) != key("choice", "MW", choices=choices)
    with pytest.raises(InvalidValueError, match="not one of: One-way, mW, MW"):
        read("choice", "mw", choices=choices)


def test_a_call_is_the_same_in_any_order_and_keeps_its_form():
    call = {"name": "geo.area", "arguments": {"city": "New York, NY", "sides": [1.0, 2]}}
    same = {"name": "geo_area", "arguments": {"sides": [1, 2], "city": "new york,NY"}}
    assert read("call", call) == (key("call", same), call)


def test_calls_with_other_arguments_differ():
    arguments = [1, True, "1", "12", "1 2", [1, 2], [2, 1], "x+1", "x-1", None]
    assert len({key("call", {"name": "f", "arguments": {"a": a}}) for a in arguments}) == len(arguments)


def test_python_is_compared_without_formatting_and_kept_verbatim():
    code = "    def f( x ):  # twice\n        return (x*2)\n"
    assert read("code", code) == (key("code", "def f(x): return x * 2"), code)
    assert key("code", code) != key("code", "def f(x): return x * 3")


@pytest.mark.parametrize("code", ["int f() {\n}", "(" * 5000, "-" * 50_000 + "1", "a\x00b"], ids=range(4))
def test_other_code_is_compared_without_trailing_whitespace(code):
    assert key("code", code.replace("\n", "  \r\n") + " \n") == key("code", code)


def test_json_is_canonical():
    assert key("json", {"b": 1.0, "a": [False, None]}) == '{"a":[false,null],"b":1}'


def test_deep_json_is_refused():
    nested = []
    for _ in range(5000):
        nested = [nested]
    with pytest.raises(InvalidValueError, match="nested"):
        read("json", nested)


@pytest.mark.parametrize(
    ("kind", "options", "good", "bad", "message"),
    [
        ("number", {"maximum": 10}, 10, "eleven", "above the maximum 10"),
        ("number", {"maximum": 2**60}, 2**60, 2**60 + 1, "above the maximum"),
        ("number", {"minimum": 0}, 0, -1, "below the minimum 0"),
        ("date", {"minimum": "2020-01-01"}, "1 Jan 2020", "2019-12-31", "below the minimum 2020-01-01"),
        ("duration", {"maximum": "2 years"}, "24 months", "25 months", "above the maximum 2 years"),
        ("text", {"pattern": r"[A-Z]\d"}, "A1", "A12", "does not match"),
    ],
)
def test_bounds_are_inclusive_and_patterns_match_in_full(kind, options, good, bad, message):
    assert read(kind, good, **options) == read(kind, good)
    with pytest.raises(InvalidValueError, match=message):
        read(kind, bad, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "date", "minimum": "today"}, "bound today is wrong: not a date"),
        ({"type": "duration", "minimum": "1 year", "maximum": "6 months"}, "above the maximum"),
        ({"type": "boolean", "maximum": 1}, "has no minimum or maximum"),
        ({"pattern": "("}, "not a regular expression"),
    ],
)
def test_a_slot_that_could_accept_nothing_is_named(options, message):
    check_slot(Slot(ask="?", type="number", minimum=0, maximum="ten", pattern=r"\d"))
    with pytest.raises(InvalidValueError, match=message):
        check_slot(Slot(ask="?", **options))


def test_magnitude_measures_what_has_an_order():
    day, text = Slot(ask="?", type="date"), Slot(ask="?")
    assert magnitude(day, "2020-03-01") - magnitude(day, "2020-02-28") == 2
    assert magnitude(Slot(ask="?", type="duration"), "2 weeks") == 14
    assert [magnitude(text, each) for each in ("1,200", "12 Monkeys", "1.2.3")] == [1200, None, None]


@pytest.mark.parametrize("kind", get_args(SlotType))
@settings(max_examples=40, deadline=None)
@given(raw=NEARLY_VALUES | ANY_TEXT | ANY_JSON, decimal=st.sampled_from(".,"))
def test_anything_is_refused_or_reaches_a_form_that_stays(kind, raw, decimal):
    options = {"choices": ("1", "two"), "decimal": decimal}
    try:
        normal = read(kind, raw, **options)
    except InvalidValueError:
        return
    assert read(kind, normal[1], **options) == normal


def test_a_fractional_duration_stays_under_a_decimal_comma():
    normal = read("duration", "1,125 years", decimal=",")
    assert read("duration", normal[1], decimal=",") == normal


def test_reading_text_loads_no_library_for_numbers_or_near_matches():
    code = (
        "import sys; from unitledger.operators import slots, support, values; slot = slots.Slot(ask='?');"
        "assert support.find_value(slot, values.normalize(slot, 'Oslo')[1], ['in Oslo']);"
        "sys.exit(not sys.modules.keys().isdisjoint({'rapidfuzz', 'text_to_num', 'dateparser'}))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_pattern_that_backtracks_without_end_refuses_the_value(monkeypatch):
    monkeypatch.setattr("unitledger.operators.values.MOST_MATCHING_S", 0.01)

    with pytest.raises(InvalidValueError, match="did not match within"):
        normalize(Slot(ask="?", pattern="(a|aa)+"), "a" * 200 + "!")
