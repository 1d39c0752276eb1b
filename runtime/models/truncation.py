"""Noticing that a server, Ollama above all, dropped part of a prompt and answered as if it had not."""

import re
from collections.abc import Iterable

from unitledger.events.messages import Message

_CJK = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Tokenizers spend at least one token on each of these. Spaces and ruled lines can be nearly free.
_PIECE = re.compile(rf"[{_CJK}]{{1,3}}|[^\W\d_{_CJK}]{{1,16}}|\d{{1,3}}|(?<=\w)[.,;:](?=\s)")
_MARGIN = 1.15


def was_cut(messages: Iterable[Message], counted_tokens: int) -> bool:
    """True when the server's count both looks like a context size and is too small for the text."""
    if not _looks_like_a_context(counted_tokens):
        return False
    return sum(len(_PIECE.findall(message.text)) for message in messages) > _MARGIN * counted_tokens


def _looks_like_a_context(tokens: int) -> bool:
    # Ollama keeps a full context, or half of one and a few tokens: 4,096 or 2,050 of 4,096.
    binary = tokens > 1000 and (tokens + 8) % 512 <= 16
    decimal = tokens >= 2000 and tokens % 500 <= 5
    return binary or decimal
