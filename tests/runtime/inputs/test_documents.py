from concurrent.futures import ThreadPoolExecutor
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from unitledger.runtime.inputs import (
    UnreadableDocumentError,
    documents,
    docx,
    pdf,
    read_documents,
    scan,
    text,
)

from helpers.documents import write_docx, write_pdf


def read(path):
    [entry] = scan(path.parent)
    [document] = read_documents(entry, 140)
    return document


def read_bytes(path, data):
    path.write_bytes(data)
    return read(path)


def test_a_pdf_keeps_its_page_numbers_past_a_blank_page(tmp_path):
    document = read(write_pdf(tmp_path / "a.PDF", ["One café\nand more", "", "Three"]))
    assert document.text == "One café\nand more\n\nThree"
    assert [document.page_at(document.text.index(word)) for word in ("One", "more", "Three")] == [1, 1, 3]


def test_words_broken_over_pdf_lines_are_mended(tmp_path):
    page = "This agree-\nment on non-\ndisclosure binds Hewlett-\nPackard to non-disclosure."
    mended = "This agreement on non-disclosure binds Hewlett-Packard to non-disclosure."
    assert read(write_pdf(tmp_path / "a.pdf", [page])).text == mended


def test_pdfs_can_be_read_from_many_threads(tmp_path):
    for number in range(10, 50):
        write_pdf(tmp_path / f"{number}.pdf", [f"File {number}"] * 5)
    with ThreadPoolExecutor(8) as pool:
        read_texts = list(pool.map(lambda entry: read_documents(entry, 140)[0].text, scan(tmp_path)))
    assert read_texts == ["\n".join([f"File {number}"] * 5) for number in range(10, 50)]


@pytest.mark.parametrize(("page", "locked", "reason"), [("", False, "needs OCR"), ("Text", True, "is encrypted")])
def test_a_scanned_or_encrypted_pdf_says_so(tmp_path, page, locked, reason):
    with pytest.raises(UnreadableDocumentError, match=reason):
        read(write_pdf(tmp_path / "a.pdf", [page], locked=locked))


def test_a_docx_is_read_in_order_with_its_changes_accepted(tmp_path):
    changed = (
        '<w:p><w:pPr><w:tabs><w:tab w:pos="9"/></w:tabs></w:pPr><w:r><w:t>Term:</w:t><w:tab/></w:r>'
        "<w:del><w:r><w:delText>one</w:delText></w:r></w:del><w:ins><w:r><w:t>two</w:t></w:r></w:ins>"
        "<w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom></w:p>"
    )
    control = "<w:sdt><w:sdtContent><w:p><w:r><w:t>Acme</w:t></w:r></w:p></w:sdtContent></w:sdt>"
    table = [["Fee", "", "5"]]
    document = read(write_docx(tmp_path / "a.docx", "Start", table, changed, control, header="Top", footer="End"))
    assert document.text.split("\n\n") == ["Top", "Start", "Fee |  | 5", "Term:\ttwo", "Acme", "End"]
    assert document.pages == ()


def test_a_zip_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(docx, "MAX_XML_BYTES", 1_000_000)
    with ZipFile(tmp_path / "a.docx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 1_000_001)
    with pytest.raises(UnreadableDocumentError, match="unpacks to more than"):
        read(tmp_path / "a.docx")


def test_a_zip_that_is_no_word_document_is_unreadable(tmp_path):
    with ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr("note.txt", "Hello")
    with pytest.raises(UnreadableDocumentError, match="not a DOCX"):
        read(tmp_path / "a.docx")


def test_html_gives_what_a_browser_shows_with_each_cell_whole(tmp_path):
    page = (
        "<?xml version='1.0' encoding='utf-8'?><html><head><style>p {}</style></head><body>"
        "<h1>Caf&eacute;</h1><script>run()</script><p hidden>No</p><p style='display: none'>No</p>"
        "<table><tr><td>a<br>b</td><td>c</td></tr></table></body></html><p>Late</p>"
    )
    assert read_bytes(tmp_path / "a.html", page.encode()).text == "Café\n\na\nb | c\n\nLate"


def test_html_with_hundreds_of_unclosed_tags_loses_nothing(tmp_path):
    assert read_bytes(tmp_path / "a.htm", b"<font>word " * 400).text.split() == ["word"] * 400


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_reads_the_same_in_any_encoding(tmp_path, encoding):
    data = "Le café\xa0est fer\xadmé.\r\nIt’s late.".encode(encoding)
    assert read_bytes(tmp_path / "a.md", data).text == "Le café est fermé.\nIt’s late."


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.pdf", b"%PDF-1.4 cut off", "is damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0 an encrypted file", "is encrypted, damaged"),
        ("a.doc", b"text", "not a supported kind"),
        ("a.txt", b"", "is empty"),
        ("a.txt", b" \n", "holds no text"),
        ("a.txt", bytes(range(256)), "is not text"),
        ("a.html", b"<!-- nothing -->", "holds no text"),
        ("a.html", b"<ol><li value='&sup2;'>a", "is damaged"),
        ("a.html", b"<div>a" * 5_000, "deeper than the limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, name, data, reason):
    with pytest.raises(UnreadableDocumentError, match=f"^{name} .*{reason}"):
        read_bytes(tmp_path / name, data)


@pytest.mark.parametrize(
    ("module", "limit"), [(documents, "MAX_FILE_BYTES"), (pdf, "MAX_PAGES"), (text, "MAX_TEXT_CHARS")]
)
def test_a_document_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(UnreadableDocumentError, match="the limit of 2 "):
        read(write_pdf(tmp_path / "a.pdf", ["One", "Two", "Three"]))


def test_a_pdf_with_some_pages_without_text_warns_once(tmp_path, caplog):
    read(write_pdf(tmp_path / "a.pdf", ["One", "Two"]))
    read(write_pdf(tmp_path / "a.pdf", ["One", "", "Three", ""]))
    (warning,) = caplog.messages
    assert "document='a.pdf' pages=2 first=2" in warning
