import json

import pytest

from unitledger.runtime.drop_in.in_memory import merge
from unitledger.runtime.drop_in.logged import merge_file

from helpers.jobs import assert_sound, write_jsonl

REPLIES = [
    {"item": "a", "worker": "0", "model": "big", "text": "- Oslo\n- Bergen"},
    {"item": "a", "worker": "1", "model": "big", "text": "Oslo"},
    {"item": "a", "worker": "0", "model": "small", "text": "Oslo"},
    {"item": "a", "text": "Bergen"},
    {"item": "a", "text": "Tromsø"},
    {"item": "b", "worker": "1", "model": "big", "text": "Rome", "input_tokens": 7, "output_tokens": 2},
]


@pytest.fixture
def replies(tmp_path):
    return write_jsonl(tmp_path / "replies.jsonl", REPLIES)


def test_the_logged_job_replays_and_agrees_with_the_function(ledger, replies):
    done = merge_file(ledger, replies)
    assert_sound(done)
    assert list(done.settings.roles) == ["big/0", "1", "small/0", "reply#1", "reply#2"]
    assert done.why("a", "answer").contenders == merge(REPLIES[:5]).why("answer").contenders


def test_a_missing_worker_is_no_failure_and_no_tokens_are_invented(ledger, replies, caplog):
    done = merge_file(ledger, replies)
    tally = done.log.tally()
    assert (done.status().calls_failed, caplog.records) == (0, [])
    assert (tally.input_tokens, tally.output_tokens) == (7, 2)
    assert [(entry.value, entry.score) for entry in done.row("b")["answer"].entries] == [("Rome", 1)]


def test_a_job_file_lends_its_slots_rules_and_prices(ledger, replies, tmp_path, cli):
    (tmp_path / "job.toml").write_text(
        '[slots.city]\nask = "Where?"\n[merge]\nthreshold = 2\n'
        '[models.m]\nurl = "http://localhost:1/v1"\nmodel = "big"\nprice = { input = 1e6, output = 0 }\n'
    )
    outcome = cli("merge", replies, "--job", "job.toml", "--format", "jsonl")
    assert [(line["slot"], line["value"]) for line in map(json.loads, outcome.out.splitlines())] == [("city", "Oslo")]
    assert ledger.job("replies").status().cost_usd == 7


def test_documents_in_the_items_refuse_what_they_do_not_say(ledger, replies, tmp_path, caplog):
    items = write_jsonl(tmp_path / "items.jsonl", [{"id": "a", "documents": ["From Oslo."]}])
    assert merge_file(ledger, replies, items=items).row("a")["answer"].values == ["Oslo"]
    assert "left out" in caplog.text


def test_the_command_reads_csv_into_a_typed_slot(ledger, tmp_path, cli):
    (tmp_path / "r.csv").write_text('Item;Text\n1;3 May 2021\n1;"May 3, 2021"\n1;2020-01-01\n')
    assert cli("merge", "r.csv", "--slot", "day", "--type", "date", "--format", "csv").out == (
        "item,day,notes\n1,2021-05-03,\n"
    )


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([], [], "holds no replies"),
        ([{"text": "a"}], [], "line 1: the reply has no `item`"),
        ([{"item": 1, "text": "a", "passages": ["a"]}], [], "only merge() in Python"),
        ([{"item": n, "worker": n, "text": "a"} for n in range(501)], [], "the limit is 500"),
        (REPLIES, ["--job", "job.toml", "--many"], "not both"),
        (REPLIES, ["--items", "r.jsonl"], "has none of the items"),
    ],
)
def test_a_mistake_is_named_before_anything_is_logged(ledger, tmp_path, cli, records, options, message):
    outcome = cli("merge", write_jsonl(tmp_path / "r.jsonl", records), *options)
    assert (outcome.status, ledger.jobs()) == (2, [])
    assert message in outcome.err
