"""How replies name a slot, and how they say "not here"."""

import re
from collections.abc import Mapping

from unitledger.operators.slots import Slot

_ABSENT = re.compile(
    r"""[\s(\[<*_"'`]*+
    (?: none | null | n/a | n\.a | unknown | unspecified | unavailable | undefined | [-\u2013\u2014?]++
      | (?:not|none)[ _](?:(?:explicitly|clearly)\ )?
        (?:here|stated|specified|mentioned|found|provided|given|available|applicable|known|present|listed)
      | no[ _](?:answers?|data|information|value)(?:\ (?:found|provided|given|available))?
      | (?:cannot|can't)\ be\ determined | i\ (?:do\ not|don't)\ know )
    (?:\ (?:in|from)\ (?:the|this|these)(?:\ \w++){1,3})?
    [\s.)\]>*_"'`]*+""",
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\.\.\.|…|<[^<>]{0,40}\b(?:value|answer|string|text|name|date|number|member|entity)s?\b[^<>]{0,40}>",
    re.IGNORECASE,
)
_NOT_A_LETTER = re.compile(r"[\W_]+")


def says_absent(text: str, slot: Slot | None = None) -> bool:
    """Whether the text means "not here". A slot's own choice, such as "None", does not."""
    if not _ABSENT.fullmatch(text):
        return not text.strip()
    return slot is None or fold(text) not in map(fold, slot.choices)


def is_placeholder(value: object) -> bool:
    """Whether the value only echoes a format, as "<value>" does."""
    return isinstance(value, str) and _PLACEHOLDER.fullmatch(value) is not None


def fold(name: str) -> str:
    return _NOT_A_LETTER.sub("", name).casefold()


def slot_named(name: str, slots: Mapping[str, Slot]) -> str | None:
    """Find the asked slot that a name means, whatever its case, spaces and punctuation."""
    if name in slots:
        return name
    folded = fold(name)
    matches = [slot for slot in slots if fold(slot) == folded]
    return matches[0] if folded and len(matches) == 1 else None
