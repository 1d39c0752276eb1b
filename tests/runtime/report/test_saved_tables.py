import csv
import json
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from openpyxl import load_workbook

from unitledger.runtime.report import workbook
from unitledger.runtime.views.moments import position_at

from helpers.jobs import job, questions


def sheets(path):
    return {sheet.title: list(sheet.values) for sheet in load_workbook(path)}


def answering(ledger, folder, answers, **slot):
    async def model(request):
        return {"answer": answers[int(request.item[1:])]}

    return ledger.run(questions(folder, model, len(answers), slots={"answer": {"ask": "?", **slot}}), name="j")


def test_a_workbook_has_typed_cells_and_their_sources(ledger, tmp_path, cli):
    ledger.run(job(tmp_path), name="j")
    assert cli("table", "j", "--out", "t.xlsx").status == 0
    book = sheets("t.xlsx")
    assert book["table"] == [
        ("item", "party", "law", "date", "fee", "notes"),
        ("north", "Alder Ltd; Birch GmbH", "Oregon", datetime(2021, 5, 3), None, "fee: absent"),
        ("south", "Cedar Inc", "Ohio", None, 0, "date: absent"),
    ]
    sources = [dict(zip(book["provenance"][0], row, strict=True)) for row in book["provenance"][1:]]
    assert (sources[2]["workers"], sources[2]["source text"], sources[2]["score"]) == (
        "reader#1, reader#2",
        "Oregon",
        2,
    )
    assert sources[4]["reason"] == "absent"


def test_text_is_never_a_formula_a_link_or_markup(ledger, tmp_path):
    texts = ["=1+1", "{=SUM(1)}", "https://example.com/a", "<r><t>a</t></r><f>1</f><r></r>", "007", "@x"]
    workbook.write_workbook(answering(ledger, tmp_path, texts, type="choice", choices=texts), tmp_path / "t.xlsx")
    cells = load_workbook(tmp_path / "t.xlsx")["table"]["B"][1:]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(text, "s", None) for text in texts]


@pytest.mark.parametrize(("type", "value"), [("number", "12345678901234567"), ("date", "1850-01-02")])
def test_what_excel_cannot_hold_exactly_stays_text(ledger, tmp_path, type, value):
    workbook.write_workbook(answering(ledger, tmp_path, [value], type=type), tmp_path / "t.xlsx")
    assert sheets(tmp_path / "t.xlsx")["table"][1][1] == value


def test_nothing_is_lost_at_excels_limits(ledger, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 3)
    long = "😀" * 20_000  # few enough characters, but too many units
    workbook.write_workbook(answering(ledger, tmp_path, ["a", "b", long], type="code"), tmp_path / "t.xlsx")
    book = sheets(tmp_path / "t.xlsx")
    assert [row[0] for row in book["table"] + book["table 2"]] == ["item", "q0", "q1", "item", "q2"]
    assert "see text 1" in book["table 2"][1][1]
    assert "".join(part for _, _, part in book["long texts"][1:]) == long


def test_a_saved_csv_tells_excel_its_encoding(ledger, tmp_path, cli):
    answering(ledger, tmp_path, ["Zürich", "=1+1"])
    assert cli("table", "j", "--out", "t.csv")[:2] == (0, "")
    data = Path("t.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")
    assert [row[1] for row in csv.reader(data.decode().splitlines())] == ["answer", "Zürich", "'=1+1"]
    cli("table", "j", "--out", "t.jsonl")
    assert json.loads(Path("t.jsonl").read_text().splitlines()[0])["value"] == "Zürich"


@pytest.mark.parametrize(
    "options", [["--out", "unitledger.db"], ["--out", "no/t.csv"], ["--out", "."], ["--format=xlsx"]]
)
def test_a_wrong_place_is_refused_and_the_log_unharmed(ledger, tmp_path, cli, options):
    answering(ledger, tmp_path, ["a"])
    assert cli("table", "j", *options).status == 2
    assert cli("verify", "j").status == 0


def test_a_time_stands_for_the_last_event_by_then(ledger, tmp_path, cli):
    done = answering(ledger, tmp_path, ["a"])
    done.override("q0", "answer", "set", "b", reason="by phone")
    *_, before, last = done.events()
    assert position_at(done.log, last.time) == last.position
    assert position_at(done.log, last.time - timedelta(microseconds=1)) == before.position
    for time in (before.time.replace(tzinfo=None), before.time.astimezone(timezone(timedelta(hours=-5)))):
        assert json.loads(cli("table", "j", "--format=jsonl", "--at", time.isoformat()).out)["value"] == "a"
        assert "admitted: a" in cli("why", "j", "q0", "answer", "--at", time.isoformat()).out
    assert "had not started" in cli("table", "j", "--at", "2001-01-01").err
    assert "neither a position nor a time" in cli("table", "j", "--at", "yesterday").err
