"""How replies name a slot, say "not here", and refuse."""

import re
from collections.abc import Mapping

from unitledger.operators.slots import Slot, SlotType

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
_REASON = re.compile(r"\s\((?![^()]*+\)[,;])|\s[-\u2013\u2014]\s|\.\s")
_NOT_GIVEN = re.compile(
    r"""\(?(?:(?:[\w ]{0,30}\b(?:data|information)\b[\w ]{0,40}?\s)?not|no(?:\s\w++){1,3}?)
    \s(?:stated|specified|mentioned|provided|given|available|listed|found)(?:\s(?:in|from)\s[\w\s]++)?\.?\)?""",
    re.VERBOSE | re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"""\b(?: i(?:\ am|['\u2019]m)\ (?:sorry|afraid|unable|not\ (?:able|sure))
      | i\ (?:apologi[sz]e|cannot|can\ not|(?:can|won|don|couldn)['\u2019]t|(?:do|could|will)\ not)
      | as\ an\ ai | unable\ to\ (?:answer|provide|determine|find|help|assist)
      | (?:do|does)(?:\ not|n['\u2019]t)\ (?:contain|provide|include|mention|specify)
        \ (?:\w++\ ){0,3}information
      | (?:not\ enough|insufficient)\ (?:information|data|context) )\b
    | ^\W*+(?:sorry\b|unfortunately\b|error\W*+(?:\d|$)|error:|traceback\b|internal\ server\ error)""",
    re.VERBOSE | re.IGNORECASE,
)
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|had|does|do|did|can|cannot|could|will|would|should|seems|appears|"
    r"says|because|depends|need|you|me|[Pp]lease)\b"
    r"|(?:^|[,.] )(?:I|We|Let|It|This|That|There|Here)(?:['\u2019]| [a-z])"
)
_NOT_A_LETTER = re.compile(r"[\W_]+")


def says_absent(text: str, slot: Slot | None = None) -> bool:
    """Whether the text means "not here". A slot's own choice, such as "None", does not."""
    if not _ABSENT.fullmatch(text):
        return not text.strip()
    return slot is None or letters(text) not in map(letters, slot.choices)


def says_none(line: str, slot: Slot) -> bool:
    """Like `says_absent`, for free text, where a reason may follow: "None (still alive)"."""
    head = _REASON.split(line.strip(), maxsplit=1)[0]
    if says_absent(line, slot) or (head[-1:].isalpha() and says_absent(head, slot)):
        return True
    return _NOT_GIVEN.fullmatch(head) is not None and letters(head) not in map(letters, slot.choices)


def is_refusal(text: str) -> bool:
    return _REFUSAL.search(text) is not None


def is_phrase(text: str, most_words: int) -> bool:
    """Whether the text is a name or a value, and not a sentence."""
    return len(text.split()) <= most_words and not _VERB.search(text) and not is_refusal(text)


def is_placeholder(value: object) -> bool:
    """Whether the value only echoes a format, as "<value>" does."""
    return isinstance(value, str) and _PLACEHOLDER.fullmatch(value) is not None


def letters(name: str) -> str:
    """Its letters and digits, without case. This compares labels; `folding.fold` compares values."""
    return _NOT_A_LETTER.sub("", name).casefold()


def sole_slot(slots: Mapping[str, Slot], kind: SlotType) -> str | None:
    """Find the only slot asked, or else the only one of this type."""
    names = [name for name, slot in slots.items() if slot.type == kind or len(slots) == 1]
    return names[0] if len(names) == 1 else None


def slot_named(name: str, slots: Mapping[str, Slot]) -> str | None:
    """Find the asked slot that a name means, whatever its case, spaces and punctuation."""
    if name in slots:
        return name
    wanted = letters(name)
    matches = [slot for slot in slots if letters(slot) == wanted]
    return matches[0] if wanted and len(matches) == 1 else None
