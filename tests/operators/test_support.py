import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unitledger.operators.folding import folded_passage
from unitledger.operators.slots import Slot
from unitledger.operators.support import Match, find_quote, find_value
from unitledger.operators.values import InvalidValueError, normalize

ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=40)
CLAUSE = (
    "7. The Recipient shall not disclose the Confidential Information to any employee or third party "
    "for 24 months after the Effective Date, and can't assign this lawful Agreement under Delaware law."
)
quickly = settings(max_examples=50, deadline=None)


def found(kind, value, passage, **options):
    match = find_value(Slot(ask="?", type=kind, **options), value, [passage])
    return match and passage[match.start : match.end]


@pytest.mark.parametrize(
    ("kind", "value", "passage"),
    [
        ("text", "Nike, Inc.", "between [NIKE INC] and"),
        ("text", "Nike, Inc.", "“[Nike, Inc.]”"),
        ("text", "Nike Inc.", "by [NIKE, Incorporated], a"),
        ("text", "Nike Limited", "by [Nike Ltd]., a"),
        ("date", "2021-05-03", "as of [May 3\r\nrd\r\n, 2021] (the"),
        ("text", "Nike", "[Nike]’s shoes"),
        ("text", "New York", "laws of [New\r\nYork]-based"),
        ("text", "Corporation", "a [Corpo-\nration] of"),
        ("text", "Corporation", "a [Corpo\uffferation] of"),
        ("text", "Societe Office", "İ ß ﬁ [Socie\u0301té Oﬃce]."),
        ("text", "O'Brien", "Mr [O’Brien]"),
        ("text", "C", "C++, C# and [C]."),
        ("text", "東京", "私は[東京]に住む"),
        ("text", "Sony", "これは[Sony]の"),
        ("text", "서울", "[서울]에서"),
        ("number", 5, "in 2015, 5.5 or -5 or [5]."),
        ("number", 10, "pages 5-[10]"),
        ("number", 10, "between five and [ten]"),
        ("number", 0, "a fee of $[0.00]"),
        ("number", 5000, "pay [five\nthousand] dollars"),
        ("number", 2500000, "USD[2.5 million]"),
        ("number", 345, "12 [345]"),
        ("number", 12345, "[12 345]"),
        ("number", 30, "共[30]天"),
        ("date", "2021-05-03", "on the [3rd day of\nMay, 2021]."),
        ("date", "2021-05-03", "this _[3__ day of __May___, 2021]"),
        ("date", "2021-05-03", "Section 2 [May 3, 2021]"),
        ("date", "2021-05-03", "Date: [5/3/21]"),
        ("date", "2021-03-05", "Date: [5/3/21]"),
        ("date", "2021-05-03", "从[2021年5月3日]起"),
        ("duration", "2 years", "for [two (2) years] from"),
        ("duration", "2 years", "for [twenty-four (24)\nmonths]"),
        ("duration", "2 years", "a [two-year] term"),
        ("duration", "2 years", "the [second (2nd) anniversary] of"),
        ("duration", "18 months", "for [one year and six months]"),
        ("boolean", False, "Renewal: [No]"),
        ("call", {"name": "f", "arguments": {"city": "Oslo", "days": 3}}, "in [oslo for three] days"),
    ],
)
def test_a_value_is_found_however_it_is_spelled(kind, value, passage):
    before, span, after = passage.replace("]", "[").split("[")
    match = find_value(Slot(ask="?", type=kind), value, [before + span + after])
    assert match[:3] == (0, len(before), len(before + span))


@pytest.mark.parametrize(
    ("kind", "value", "passage"),
    [
        ("text", "Ore", "Oregon, before"),
        ("text", "Nike Inc", "Nika Inc"),
        ("text", "5", "2015, 5.5, -5, B5"),
        ("text", "कल", "कला"),
        ("text", "か", "か\u3099"),
        ("number", 5, "2015, 5.5, 0.5, 5,000, 5 000, B5, 5 million, twenty-five, 5/3/21, 5:30"),
        ("number", -5, "pages 4-5"),
        ("number", 3, "a third party"),
        ("number", 20, "the twenty-first"),
        ("date", "2021-05-03", "May 13, 2021, May 3, 2020, May 2021, 15/3/21, section 5.3.21"),
        ("date", "2021-05-20", "May 2021"),
        ("duration", "2 years", "12 years, 2.5 years, 2 months, twenty-two years, 2 years and 6 months"),
        ("duration", "1 year", "twice a year"),
        ("duration", "5 days", "five business days"),
        ("json", {"city": "Oslo", "days": 4}, "in Oslo for three days"),
    ],
)
def test_a_value_that_is_not_stated_is_not_found(kind, value, passage):
    assert found(kind, value, passage) is None


def test_the_slot_says_how_to_read_the_passage():
    assert found("date", "2021-05-03", "5/3/21", date_order="DMY") is None
    assert found("number", 1234, "1.234", decimal=",") == "1.234"
    assert found("number", 1234, "1.234") is None


def test_an_alias_supports_its_canonical_value():
    aliases = {"United States": ("US",)}
    assert found("text", "United States", "tell us of U.S. law", aliases=aliases) == "U.S"
    assert found("text", "United States", "tell us", aliases=aliases) is None


def test_the_best_quality_wins_and_then_the_first_passage():
    slot = Slot(ask="?")
    assert find_value(slot, "Nike", ["", "NIKE", "nike, Nike", "Nike"]) == Match(2, 6, 10, "exact")
    assert find_value(slot, "Nike", ["", "NIKE", "nike"]) == Match(1, 0, 4, "respelled")


@pytest.mark.parametrize(
    ("quote", "quality"),
    [
        ("shall not disclose the Confidential Information", "exact"),
        ("“Shall not disclose the confidential\ninformation.”", "respelled"),
        ("The Recipient shall not disclose … for 24 months", "approximate"),
        ("The Recipient shall not disclose [...] for 24 months", "approximate"),
        ("Recipient shall not disclose Confidental Information to any employee", "approximate"),
        (
            "shall not disclose the Confidential Information to any employee or party for 24 months",
            "approximate",
        ),
    ],
)
def test_a_faithful_quote_is_found(quote, quality):
    match = find_quote(quote, ["Nothing of the kind.", CLAUSE])
    assert (match.passage, match.quality) == (1, quality)
    assert "shall not disclose" in CLAUSE[match.start : match.end]


@pytest.mark.parametrize(
    "quote",
    [
        CLAUSE.replace("24", "12"),
        CLAUSE.replace("24", "244"),
        CLAUSE.replace("24 ", ""),
        CLAUSE.replace("shall not", "shall"),
        CLAUSE.replace("shall not", "shall …"),
        CLAUSE.replace("after", "not after"),
        CLAUSE.replace("can't", "can"),
        CLAUSE.replace("lawful", "unlawful"),
        CLAUSE.replace("employee", "employer"),
        CLAUSE.replace("Delaware", "Nevada"),
        "for 24 months after the Effective Date, and can",
        "for 24 months … The Recipient",
        *("", "...", "7", "the", "to any", "the … and"),
    ],
)
def test_a_changed_or_trivial_quote_is_no_support(quote):
    assert find_quote(quote, [CLAUSE]) is None


@quickly
@given(ANY_TEXT)
def test_a_rendered_text_is_found(text):
    try:
        _, value = normalize(Slot(ask="?"), text)
    except InvalidValueError:
        return
    assert found("text", value, f"It says: {value} (sic)")


@quickly
@given(st.dates(), st.sampled_from(["{y}-{m:02}-{d:02}", "{d}/{m}/{y}", "{name} {d}, {y}", "{d} {name} {y}"]))
def test_a_rendered_date_is_found(day, form):
    text = form.format(y=f"{day.year:04}", m=day.month, d=day.day, name=f"{day:%B}")
    assert found("date", day.isoformat(), f"Signed on {text}, in Oslo.") == text


@quickly
@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from(["{}", "{:,}"]))
def test_a_rendered_number_is_found(number, form):
    text = form.format(number)
    _, value = normalize(Slot(ask="?", type="number"), text)
    assert value == float(number)
    assert found("number", value, f"It costs {text}.") == text


@quickly
@given(ANY_TEXT, ANY_TEXT)
def test_any_text_around_a_value_leaves_its_offsets_true(before, after):
    passage = f"{before} of Kestrel Labs on May 3, 2021 for 7319 days in all; {after}"
    assert found("text", "KESTREL LABS", passage) == "Kestrel Labs"
    assert found("date", "2021-05-03", passage) == "May 3, 2021"
    assert found("number", 7319, passage) == "7319"
    assert found("duration", "7319 days", passage) == "7319 days"
    match = find_quote(after, [passage])
    assert match is None or 0 <= match.start < match.end <= len(passage)


def test_a_window_larger_than_the_cache_is_folded_once_for_all_its_values():
    passages = [f"Clause {number} binds." for number in range(600)]
    folded_passage.cache_clear()

    matches = [find_value(Slot(ask="?"), f"Clause {number}", passages) for number in range(590, 600)]

    assert [match.passage for match in matches] == list(range(590, 600))
    assert folded_passage.cache_info().misses == len(passages)
