"""From bytes to text that any log can store."""

import re
import unicodedata
from pathlib import Path

MAX_TEXT_CHARS = 50_000_000
MAX_TEXT_FILE_BYTES = 50_000_000

_BLOCK_BYTES = 1 << 16
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_LINE_END = re.compile("\r\n?|[\v\f]")
_FIXED_SPACE = re.compile("[\xa0\u2000-\u200a\u202f]")
# Terminal colours, control codes, the soft hyphen and the byte-order mark.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\ufeff]")


class FormatError(Exception):
    """Why a file gives no text, worded to follow the file's name."""


def check_length(chars: int) -> None:
    if chars > MAX_TEXT_CHARS:
        raise FormatError(f"is longer than the limit of {MAX_TEXT_CHARS:,} characters")


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_FILE_BYTES:
        raise FormatError(f"is larger than the limit of {MAX_TEXT_FILE_BYTES:,} bytes")
    if encoding := encoding_of(path):
        return path.read_text(encoding, errors="replace")
    raise FormatError("is not text in any known encoding")


def encoding_of(path: Path) -> str | None:
    """The codec that reads a file, or None if it is not text."""
    import chardet

    sample = _first_telling_bytes(path)
    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, max_bytes=2 * _BLOCK_BYTES, prefer_superset=True)["encoding"]


def _first_telling_bytes(path: Path) -> bytes:
    """A file may not fit in memory, and a long start in plain ASCII says nothing about the rest."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            if not block.isascii() or b"\0" in block:
                return block + file.read(_BLOCK_BYTES)
    return b""


def storable(text: str) -> str:
    """Without NUL, which Postgres refuses, or half a surrogate pair, which UTF-8 cannot hold."""
    return _LONE_SURROGATE.sub("\ufffd", text.replace("\0", ""))


def tidy(text: str) -> str:
    """A document's text with one spelling of a line end, a space and an accent, and nothing invisible."""
    text = _FIXED_SPACE.sub(" ", _LINE_END.sub("\n", storable(text)))
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
