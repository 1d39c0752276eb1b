import pytest
from hypothesis import given
from hypothesis import strategies as st

from unitledger import InputError
from unitledger.operators.matching import matched
from unitledger.operators.measures import Counts
from unitledger.operators.pool import Value
from unitledger.operators.slots import Slot
from unitledger.operators.table import Column, Standing, best_first
from unitledger.operators.targets import Target
from unitledger.operators.values import normalize
from unitledger.runtime.evaluation.answer_key import AnswerKey, RunningCounts
from unitledger.runtime.evaluation.gold import read_gold

from helpers.jobs import write_jsonl

KEYS = list("abcdefghijklmnopqrstuvwxyz")
SLOTS = {
    "party": Slot(ask="?", many=True),
    "date": Slot(ask="?", type="date"),
    "fee": Slot(ask="?", type="number", tolerance=0.05, maximum=150),
    "born": Slot(ask="?", type="number", keyed=True),
    "call": Slot(ask="?", type="call", many=True),
}


def is_right(gold, slot, raw, entity=""):
    key, value = normalize(SLOTS[slot], raw)
    counts = gold.counts("a", {slot: [Value(slot=slot, value=value, key=key, entity=entity)]})
    return counts[slot].hits == 1 if slot in counts else None


def test_every_way_of_writing_labels_gives_the_same_gold(tmp_path):
    full = {"party": [["Alder"], ["Birch"]], "date": [["2021-05-03"]], "fee": [], "born": {"Ada": ["1815"]}, "call": []}
    simple = {"party": ["alder", "Birch"], "date": "3 May 2021", "fee": None, "born": {"ADA": 1815}, "call": ""}
    (tmp_path / "g.csv").write_text("Item,Party,date,fee,born,call,notes\na,Alder; Birch,May 3 2021,,Ada: 1815,,ok\n")
    sources = [
        write_jsonl(tmp_path / "simple.jsonl", [{"item": "a", "gold": simple}]),
        write_jsonl(tmp_path / "flat.jsonl", [{"id": "a", **simple}]),
        tmp_path / "g.csv",
    ]
    assert [read_gold(source, SLOTS).labels for source in sources] == [read_gold({"a": full}, SLOTS).labels] * 3


def test_a_value_is_right_by_its_slots_normal_form_aliases_and_tolerance():
    gold = read_gold({"a": {"party": [["IBM", "Big Blue"]], "fee": 100, "born": {"Ada": 1815}}}, SLOTS)
    assert [is_right(gold, "party", name) for name in ("big-blue", "Apple")] == [True, False]
    assert [is_right(gold, "fee", fee) for fee in ("$105", 106)] == [True, False]
    assert [is_right(gold, "born", 1815, entity) for entity in ("ada", "bo")] == [True, False]
    assert is_right(gold, "date", "2021-05-03") is None


def test_a_label_outside_the_slots_bounds_still_counts_as_missed():
    assert read_gold({"a": {"fee": 900}}, SLOTS).score("a", {}).value == 0


@pytest.mark.parametrize(
    ("arguments", "right"),
    [({"x": 1}, True), ({"x": 2.0, "unit": "CM"}, True), ({"x": True}, False), ({}, False), ({"x": 1, "y": 1}, False)],
)
def test_a_gold_call_may_list_each_arguments_accepted_values(arguments, right):
    gold = read_gold({"a": {"call": [{"name": "m.f", "arguments": {"x": [1, 2], "unit": ["cm", ""]}}]}}, SLOTS)
    assert is_right(gold, "call", {"name": "m_f", "arguments": arguments}) is right


def test_a_list_among_plain_calls_is_the_argument_itself():
    calls = [{"name": "sum", "arguments": {"of": [1, 2]}}, {"name": "abs", "arguments": {"of": 1}}]
    gold = read_gold({"a": {"call": calls}}, SLOTS)
    assert is_right(gold, "call", calls[0])
    assert not is_right(gold, "call", {"name": "sum", "arguments": {"of": 1}})


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"item": "a", "gold": {"partie": "x"}}], "line 1: the job has no slot 'partie'. Did you mean 'party'"),
        ([{"item": "a", "date": "soon"}], "line 1: the gold of date cannot be read: 'soon'"),
        ([{"item": "a", "date": "01/02/2024"}], "ambiguous"),
        ([{"item": "a", "born": [1]}], "a keyed slot takes an object"),
        ([{"item": "a", "fee": 1}] * 2, "line 2: 'a' is labelled twice"),
        ([{"fee": 1}], "needs an `item`"),
        ([], "holds no labels"),
    ],
)
def test_a_mistake_in_the_gold_is_named(tmp_path, records, message):
    with pytest.raises(InputError, match=message):
        read_gold(write_jsonl(tmp_path / "gold.jsonl", records), SLOTS)


@given(
    st.lists(st.frozensets(st.sampled_from(KEYS), min_size=1, max_size=2), max_size=6),
    st.lists(st.tuples(st.sampled_from(KEYS), st.integers(0, 3), st.sampled_from(["admitted", "admitted", "merged"]))),
)
def test_running_counts_equal_a_fresh_matching_after_every_decision(aliases, decisions):
    slot, targets, column = Slot(ask="?", many=True), [Target(keys) for keys in aliases], Column()
    running = RunningCounts(AnswerKey(slot, targets))
    for key, score, verdict in [*((key, 1, "admitted") for key in KEYS[:22]), *decisions]:
        standing = Standing(slot="s", value=key, key=key, score=score, verdict=verdict)
        column.put(standing)
        running.put(standing)
        ranked = sorted(column.admitted.values(), key=best_first)
        assert running.counts() == Counts.of(matched(slot, ranked, targets), len(targets))
