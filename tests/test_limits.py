"""Input just past a limit of docs/limits.md is refused with its cause. That page names the tests of the rest."""

import os
from zipfile import ZipFile

import pytest

from unitledger import InputError, load_job, merge_file, read_gold
from unitledger.operators.slots import Slot
from unitledger.operators.values import InvalidValueError, normalize
from unitledger.runtime.inputs import docx

from helpers.jobs import job, questions, write_jsonl
from helpers.tool_jobs import tool_job


def sparse(path, size):
    path.touch()
    os.truncate(path, size)
    return path


def test_a_job_file_or_a_calibration_over_50_mb(tmp_path):
    large = sparse(tmp_path / "large", 50_000_001)

    for source in (large, job(tmp_path, merge={"calibration": large})):
        with pytest.raises(InputError, match="larger than the limit of 50,000,000 bytes"):
            load_job(source)


def test_a_job_nested_over_64_levels(tmp_path):
    key = "models.fake.extra" + ".a" * 61
    (tmp_path / "job.toml").write_text("a." * 2000 + "a = 1")

    load_job(job(tmp_path), {key: 1})
    for source, changes in ((job(tmp_path), {f"{key}.a": 1}), (tmp_path / "job.toml", None)):
        with pytest.raises(InputError, match="more than 64 levels"):
            load_job(source, changes)


def test_a_role_of_over_100_000_workers(tmp_path):
    load_job(job(tmp_path), {"roles.reader.count": 100_000})
    with pytest.raises(InputError, match="at most 100,000 workers"):
        load_job(job(tmp_path), {"roles.reader.count": 100_001})


def test_a_role_with_over_128_tools(ledger, tmp_path):
    tools = {f"tool_{number}": {"function": lambda: ""} for number in range(129)}

    with pytest.raises(InputError, match="129 tools are over 128"):
        ledger.run(tool_job(tmp_path, lambda _: {}, tools))


def test_a_document_past_a_limit_costs_only_its_item(ledger, tmp_path, monkeypatch):
    monkeypatch.setattr(docx, "MAX_UNPACKED_BYTES", 1000)
    (folder := tmp_path / "documents").mkdir()
    for name, size in {"a.txt": 50_000_001, "a.html": 50_000_001, "a.pdf": 500_000_001}.items():
        sparse(folder / name, size)
    with ZipFile(folder / "a.docx", "w") as archive:
        archive.writestr("picture.png", bytes(1001))
    (folder / "fine.txt").write_text("law=Ohio;")

    table = ledger.run(job(tmp_path) | {"input": {"path": folder}}).table()

    assert table.pop("fine.txt")["law"].value == "Ohio"
    assert [row["law"].reason for row in table.values() if "the limit of" in row["law"].detail] == [
        "unreadable_file"
    ] * 4


def test_a_csv_cell_of_over_50_million_characters_in_short_lines(ledger, tmp_path):
    with (path := tmp_path / "items.csv").open("w") as file:
        file.writelines(["id,text\n", *(f"{n},fine\n" for n in range(60)), 'a,"', *["x" * 99_999 + "\n"] * 501, '"\n'])

    with pytest.raises(InputError, match=r"line 62: .*larger than field limit"):
        ledger.create(job(tmp_path) | {"input": {"path": path}})


@pytest.mark.parametrize(
    ("kind", "value", "complaint"),
    [
        ("date", "4 May 2021".ljust(400, ".") + ".", "400"),
        ("number", 10**300, "300 digits"),
        ("text", "x" * 20_001, "20,000"),
        ("code", "x" * 200_001, "200,000"),
        ("json", f'"{"x" * 200_000}"', "200,000"),
    ],
    ids=range(5),
)
def test_a_value_past_a_limit_as_a_proposal_or_as_gold(kind, value, complaint):
    slot = Slot(ask="?", type=kind)

    with pytest.raises(InvalidValueError, match=complaint):
        normalize(slot, value)
    with pytest.raises(InputError, match=complaint):
        read_gold({"item": {"answer": value}}, {"answer": slot})


def test_gold_and_recorded_replies_are_held_to_the_limits_of_records(ledger, tmp_path):
    (path := tmp_path / "deep.jsonl").write_text('{"item": "a", "text": ' + "[" * 64 + "]" * 64 + "}")

    for read in (lambda: read_gold(path, {"text": Slot(ask="?", type="json")}), lambda: merge_file(ledger, path)):
        with pytest.raises(InputError, match="more than 64 levels"):
            read()


@pytest.mark.parametrize(
    ("replies", "complaint"),
    [
        ([{"item": "a", "worker": n, "text": "x"} for n in range(501)], "501 workers, and the limit is 500"),
        ([{"item": "a", "text": {f"key {n}": "x" for n in range(101)}}], "more than 100 different keys"),
    ],
    ids=["workers", "keys"],
)
def test_too_many_workers_or_keys_to_merge(ledger, tmp_path, replies, complaint):
    with pytest.raises(InputError, match=complaint):
        merge_file(ledger, write_jsonl(tmp_path / "replies.jsonl", replies))


def test_a_reply_of_over_a_million_characters_is_logged_and_yields_nothing(ledger, tmp_path):
    done = ledger.run(questions(tmp_path, lambda _: '{"answer": "x"}'.ljust(1_000_001)))

    why = done.why("q0", "answer")
    assert (why.cell.reason, len(why.calls[0].reply)) == ("unreadable_reply", 1_000_001)
