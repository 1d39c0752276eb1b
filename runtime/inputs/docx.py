"""The text of a Word document, as it reads with every tracked change accepted."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from unitledger.runtime.inputs.text import FormatError

MAX_UNPACKED_BYTES = 500_000_000
MAX_XML_BYTES = 100_000_000

# python-docx passes on whatever zipfile and lxml raise, or trips over a missing element.
_DAMAGE = (
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    zlib.error,
)

_Element: TypeAlias = Any  # lxml has no types
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted text, formatting (tab stops are tabs too), and the second copy of each text box.
_UNREAD = {"del", "moveFrom", "pPr", "rPr", "Fallback"}


def read_docx(path: Path) -> str:
    from zipfile import BadZipFile

    try:
        _refuse_bomb(path)
        return "\n\n".join(block for part in _parts(path) for block in _blocks(part))
    except BadZipFile:
        raise FormatError("is encrypted, damaged, or not a DOCX file") from None
    except _DAMAGE:
        raise FormatError("is damaged, or is not a DOCX file") from None


def _refuse_bomb(path: Path) -> None:
    from zipfile import BadZipFile, ZipFile

    with ZipFile(path) as archive:
        members = archive.infolist()
        xml = [member for member in members if member.filename.endswith((".xml", ".rels"))]
        for kind, counted, limit in ("data", members, MAX_UNPACKED_BYTES), ("XML", xml, MAX_XML_BYTES):
            if sum(member.file_size for member in counted) > limit:
                raise FormatError(f"unpacks to more than the limit of {limit:,} bytes of {kind}")
        if archive.testzip():  # a member that understates its size fails its checksum
            raise BadZipFile


def _parts(path: Path) -> Iterator[_Element]:
    """Headers, the body, notes, then footers."""
    import docx
    from docx.opc.constants import RELATIONSHIP_TYPE as KIND
    from docx.oxml.parser import parse_xml

    document = docx.Document(str(path))

    def related(*kinds: str) -> list[_Element]:
        links = document.part.rels.values()
        parts = (parse_xml(link.target_part.blob) for kind in kinds for link in links if link.reltype == kind)
        return list({tuple(_blocks(part)): part for part in parts}.values())  # sections repeat their headers

    yield from related(KIND.HEADER)
    yield document.element
    yield from related(KIND.FOOTNOTES, KIND.ENDNOTES, KIND.FOOTER)


def _children(parent: _Element) -> Iterator[tuple[str, _Element]]:
    for child in parent.iterchildren("{*}*"):
        name = child.tag.rpartition("}")[2]
        if name not in _UNREAD:
            yield name, child


def _blocks(parent: _Element) -> Iterator[str]:
    """Paragraphs and table rows in order, through any wrapper such as a content control."""
    for name, child in _children(parent):
        if name == "p":
            if text := "".join(_runs(child)).strip():
                yield text
        elif name == "tr":
            if any(cells := list(_cells(child))):
                yield " | ".join(cells)
        else:
            yield from _blocks(child)


def _cells(parent: _Element) -> Iterator[str]:
    for name, child in _children(parent):
        if name == "tc":
            yield "\n".join(_blocks(child))
        else:
            yield from _cells(child)


def _runs(parent: _Element) -> Iterator[str]:
    for name, child in _children(parent):
        if name == "t":
            yield child.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "txbxContent":
            yield "\n".join(["", *_blocks(child), ""])
        else:
            yield from _runs(child)
