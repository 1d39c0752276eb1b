import csv
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unitledger.errors import InputError
from unitledger.runtime.inputs import read_records, records, survey

CSV = 'id,question\nq1,"Is the café, in Zürich, open?"\nq2,"Who’s there?\nAnd why?"\n'
RECORDS = [
    {"id": "q1", "question": "Is the café, in Zürich, open?"},
    {"id": "q2", "question": "Who’s there?\nAnd why?"},
]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.fixture
def read(tmp_path):
    def read(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return [record for _, record in read_records(tmp_path / name)]

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("name", "text"), [("a.csv", CSV), ("a.JSONL", JSONL)], ids=["csv", "jsonl"])
def test_encoding_and_line_ends_change_nothing(read, name, text, line_end, encoding):
    assert read(name, text.replace("\n", line_end), encoding) == RECORDS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_after_a_long_ascii_start_is_read(read, encoding):
    text = "id,question\n" + f"x,{'plain words ' * 100}\n" * 300 + "y,Le café est fermé à Genève\n"
    assert read("a.csv", text, encoding)[-1]["question"] == "Le café est fermé à Genève"


@pytest.mark.parametrize(
    "text",
    [
        "id;price\n1;2,5\n",
        "id\tprice\n1\t2,5\n",
        "```csv\nid;price\n1;2,5\n```\n",
        "sep=;\nid;price\n1;2,5\n",
        ' ID , price\n1, "2,5"\n',
        'Price list\nid,price\n\n,\n1,"2,5"\n\n',
        'Exported:,today,\n,,\n,id,price\n,1,"2,5"\n',
        ',id,price,\n0,1,"2,5",\n',
    ],
)
def test_tables_read_as_spreadsheets_save_them(read, text):
    assert read("a.csv", text) == [{"id": "1", "price": "2,5"}]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.csv", "Survey;;\nq;a;note\nx;;\ny\n", [{"q": q, "a": "", "note": ""} for q in "xy"]),
        ("a.csv", "# Exported today\nq,a\nx,y\n", [{"q": "x", "a": "y"}]),
        ("a.csv", "Survey\n\nq;a\nx;y\n", [{"q": "x", "a": "y"}]),
        ("a.csv", "q,language\nx,id\n", [{"q": "x", "language": "id"}]),
        ("a.csv", "q\nx; y\nz\n", [{"q": "x; y"}, {"q": "z"}]),
        ("a.tsv", "q\nx, y\nz\n", [{"q": "x, y"}, {"q": "z"}]),
    ],
)
def test_the_header_is_found_without_an_id_column(read, name, text, expected):
    assert read(name, text) == expected


def test_records_carry_the_line_that_they_start_on(tmp_path):
    (tmp_path / "a.csv").write_text('id,text\n\n1,"a\nb"\n2,c\n')
    assert [line for line, _ in read_records(tmp_path / "a.csv")] == [3, 5]


def test_a_big_cell_is_read_whole(read):
    cell = "a, b; c\n" * 30_000 + "end"
    assert read("a.csv", f'text;n\n"{cell}";1\n') == [{"text": cell, "n": "1"}]


def test_json_text_is_made_storable_and_only_newlines_end_a_record(read):
    line = '{"ID": 1, "a": "x\u2028y", "b": ["\\u0000n\\ud800", "\\ud83d\\ude00"], "c": NaN}'
    assert read("a.jsonl", line) == [{"id": 1, "a": "x\u2028y", "b": ["n\ufffd", "😀"], "c": None}]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '{"id": 1}\n\n{"id": 2,}', "line 3: this is not valid JSON"),
        ("a.jsonl", '[{"id": 1}]', "line 1: this is not a JSON object"),
        ("a.jsonl", '{"id": 1, "Id": 2}', "line 1: .* key 'id' twice"),
        ("a.jsonl", '{"a":' * 65 + "1" + "}" * 65, "more than 64 levels"),
        ("a.jsonl", "[" * 100_000, "more than 64 levels"),
        ("a.csv", "id,q\n1,a\n2,b,c\n", "line 3: column 3 holds 'c', but has no name on line 1"),
        ("a.csv", 'id,q\n1,"a\n2,b\n', "line 2: this row is not valid CSV"),
        ("a.csv", "id,q,q\n1,a,b\n", "2 columns are named 'q'"),
        ("a.csv", "question\nIf so, why?\nIf not, when?\n", "line 1: this may be a title"),
        ("a.csv", "PK\x03\x04\x14\0\0\0\x08\0\0\0\x01\x02\x03", "is not text"),
        ("a.xlsx", "", "Save it as one of .jsonl"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_or_ambiguous_file_is_refused_with_its_cause(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


def test_a_line_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_CHARS", 20)
    with pytest.raises(InputError, match="line 2: a record holds at most 20 characters"):
        read("a.jsonl", '{}\n{"text": "more than twenty characters"}')


@settings(deadline=None)
@given(st.lists(st.text('ab1é ,;\t|"\n').map(str.strip), min_size=1), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, cells, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    rows = [{"id": str(number), "text": cell} for number, cell in enumerate(cells)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", "text"], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    assert [record for _, record in read_records(path)] == rows


PIECES = [*'{}[]:,;"\n\r\t \0é1', "id", "documents", '"id"', '"documents"', '"path"', "null", "\\ud800"]


@settings(deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode) | st.binary(), st.booleans())
def test_any_bytes_give_items_or_an_input_error(tmp_path_factory, data, as_csv):
    path = tmp_path_factory.getbasetemp() / ("fuzz.csv" if as_csv else "fuzz.jsonl")
    path.write_bytes(data)
    with suppress(InputError):
        assert survey(path).items > 0
