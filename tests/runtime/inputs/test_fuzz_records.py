"""Whatever a file of items, gold or recorded replies holds, it is used or is refused with a message."""

import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unitledger import InputError, Ledger, evaluate, merge_file

from helpers.fuzzing import damaged, fuzz, mutated
from helpers.jobs import assert_sound, job

SLOTS = {
    "law": {"ask": "Whose law?"},
    "party": {"ask": "Who?", "many": True},
    "fee": {"ask": "How much?", "type": "number", "tolerance": 0.1},
    "term": {"ask": "How long?", "type": "duration"},
    "share": {"ask": "Who has what?", "type": "number", "keyed": True},
    "call": {"ask": "What to do?", "type": "call"},
    "data": {"ask": "What else?", "type": "json"},
}
ANSWER = {"law": "Ohio", "party": ["A", "B"], "fee": 12, "term": "2 years", "share": {"A": 1}, "data": {"a": [1]}}
ANSWER |= {"call": {"name": "pay", "arguments": {"sum": [12], "to": [{"bank": ["X"]}]}}}
ITEMS = [{"id": "a", "size": 1.5, "tags": ["x"], "documents": ["Ohio law.", {"name": "n", "text": "B"}]}, {"id": 2}]
GOLD = [{"item": "a", **ANSWER}, {"item": "b", "gold": {"law": ["Ohio", "OH"], "party": [["A", "Alder"]]}}]
REPLIES = [
    {"item": "a", "worker": "w", "model": "m", "text": '{"law": "Ohio"}', "input_tokens": 5, "cut_off": False},
    {"item": "a", "worker": 2, "text": {"law": ["Texas"]}, "output_tokens": 7},
]


def as_jsonl(records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def as_csv(records):
    records = [record for record in records if isinstance(record, dict)]
    writer = csv.DictWriter(text := io.StringIO(), list(dict.fromkeys(key for record in records for key in record)))
    writer.writeheader()
    writer.writerows({key: v if isinstance(v, str) else json.dumps(v) for key, v in r.items()} for r in records)
    return text.getvalue().encode(errors="surrogatepass")


def files(records):
    """Each a suffix and bytes."""
    return st.one_of(
        st.tuples(st.just(suffix), data)
        for suffix, write in ((".jsonl", as_jsonl), (".csv", as_csv))
        for data in (mutated(records).map(write), damaged(write(records)))
    )


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    with Ledger(folder / "log.db") as ledger:
        yield ledger.run(job(folder, answer, items={"a": {}, "b": {}}, slots=SLOTS, run={"rounds": 1}))


async def answer(_):
    return ANSWER


def saved(tmp_path_factory, suffix, data):
    (path := tmp_path_factory.mktemp("file") / f"file{suffix}").write_bytes(data)
    return path


def over(ledger, items):
    return ledger.create(
        {"input": {"path": items}, "slots": {"law": SLOTS["law"]}, "models": {"m": {"function": answer}}}
    )


def test_the_samples_are_valid(done, tmp_path_factory):
    assert over(done.ledger, saved(tmp_path_factory, ".jsonl", as_jsonl(ITEMS))).resume().items_done == 2
    assert evaluate(done, saved(tmp_path_factory, ".jsonl", as_jsonl(GOLD))).items == 2
    assert merge_file(done.ledger, saved(tmp_path_factory, ".csv", as_csv(REPLIES))).status().calls == 2


@fuzz(40)
@given(files(ITEMS))
def test_any_file_of_items(done, tmp_path_factory, file):
    try:
        created = over(done.ledger, saved(tmp_path_factory, *file))
    except InputError:
        return
    assert created.resume().items_done == len(created.table())
    assert_sound(created)


@fuzz(60)
@given(files(GOLD))
def test_any_gold_file(done, tmp_path_factory, file):
    with suppress(InputError):
        evaluate(done, saved(tmp_path_factory, *file))


@fuzz(30)
@given(files(REPLIES))
def test_any_file_of_replies(done, tmp_path_factory, file):
    with suppress(InputError):
        assert_sound(merge_file(done.ledger, saved(tmp_path_factory, *file)))
