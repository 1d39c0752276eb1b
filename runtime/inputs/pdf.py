"""The text of a PDF, page by page."""

import re
from contextlib import closing
from pathlib import Path
from threading import Lock

from unitledger.runtime.inputs.text import FormatError, check_length

MAX_PAGES = 20_000

_PDFIUM = Lock()  # PDFium is not thread-safe, even across documents
_BREAK = "\x02"  # what PDFium leaves of a hyphen and the line end after it
_BROKEN_WORD = re.compile(rf"\b(\w++){_BREAK}(?=(\w+))")
_COMPOUND = re.compile(r"\b(?=(\w++-\w+))")


def read_pdf(path: Path) -> list[str]:
    with _PDFIUM:
        pages = _extract(path)
    return _mend_words(pages) if any(_BREAK in page for page in pages) else pages


def _extract(path: Path) -> list[str]:
    """Everything is closed here, so that no finalizer calls PDFium outside the lock."""
    import pypdfium2 as pdfium

    pages = []
    chars = 0
    try:
        with path.open("rb") as file, closing(pdfium.PdfDocument(file)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise FormatError(f"has more than the limit of {MAX_PAGES:,} pages")
            for page in pdf:
                with closing(page), closing(page.get_textpage()) as text:
                    chars += text.count_chars()
                    check_length(chars)
                    pages.append(text.get_text_bounded())
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        raise FormatError("is encrypted" if locked else "is damaged, or is not a PDF") from None
    return pages


def _mend_words(pages: list[str]) -> list[str]:
    """Join words broken over two lines. The hyphen stays before a capital, or if used elsewhere."""
    compounds = {compound for page in pages for compound in _COMPOUND.findall(page.lower())}

    def mend(match: re.Match[str]) -> str:
        head, tail = match.groups()
        stays = not tail[0].islower() or not head.isalpha() or f"{head}-{tail}".lower() in compounds
        return f"{head}-" if stays else head

    return [_BROKEN_WORD.sub(mend, page).replace(_BREAK, "-") for page in pages]
