"""From a file or a text to a Document. Each format's library loads with the first such file."""

from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from unitledger.errors import UnitledgerError
from unitledger.events.evidence import Document
from unitledger.runtime.inputs.docx import read_docx
from unitledger.runtime.inputs.html import read_html
from unitledger.runtime.inputs.passages import cut_passages
from unitledger.runtime.inputs.pdf import read_pdf
from unitledger.runtime.inputs.text import FormatError, check_length, read_text, tidy
from unitledger.runtime.notices import warn

MAX_FILE_BYTES = 500_000_000

# A reader returns the text, or a list with the text of each page.
READERS: dict[str, Callable[[Path], str | list[str]]] = {
    ".pdf": read_pdf,
    ".docx": read_docx,
    **dict.fromkeys((".html", ".htm", ".xhtml"), read_html),
    **dict.fromkeys((".md", ".markdown", ".txt", ".text"), read_text),
}


class UnreadableDocumentError(UnitledgerError):
    """A document gives no text. It costs only its own item."""


class Source(NamedTuple):
    name: str
    content: Path | str  # a string is the text itself, never a path


def read_document(source: Source, passage_words: int) -> Document:
    try:
        content = _read_file(source.content) if isinstance(source.content, Path) else source.content
        pages = [tidy(page) for page in ([content] if isinstance(content, str) else content)]
        text = "\n".join(pages)
        check_length(len(text))
        if not text.strip():
            raise FormatError("holds no text (a scan needs OCR first)")
    except FormatError as error:
        raise UnreadableDocumentError(f"{source.name} {error}") from None
    except OSError as error:
        raise UnreadableDocumentError(f"{source.name} cannot be read: {error.strerror}") from None
    if blank := [number for number, page in enumerate(pages, 1) if not page.strip()]:
        problem = "a document is read without its pages that hold no text (a scan needs OCR first)"
        warn(problem, document=source.name, pages=len(blank), first=blank[0])
    starts = () if isinstance(content, str) else accumulate((len(page) + 1 for page in pages[:-1]), initial=0)
    return Document(source.name, text, cut_passages(text, passage_words), tuple(starts))


def _read_file(path: Path) -> str | list[str]:
    status = path.stat()
    reader = READERS.get(path.suffix.lower())
    if reader is None or not S_ISREG(status.st_mode):
        raise FormatError(f"is not a supported kind of file ({', '.join(READERS)})")
    if not status.st_size:
        raise FormatError("is empty")
    if status.st_size > MAX_FILE_BYTES:
        raise FormatError(f"is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return reader(path)
