import json
import subprocess
import sys

import pytest

from unitledger.errors import InputError
from unitledger.runtime.inputs import (
    Survey,
    UnreadableDocumentError,
    read_corpus,
    read_documents,
    scan,
    survey,
)


def write_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"Text of {name}")
    return folder


def write_jsonl(folder, *records):
    (folder / "items.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / "items.jsonl"


def texts(entry):
    return [(document.name, document.text) for document in read_documents(entry, 140)]


def test_each_file_of_a_folder_is_an_item_but_for_litter(tmp_path):
    write_files(tmp_path, "b.txt", "a/z.md", "c.xlsx", ".DS_Store", "Thumbs.db", "~$b.docx", "__MACOSX/b.txt")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert [entry.id for entry in scan(tmp_path)] == ["a/z.md", "b.txt", "c.xlsx"]
    assert survey(tmp_path) == Survey(3, frozenset(), has_documents=True)


def test_a_single_document_is_one_item(tmp_path):
    [entry] = scan(write_files(tmp_path, "a.txt") / "a.txt")
    assert (entry.id, texts(entry)) == ("a.txt", [("a.txt", "Text of a.txt")])


def test_numbers_become_ids_and_only_common_fields_are_surveyed(tmp_path):
    path = write_jsonl(tmp_path, {"id": 0, "q": "a", "note": 1}, {"id": 7.0, "q": "b"})
    assert [(entry.id, entry.fields) for entry in scan(path)] == [
        ("0", {"q": "a", "note": 1}),
        ("7", {"q": "b"}),
    ]
    assert survey(path) == Survey(2, frozenset({"q"}), has_documents=False)


def test_records_without_ids_are_numbered_and_need_no_documents(tmp_path):
    entries = scan(write_jsonl(tmp_path, {"q": "a"}, {"q": "b"}))
    assert [(entry.id, entry.has_documents, texts(entry)) for entry in entries] == [
        ("1", False, []),
        ("2", False, []),
    ]


def test_documents_are_texts_objects_or_paths_and_a_string_is_never_a_path(tmp_path):
    write_files(tmp_path, "files/a.txt")
    documents = ["files/a.txt", " ", {"title": "Memo", "text": "Hello"}, {"path": "files/a.txt"}]
    [entry] = scan(write_jsonl(tmp_path, {"documents": documents}))
    assert texts(entry) == [
        ("document 1", "files/a.txt"),
        ("Memo", "Hello"),
        ("files/a.txt", "Text of files/a.txt"),
    ]


def test_a_csv_cell_is_one_text_or_a_json_list(tmp_path):
    (tmp_path / "a.csv").write_text('id,Documents\n1,[Draft] Terms\n2,"[""A"", ""B""]"\n')
    read = [[text for _, text in texts(entry)] for entry in scan(tmp_path / "a.csv")]
    assert read == [["[Draft] Terms"], ["A", "B"]]


@pytest.mark.parametrize("documents", [[], "", None, [" ", {"text": None}], {"path": "gone.pdf"}])
def test_documents_without_text_cost_only_their_item(tmp_path, documents):
    path = write_jsonl(tmp_path, {"documents": documents}, {"documents": "Fine"})
    assert survey(path).items == 2
    bad, good = scan(path)
    assert bad.has_documents
    with pytest.raises(UnreadableDocumentError):
        texts(bad)
    assert texts(good) == [("document 1", "Fine")]


@pytest.mark.parametrize("route", ["../outside.txt", "link.txt", "{root}/outside.txt"])
def test_a_path_cannot_leave_the_folder_of_its_records(tmp_path, route):
    write_files(tmp_path, "outside.txt", "job/a.txt")
    (tmp_path / "job/link.txt").symlink_to(tmp_path / "outside.txt")
    with pytest.raises(InputError, match=r"line 1: the path .* leads out of"):
        survey(write_jsonl(tmp_path / "job", {"documents": [{"path": route.format(root=tmp_path)}]}))


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "holds no items"),
        ([{"id": 1}, {"id": 2}, {"id": "1"}], "line 3: the id '1' is also on line 1"),
        ([{"id": 1}, {"q": "a"}], "line 2: this record has no id"),
        ([{"id": " "}], "line 1: this record has no id"),
        ([{"q": "a"}, {"id": 1}], "line 2: this record has an id, but the first has none"),
        ([{"id": [1]}], "must be a text or a number"),
        ([{"documents": ["a", {"body": "b"}]}], "line 1: document 2 must be a text"),
    ],
)
def test_the_survey_names_the_line_of_a_bad_record(tmp_path, records, message):
    with pytest.raises(InputError, match=message):
        survey(write_jsonl(tmp_path, *records))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone", "does not exist"),
        ("gone.csv", "No such file"),
        ("empty", "no items"),
        ("a.xlsx", "Save it as"),
    ],
)
def test_the_survey_refuses_a_path_with_no_items(tmp_path, name, message):
    write_files(tmp_path, "empty/.DS_Store", "a.xlsx")
    with pytest.raises(InputError, match=message):
        survey(tmp_path / name)


def test_a_corpus_must_have_documents_and_all_must_be_readable(tmp_path):
    with pytest.raises(InputError, match="is empty"):
        list(read_corpus(tmp_path, 140))
    write_files(tmp_path, "b.txt", "a/c.md")
    assert [document.name for document in read_corpus(tmp_path, 140)] == ["a/c.md", "b.txt"]
    write_files(tmp_path, "broken.pdf")
    with pytest.raises(InputError, match=r"broken\.pdf is damaged"):
        list(read_corpus(tmp_path, 140))


def test_no_format_library_loads_before_it_is_needed():
    code = "import sys, unitledger.runtime.inputs; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pypdfium2", "docx", "lxml", "inscriptis", "bm25s", "numpy", "chardet"} & set(loaded.split())
