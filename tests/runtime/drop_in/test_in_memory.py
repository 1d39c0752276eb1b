import runpy
from pathlib import Path

import pytest

from unitledger import InputError
from unitledger.runtime.drop_in.in_memory import merge


def scores(merged, slot="answer"):
    return {entry.value: entry.score for entry in merged[slot].entries}


def test_replies_that_name_no_model_are_separate_votes():
    assert scores(merge(["- Oslo\n- Bergen", "Oslo", "ANSWER: Oslo"])) == {"Oslo": 3, "Bergen": 1}


def test_samples_of_one_model_share_a_vote_unless_they_read_different_passages():
    samples = [{"model": "m", "text": "Oslo"}, {"model": "m", "text": "Oslo"}]
    assert scores(merge(samples)) == {"Oslo": 1}
    readers = [sample | {"passages": [f"Oslo, page {n}"]} for n, sample in enumerate(samples)]
    assert scores(merge(readers)) == {"Oslo": 2}


def test_a_value_must_be_in_the_passages_that_its_own_worker_saw():
    merged = merge([{"text": "- Oslo\n- Bergen", "passages": ["To Oslo."]}, {"text": "None", "passages": "Bergen."}])
    oslo, bergen = merged.why("answer").contenders
    assert (oslo.sources[0].evidence.before, bergen.verdict) == ("To ", "unsupported")


def test_slots_are_inferred_from_json_replies():
    replies = ['{"fee": 5, "tags": ["a"], "age": {"Bo": 3}}', 'Here:\n```json\n{"Fee": 5.0, "tags": "b"}\n```', "Hm"]
    assert merge(replies).values == {"fee": 5, "tags": ["a", "b"], "age": {"Bo": 3}}


def test_a_cut_off_reply_votes_but_shapes_no_slot():
    assert merge(['{"n": [1]}', '{"n": [2], "no']).values == {"n": [1, 2]}


def test_rules_and_a_users_unit_map_apply():
    merged = merge({"x": "a+b", "y": "a"}, units=lambda text: {"answer": text.split("+")}, rules={"threshold": 2})
    assert merged.values == {"answer": ["a"]}


def test_a_reply_that_cannot_be_read_is_named():
    assert merge({"x": "Oslo", "y": None}).unreadable == {"y": "the reply is empty"}


@pytest.mark.anyio
async def test_a_python_check_runs_inside_an_event_loop():
    odd = {"rule": "python", "slots": ["n"], "function": lambda values: values["n"] % 2 == 1}
    assert merge(["2", "2", "3"], {"n": {"type": "number"}}, constraints=[odd]).values == {"n": 3}


@pytest.mark.parametrize(
    ("replies", "options", "message"),
    [
        ("Oslo", {}, "a list of replies"),
        ([], {}, "no replies"),
        ([b"Oslo"], {}, "of type bytes"),
        ([{"content": "a"}], {}, "reply 1: the reply has no `text`, only: content"),
        ([{"item": 1, "text": "a"}, {"item": 2, "text": "a"}], {}, "about 2 items"),
        ([{"text": "a", "passages": ["a"]}, "b"], {}, "no `passages`"),
        (["a"], {"rules": {"treshold": 1}}, "Did you mean 'threshold'"),
        (["a"], {"rules": {"checker": "judge"}}, "calls no model"),
    ],
)
def test_a_mistake_is_named(replies, options, message):
    with pytest.raises(InputError, match=message):
        merge(replies, **options)


def test_the_example_drops_the_invented_moon(capsys):
    runpy.run_path(str(Path(__file__).parents[3] / "examples/merge/pipeline.py"), run_name="__main__")
    assert capsys.readouterr().out.endswith("Titan: unsupported (from inventive)\n['Deimos', 'Phobos']\n")


@pytest.mark.parametrize("reply", ['{"answer": 1e999}', 'It is {"answer": [-1e999],}'])
def test_a_number_too_large_for_a_float_is_invalid_and_not_absent(reply):
    cell = merge([reply], {"answer": {"type": "number"}})["answer"]
    assert cell.reason == "infeasible"
    assert "not a finite number" in cell.detail
