import pytest

from unitledger.operators.units import UNIT_MAPS
from unitledger.operators.units.base import Unit, UnreadableReplyError

from helpers.unit_maps import entries, read, slot, values


@pytest.mark.parametrize(
    "reply",
    [
        "Oslo, Rome",
        "Oslo; Rome.",
        "Oslo\nRome",
        '["Oslo", "Rome"]',
        "The cities are:\n\n1. **Oslo**\n   - in Norway\n2) Rome\n\nNote:\n- I may be wrong",
        "North:\n- Oslo\nSouth:\n- Rome",
        "Reasoning: maybe\n- Bern\n\n**ANSWER:** Oslo, and Rome\nBoth are capitals.",
        "Answer: Bern\nNo, wait.\nFinal answer:\n- Oslo\n- Rome",
        'A draft is {"thing": "Bern"}.\nANSWER: ["Oslo", "Rome"]',
        "Bern?</think><answer>Oslo | Rome</answer>",
        "Bern is not one. So the answer is Oslo, Rome.",
        "| City |\n|---|\n| Oslo |\n| Rome |",
        "Thing: Oslo, Rome",
    ],
)
@pytest.mark.parametrize("name", ["list", "auto"])
def test_a_list_is_read_in_any_common_layout(name, reply):
    assert values(name, reply, many=True) == ["Oslo", "Rome"]


@pytest.mark.parametrize(
    "member",
    [
        "1,234",
        "Washington, D.C.",
        "Acme, Inc.",
        "May 2, 1998",
        "Trinidad and Tobago",
        "Oslo (Norway, Europe)",
    ],
)
def test_a_comma_inside_an_answer_does_not_divide_it(member):
    assert values("list", f"ANSWER: Rome, {member}, Bern", many=True) == ["Rome", member, "Bern"]


def test_a_first_member_that_reads_as_none_does_not_hide_the_rest():
    assert values("list", "Unknown\nOslo", many=True) == ["Oslo"]
    assert values("list", "ANSWER: Unknown (a film), Up", many=True) == ["Up"]
    assert entries("table", "Unknown - 5\nOslo - 7") == [("Unknown", "5"), ("Oslo", "7")]


def test_a_single_slot_takes_the_whole_line():
    assert values("auto", "Paris, Texas.") == ["Paris, Texas"]


@pytest.mark.parametrize("reply", ["None", "[]", "He is alive.\nANSWER: None (still alive)", "It is private.\n\nNone"])
def test_none_is_an_empty_list(reply):
    assert values("list", reply, many=True) == []


@pytest.mark.parametrize("value", ["Unknown Pleasures", "No Doubt", "None of the above", "-5", "No"])
def test_a_value_that_only_resembles_none_is_kept(value):
    assert values("list", f"ANSWER: {value}") == [value]


@pytest.mark.parametrize("reply", ["ANSWER: Oslo, New Yo", "- Oslo\n- New Yo", "Oslo\nNew Yo", '["Oslo", "New Yo'])
def test_a_cut_off_list_loses_its_open_member(reply):
    assert values("list", reply, many=True, cut_off=True) == ["Oslo"]


@pytest.mark.parametrize(
    "reply",
    [
        "I'm sorry, but I can't help with that.",
        "I cannot answer. You could try:\n- a library\n- a lawyer",
        "The agreement was signed by two parties, and it runs for some years.",
        "Reasoning: candidates:\n- Oslo\n- Bern",
        "1. First we need to find the city.\n2. It is probably in the north.",
        "It must be in the north.\nANSWER:",
        "ANSWER: I cannot determine that",
        "Which document do you mean?",
        "<html><body>502 Bad Gateway</body></html>",
        "Error: rate limit exceeded",
        "Sure!",
        "@#$%",
    ],
)
@pytest.mark.parametrize("shape", [{}, {"many": True}, {"keyed": True}, {"type": "call"}])
def test_prose_refusals_and_garbage_are_unreadable(reply, shape):
    with pytest.raises(UnreadableReplyError):
        read("auto", reply, **shape)


@pytest.mark.parametrize(
    "reply",
    [
        "Oslo: 1,200\nRome: 7\nBern: data not provided",
        "Here they are:\n1. **Oslo** – 1,200\n2. **Rome** – 7\n\nNote: estimates",
        "- **Oslo:** 1,200\n- **Rome:** 7.",
        "| # | City | Count |\n|--|:--|--:|\n| 1 | Oslo | 1,200 |\n| 2 | Rome | 7 |",
        "| City | Country | Parks |\n|-|-|-|\n| Oslo | Norway | 1,200 |\n| Rome | Italy | 7 |",
        "1. Oslo\n   - Parks: 1,200\n2. Rome\n   - Parks: 7",
        '```json\n{"Oslo": "1,200", "Rome": "7"}\n```',
        '[{"city": "Oslo", "parks": "1,200"}, {"city": "Rome", "parks": "7"}]',
    ],
)
@pytest.mark.parametrize("name", ["table", "auto"])
def test_a_table_is_read_in_any_common_layout(name, reply):
    assert entries(name, reply, ask="How many parks?") == [("Oslo", "1,200"), ("Rome", "7")]


def test_the_separator_of_most_lines_wins():
    assert entries("table", "Up - 2009\nAlien: Covenant - 2017")[1] == ("Alien: Covenant", "2017")


@pytest.mark.parametrize("reply", ["Oslo: 12\nRome: 3", "|a|b|\n|-|-|\n|Oslo|12|\n|Rome|3"])
def test_a_cut_off_table_loses_its_open_row(reply):
    assert entries("table", reply, cut_off=True) == [("Oslo", "12")]


def test_a_table_that_leaves_the_column_in_doubt_is_unreadable():
    with pytest.raises(UnreadableReplyError):
        entries("table", "| City | A | B |\n|-|-|-|\n| Oslo | 1 | 2 |")


@pytest.mark.parametrize(
    "reply", ["| City | Mayor | Size |\n|-|-|-|\n| Oslo | Ann | 7 |", "### Oslo\n- Mayor: Ann\n- Size: 7"]
)
def test_columns_and_labels_name_keyed_slots(reply):
    slots = {"mayor": slot(keyed=True), "size": slot(keyed=True)}
    assert UNIT_MAPS["table"](reply, slots, cut_off=False) == [
        Unit("mayor", "Ann", "Oslo"),
        Unit("size", "7", "Oslo"),
    ]


@pytest.mark.parametrize(
    "reply",
    [
        "**Start date:** May 1, 2020\nTerm: not stated\nParty:\n- Ann\n- Bo",
        "| Field | Value |\n|-|-|\n| start_date | May 1, 2020 |\n| party | Ann; Bo |",
    ],
)
def test_labelled_lines_answer_several_slots(reply):
    slots = {"start_date": slot(), "term": slot(), "party": slot(many=True)}
    expected = [Unit("start_date", "May 1, 2020"), Unit("party", "Ann"), Unit("party", "Bo")]
    assert UNIT_MAPS["auto"](reply, slots, cut_off=False) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "- New York (also: NYC; Gotham)\n- York",
        "1. In America: New York / NYC / Gotham\n2. In England: York",
        "Reading 1: America\nAnswer: New York (aka NYC, Gotham)\nReading 2: England\nAnswer: York",
        '[{"answer": "New York", "aliases": ["NYC", "Gotham"]}, {"answer": "York"}]',
    ],
)
def test_readings_carry_their_aliases(reply):
    expected = [Unit("thing", "New York", aliases=("NYC", "Gotham")), Unit("thing", "York")]
    assert read("readings", reply, many=True) == expected


def test_claims_are_sentences_without_the_talk_around_them():
    reply = "# Facts\nSure! Here they are:\n- Dr. J. Lee paid $3.50. She left\n  in May.\n\nI hope so."
    assert values("claims", reply, many=True) == ["Dr. J. Lee paid $3.50.", "She left in May."]


@pytest.mark.parametrize("rest", ["It cost", "It cost 3.", "It was Dr."])
def test_a_cut_off_claim_is_dropped(rest):
    assert values("claims", f"It rained. {rest}", many=True, cut_off=True) == ["It rained."]


def test_a_refusal_is_no_claim():
    with pytest.raises(UnreadableReplyError):
        read("claims", "The documents do not contain any information on that. They are about cats.", many=True)
