import subprocess
import sys

import pytest

from unitledger.operators.units import FORMS, UNIT_MAPS
from unitledger.operators.units.base import Unit, UnreadableReplyError
from unitledger.operators.units.reasoning import split_reasoning

from helpers.unit_maps import entries, read, slot, values

SLOTS = {"start_date": slot(), "party": slot(many=True), "fee": slot(keyed=True)}
UNITS = [Unit("start_date", "May 1"), Unit("party", "O'Hara"), Unit("party", "Bo"), Unit("fee", 0, "Bo")]
CLEAN = '{"start_date": "May 1", "party": ["O\'Hara", "Bo"], "fee": {"Bo": 0}}'


@pytest.mark.parametrize("name", UNIT_MAPS)
@pytest.mark.parametrize("reply", [CLEAN, f"Here it is:\n```json\n{CLEAN}\n```"])
def test_every_map_reads_an_object_from_slot_to_value(name, reply):
    assert UNIT_MAPS[name](reply, SLOTS, cut_off=False) == UNITS


def test_every_form_but_json_can_be_described_to_a_model():
    assert FORMS.keys() == UNIT_MAPS.keys() - {"auto", "json"}


@pytest.mark.parametrize(
    "reply",
    [
        f'The format is {{"party": ["a", "b"]}}. So:\r\n{CLEAN}\r\nHope that helps [1].',
        f'{CLEAN}\nThis follows the format {{"start_date": "<value>"}}, or {{}} if nothing is found.',
        f'\ufeff<think>{{"party": "Draft"}}</think>{CLEAN}',
        f'It starts with {{"party": [\n```json\n{CLEAN}\n```',
        f'{{"status": "ok", "data": {CLEAN}}}',
        f"[{CLEAN}]",
        "{'Start Date': 'May 1', 'PARTY': ['O'Hara', 'Bo',], 'fee': {'Bo': 0},}",
        '{start_date: May 1, // it\'s on page 2\n "party": ["O\'Hara" "Bo"], "fee": {"Bo": 0}}',
        '{"start_date": "May 1"}\n{"party": ["O\'Hara", "Bo"]}\n{"fee": {"Bo": 0}}',
        '{"start_date": "May 1", "party": "O\'Hara", "party": "Bo", "fee": {"Bo": 0}, "other": 1}',
    ],
)
def test_untidy_json_gives_the_same_units_as_clean_json(reply):
    assert UNIT_MAPS["json"](reply, SLOTS, cut_off=False) == UNITS


@pytest.mark.parametrize("bare", ["2 years", "$1,200", "5%", "007", "2024-01-02"])
def test_repair_leaves_an_unquoted_value_as_written(bare):
    assert values("json", f'{{"thing": {bare}}}') == [bare]


@pytest.mark.parametrize("absent", ["null", '""', "[]", '"N/A"', '"Not stated in the text."', '{"value": null}'])
def test_an_absent_value_gives_no_unit(absent):
    assert values("json", f'{{"thing": {absent}}}') == []


def test_zero_false_and_a_choice_named_none_are_values():
    assert values("json", '{"thing": [0, false, "None", "unknown"]}', choices=("none",)) == [0, False, "None"]


def test_the_richer_form_gives_quotes():
    reply = '{"thing": {"value": ["A", {"value": "B", "quote": "own"}], "quote": "shared"}}'
    assert [(unit.value, unit.quote) for unit in read("json", reply, many=True)] == [
        ("A", "shared"),
        ("B", "own"),
    ]


def test_a_unit_beside_a_value_is_not_dropped():
    assert values("json", '{"thing": {"value": 2, "unit": "years"}}') == ["2 years"]


def test_a_list_is_rivals_for_a_single_slot_but_the_value_of_a_json_slot():
    assert values("json", '{"thing": [1, 2]}') == [1, 2]
    assert values("json", '{"thing": [1, 2]}', type="json") == [[1, 2]]
    assert values("json", '{"thing": {"value": 1}}', type="json") == [{"value": 1}]


@pytest.mark.parametrize(
    "table",
    [
        '{"Oslo": {"value": 7, "quote": "q"}}',
        '{"value": {"Oslo": 7}, "quote": "q"}',
        '[{"value": 7, "entity": "Oslo"}]',
        '[{"city": "Oslo", "parks": 7}]',
        '[["Oslo", 7]]',
    ],
)
def test_a_keyed_slot_takes_records_and_pairs(table):
    assert entries("json", f'{{"thing": {table}}}') == [("Oslo", 7)]


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ('{"thing": ["Oslo", "New Yo', ["Oslo"]),
        ('{"thing": ["Oslo", "Rome"', ["Oslo", "Rome"]),
        ('```json\n{\n  "thing": [\n    12,\n    34', [12]),
        ("{'thing': ['Oslo', 'O'", ["Oslo"]),
        ('{"thing": [{"value": "A", "quote": "q"}, {"value": "B", "quote": "ha', ["A"]),
    ],
)
@pytest.mark.parametrize("cut_off", [True, False])
def test_an_unclosed_reply_keeps_only_what_closed(reply, kept, cut_off):
    assert values("auto", reply, many=True, cut_off=cut_off) == kept


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ('{\n"thing": "New Yo', "cut off"),
        ('{"thing": 12', "cut off"),
        ('A draft: {"thing": "Oslo"}. But really: {"thing": "Ro', "cut off"),
        ('{"error": "overloaded"}', "is not"),
        ('{"thing": "<value>"}', "is not"),
        ('<think>so {"thing": "Oslo"}', "only reasoning"),
        (" \n", "empty"),
        ('{"thing": "\ud800"}', "Unicode"),
        pytest.param("[" * 100_000, "nests", id="deep and open"),
        pytest.param('{"thing":' + "[" * 200 + "]" * 200 + "}", "nests", id="deep and valid"),
        pytest.param("x" * 1_000_001, "longer than", id="long"),
        pytest.param('{"thing": [' + "'a', " * 20_000 + "]}", "broken JSON", id="long and broken"),
    ],
)
@pytest.mark.parametrize("name", ["json", "auto"])
def test_an_unreadable_reply_is_refused_with_its_cause(name, reply, cause):
    with pytest.raises(UnreadableReplyError, match=cause):
        read(name, reply)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("<think>a</think>\n\nb", ("a", "b")),
        ("a\n</think>\nb", ("a", "b")),
        ("<think>a", ("a", "")),
        ("<think>a</think>b<think>c", ("a\n\nc", "b")),
        ("b", ("", "b")),
        ("Write `</think>` last.", ("", "Write `</think>` last.")),
        ('{"tag": "a </think> b"}', ("", '{"tag": "a </think> b"}')),
    ],
)
def test_reasoning_is_split_from_the_answer(text, parts):
    assert split_reasoning(text) == parts


def test_json_repair_is_not_imported_until_it_is_needed():
    code = "import sys, unitledger.operators.units; sys.exit('json_repair' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
